"""One page of all that happened to an application or a cluster: events, releases and availability."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from exporter.history.document import Release, Span
from exporter.history.reading import History, Scope, Window
from exporter.status.document import Event
from exporter.tracking.events import KINDS
from exporter.web.pages.visit import Visit

_ON_A_PAGE = 40  # events, and as many other lines
_TONES = {"down": "failing", "degraded": "attention", "starting": "attention", "serving": "ok"}


class Entry(NamedTuple):
    """One line: an event, the end of a release, or a change of availability."""

    time: datetime
    tone: str = ""
    event: Event | None = None
    release: Release | None = None
    availability: str | None = None
    seconds: float | None = None  # for which that availability held, if it is known
    earlier_times: tuple[datetime, ...] = ()  # of the same event, with nothing in between


class Timeline(NamedTuple):
    """Newest first."""

    entries: list[Entry]
    newest_url: str | None
    older_url: str | None


def timeline(visit: Visit, history: History, scope: Scope, with_releases: bool) -> Timeline:
    """The parameters `until` and `cursor` say where the page begins."""
    until = visit.number("until", math.inf)
    events = history.events(scope, Window(until=until, limit=_ON_A_PAGE, cursor=visit.cursor), visit.withheld)
    # Many events can have one time, so the next page needs their cursor too.
    end_of_events = events.events[-1].time.timestamp() if events.truncated else -math.inf

    others = _changes(history.spans(scope, end_of_events, until + 1))
    if with_releases:
        window = Window(since=end_of_events, until=until, limit=_ON_A_PAGE + 2)
        releases = history.releases(scope, window, visit.withheld).releases
        others += [Entry(each.ended, release=each) for each in releases if each.ended]
    others = _newest_first([each for each in others if end_of_events < each.time.timestamp() <= until])

    entries = others + [_of_event(each) for each in events.events]
    older = {"until": end_of_events, "cursor": events.next_cursor} if events.truncated else None
    if len(others) > _ON_A_PAGE and others[_ON_A_PAGE].time < others[0].time:
        end = others[_ON_A_PAGE].time
        entries = [each for each in entries if each.time > end]
        older = {"until": end.timestamp(), "cursor": None}
    return Timeline(
        entries=list(_folded(_newest_first(entries))),
        newest_url=visit.url_with(until=None, cursor=None) + "#timeline" if until < math.inf else None,
        older_url=visit.url_with(**older) + "#timeline" if older else None,
    )


def _changes(spans: Sequence[Span]) -> list[Entry]:
    """Time before the first watch is no change, and neither is a shift of traffic."""
    entries = []
    for availability, alike in groupby(spans, lambda span: span.availability):
        run = list(alike)
        if availability != "unwatched" or run[0] is not spans[0]:
            seconds = None if run[-1] is spans[-1] else (run[-1].end - run[0].start).total_seconds()
            tone = _TONES.get(availability, "unknown")
            entries.append(Entry(run[0].start, tone, availability=availability, seconds=seconds))
    return entries


def _folded(entries: list[Entry]) -> Iterator[Entry]:
    """A replica that fails to start every few seconds would otherwise fill the page."""

    def likeness(entry: Entry) -> object:
        event = entry.event
        return (event.cluster, event.text) if event and not (event.replicas or event.changes) else object()

    for _, (newest, *earlier) in groupby(entries, likeness):
        yield newest._replace(earlier_times=tuple(each.time for each in earlier))


def _newest_first(entries: list[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry.time, reverse=True)


def _of_event(event: Event) -> Entry:
    kind = KINDS.get(event.event)
    return Entry(event.time, "failing" if kind and kind.bad_news else "", event=event)
