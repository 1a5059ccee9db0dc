"""Rows as documents. `messages` says whether the reader may see Ray's free text."""

from datetime import datetime
from typing import Any

from exporter.history import document as doc
from exporter.history import phrases
from exporter.history.records import Cluster, IncidentRecord, Row, StoredEvent, seconds
from exporter.status import document as status
from exporter.status import parts
from exporter.verdict.stored import StoredRelease


def time(microseconds: int) -> datetime:
    """A stored time as a datetime in UTC."""
    return parts.time(seconds(microseconds))


def event(row: Row[StoredEvent], messages: bool) -> status.Event:
    """In the same form as a live event in the status document."""
    origin = parts.Origin(row.cluster.name, row.cluster.namespace, row.cluster.address)
    return parts.event(origin, row.body.restore(seconds(row.time), row.application), messages)


def release(row: Row[StoredRelease], messages: bool) -> doc.Release:
    """Its result is `unknown` if watching ended before the release did."""
    application = row.application or ""
    fields = dict(parts.release(row.body.restore(application), messages))
    if row.until is not None and row.body.ended is None:
        fields["result"] = "unknown"
    return doc.Release(**_where(row.cluster), application=application, **fields)


def outcome(row: Row[IncidentRecord]) -> doc.Outcome | None:
    """Why an incident ended, or None while it is open."""
    if row.until is None:
        return None
    if row.body.incident.ended is None:
        return "replaced" if row.body.replaced else "unwatched"
    return "deleted" if row.body.deleted else "recovered"


def incident(row: Row[IncidentRecord], now: int, messages: bool) -> doc.Incident:
    """Without its timeline. The length of an open one is counted up to `now`."""
    stored = row.body.incident
    diagnosis = stored.diagnosis.restore()
    return doc.Incident(
        **_where(row.cluster),
        id=row.id,
        application=row.application,
        deployment=diagnosis.deployment,
        started=time(row.time),
        ended=None if row.until is None else time(row.until),
        seconds=round(seconds(max(0, (row.until or now) - row.time)), 3),
        outcome=outcome(row),
        availability=stored.availability,
        severity=stored.severity,
        conditions=list(stored.conditions),
        summary=phrases.summary(stored, over=row.until is not None),
        reason=diagnosis.reason,
        error=parts.error_text(diagnosis.error, messages),
        exception=diagnosis.exception,
        cause=diagnosis.cause,
    )


def _where(cluster: Cluster) -> dict[str, Any]:
    return {"cluster": cluster.name, "namespace": cluster.namespace, "service": cluster.service}
