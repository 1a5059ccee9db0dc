"""The JSON API."""

import math
import time
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from exporter.polling.fleet import Fleet
from exporter.status.build import build_events, status_json
from exporter.status.document import Events, Status
from exporter.status.selection import select
from exporter.tracking.tracker import HISTORY_KEPT
from exporter.web.access import Withheld
from exporter.web.replies import reply

_Absent = SkipJsonSchema[None]  # a query has no way to say null


class Error(BaseModel):
    error: str = Field(description="What is wrong.", examples=['Cluster "prod" does not exist.'])
    parameter: str | None = Field(description="The query parameter at fault.", examples=["cluster"])


class Filters(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt filter must not pass for no filter

    cluster: str | _Absent = Field(
        None, description="Only this cluster, or this RayService's. `NAMESPACE/NAME` works too."
    )
    application: str | _Absent = Field(None, description="Only this application.")


class EventFilters(Filters):
    since: AwareDatetime | _Absent = Field(
        None, description="Only events after this time: `2027-01-02T09:30:00Z`, or Unix seconds."
    )
    until: AwareDatetime | _Absent = Field(None, description="Only events up to this time.")
    limit: int = Field(100, ge=1, le=10_000, description="How many of the newest events to give.")


_ERRORS: dict[int | str, dict[str, Any]] = {
    401: {"model": Error, "description": "The exporter has a token, and this request lacks it."},
    404: {"model": Error, "description": "A filter names something that does not exist."},
    422: {"model": Error, "description": "A query parameter is unknown or malformed."},
}


def _seconds(moment: datetime | None, default: float) -> float:
    return moment.timestamp() if moment else default


def api_routes(fleet: Fleet) -> APIRouter:
    router = APIRouter(prefix="/api/v1", tags=["Status"], responses=_ERRORS)

    @router.get("/status", response_model=Status, summary="The verbose status", operation_id="status")
    def status(request: Request, withheld: Withheld, filters: Annotated[Filters, Query()]) -> Response:
        """Each cluster, application and deployment, failing first, and the summary of their events.

        `ray-serve-exporter status -v -o json` prints the same document."""
        views = select(fleet.views(), filters.cluster, filters.application)
        document = status_json(views, time.time(), filters.application, withheld)
        return reply(request, [document], "application/json")

    @router.get(
        "/events",
        response_model=Events,
        summary="Recent events",
        operation_id="events",
        description=f"Newest first. The last {HISTORY_KEPT} of each cluster are kept, in memory.",
    )
    def events(request: Request, withheld: Withheld, filters: Annotated[EventFilters, Query()]) -> Response:
        since, until = _seconds(filters.since, -math.inf), _seconds(filters.until, math.inf)
        views = select(fleet.views(), filters.cluster)
        document = build_events(views, filters.application, since, until, filters.limit, withheld is None)
        return reply(request, [document.model_dump_json().encode()], "application/json")

    return router
