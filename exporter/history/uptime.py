"""How each application did over a period."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any

from exporter.history import availability, parts
from exporter.history import document as doc
from exporter.history.availability import Period
from exporter.history.records import Cluster, IncidentRecord, Query, Row, seconds
from exporter.history.snapshot import Snapshot

_OWNERS_AT_A_TIME = 25  # few enough for memory, and many enough to spare a large fleet most queries
_Key = tuple[tuple[str, str], str | None]  # a RayService or cluster, and an application


def uptimes(
    snapshot: Snapshot, clusters: Iterable[Cluster], application: str | None, period: Period
) -> list[doc.Uptime]:
    """The least available first. A RayService's clusters count as one."""
    by_owner = defaultdict(list)
    for cluster in clusters:
        by_owner[cluster.owner].append(cluster)
    owners = sorted(by_owner)
    found: list[doc.Uptime] = []
    for start in range(0, len(owners), _OWNERS_AT_A_TIME):
        some = {cluster for owner in owners[start : start + _OWNERS_AT_A_TIME] for cluster in by_owner[owner]}
        found += _uptimes(snapshot, Query(some, ... if application is None else application, *period))
    return sorted(
        found, key=lambda each: (1 if each.availability is None else each.availability, -each.incidents)
    )


def _uptimes(snapshot: Snapshot, query: Query) -> Iterator[doc.Uptime]:
    period = query.since, query.until
    spans = _grouped(snapshot.select("spans", query))
    rows = [row for row in snapshot.select("incidents", query) if row.body.counts]
    incidents = _grouped(rows)
    # An incident may have begun before the period, and ended after it.
    whole = min([query.since, *(row.time for row in rows)]), snapshot.now
    watched = _grouped(snapshot.select("spans", Query(query.clusters, None, *whole)))
    keys = sorted((owner, name) for owner, name in {*spans, *incidents} if name is not None)
    unwatched = {
        owner: availability.gaps(availability.stretches(watched[owner, None], whole), whole)
        for owner in {owner for owner, _ in keys}
    }
    for owner, name in keys:
        times = availability.totals(availability.stretches(spans[owner, name], period))
        times["unwatched"] = availability.overlap(unwatched[owner], *period)
        yield doc.Uptime(
            namespace=owner[0] or None,
            cluster=owner[1],
            application=name,
            availability=availability.ratio(times),
            seconds={kind: round(seconds(time), 3) for kind, time in times.items() if time},
            incidents=len(incidents[owner, name]),
            mean_seconds_to_recover=_time_to_recover(incidents[owner, name], unwatched[owner]),
        )


def _time_to_recover(incidents: Iterable[Row[IncidentRecord]], unwatched: Sequence[Period]) -> float | None:
    times = [
        seconds(row.until - row.time - availability.overlap(unwatched, row.time, row.until))
        for row in incidents
        if row.until is not None and parts.outcome(row) in ("recovered", "replaced")
    ]
    return round(fmean(times), 3) if times else None


def _grouped(rows: Iterable[Row[Any]]) -> defaultdict[_Key, list[Row[Any]]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.cluster.owner, row.application].append(row)
    return groups
