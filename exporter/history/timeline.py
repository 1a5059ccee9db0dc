"""One incident in full: the release before it, its failed replicas, and its timeline."""

import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from exporter.history import availability, parts, phrases
from exporter.history import document as doc
from exporter.history.records import IncidentRecord, Query, Row, StoredEvent, microseconds, seconds
from exporter.history.snapshot import Snapshot
from exporter.status import document as status
from exporter.status.parts import replica
from exporter.text import duration
from exporter.tracking.events import KINDS
from exporter.tracking.sentences import sentence

_RELEASE_BEFORE = microseconds(3600)
_LATE_FAILURES = microseconds(20)  # a replica counts as failed only once Ray has been asked why it left
_EVENTS_AT_EACH_END = 2500
_REPLICAS_AT_EACH_END = 50
_MOST_RELEASES = 50
_MOST_SPANS = 5000
_TOLD_BY_A_RELEASE = ("created", "redeployed")
_ENDINGS = {
    "recovered": "Fine again, after {}.",
    "replaced": "Ended after {}, because another cluster of its RayService took over.",
    "deleted": "Ended after {}, because the application was deleted or is no longer expected.",
    "unwatched": "No longer watched, after {}. It may have gone on.",
}


def incident_detail(snapshot: Snapshot, row: Row[IncidentRecord], withheld: str | None) -> doc.IncidentDetail:
    """Reads all that belongs to an incident. Of very many events, it keeps the first and the last."""
    messages, end = withheld is None, row.until or max(snapshot.now, row.time)
    incident = parts.incident(row, snapshot.now, messages)
    clusters = {each for each in snapshot.clusters() if each[:3] == row.cluster[:3]}  # at any address
    during = Query(clusters, row.application, since=row.time - 1, until=end)

    earlier = snapshot.select(
        "releases", during._replace(since=row.time - _RELEASE_BEFORE, until=row.time, limit=1)
    )
    later = snapshot.select("releases", during._replace(limit=_MOST_RELEASES))
    releases = [*earlier, *(each for each in reversed(later) if each.time > row.time)]
    events, truncated = _events(snapshot, during)
    watched = snapshot.select("spans", during._replace(application=None))
    period = max(row.time, snapshot.oldest), end
    unwatched = availability.gaps(availability.stretches(watched, period), period)
    phases = sorted([*(each.time for each in releases), *(since for since, _ in unwatched)])

    entries = [
        *(
            _entry(each.time, "release", phrases.release_sentence(parts.release(each, False)))
            for each in releases
        ),
        _entry(row.time, "started", "The incident began.", bad_news=True),
        *_added_up(events, phases),
        *_availabilities(snapshot, during, phases),
        *(
            _entry(since, "unwatched", f"{phrases.not_watched(seconds(until - since))}.", last=until)
            for since, until in unwatched
        ),
    ]
    if incident.outcome:
        entries.append(_entry(end, "ended", _ENDINGS[incident.outcome].format(duration(incident.seconds))))
    return doc.IncidentDetail(
        **dict(incident),
        release=parts.release(earlier[0], messages) if earlier else None,
        failed_replicas=_failed_replicas(events, messages),
        timeline=sorted(entries, key=lambda entry: entry.time),
        truncated=truncated,
        messages_withheld=withheld,
    )


def _events(snapshot: Snapshot, during: Query) -> tuple[list[Row[StoredEvent]], bool]:
    """Oldest first, and whether the middle is left out."""
    query = during._replace(until=during.until + _LATE_FAILURES, limit=_EVENTS_AT_EACH_END)
    events = snapshot.events(query._replace(oldest=True))
    truncated = False
    if len(events) == query.limit:
        last = [each for each in snapshot.events(query) if each.key > events[-1].key]
        truncated = len(last) == query.limit
        events += reversed(last)
    if during.application is not None:  # what happened to the controller or the proxies may be the cause
        events += snapshot.events(during._replace(application=None, limit=_EVENTS_AT_EACH_END))
    kept = [each for each in events if each.time <= during.until or each.body.kind == "replica_failed"]
    return sorted(kept, key=lambda each: each.key), truncated


def _added_up(events: Sequence[Row[StoredEvent]], phases: Sequence[int]) -> Iterator[doc.Entry]:
    groups = defaultdict(list)
    for row in events:
        if row.body.is_known and row.body.kind not in _TOLD_BY_A_RELEASE:
            groups[
                bisect.bisect_left(phases, row.time), row.application, row.body.deployment, row.body.kind
            ].append(row)
    for (_, application, deployment, kind), rows in groups.items():
        count = sum(row.body.number for row in rows)
        text = sentence(application, deployment, kind, count)
        causes = Counter(exit.cause for row in rows for exit in row.body.exits if exit.cause != "unknown")
        if causes:
            named = (cause if number == count else f"{number} {cause}" for cause, number in causes.items())
            text = f"{text.removesuffix('.')} ({', '.join(named)})."
        yield _entry(rows[0].time, kind, text, rows[-1].time, deployment, count, KINDS[kind].bad_news)


def _availabilities(snapshot: Snapshot, during: Query, phases: Sequence[int]) -> Iterator[doc.Entry]:
    rows = snapshot.select("spans", during._replace(limit=_MOST_SPANS, oldest=True))
    groups = defaultdict(list)
    for each in availability.stretches(rows, (during.since + 1, during.until)):
        if each.span.availability != "serving":
            groups[bisect.bisect_left(phases, each.start), each.span.availability].append(each)
    for (_, kind), found in groups.items():
        total = duration(seconds(sum(each.end - each.start for each in found)))
        how_long = f"for {total}" if len(found) == 1 else f"{len(found)} times, for {total} in all"
        text = f"{'Availability unknown' if kind == 'unknown' else kind.capitalize()} {how_long}."
        yield _entry(found[0].start, kind, text, found[-1].start, None, len(found), kind == "down")


def _failed_replicas(events: Sequence[Row[StoredEvent]], messages: bool) -> list[status.FailedReplica]:
    exits = [(row, exit) for row in events if row.body.kind == "replica_failed" for exit in row.body.exits]
    del exits[_REPLICAS_AT_EACH_END:-_REPLICAS_AT_EACH_END]
    return [
        status.FailedReplica(
            time=parts.time(row.time), **dict(replica(exit.restore(), row.cluster.address, messages))
        )
        for row, exit in exits
    ]


def _entry(
    time: int,
    kind: str,
    text: str,
    last: int | None = None,
    deployment: str | None = None,
    count: int = 1,
    bad_news: bool = False,
) -> doc.Entry:
    return doc.Entry(
        time=parts.time(time),
        last_time=parts.time(last or time),
        kind=kind,
        deployment=deployment,
        count=count,
        bad_news=bad_news,
        text=text,
    )
