"""How each application did over a period."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import Any

from exporter.history import availability, parts
from exporter.history import document as doc
from exporter.history.availability import Period
from exporter.history.records import Cluster, Query, Row, seconds
from exporter.history.snapshot import Snapshot


def uptimes(
    snapshot: Snapshot, clusters: Iterable[Cluster], application: str | None, period: Period
) -> list[doc.Uptime]:
    """The least available first. A RayService's clusters count as one."""
    owners = defaultdict(set)
    for cluster in clusters:
        owners[cluster.owner].add(cluster)
    found = [
        uptime
        for _, own in sorted(owners.items())
        for uptime in _of_one_owner(snapshot, own, application, period)
    ]
    return sorted(
        found, key=lambda each: (1 if each.availability is None else each.availability, -each.incidents)
    )


def _of_one_owner(
    snapshot: Snapshot, clusters: set[Cluster], application: str | None, period: Period
) -> Iterator[doc.Uptime]:
    query = Query(clusters, ... if application is None else application, *period)
    spans = _by_application(snapshot.select("spans", query))
    incidents = _by_application(snapshot.select("incidents", query))
    # An incident may have begun before the period.
    whole = min([period[0], *(row.time for rows in incidents.values() for row in rows)]), snapshot.now
    watched = snapshot.select("spans", Query(clusters, None, *whole))
    unwatched = availability.gaps(availability.stretches(watched, whole), whole)
    namespace, name = next(iter(clusters)).owner
    for each in sorted({*spans, *incidents}):
        times = availability.totals(availability.stretches(spans[each], period))
        times["unwatched"] = availability.overlap(unwatched, *period)
        recoveries = [
            row.until - row.time - availability.overlap(unwatched, row.time, row.until)
            for row in incidents[each]
            if row.until is not None and parts.outcome(row) == "recovered"
        ]
        yield doc.Uptime(
            cluster=name,
            namespace=namespace or None,
            application=each,
            availability=availability.ratio(times),
            seconds={kind: round(seconds(time), 3) for kind, time in times.items() if time},
            incidents=len(incidents[each]),
            mean_seconds_to_recover=round(fmean(map(seconds, recoveries)), 3) if recoveries else None,
        )


def _by_application(rows: Iterable[Row[Any]]) -> defaultdict[str, list[Row[Any]]]:
    groups = defaultdict(list)
    for row in rows:
        if row.application is not None:
            groups[row.application].append(row)
    return groups
