"""Incidents, which follow from one verdict after another."""

import hashlib
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from exporter.tracking.clock import NEVER, Moment
from exporter.tracking.events import Event
from exporter.verdict.kinds import KINDS, OUTAGES
from exporter.verdict.model import Availability, Condition, Diagnosis, Incident, Verdict, worst
from exporter.verdict.view import ClusterView

REOPENS_WITHIN = 5 * 60  # so that a crash loop is one incident


class _Trouble(Struct, frozen=True, gc=False):
    availability: Availability
    conditions: Sequence[Condition]
    diagnosis: Diagnosis


def follow_incidents(view: ClusterView, events: Sequence[Event]) -> tuple[Verdict, list[Incident]]:
    """The view's verdict with its incidents brought up to date, and those that changed."""
    verdict, now = view.verdict, view.verdict.at
    troubles = dict(_troubles(view))
    if not (troubles or verdict.incidents or events):
        return verdict, []
    incidents = {
        owner: each for owner, each in verdict.incidents.items() if each.reopens_until > now.monotonic
    }
    for owner, trouble in troubles.items():
        incidents[owner] = _worsened(incidents.get(owner) or _opened(view, owner, now), trouble)
    # A replica can fail and be replaced between two polls, and its cause can come after the recovery.
    for event in events:
        if event.kind == "replica_failed" and view.in_sight:
            owner = event.application
            incident = incidents.get(owner) or _opened(view, owner, now)
            incidents[owner] = _with_exits(incident, event)

    in_sight = view.in_sight or view.removed
    for owner, incident in incidents.items():
        decided = in_sight or (owner is None and (view.polls.outage or view.clusterless))
        if incident.ended is None and owner not in troubles and decided:
            ended = max(now.wall, incident.started)
            incidents[owner] = replace(incident, ended=ended, reopens_until=now.monotonic + REOPENS_WITHIN)
    changed = [each for owner, each in incidents.items() if each != verdict.incidents.get(owner)]
    return replace(verdict, incidents=incidents), changed


def _troubles(view: ClusterView) -> Iterator[tuple[str | None, _Trouble]]:
    verdict = view.verdict

    def counts(condition: Condition) -> bool:
        return condition.since.seconds(verdict.at) >= KINDS[condition.kind].incident_after

    own = [each for each in verdict.conditions if each.application is None and counts(each)]
    if own:
        yield None, _Trouble(verdict.availability, own, own[0].diagnosis)
    if not view.in_sight:
        return
    for name, application in verdict.applications.items():
        if application.settled_for is None:
            conditions = list(filter(counts, application.conditions))
            if application.own_availability == "serving":  # an outage is held for a while after it ends
                conditions = [each for each in conditions if each.kind not in OUTAGES]
            if conditions or application.own_availability in ("down", "degraded"):
                yield name, _Trouble(application.own_availability, conditions, application.diagnosis)


def _opened(view: ClusterView, application: str | None, now: Moment) -> Incident:
    name = hashlib.sha256(repr((view.target.key, application, now.wall)).encode()).hexdigest()[:12]
    return Incident(name, application, now.wall, None, "serving", "warning", (), Diagnosis())


def _worsened(incident: Incident, trouble: _Trouble) -> Incident:
    critical = any(condition.severity == "critical" for condition in trouble.conditions)
    diagnosis = trouble.diagnosis
    if trouble.conditions and diagnosis.reason is None:
        diagnosis = replace(diagnosis, reason=trouble.conditions[0].kind)
    return replace(
        incident,
        ended=None,
        reopens_until=NEVER,
        availability=worst([incident.availability, trouble.availability]),
        severity="critical" if critical else incident.severity,
        conditions=tuple(dict.fromkeys([*incident.conditions, *(each.kind for each in trouble.conditions)])),
        diagnosis=_more_telling(incident.diagnosis, diagnosis),
    )


def _with_exits(incident: Incident, event: Event) -> Incident:
    diagnosis = incident.diagnosis
    for exit in event.exits:
        reason = diagnosis.reason or "health_check_failed"
        diagnosis = _more_telling(diagnosis, Diagnosis(event.deployment, reason, exit.error, exit.cause))
    return replace(incident, availability=worst([incident.availability, "degraded"]), diagnosis=diagnosis)


def _more_telling(first: Diagnosis, later: Diagnosis) -> Diagnosis:
    """The first is likely the root cause, so the later has to say more."""

    def rank(diagnosis: Diagnosis) -> tuple[bool, ...]:
        return (
            diagnosis.exception is not None,
            diagnosis.cause not in (None, "unknown"),
            diagnosis.cause == "node_lost",  # it is found last, and explains a health check that timed out
            diagnosis.reason == "not_scheduled",
            diagnosis.error is not None,
            diagnosis.reason not in (None, *KINDS),
            diagnosis.reason is not None,
        )

    return replace(later, replicas=None) if rank(later) > rank(first) else first
