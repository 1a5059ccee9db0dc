"""One application, from one answer to the next."""

from collections.abc import Mapping

from msgspec.structs import replace

from exporter.serve.snapshot import Application
from exporter.tracking import departures, deployments, releases
from exporter.tracking.clock import NEVER, Since
from exporter.tracking.events import APPLICATION_EVENTS, Event, Tally
from exporter.tracking.failures import follow_failure
from exporter.tracking.problems import first_problem, from_message
from exporter.tracking.state import (
    COUNTER_RETENTION,
    ApplicationState,
    Capacity,
    DeploymentState,
    Problem,
    Step,
    with_time,
)

NOTHING_YET: Tally = dict.fromkeys(APPLICATION_EVENTS, 0)


def update(
    step: Step, name: str, known: ApplicationState | None, current: Application, baseline: bool
) -> ApplicationState:
    """The state of an application that Ray lists."""
    before = known if known and not known.gone else None
    since = Since(*step.now, baseline)
    version = current.version or (before.version if before else None)
    redeployed = before is not None and before.version not in (None, version)
    failure, health = follow_failure(before.failure if before else None, current.status, redeployed, since)

    counts = known.counts if known else NOTHING_YET
    release = before.release if before else None
    if baseline:
        if redeployed:  # while we were away
            releases.cancel(step, release)
            release = None
    else:
        if redeployed or not before:
            release = releases.begin(step, name, release, current, first=not before)
            kind = "redeployed" if before else "created"
            counts = step.count(counts, Event(step.now.wall, name, None, kind, 1, (), release.changes))
        counts = step.count_all(counts, health, name, None)
    release = releases.follow(step, release, current.status)
    rollout_seconds = before.last_rollout_seconds if before else None
    if release and release.ended is not None and release.result == "succeeded":
        rollout_seconds = release.ended - release.started

    baseline_deployed = before.baseline_deployed if before else None
    if baseline:
        baseline_deployed = current.last_deployed
    members = _follow_deployments(step, name, known, current, baseline, baseline_deployed)
    earlier_problem = before.problem if before and not redeployed else None
    problem = _problem(earlier_problem, current, members, since)
    if failure and failure.statuses:
        problem = problem or earlier_problem  # Ray clears the message while it retries

    same_status = before and before.seen.status == current.status and not step.interrupted
    unhealthy_at = before.unhealthy_at if before and not redeployed else ()
    state = ApplicationState(
        seen=current,
        version=version,
        status_since=before.status_since if before and same_status else since,
        failure=failure,
        problem=problem,
        deployments={},
        counts=counts,
        release=release,
        last_rollout_seconds=rollout_seconds,
        unhealthy_at=with_time(unhealthy_at, step.now) if "unhealthy" in health else unhealthy_at,
        is_new=step.controller_replaced or (before.is_new if before else not baseline),
        baseline_deployed=None if current.deployments else baseline_deployed,
    )
    return with_deployments(state, members)


def unreadable(step: Step, before: ApplicationState, stale_at: float) -> ApplicationState:
    """Ray lists it in a form that we cannot read, so its deployments are as good as hidden."""
    members = {
        name: member if member.gone else deployments.hidden(step, member, deleting=False)
        for name, member in before.deployments.items()
    }
    return with_deployments(replace(before, stale_at=min(before.stale_at, stale_at)), members)


def gone(step: Step, name: str, before: ApplicationState) -> ApplicationState:
    """Ray no longer lists it. Its counts stay for a while."""
    deleting = before.seen.status == "DELETING"
    members = {
        member: state if state.gone else deployments.gone(step, (name, member), state, deleting)
        for member, state in before.deployments.items()
    }
    releases.cancel(step, before.release)
    state = replace(
        before,
        failure=None,
        problem=None,
        counts=step.count_all(before.counts, {"deleted": int(not step.controller_replaced)}, name, None),
        forget_at=step.now.monotonic + COUNTER_RETENTION,
        stale_at=NEVER,
    )
    return with_deployments(state, members)


def aged(before: ApplicationState, monotonic: float) -> ApplicationState:
    """Without what has expired."""
    members = {name: member for name, member in before.deployments.items() if member.forget_at > monotonic}
    return with_deployments(replace(before, stale=before.stale_at <= monotonic), members)


def with_deployments(state: ApplicationState, members: Mapping[str, DeploymentState]) -> ApplicationState:
    """Sets the deployments, and the times at which the first of them needs a look."""
    review_at = ask_at = forget_at = NEVER
    for member in members.values():
        if member.review_at < review_at:
            review_at = member.review_at
        if member.forget_at < forget_at:
            forget_at = member.forget_at
        if member.departures or member.rechecks or member.hiding or member.ask_past_at != NEVER:
            ask_at = min(ask_at, departures.next_question_at(member))
    return replace(state, deployments=members, review_at=review_at, ask_at=ask_at, next_forget_at=forget_at)


def _follow_deployments(
    step: Step,
    name: str,
    known: ApplicationState | None,
    current: Application,
    baseline: bool,
    baseline_deployed: float | None,
) -> dict[str, DeploymentState]:
    members = dict(known.deployments) if known else {}
    unlisted = sorted(
        member for member in members.keys() - current.deployments.keys() if not members[member].gone
    )
    # A deployment that takes the place of one that served is expected to serve at once.
    unseen = deployments.UNSEEN
    if any(members[member].capacity.served for member in unlisted):
        unseen = replace(unseen, capacity=Capacity(served=True))

    deleting = current.status == "DELETING"
    routine = not (step.controller_changed or deleting)
    for member, deployment in current.deployments.items():
        state = members.get(member, unseen)
        same = state.seen is deployment and state.version == current.version and not state.hiding
        if routine and same and state.review_at > step.now.monotonic:
            continue
        oldest_start = deployment.start_times[0] if deployment.start_times else NEVER
        was_there = baseline or (baseline_deployed is not None and oldest_start < baseline_deployed)
        members[member] = deployments.update(step, (name, member), state, deployment, current, was_there)

    for member in unlisted:
        if baseline and (current.deployments or step.controller_replaced):
            del members[member]  # only remembered; we did not see it go
        elif current.deployments or step.controller_replaced:
            members[member] = deployments.gone(step, (name, member), members[member], deleting)
        else:
            members[member] = deployments.hidden(step, members[member], deleting)
    return members


def _problem(
    before: Problem | None, current: Application, members: Mapping[str, DeploymentState], since: Since
) -> Problem | None:
    # Deployments come first: for the same reason, their message says more than their application's.
    problems = [members[member].problem for member in current.deployments]
    own_before = before if before and before.deployment is None else None
    problem = first_problem([*problems, from_message(own_before, current.message, None, since)])
    if before and problem and problem.reason == before.reason:
        return replace(problem, since=before.since)
    return problem
