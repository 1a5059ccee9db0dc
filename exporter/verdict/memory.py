"""What the verdict must remember from one process to the next.

A Memory is stored as JSON, by the rules in stored.py. It changes seldom.
"""

from collections.abc import Mapping
from itertools import islice

import msgspec
from msgspec.structs import replace

from exporter.serve.placements import Placement, Placements
from exporter.serve.problems import REASONS
from exporter.serve.snapshot import FAILED_STATUSES, Application, Autoscaling, Controller, Deployment, Message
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
)
from exporter.verdict.incidents import REOPENS_WITHIN
from exporter.verdict.kinds import KINDS
from exporter.verdict.model import Condition, Diagnosis, Incident, Upgrade, Verdict
from exporter.verdict.stored import Stored, StoredDiagnosis, StoredIncident, StoredRelease, WallTime
from exporter.verdict.view import ClusterView

# Enough to ask Ray whether a deployment serves, should Ray hide it. Each costs memory in a large fleet.
_REPLICAS_KEPT, _HIDDEN_REPLICAS_KEPT = 2, 20
# Stands for what Ray last said, of which only the lower bound matters once the replicas are found dead.
_WANTING = [Deployment(status="UNKNOWN", autoscaling=Autoscaling(least, 1, None, {})) for least in (0, 1)]


class _Since(Stored, frozen=True):
    time: WallTime
    at_least: bool = False

    @classmethod
    def of(cls, since: Since) -> "_Since":
        return cls(since.time, since.at_least)

    def restore(self, now: Moment) -> Since:
        return Since(*now.at(self.time), self.at_least)


class _Replica(Stored, frozen=True):
    replica: str
    actor: str | None = None
    node: str | None = None
    node_ip: str | None = None
    pid: int | None = None
    log_file: str | None = None


class _Deployment(Stored, frozen=True):
    served: bool = False
    scaled_to_zero: bool = False
    may_scale_to_zero: bool = False
    replicas: tuple[_Replica, ...] = ()  # some of the live ones


class _Failure(Stored, frozen=True):
    first_status: str
    began: _Since
    statuses: tuple[str, ...]
    since: _Since
    problem: StoredDiagnosis


class _Application(Stored, frozen=True):
    source: str
    version: str | None
    deployments: dict[str, _Deployment]
    is_new: bool = False
    deleting: bool = False
    failure: _Failure | None = None
    release: StoredRelease | None = None  # unless it is over for good


class _Condition(Stored, frozen=True):
    kind: str
    application: str | None
    deployment: str | None
    since: _Since


class Memory(Stored, frozen=True):
    """Of one cluster."""

    address: str  # another address under the same name is another cluster
    controller: str | None = None
    applications: dict[str, _Application] = msgspec.field(default_factory=dict)
    lost: dict[str, WallTime] = msgspec.field(default_factory=dict)
    expected: tuple[str, ...] = ()
    pending_since: WallTime | None = None
    conditions: tuple[_Condition, ...] = ()
    incidents: tuple[StoredIncident, ...] = ()


class Memorizer:
    """Follows one cluster's memory, and looks again only at the applications that have changed."""

    def __init__(self) -> None:
        self._states: Mapping[str, ApplicationState] = {}
        self._sources: tuple[object, ...] = ()
        self.memory = Memory("")

    def update(self, view: ClusterView) -> bool:
        """Says whether the memory has changed."""
        before, state, verdict = self.memory, view.state, view.verdict
        applications = {
            name: before.applications[name]
            if self._states.get(name) is each
            else _application(each, self._states.get(name), before.applications.get(name))
            for name, each in state.applications.items()
            if not each.gone
        }
        self._states = state.applications
        # All that the memory is made from. Comparing that is quicker than making it.
        sources = (
            *(view.target, view.expected, state.controller, state.lost, applications),
            *(verdict.upgrade, verdict.conditions, verdict.out_of_sight, verdict.incidents),
        )
        if sources == self._sources:
            return False
        self._sources, self.memory = sources, _memory(view, applications)
        return self.memory != before


def remember(view: ClusterView) -> Memory:
    """Equal to the last one while nothing worth storing has changed."""
    memorizer = Memorizer()
    memorizer.update(view)
    return memorizer.memory


def recall(view: ClusterView, memory: Memory, now: Moment) -> ClusterView:
    """Gives an unpolled view what the last process knew. None of that passes for current."""
    if memory.address != view.target.endpoint.shown_address:
        return view
    state = ClusterState(
        controller=Controller(memory.controller, None) if memory.controller else None,
        applications={
            name: _recall_application(name, each, now) for name, each in memory.applications.items()
        },
        lost={name: Since(*now.at(time)) for name, time in memory.lost.items()},
    )
    conditions = tuple(
        Condition(each.kind, each.application, "warning", each.since.restore(now), Diagnosis(each.deployment))
        for each in memory.conditions
        if each.kind in KINDS
    )
    incidents = {each.application: _recall_incident(each, now) for each in memory.incidents}
    upgrade = None
    if memory.pending_since is not None:
        upgrade = Upgrade(Since(*now.at(memory.pending_since)), view.target.traffic_ratio, Since(*now, True))
    return replace(
        view,
        state=state,
        expected=frozenset(memory.expected) if view.target.expected is None else view.expected,
        verdict=Verdict(now, out_of_sight=conditions, incidents=incidents, upgrade=upgrade),
    )


