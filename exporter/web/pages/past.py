"""What the pages of a cluster and of an application show of its history."""

from datetime import datetime
from typing import NamedTuple

from exporter.errors import NotFoundError
from exporter.history.document import Incidents, Release, Span
from exporter.history.reading import History, Scope, Window
from exporter.status import parts
from exporter.verdict.view import ClusterView
from exporter.web.pages.badges import is_current
from exporter.web.pages.picture import Picture, draw
from exporter.web.pages.timeline import Timeline, timeline
from exporter.web.pages.visit import Visit

_PERIODS = {"Last day": 86_400, "Last hour": 3600}
_INCIDENTS_SHOWN = 5
_RELEASES_MARKED = 100


class Past(NamedTuple):
    """`owner` is the name under which it is kept: a RayService's history outlasts its clusters."""

    owner: str
    pictures: dict[str, Picture]
    incidents: Incidents
    timeline: Timeline
    last_seen: datetime | None = None  # set while the cluster is out of date


def past_of(visit: Visit, history: History, view: ClusterView, application: str | None) -> Past | None:
    """Of a cluster that is watched, or of one of its applications."""
    target, answered = view.target, view.state.answered
    found = past(
        visit, history, f"{target.namespace}/{target.service}" if target.service else target.key, application
    )
    if found and answered and not (view.removed or is_current(view, visit.now)):
        return found._replace(last_seen=parts.time(answered.wall))
    return found


def past(visit: Visit, history: History, owner: str, application: str | None) -> Past | None:
    """None if history has never heard of it."""
    try:
        scope = history.scope(owner, application)
    except NotFoundError:
        return None
    now = visit.now.wall
    spans, releases = to_draw(visit, history, scope, now - max(_PERIODS.values()), now)
    return Past(
        owner=owner,
        pictures={name: draw(spans, releases, now - seconds, now) for name, seconds in _PERIODS.items()},
        incidents=history.incidents(scope, Window(limit=_INCIDENTS_SHOWN), visit.withheld),
        timeline=timeline(visit, history, scope, with_releases=application is not None),
    )


def to_draw(
    visit: Visit, history: History, scope: Scope, since: float, until: float
) -> tuple[list[Span], list[Release]]:
    """What a picture of that period shows."""
    window = Window(since=since, until=until, limit=_RELEASES_MARKED)
    return history.spans(scope, since, until), history.releases(scope, window, visit.withheld).releases
