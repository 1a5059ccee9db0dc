"""The JSON API."""

import math
import time
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

from exporter.history.document import Events, IncidentDetail, Incidents, Releases, Report
from exporter.history.reading import CURSOR, History, Scope, Window
from exporter.polling.fleet import Fleet
from exporter.status.build import status_json
from exporter.status.document import Status
from exporter.status.selection import select
from exporter.web.access import Withheld
from exporter.web.replies import reply

_Absent = SkipJsonSchema[None]  # a query has no way to say null
# Swagger UI refuses Unix seconds where the schema has the format date-time.
_Time = Annotated[AwareDatetime | None, WithJsonSchema({"type": "string"})]


class Error(BaseModel):
    """The body of a refusal."""

    error: str = Field(description="What is wrong.", examples=['Cluster "prod" does not exist.'])
    parameter: str | None = Field(description="The query parameter at fault.", examples=["cluster"])


class Filters(BaseModel):
    """The query parameters that choose clusters and applications."""

    model_config = ConfigDict(extra="forbid")  # a misspelt filter must not pass for no filter

    cluster: str | _Absent = Field(
        None, description="Only this cluster, or this RayService's. `NAMESPACE/NAME` works too."
    )
    application: str | _Absent = Field(None, description="Only this application.")


class HistoryFilters(Filters):
    """Adds a period, and a limit on the length of lists."""

    since: _Time = Field(None, description="Only after this time: `2027-01-02T09:30:00Z`, or Unix seconds.")
    until: _Time = Field(None, description="Only up to this time.")
    limit: int = Field(100, ge=1, le=10_000, description="How many of the newest to give.")

    def window(self) -> Window:
        since = self.since.timestamp() if self.since else -math.inf
        return Window(since, self.until.timestamp() if self.until else math.inf, self.limit)


class PageFilters(HistoryFilters):
    """Adds the place at which a list goes on."""

    cursor: Annotated[str, Field(pattern=CURSOR)] | _Absent = Field(
        None, description="The `next_cursor` of the page before."
    )

    def window(self) -> Window:
        return super().window()._replace(cursor=self.cursor)


_Page = Annotated[PageFilters, Query()]
_ERRORS: dict[int | str, dict[str, Any]] = {
    401: {"model": Error, "description": "The exporter has a token, and this request lacks it."},
    404: {"model": Error, "description": "A filter names something that does not exist."},
    422: {"model": Error, "description": "A query parameter is unknown or malformed."},
}


def api_routes(fleet: Fleet) -> APIRouter:
    """The GET routes under /api/v1: the status, and the history."""
    router = APIRouter(prefix="/api/v1", responses=_ERRORS)

    @router.get(
        "/status", response_model=Status, tags=["Status"], summary="The verbose status", operation_id="status"
    )
    def status(request: Request, withheld: Withheld, filters: Annotated[Filters, Query()]) -> Response:
        """Each cluster, application and deployment, failing first, and the summary of their events.

        `ray-serve-exporter status -v -o json` prints the same document."""
        views = select(fleet.views(), filters.cluster, filters.application)
        document = status_json(views, time.time(), filters.application, withheld)
        return reply(request, [document], "application/json")

    router.include_router(_history_routes(fleet.history))
    return router


def _history_routes(history: History) -> APIRouter:
    router = APIRouter(tags=["History"])

    def scope(filters: Filters) -> Scope:
        return history.scope(filters.cluster, filters.application)

    @router.get("/incidents", response_model=Incidents, summary="Incidents", operation_id="incidents")
    def incidents(request: Request, withheld: Withheld, filters: _Page) -> Response:
        """Those that were open at some time in the period. With an application's come its cluster's own."""
        return _json(request, history.incidents(scope(filters), filters.window(), withheld))

    @router.get(
        "/incidents/{id}", response_model=IncidentDetail, summary="One incident", operation_id="incident"
    )
    def incident(request: Request, withheld: Withheld, id: str) -> Response:
        """With its timeline, its failed replicas, and the release just before it."""
        return _json(request, history.incident(id, withheld))

    @router.get("/events", response_model=Events, summary="Events", operation_id="events")
    def events(request: Request, withheld: Withheld, filters: _Page) -> Response:
        """Newest first, for as far back as `--storage.retention`."""
        return _json(request, history.events(scope(filters), filters.window(), withheld))

    @router.get("/releases", response_model=Releases, summary="Releases", operation_id="releases")
    def releases(request: Request, withheld: Withheld, filters: _Page) -> Response:
        """Each deploy that was under way at some time in the period, with what it changed."""
        return _json(request, history.releases(scope(filters), filters.window(), withheld))

    @router.get(
        "/history", response_model=Report, summary="Availability over a period", operation_id="history"
    )
    def report(request: Request, withheld: Withheld, filters: Annotated[HistoryFilters, Query()]) -> Response:
        """Each application's availability and time to recover, with the incidents and releases.

        `ray-serve-exporter history -o json` prints the same document."""
        return _json(request, history.report(scope(filters), filters.window(), withheld))

    return router


def _json(request: Request, document: BaseModel) -> Response:
    return reply(request, [document.model_dump_json().encode()], "application/json")
