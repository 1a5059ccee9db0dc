"""Which address leads to which page. Names are parameters, because they can hold any character."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from exporter.errors import NotFoundError
from exporter.polling.fleet import Fleet
from exporter.status import links
from exporter.status.selection import select
from exporter.web.pages.application import application_page
from exporter.web.pages.cluster import cluster_page
from exporter.web.pages.errors import message_page
from exporter.web.pages.fleet import fleet_page, namesakes_page, search_page
from exporter.web.pages.incidents import incident_page, incidents_page
from exporter.web.pages.notes import exporter_notes, knows_all_clusters
from exporter.web.pages.past import past
from exporter.web.pages.render import render
from exporter.web.pages.visit import Admitted, Visit


def page_routes(fleet: Fleet) -> APIRouter:
    """The status pages and Swagger UI."""
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    def status(visit: Admitted, cluster: str = "", application: str = "", q: str = "") -> Response:
        if q.strip():
            return search_page(visit, fleet, q.strip())
        try:
            return _page_of(visit, fleet, cluster or None, application or None)
        except NotFoundError as error:
            return _gone(visit, fleet, cluster, application or None) or _not_found(visit, fleet, error)

    @router.get("/incidents")
    def incidents(visit: Admitted, cluster: str = "", application: str = "") -> Response:
        try:
            return incidents_page(visit, fleet, cluster or None, application or None)
        except NotFoundError as error:
            return _not_found(visit, fleet, error)

    @router.get("/incidents/{incident}")
    def incident(visit: Admitted, incident: str, cluster: str = "", application: str = "") -> Response:
        try:
            detail = fleet.history.incident(incident, visit.withheld)
        except NotFoundError as error:
            if cluster:  # it has expired, or another replica of the exporter gave it that id
                return RedirectResponse(f"../{links.page(cluster, application or None)}")
            return message_page(visit, 404, "Not found", str(error))
        return incident_page(visit, fleet, detail)

    @router.get("/swagger-ui/")
    def swagger_ui(request: Request) -> Response:
        return render(Visit(request), "swagger.html")

    @router.get("/swagger-ui")
    def swagger_ui_without_slash() -> Response:
        return RedirectResponse("swagger-ui/")

    return router


def _page_of(visit: Visit, fleet: Fleet, cluster: str | None, application: str | None) -> Response:
    views = select(fleet.views(), cluster)
    # A link names its cluster in full, and must not also find another's namesake.
    views = [view for view in views if view.target.key == cluster] or views
    if cluster is not None:  # after an upgrade, a RayService's name means the cluster that is left
        views = [view for view in views if not view.removed] or views
    if application is not None:
        views = select(views, None, application)
        if len(views) == 1:
            return application_page(visit, fleet, views[0], application)
        return namesakes_page(visit, fleet, views, cluster, application)
    if cluster is not None and len(views) == 1:
        return cluster_page(visit, fleet, views[0])
    return fleet_page(visit, fleet, views, cluster)


def _gone(visit: Visit, fleet: Fleet, cluster: str, application: str | None) -> Response | None:
    """The page of what only history knows."""
    known = past(visit, fleet.history, cluster, application) if knows_all_clusters(fleet) else None
    return known and render(visit, "gone.html", cluster=cluster, application=application, past=known)


def _not_found(visit: Visit, fleet: Fleet, error: NotFoundError) -> Response:
    notes = exporter_notes(fleet)
    if knows_all_clusters(fleet):
        return message_page(visit, 404, "Not found", str(error), notes)
    return message_page(visit, 200, "Not known yet", "", notes)