def _memory(view: ClusterView, applications: dict[str, _Application]) -> Memory:
    state, verdict = view.state, view.verdict
    return Memory(
        address=view.target.endpoint.shown_address,
        controller=state.controller.actor if state.controller else None,
        applications=applications,
        lost={name: since.time for name, since in state.lost.items()},
        expected=tuple(sorted(view.expected)),
        pending_since=verdict.upgrade.pending.time if verdict.upgrade else None,
        conditions=tuple(
            _Condition(*each.key, _Since.of(each.since))
            for each in (*verdict.conditions, *verdict.out_of_sight)
        ),
        incidents=tuple(map(StoredIncident.of, verdict.incidents.values())),
    )


def _application(
    state: ApplicationState, earlier: ApplicationState | None, before: _Application | None
) -> _Application:
    """`before` was made from `earlier`."""
    known = before.deployments if before else {}
    known_from = earlier.deployments if earlier and before else {}
    release = state.release
    may_go_on = release and release.result in ("in_progress", "failed")
    return _Application(
        source=state.seen.source,
        version=state.version,
        deployments={
            name: known[name] if known_from.get(name) is each else _deployment(each, known.get(name))
            for name, each in state.deployments.items()
            if not each.gone
        },
        is_new=state.is_new and not state.deployments,
        deleting=state.seen.status == "DELETING",
        failure=_failure(state.failure, state.problem) if state.failure else None,
        release=StoredRelease.of(release) if release and may_go_on else None,
    )


def _failure(failure: Failure, problem: Problem | None) -> _Failure:
    told = Diagnosis(problem.deployment, problem.reason, problem.error) if problem else Diagnosis()
    return _Failure(
        first_status=failure.first_status,
        began=_Since.of(failure.began),
        statuses=tuple(sorted(failure.statuses)),
        since=_Since.of(failure.since),
        problem=StoredDiagnosis.of(told),
    )


def _deployment(state: DeploymentState, before: _Deployment | None) -> _Deployment:
    replicas = before.replicas if before else ()
    if state.hiding:
        hidden = state.placements.of(islice(state.live, _HIDDEN_REPLICAS_KEPT))
        replicas = tuple(_Replica(**each._asdict()) for each in hidden)
    # The same ones stay for as long as they live, so that scaling seldom changes the memory.
    elif len(replicas) != min(len(state.live), _REPLICAS_KEPT) or any(
        each.replica not in state.live for each in replicas
    ):
        live = state.placements.of(islice(state.live, _REPLICAS_KEPT))
        replicas = tuple(_Replica(each.replica, each.actor) for each in live)
    bounds = state.seen.autoscaling
    may_scale_to_zero = bounds is not None and bounds.min_replicas == 0
    return _Deployment(state.capacity.served, state.target == 0, may_scale_to_zero, replicas)


def _recall_application(name: str, stored: _Application, now: Moment) -> ApplicationState:
    failure = problem = None
    if (failed := stored.failure) and failed.first_status in FAILED_STATUSES:
        failure = Failure(
            first_status=failed.first_status,
            began=failed.began.restore(now),
            statuses=frozenset(failed.statuses),
            since=failed.since.restore(now),
        )
        told = failed.problem.restore()
        if told.reason and told.reason in REASONS:
            message = told.error.text if told.error else ""
            problem = Problem(told.reason, message, told.error, told.deployment, failure.since)
    status = "DELETING" if stored.deleting else "UNKNOWN"
    return ApplicationState(
        seen=Application(status, Message(), None, stored.source, None, stored.version, (), None, False, {}),
        version=stored.version,
        status_since=Since(*now, True),
        failure=failure,
        problem=problem,
        deployments={
            member: _recall_deployment(
                each, stored.version, problem if problem and problem.deployment == member else None
            )
            for member, each in stored.deployments.items()
        },
        counts=NOTHING_YET,
        release=stored.release.restore(name) if stored.release else None,
        last_rollout_seconds=None,
        unhealthy_at=(),
        is_new=stored.is_new,
        baseline_deployed=None,
    )


def _recall_deployment(stored: _Deployment, version: str | None, problem: Problem | None) -> DeploymentState:
    replicas = [Placement(**msgspec.structs.asdict(each)) for each in stored.replicas]
    return replace(
        UNSEEN,
        seen=_WANTING[0 if stored.may_scale_to_zero else 1] if replicas else UNSEEN.seen,
        version=version,
        live={placement.replica: "open" for placement in replicas},
        placements=Placements.pack(replicas),
        target=0 if stored.scaled_to_zero else None,
        problem=problem,
        capacity=Capacity(served=stored.served),
        # If the first answer hides them, they are asked about at once.
        hiding=Hiding(ask_at=-NEVER, alive_until=NEVER) if replicas else None,
    )


def _recall_incident(stored: StoredIncident, now: Moment) -> Incident:
    incident = stored.restore()
    if stored.ended is None:
        return incident
    return replace(incident, reopens_until=now.at(stored.ended).monotonic + REOPENS_WITHIN)
