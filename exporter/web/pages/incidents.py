"""The list of incidents, and the page of one."""

from fastapi import Response

from exporter.history.document import IncidentDetail
from exporter.history.reading import Window
from exporter.polling.fleet import Fleet
from exporter.status import links
from exporter.web.pages.application import present
from exporter.web.pages.notes import exporter_notes
from exporter.web.pages.past import to_draw
from exporter.web.pages.picture import Picture, draw
from exporter.web.pages.render import render
from exporter.web.pages.visit import Visit

_INCIDENTS_ON_A_PAGE = 50
_ENTRIES_ON_A_PAGE = 100
_REPLICAS_ON_A_PAGE = 5
_LEAST_MARGIN = 60  # seconds that the picture shows before and after


def incidents_page(visit: Visit, fleet: Fleet, cluster: str | None, application: str | None) -> Response:
    """Newest first."""
    window = Window(limit=_INCIDENTS_ON_A_PAGE, cursor=visit.cursor)
    incidents = fleet.history.incidents(fleet.history.scope(cluster, application), window, visit.withheld)
    return render(
        visit,
        "incidents.html",
        cluster=cluster,
        application=application,
        json_url=links.filtered("api/v1/incidents", cluster=cluster, application=application),
        notes=exporter_notes(fleet),
        incidents=incidents,
    )


def incident_page(visit: Visit, fleet: Fleet, incident: IncidentDetail) -> Response:
    """Notifications lead here, so an open one also shows how things are now, and what to do."""
    view = next((each for each in fleet.views() if each.target.key == incident.cluster_key), None)
    return render(
        visit,
        "incident.html",
        incident=incident,
        json_url=f"api/v1/incidents/{incident.id}",
        notes=exporter_notes(fleet),
        present=present(visit, view, incident.application) if view else None,
        picture=_picture(visit, fleet, incident),
        entries=visit.paged("timeline", incident.timeline, _ENTRIES_ON_A_PAGE, lambda each: each),
        replicas=visit.paged("replicas", incident.failed_replicas, _REPLICAS_ON_A_PAGE, lambda each: each),
    )


def _picture(visit: Visit, fleet: Fleet, incident: IncidentDetail) -> Picture:
    started = min(incident.started, (incident.release or incident).started).timestamp()
    ended = incident.ended.timestamp() if incident.ended else visit.now.wall
    margin = max(_LEAST_MARGIN, (ended - started) / 5)
    scope = fleet.history.scope(incident.cluster_key)._replace(application=incident.application)
    period = started - margin, min(ended + margin, visit.now.wall)
    return draw(*to_draw(visit, fleet.history, scope, *period), *period)
