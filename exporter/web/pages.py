"""The pages for people. Every link is relative, so they work under a reverse proxy's prefix."""

import functools
import time
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from exporter import __version__
from exporter.errors import NotFoundError
from exporter.polling.fleet import Fleet
from exporter.status import links, phrases
from exporter.status.build import build_status
from exporter.status.document import Cluster
from exporter.status.selection import select
from exporter.text import printable
from exporter.web.access import Withheld
from exporter.web.replies import reply

if TYPE_CHECKING:
    import jinja2

_CLUSTERS_IN_FULL = 20
# Swagger UI sets styles inline. Nothing may come from, or go to, another origin.
_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; base-uri 'none'"


@functools.cache
def _templates() -> "jinja2.Environment":
    import jinja2  # most daemons are only ever scraped

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("exporter.web"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.globals.update(phrases=phrases, version=__version__)
    templates.filters["printable"] = printable
    return templates


def _page(request: Request, template: str, **context: Any) -> Response:
    response = reply(request, [_templates().get_template(template).render(context).encode()], "text/html")
    response.headers["Content-Security-Policy"] = _POLICY
    return response


def _brief(cluster: Cluster) -> Cluster:
    """In a large fleet, a healthy cluster gets one line. Dropping the rest at once saves its memory."""
    if cluster.health == "ok":
        cluster.summary, cluster.recent_events = [], []
        for application in cluster.applications:
            application.deployments = []
    return cluster


def page_routes(fleet: Fleet) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    def status_page(
        request: Request, withheld: Withheld, cluster: str = "", application: str = ""
    ) -> Response:
        try:
            views, missing = select(fleet.views(), cluster or None, application or None), None
        except NotFoundError as error:
            views, missing = [], str(error)
        many = len(views) > _CLUSTERS_IN_FULL
        status = build_status(
            views, time.time(), application or None, withheld, _brief if many else lambda each: each
        )
        page = _page(
            request,
            "status.html",
            status=status,
            missing=missing,
            many_clusters=many,
            narrowed=bool(cluster or application),
        )
        page.status_code = 404 if missing else 200
        return page

    @router.get("/incidents/{incident}")
    def incident_page(_: Withheld, cluster: str = "", application: str = "") -> Response:
        return RedirectResponse(f"../{links.page(cluster, application or None)}")

    @router.get("/swagger-ui/")
    def swagger_ui(request: Request) -> Response:
        return _page(request, "swagger.html")

    @router.get("/swagger-ui")
    def swagger_ui_without_slash() -> Response:
        return RedirectResponse("swagger-ui/")

    return router
