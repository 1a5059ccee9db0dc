"""Lays out a picture of availability over a period. Positions are in percent of its width."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from exporter.history.document import Release, Span
from exporter.status import parts

_COLUMNS = 240
# A column shows the first of these that it touches, so the shortest outage is still seen.
_PRECEDENCE = ("down", "degraded", "unknown", "starting", "unwatched", "serving")
_TICK_STEPS = (60, 300, 900, 3600, 3 * 3600, 6 * 3600, 86_400, 7 * 86_400, 30 * 86_400)
_MOST_TICKS = 5
_LABELS_FROM, _LABELS_TO = 5, 85  # beyond these, a phone cuts a label, or lays it over "now"


class Bar(NamedTuple):
    """Neighbouring columns of one availability."""

    left: float
    width: float
    availability: str
    counts: bool


class Picture(NamedTuple):
    """All that its template draws."""

    bars: list[Bar]
    releases: list[tuple[float, Release]]
    ticks: list[tuple[float, str]]
    seconds: dict[str, float]  # in each availability, worst first


def draw(spans: Sequence[Span], releases: Sequence[Release], since: float, until: float) -> Picture:
    """Spans and releases may reach beyond the period."""

    def position(time: float) -> float:
        return round(100 * (time - since) / (until - since), 2)

    marks = {position(each.started.timestamp()): each for each in releases}
    ticks = [(position(time), label) for time, label in _ticks(since, until)]
    seconds = dict.fromkeys(_PRECEDENCE, 0.0)
    columns: list[tuple[int, bool] | None] = [None] * _COLUMNS
    column_seconds = (until - since) / _COLUMNS
    for span in spans:
        start, end = max(span.start.timestamp(), since), min(span.end.timestamp(), until)
        if start >= end:
            continue
        seconds[span.availability] += end - start
        look = _PRECEDENCE.index(span.availability), not span.counts
        first, last = int((start - since) / column_seconds), math.ceil((end - since) / column_seconds)
        for column in range(first, min(last, _COLUMNS)):
            columns[column] = min(columns[column] or look, look)
    return Picture(
        bars=list(_bars(columns)),
        releases=[(at, release) for at, release in marks.items() if 0 <= at <= 100],
        ticks=[(at, label) for at, label in ticks if _LABELS_FROM < at < _LABELS_TO],
        seconds={availability: time for availability, time in seconds.items() if time},
    )


def _bars(columns: Sequence[tuple[int, bool] | None]) -> Iterator[Bar]:
    left = 0.0
    for look, alike in groupby(columns):
        width = 100 * len(list(alike)) / _COLUMNS
        if look:
            precedence, faint = look
            yield Bar(round(left, 3), round(width, 3), _PRECEDENCE[precedence], not faint)
        left += width


def _ticks(since: float, until: float) -> Iterator[tuple[float, str]]:
    step = next((each for each in _TICK_STEPS if (until - since) / each <= _MOST_TICKS), _TICK_STEPS[-1])
    for time in range(math.ceil(since / step) * step, math.ceil(until), step):
        yield time, _label(parts.time(time))


def _label(time: datetime) -> str:
    return f"{time:%H:%M}" if time.hour or time.minute else f"{time:%b} {time.day}"
