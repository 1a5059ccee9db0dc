"""What the verdict must remember from one process to the next.

A Memory is stored as JSON. A later release may add fields with defaults, and must keep reading these.
It changes seldom, and holds no secret: errors in it are redacted, as are all that leave exporter/serve.
"""

from itertools import islice

from msgspec import Struct

from exporter.serve.placements import Placement, Placements
from exporter.serve.snapshot import Application, Controller, Message
from exporter.serve.tracebacks import Error
from exporter.tracking.applications import NOTHING_YET
from exporter.tracking.clock import NEVER, Moment, Since
from exporter.tracking.deployments import UNSEEN
from exporter.tracking.state import (
    ApplicationState,
    Capacity,
    ClusterState,
    DeploymentState,
    Failure,
    Hiding,
    Problem,
    Release,
)
from exporter.verdict.incidents import REOPENS_WITHIN
from exporter.verdict.kinds import KINDS, Severity
from exporter.verdict.model import Availability, Condition, Diagnosis, Incident, Upgrade, Verdict
from exporter.verdict.view import ClusterView

_HIDDEN_REPLICAS_KEPT = 20

_Time = tuple[float, bool]  # wall time, and whether it may have begun earlier


class _Stored(Struct, frozen=True, omit_defaults=True, kw_only=True):
    pass


class _Diagnosis(_Stored, frozen=True):
    deployment: str | None = None
    reason: str | None = None
    error: str | None = None
    exception: str | None = None
    cause: str | None = None


class _Deployment(_Stored, frozen=True):
    served: bool = False
    scaled_to_zero: bool = False
    hidden_replicas: tuple[Placement, ...] = ()


class _Failure(_Stored, frozen=True):
    first_status: str
    began: _Time
    statuses: frozenset[str]
    since: _Time
    problem: _Diagnosis


class _Application(_Stored, frozen=True):
    source: str
    version: str | None
    deployments: dict[str, _Deployment]
    is_new: bool = False
    deleting: bool = False
    failure: _Failure | None = None
    release: Release | None = None  # unless it is over for good


class _Condition(_Stored, frozen=True):
    kind: str
    application: str | None
    deployment: str | None
    since: _Time


class _Incident(_Stored, frozen=True):
    id: str
    application: str | None
    started: float
    ended: float | None
    availability: Availability
    severity: Severity
    conditions: tuple[str, ...]
    diagnosis: _Diagnosis


class Memory(_Stored, frozen=True):
    """Of one cluster."""

    address: str  # another address under the same name is another cluster
    controller: str | None = None
    applications: dict[str, _Application] = {}
    lost: dict[str, float] = {}
    expected: frozenset[str] = frozenset()
    pending_since: float | None = None
    conditions: tuple[_Condition, ...] = ()
    incidents: tuple[_Incident, ...] = ()


def remember(view: ClusterView) -> Memory:
    """Equal to the last one while nothing worth storing has changed."""
    state, verdict = view.state, view.verdict
    return Memory(
        address=view.target.endpoint.shown_address,
        controller=state.controller.actor if state.controller else None,
        applications={name: _application(each) for name, each in state.applications.items() if not each.gone},
        lost={name: since.time for name, since in state.lost.items()},
        expected=view.expected,
        pending_since=verdict.upgrade.pending.time if verdict.upgrade else None,
        conditions=tuple(
            _Condition(*each.key, _time(each.since)) for each in (*verdict.conditions, *verdict.out_of_sight)
        ),
        incidents=tuple(
            _Incident(*each[:7], _diagnosis(each.diagnosis)) for each in verdict.incidents.values()
        ),
    )


def recall(view: ClusterView, memory: Memory, now: Moment) -> ClusterView:
    """Gives an unpolled view what the last process knew. None of that passes for current."""
    incidents = {each.application: _recall_incident(each, now) for each in memory.incidents}
    if memory.address != view.target.endpoint.shown_address:
        return view._replace(verdict=Verdict(now, incidents=incidents))  # so that they end
    state = ClusterState(
        controller=Controller(memory.controller, None) if memory.controller else None,
        applications={name: _recall_application(each, now) for name, each in memory.applications.items()},
        lost={name: Since(*now.at(time)) for name, time in memory.lost.items()},
    )
    conditions = tuple(
        Condition(each.kind, each.application, "warning", _since(each.since, now), Diagnosis(each.deployment))
        for each in memory.conditions
        if each.kind in KINDS
    )
    upgrade = None
    if memory.pending_since is not None:
        upgrade = Upgrade(Since(*now.at(memory.pending_since)), view.target.traffic_ratio, Since(*now, True))
    return view._replace(
        state=state,
        expected=memory.expected if view.target.expected is None else view.expected,
        verdict=Verdict(now, out_of_sight=conditions, incidents=incidents, upgrade=upgrade),
    )


