"""The stored forms that the verdict's memory and the history share.

They are JSON objects, so nothing stored depends on the order of a tuple's fields. A later release may add
fields with defaults, and must keep reading these. Errors and values in them are redacted, as are all that
leave exporter/serve.
"""

from typing import Annotated, Any

from msgspec import Meta, Struct

from exporter.serve.changes import Change
from exporter.serve.tracebacks import Error
from exporter.tracking.state import Release, ReleaseResult
from exporter.verdict.kinds import Severity
from exporter.verdict.model import Availability, Diagnosis, Incident

LAST_TIME = 2**37  # in the year 6325; a later time is damage, and could not be shown
WallTime = Annotated[float, Meta(ge=0, le=LAST_TIME)]


class Stored(Struct, frozen=True, omit_defaults=True, gc=False):
    """Whatever is written to disk."""


class StoredDiagnosis(Stored, frozen=True):
    """Why something is wrong. The count of live replicas is not kept."""

    deployment: str | None = None
    reason: str | None = None
    error: str | None = None
    exception: str | None = None
    cause: str | None = None

    @classmethod
    def of(cls, diagnosis: Diagnosis) -> "StoredDiagnosis":
        error = diagnosis.error.text if diagnosis.error else None
        return cls(diagnosis.deployment, diagnosis.reason, error, diagnosis.exception, diagnosis.cause)

    def restore(self) -> Diagnosis:
        error = Error(self.error, self.exception) if self.error else None
        return Diagnosis(deployment=self.deployment, reason=self.reason, error=error, cause=self.cause)


class StoredChange(Stored, frozen=True):
    """One setting that a release changed, with its values already redacted."""

    path: str
    before: Any
    after: Any

    @classmethod
    def of(cls, change: Change) -> "StoredChange":
        return cls(change.path, change.before, change.after)

    def restore(self) -> Change:
        return Change(path=self.path, before=self.before, after=self.after)


class StoredRelease(Stored, frozen=True):
    """A release without its application's name, which whoever holds it knows."""

    started: WallTime
    result: ReleaseResult
    ended: WallTime | None = None
    first: bool = False
    changes: tuple[StoredChange, ...] = ()
    config_id: str | None = None

    @classmethod
    def of(cls, release: Release) -> "StoredRelease":
        changes = tuple(map(StoredChange.of, release.changes))
        return cls(release.started, release.result, release.ended, release.first, changes, release.config_id)

    def restore(self, application: str) -> Release:
        return Release(
            application=application,
            started=self.started,
            result=self.result,
            ended=self.ended,
            first=self.first,
            changes=tuple(each.restore() for each in self.changes),
            config_id=self.config_id,
        )


class StoredIncident(Stored, frozen=True):
    """An incident by the wall clock alone, so that it outlives the process."""

    id: str
    application: str | None
    started: WallTime
    ended: WallTime | None
    availability: Availability
    severity: Severity
    conditions: tuple[str, ...]
    diagnosis: StoredDiagnosis

    @classmethod
    def of(cls, incident: Incident) -> "StoredIncident":
        return cls(
            id=incident.id,
            application=incident.application,
            started=incident.started,
            ended=incident.ended,
            availability=incident.availability,
            severity=incident.severity,
            conditions=incident.conditions,
            diagnosis=StoredDiagnosis.of(incident.diagnosis),
        )

    def restore(self) -> Incident:
        return Incident(
            id=self.id,
            application=self.application,
            started=self.started,
            ended=self.ended,
            availability=self.availability,
            severity=self.severity,
            conditions=self.conditions,
            diagnosis=self.diagnosis.restore(),
        )
