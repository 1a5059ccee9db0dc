"""Availability over a period, from the spans of one application on one or more clusters."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from exporter.history.records import Row, StoredSpan
from exporter.verdict.model import AVAILABILITIES

Period = tuple[int, int]


class Stretch(NamedTuple):
    """A time with one availability."""

    start: int
    end: int
    span: StoredSpan


def stretches(rows: Iterable[Row[StoredSpan]], period: Period) -> list[Stretch]:
    """Oldest first. Where clusters overlap, it is the worst of those that count."""
    edges = []
    for row in rows:
        start, end = max(row.time, period[0]), period[1] if row.until is None else min(row.until, period[1])
        if start < end:
            edges += [(start, 1, row.body), (end, -1, row.body)]
    edges.sort(key=lambda edge: edge[0])
    found: list[Stretch] = []
    holding: Counter[StoredSpan] = Counter()
    last = period[0]
    for time, change, span in edges:
        if holding and time > last:
            worst = min(holding, key=_rank)
            if found and found[-1].end == last and found[-1].span == worst:
                last = found.pop().start
            found.append(Stretch(last, time, worst))
        holding[span] += change
        if not holding[span]:
            del holding[span]
        last = time
    return found


def gaps(watched: Sequence[Stretch], period: Period) -> list[Period]:
    """The parts of the period that no stretch covers."""
    starts = [period[0], *(each.end for each in watched)]
    ends = [*(each.start for each in watched), period[1]]
    return [(start, end) for start, end in zip(starts, ends, strict=True) if start < end]


def overlap(periods: Iterable[Period], start: int, end: int) -> int:
    """How much of the time from `start` to `end` the periods cover."""
    return sum(max(0, min(until, end) - max(since, start)) for since, until in periods)


def totals(found: Iterable[Stretch]) -> Counter[str]:
    """The time that counts, in each availability."""
    times: Counter[str] = Counter()
    for start, end, span in found:
        if span.counts:
            times[span.availability] += end - start
    return times


def ratio(times: Counter[str]) -> float | None:
    """`starting` and `unknown` count for neither side."""
    up = times["serving"] + times["degraded"]
    return up / (up + times["down"]) if up or times["down"] else None


def _rank(span: StoredSpan) -> tuple[bool, int]:
    return not span.counts, AVAILABILITIES.index(span.availability)