def _time(since: Since) -> _Time:
    return since.time, since.at_least


def _since(time: _Time, now: Moment) -> Since:
    return Since(*now.at(time[0]), time[1])


def _diagnosis(diagnosis: Diagnosis) -> _Diagnosis:
    error = diagnosis.error.text if diagnosis.error else None
    return _Diagnosis(diagnosis.deployment, diagnosis.reason, error, diagnosis.exception, diagnosis.cause)


def _error(stored: _Diagnosis) -> Error | None:
    return Error(stored.error, stored.exception) if stored.error else None


def _application(state: ApplicationState) -> _Application:
    failure, problem, release = None, state.problem, state.release
    if state.failure:
        first_status, began, statuses, since = state.failure
        told = Diagnosis(problem.deployment, problem.reason, problem.error) if problem else Diagnosis()
        failure = _Failure(first_status, _time(began), statuses, _time(since), _diagnosis(told))
    return _Application(
        source=state.seen.source,
        version=state.version,
        deployments={name: _deployment(each) for name, each in state.deployments.items() if not each.gone},
        is_new=state.is_new and not state.deployments,
        deleting=state.seen.status == "DELETING",
        failure=failure,
        release=release if release and release.result in ("in_progress", "failed") else None,
    )


def _deployment(state: DeploymentState) -> _Deployment:
    hidden = state.placements.of(islice(state.live, _HIDDEN_REPLICAS_KEPT)) if state.hiding else ()
    return _Deployment(state.capacity.served, state.target == 0, tuple(hidden))


def _recall_application(stored: _Application, now: Moment) -> ApplicationState:
    failure = problem = None
    if failed := stored.failure:
        failure = Failure(
            failed.first_status, _since(failed.began, now), failed.statuses, _since(failed.since, now)
        )
        if (told := failed.problem).reason:
            problem = Problem(told.reason, told.error or "", _error(told), told.deployment, failure.since)
    status = "DELETING" if stored.deleting else "UNKNOWN"
    return ApplicationState(
        seen=Application(status, Message(), None, stored.source, None, stored.version, (), None, False, {}),
        version=stored.version,
        status_since=Since(*now, True),
        failure=failure,
        problem=problem,
        deployments={
            name: _recall_deployment(
                each, stored.version, problem if problem and problem.deployment == name else None
            )
            for name, each in stored.deployments.items()
        },
        counts=NOTHING_YET,
        release=stored.release,
        last_rollout_seconds=None,
        unhealthy_at=(),
        is_new=stored.is_new,
        baseline_deployed=None,
    )


def _recall_deployment(stored: _Deployment, version: str | None, problem: Problem | None) -> DeploymentState:
    return UNSEEN._replace(
        version=version,
        live={placement.replica: "open" for placement in stored.hidden_replicas},
        placements=Placements.pack(stored.hidden_replicas),
        target=0 if stored.scaled_to_zero else None,
        problem=problem,
        capacity=Capacity(served=stored.served),
        # They are asked about with the first answer.
        hiding=Hiding(ask_at=-NEVER, alive_until=NEVER) if stored.hidden_replicas else None,
    )


def _recall_incident(stored: _Incident, now: Moment) -> Incident:
    told = stored.diagnosis
    return Incident(
        id=stored.id,
        application=stored.application,
        started=stored.started,
        ended=stored.ended,
        availability=stored.availability,
        severity=stored.severity,
        conditions=stored.conditions,
        diagnosis=Diagnosis(told.deployment, told.reason, _error(told), told.cause),
        reopens_until=NEVER if stored.ended is None else now.at(stored.ended).monotonic + REOPENS_WITHIN,
    )
