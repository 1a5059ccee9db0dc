"""Turns what happens to one cluster into rows."""

import hashlib
import itertools
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from exporter.history.records import (
    Body,
    Cluster,
    IncidentRecord,
    Row,
    StoredEvent,
    StoredSpan,
    Table,
    microseconds,
)
from exporter.history.store import Store
from exporter.tracking.events import Event
from exporter.tracking.state import Release
from exporter.verdict.memory import Memorizer
from exporter.verdict.model import Incident
from exporter.verdict.stored import StoredIncident, StoredRelease
from exporter.verdict.view import ClusterView, News

_ROUTINE = ("scaled_up", "scaled_down", "replica_started", "replica_stopped")
_REVISABLE_FOR = 120  # seconds; longer than a failed replica's node is asked about

_Rows = Iterator[tuple[Table, Row[Body]]]
_numbers = itertools.count()


def memory_key(view: ClusterView) -> str:
    """A RayService that names no cluster may have the name of some cluster."""
    return f"{view.target.key}/" if view.clusterless else view.target.key


class Recorder:
    """A listener of one ClusterStore. A longer silence than `longest_silence` is time not watched."""

    def __init__(self, store: Store, longest_silence: float) -> None:
        self._store, self._longest_silence = store, longest_silence
        self._before: ClusterView | None = None
        self._memorizer = Memorizer()
        self._cluster = Cluster("", None, None, "")
        self._current: Mapping[str | None, StoredSpan] = {}  # the bodies of the next
        self._spans: dict[str | None, Row[StoredSpan]] = {}
        self._revisable: dict[tuple[float, str], str] = {}  # events' ids, by time and first replica

    def __call__(self, view: ClusterView, news: News) -> None:
        before, self._before = self._before, view
        now = view.verdict.at.wall
        last = before.verdict.at.wall if before else now
        if before and before.removed and view.removed and not (news.events or news.revised_events):
            return
        moved = not before or before.target is not view.target or before.removed != view.removed
        silent = abs(now - last) > self._longest_silence  # we were suspended, or the clock was set
        if not (moved or silent or news or (before and _differs(before, view))):
            return
        rows: list[tuple[Table, Row[Body]]] = []
        if moved or silent:
            cluster = Cluster.of(view.target)
            if silent or cluster != self._cluster:
                rows += self._follow_spans({}, last if silent else now)
            self._cluster = cluster
        if (spans := self._current_spans(view)) != self._current:
            rows += self._follow_spans(spans, now)
        rows += self._events(view, news)
        incidents, releases = list(news.incidents), list(news.releases)
        if moved:  # what the last process left open goes on, and what a removed cluster had open does not
            incidents += [each for each in view.verdict.incidents.values() if each.ended is None]
            latest = (application.release for application in view.state.applications.values())
            releases += [each for each in latest if each and each.ended is None]
        rows += [("incidents", self._incident(view, each)) for each in incidents]
        rows += [("releases", self._release(view, each)) for each in releases]
        self._store.backlog.put(rows)
        self._remember(view)

    def _remember(self, view: ClusterView) -> None:
        if view.removed:
            self._memorizer = Memorizer()
            self._store.remember(memory_key(view), None)
        elif self._memorizer.update(view):
            self._store.remember(memory_key(view), self._memorizer.memory)

    def _current_spans(self, view: ClusterView) -> dict[str | None, StoredSpan]:
        if view.removed:
            return {}
        if not (view.polls.total or view.polls.outage or view.clusterless):
            return {}  # watching begins when the first poll ends
        takes_traffic = view.target.traffic_ratio > 0
        spans: dict[str | None, StoredSpan] = {None: StoredSpan(view.verdict.availability, takes_traffic)}
        if view.state.stale:
            known = (name for name, each in view.state.applications.items() if not each.gone)
            return spans | dict.fromkeys(known, StoredSpan("unknown", takes_traffic))
        for name, verdict in view.applications.items():
            leaving = verdict.availability != "serving" and _is_deleting(view, name)
            spans[name] = StoredSpan(verdict.availability, takes_traffic and not leaving)
        return spans

    def _follow_spans(self, current: Mapping[str | None, StoredSpan], wall: float) -> _Rows:
        time, self._current = microseconds(wall), current
        for owner, row in list(self._spans.items()):
            if current.get(owner) != row.body:
                del self._spans[owner]
                yield "spans", replace(row, until=max(time, row.time))
        for owner, span in current.items():
            if owner not in self._spans:
                row = self._spans[owner] = Row(time, _next_id(), self._cluster, owner, None, span)
                yield "spans", row

    def _events(self, view: ClusterView, news: News) -> _Rows:
        oldest, incidents = view.verdict.at.wall - _REVISABLE_FOR, view.verdict.incidents
        while self._revisable and (key := next(iter(self._revisable)))[0] <= oldest:
            del self._revisable[key]
        for event in news.events:
            id = _next_id()
            if event.exits:
                self._revisable[_revision_key(event)] = id
            incident = incidents.get(event.application)
            in_trouble = incident and (incident.ended is None or incident.ended >= event.time)
            routine = event.kind in _ROUTINE and not (event.exits or in_trouble)
            yield "routine_events" if routine else "events", self._event(event, id)
        for event in news.revised_events:
            if known := self._revisable.get(_revision_key(event)):
                yield "events", self._event(event, known)

    def _event(self, event: Event, id: str) -> Row[Body]:
        time = microseconds(event.time)
        return Row(time, id, self._cluster, event.application, time, StoredEvent.of(event))

    def _incident(self, view: ClusterView, incident: Incident) -> Row[Body]:
        name, ended = incident.application, incident.ended
        deleted = name is not None and (name not in view.verdict.applications or _is_deleting(view, name))
        record = IncidentRecord(
            # To be no longer watched is no recovery.
            incident=StoredIncident.of(replace(incident, ended=None) if view.removed else incident),
            deleted=deleted and ended is not None and not view.removed,
            counts=view.target.traffic_ratio > 0 or incident.severity == "critical",
            replaced=view.replaced,
        )
        until = None if ended is None else microseconds(ended)
        return Row(microseconds(incident.started), incident.id, self._cluster, name, until, record)

    def _release(self, view: ClusterView, release: Release) -> Row[Body]:
        ended = view.verdict.at.wall if view.removed and release.ended is None else release.ended
        until = None if ended is None else microseconds(ended)
        id = hashlib.sha256(repr((view.target.key, release.application)).encode()).hexdigest()[:12]
        body = StoredRelease.of(release)
        return Row(microseconds(release.started), id, self._cluster, release.application, until, body)


def _differs(before: ClusterView, view: ClusterView) -> bool:
    """Most polls change nothing, and this is quick to say so: it compares objects that are the same."""
    return _compared(before) != _compared(view)


def _compared(view: ClusterView) -> tuple[object, ...]:
    state, verdict = view.state, view.verdict
    return (
        (view.polls.up, verdict.availability, verdict.conditions, verdict.incidents, verdict.applications),
        (state.stale, state.controller, state.lost, state.applications, view.expected),
    )


def _is_deleting(view: ClusterView, name: str) -> bool:
    state = view.state.applications.get(name)
    return state is not None and not state.gone and state.seen.status == "DELETING"


def _revision_key(event: Event) -> tuple[float, str]:
    return event.time, event.exits[0].placement.replica


def _next_id() -> str:
    """Keeps rows of the same instant in order."""
    return f"{next(_numbers):08x}"
