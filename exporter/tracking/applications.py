"""One application, from one answer to the next."""

from collections.abc import Mapping
from dataclasses import replace

from exporter.serve.problems import REASONS
from exporter.serve.snapshot import Application
from exporter.tracking import deployments
from exporter.tracking.events import APPLICATION_EVENTS, Tally
from exporter.tracking.failures import follow_failure
from exporter.tracking.state import (
    COUNTER_RETENTION,
    NEVER,
    ApplicationState,
    DeploymentState,
    Problem,
    Since,
    Step,
)

_NOTHING_YET: Tally = dict.fromkeys(APPLICATION_EVENTS, 0)


def update(
    step: Step, name: str, known: ApplicationState | None, current: Application, baseline: bool
) -> ApplicationState:
    before = known if known and not known.gone else None
    since = Since(step.now.wall, baseline)
    config = current.config or (before.config if before else None)
    redeployed = before is not None and before.config not in (None, config)
    failure, health = follow_failure(before.failure if before else None, current.status, redeployed, since)

    counts = known.counts if known else _NOTHING_YET
    if not baseline:
        counts = step.recorder.add(
            counts, {"created": int(not before), "redeployed": int(redeployed), **health}, name, None
        )

    baseline_deployed = current.last_deployed if baseline else before.baseline_deployed if before else None
    members = _follow_deployments(step, name, known, current, baseline, baseline_deployed)
    problem = _first_problem(current, members, since)
    if before and before.problem and problem and problem.reason == before.problem.reason:
        problem = problem._replace(since=before.problem.since)
    elif before and failure and failure.statuses and not redeployed:
        problem = problem or before.problem  # Ray clears the message while it retries

    return ApplicationState(
        seen=current,
        config=config,
        status_since=before.status_since if before and before.seen.status == current.status else since,
        failure=failure,
        problem=problem,
        deployments=members,
        counts=counts,
        baseline_deployed=None if current.deployments else baseline_deployed,
        next_forget_at=_next_forget_at(members),
    )


def unreadable(step: Step, before: ApplicationState, stale_at: float) -> ApplicationState:
    members = {
        name: deployments.hidden(member, False, step.controller_changed)
        for name, member in before.deployments.items()
    }
    return replace(before, deployments=members, stale_at=min(before.stale_at, stale_at))


def gone(step: Step, name: str, before: ApplicationState) -> ApplicationState:
    deleting = before.seen.status == "DELETING"
    members = {
        member: state if state.gone else deployments.gone(step, (name, member), state, deleting)
        for member, state in before.deployments.items()
    }
    return replace(
        before,
        failure=None,
        problem=None,
        deployments=members,
        counts=step.recorder.add(before.counts, {"deleted": int(not step.controller_replaced)}, name, None),
        next_forget_at=_next_forget_at(members),
        forget_at=step.now.monotonic + COUNTER_RETENTION,
        stale_at=NEVER,
    )


def aged(before: ApplicationState, monotonic: float) -> ApplicationState:
    members = {name: member for name, member in before.deployments.items() if member.forget_at > monotonic}
    return replace(
        before,
        deployments=members,
        next_forget_at=_next_forget_at(members),
        stale=before.stale_at <= monotonic,
    )


def _follow_deployments(
    step: Step,
    name: str,
    known: ApplicationState | None,
    current: Application,
    baseline: bool,
    baseline_deployed: float | None,
) -> dict[str, DeploymentState]:
    members = dict(known.deployments) if known else {}
    deleting = current.status == "DELETING"
    routine = not (step.controller_changed or deleting)
    for member, deployment in current.deployments.items():
        state = members.get(member)
        if (
            routine
            and state
            and state.seen is deployment
            and state.config == current.config
            and not state.gone
        ):
            continue
        was_there = baseline or (
            baseline_deployed is not None and deployment.oldest_start < baseline_deployed
        )
        members[member] = deployments.update(step, (name, member), state, deployment, current, was_there)

    for member in sorted(members.keys() - current.deployments.keys()):
        state = members[member]
        if state.gone:
            continue
        if current.deployments or step.controller_replaced:
            members[member] = deployments.gone(step, (name, member), state, deleting)
        else:
            members[member] = deployments.hidden(state, deleting, step.controller_changed)
    return members


def _first_problem(
    current: Application, members: Mapping[str, DeploymentState], since: Since
) -> Problem | None:
    # Deployments come first: for the same reason, their message says more than their application's.
    problems = [problem for member in current.deployments if (problem := members[member].problem)]
    if current.problem:
        problems.append(Problem(current.problem, current.message, None, since))
    return min(problems, key=lambda problem: REASONS.index(problem.reason), default=None)


def _next_forget_at(members: Mapping[str, DeploymentState]) -> float:
    return min([member.forget_at for member in members.values()], default=NEVER)
