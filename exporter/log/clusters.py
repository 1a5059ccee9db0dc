"""What the log says of each cluster. It gives reasons, causes and paths, never Ray's free text."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from exporter.log.output import Line
from exporter.log.throttle import LogThrottle
from exporter.text import duration
from exporter.tracking.clock import Moment
from exporter.tracking.events import KINDS, Event
from exporter.tracking.sentences import event_sentence
from exporter.tracking.state import Release
from exporter.verdict.model import Diagnosis, Incident
from exporter.verdict.notices import notices
from exporter.verdict.view import ClusterView, News

_RETRY = "replica_start_failed"
_Owner = tuple[str | None, str | None]

log = logging.getLogger("exporter")


class ClusterLog:
    """Tells of events as they happen, and of what lasts at most once in an interval."""

    def __init__(self) -> None:
        self._throttle = LogThrottle()
        self._watching = False
        self._outage_told = False
        self._retries: Counter[_Owner] = Counter()  # failed starts that are yet to be told

    def __call__(self, view: ClusterView, news: News) -> None:
        now = view.verdict.at
        if self._watching == view.removed and not view.clusterless:
            self._watching = not view.removed
            verb = "No longer watching" if view.removed else "Watching"
            _say(logging.INFO, f"{verb} {view.target.endpoint.shown_address}.", {"cluster": view.target.key})
        if self._outage_told and not view.polls.outage:
            self._outage_told = False
            _say(logging.INFO, "Ray Serve answers again.", _about(view, None, None))
        for event in self._added_up(news.events, now):
            _say_event(view, event)
        for event in news.revised_events:
            text = f"On a second look: {event_sentence(event)}"
            fields = _about(view, event.application, event.deployment) | {"cause": "node_lost"}
            _say(logging.WARNING, text, fields)
        for release in news.releases:
            _say_release(view, release)
        for kind, application, deployment, say, condition in notices(view, now):
            if self._throttle.allow((kind, application, deployment), now.monotonic):
                self._outage_told |= view.polls.outage is not None and kind == view.polls.outage.reason
                fields = _about(view, application, deployment) | {"notice": kind}
                if condition:
                    fields |= {"condition": condition.kind, "severity": condition.severity}
                    fields |= _diagnosis(condition.diagnosis)
                _say(logging.WARNING, say(), fields)
        for incident in news.incidents:
            told = set(incident.conditions) & {"unreachable", "no_controller"}  # by "answers again"
            if incident.ended is not None and not told and self._throttle.allow(incident.id, now.monotonic):
                _say_end(view, incident, incident.ended)

    def _added_up(self, events: Sequence[Event], now: Moment) -> Iterator[Event]:
        """Ray retries a start every few seconds. Those wait for the interval's end or other news."""
        for event in events:
            owner = event.application, event.deployment
            if event.kind == _RETRY:
                self._retries[owner] += event.number
                continue
            if owner in self._retries:
                yield Event(now.wall, *owner, _RETRY, self._retries.pop(owner))
            yield event
        for owner in list(self._retries):
            if self._throttle.allow((_RETRY, *owner), now.monotonic):
                yield Event(now.wall, *owner, _RETRY, self._retries.pop(owner))


def _say_event(view: ClusterView, event: Event) -> None:
    bad_news = KINDS[event.kind].bad_news
    fields = _about(view, event.application, event.deployment)
    fields["event"], fields["count"] = event.kind, event.number
    if bad_news and (verdict := view.verdict.applications.get(event.application or "")):
        fields |= _diagnosis(verdict.diagnosis)
    if event.exits:
        exit = event.exits[-1]
        fields |= {"cause": exit.cause, "exception": exit.error.exception if exit.error else None}
    if event.changes:
        fields["changes"] = [change.path for change in event.changes]
    _say(logging.WARNING if bad_news else logging.INFO, event_sentence(event), fields)


def _say_release(view: ClusterView, release: Release) -> None:
    if release.ended is not None and release.result == "succeeded":
        seconds = release.ended - release.started
        text = f"The release of {release.application} runs, after {duration(seconds)}."
        fields = _about(view, release.application, None) | {"rollout_seconds": round(seconds, 1)}
        _say(logging.INFO, text, fields)


def _say_end(view: ClusterView, incident: Incident, ended: float) -> None:
    owner = incident.application or "The cluster"
    text = f"{owner}: incident {incident.id} is over, after {duration(ended - incident.started)}."
    fields = _about(view, incident.application, None) | _diagnosis(incident.diagnosis)
    _say(logging.INFO, text, fields | {"incident": incident.id, "availability": incident.availability})


def _about(view: ClusterView, application: str | None, deployment: str | None) -> dict[str, object]:
    fields: dict[str, object] = {
        "cluster": view.target.key,
        "application": application,
        "deployment": deployment,
    }
    incident = view.verdict.incidents.get(application)
    if incident and incident.ended in (None, view.verdict.at.wall):
        fields["incident"] = incident.id
    return fields


def _diagnosis(diagnosis: Diagnosis) -> dict[str, object]:
    return {"reason": diagnosis.reason, "exception": diagnosis.exception, "cause": diagnosis.cause}


def _say(level: int, text: str, fields: Mapping[str, object]) -> None:
    if log.isEnabledFor(level):
        log.handle(Line(level, text, fields))
