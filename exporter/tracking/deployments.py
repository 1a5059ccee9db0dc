"""One deployment, from one answer to the next."""

from msgspec.structs import replace

from exporter.serve.snapshot import FAILED_STATUSES, STOPPED_STATES, Application, Deployment
from exporter.tracking import departures
from exporter.tracking.clock import NEVER, Since
from exporter.tracking.events import Tally
from exporter.tracking.failures import follow_failure
from exporter.tracking.problems import deployment_problem
from exporter.tracking.replicas import count_live, follow_replicas, guess_unlisted
from exporter.tracking.starts import follow_starts
from exporter.tracking.state import (
    COUNTER_RETENTION,
    Capacity,
    Decision,
    DeploymentState,
    ExitCause,
    Failure,
    Names,
    Step,
    with_time,
)

DECISIONS_KEPT = 5
UNSEEN = DeploymentState(Deployment(status="UNKNOWN"))


def update(
    step: Step, names: Names, before: DeploymentState, current: Deployment, owner: Application, baseline: bool
) -> DeploymentState:
    """The state of a deployment that Ray lists. One that is new comes with UNSEEN."""
    since = Since(*step.now, baseline)
    version = owner.version or before.version
    redeployed = before.version not in (None, version)
    deleting = owner.status == "DELETING" or current.trigger == "DELETING"

    failure, health = _follow_failure(before, current, redeployed, since)
    turnover = follow_replicas(before, current, deleting, step.controller_changed, baseline)
    live_count = count_live(current, turnover.live)
    starts, unstarted = follow_starts(step, before, current, turnover, redeployed, baseline)
    target = before.target if current.target is None else current.target
    found = {**health, "replica_started": len(turnover.started), "replica_start_failed": unstarted}

    decisions = before.decisions
    if (
        before.target is not None
        and target is not None
        and target != before.target
        and not (deleting or baseline)
    ):
        found = {"scaled_up" if target > before.target else "scaled_down": 1, **found}
        cause = _scaling_cause(before.seen, current, owner, redeployed)
        decisions = (*decisions[1 - DECISIONS_KEPT :], Decision(step.now.wall, before.target, target, cause))

    earlier_problem = None if redeployed else before.problem
    problem, review_at = deployment_problem(names[1], earlier_problem, current, starts, since)
    if problem is None and failure and current.status == "UPDATING":
        problem = earlier_problem  # Ray clears the message while it retries
    failed_at = () if redeployed else before.failed_at
    bounds = current.autoscaling
    # With at most one replica, having it is no sign of load.
    at_maximum = bounds and max(1, bounds.min_replicas) < bounds.max_replicas <= (target or 0)
    waking = owner.status == "RUNNING" and target != 0 and not turnover.live
    # A new controller does not know where replicas are until it has recovered them.
    recovering = "RECOVERING" in current.replica_counts and before.live

    capacity = _follow_capacity(before, current, live_count, target, baseline)
    ask_past_at = (
        -NEVER if baseline and before is UNSEEN and _may_have_served(current) else before.ask_past_at
    )

    state = replace(
        before,
        seen=current,
        version=version,
        live=turnover.live,
        live_count=live_count,
        placements=before.placements if recovering else current.placements,
        target=target,
        counts=before.counts if baseline else step.count_all(before.counts, found, *names),
        failure=failure,
        problem=problem,
        decisions=decisions,
        capacity=capacity,
        starts=starts,
        at_maximum=(before.at_maximum or since) if at_maximum else None,
        waking=(before.waking or since) if waking else None,
        failed_at=with_time(failed_at, step.now) if unstarted else failed_at,
        rechecks=departures.still_suspect(before.rechecks, current, turnover.started),
        hiding=None,
        counted_early=before.counted_early and before.counted_early.intersection(current.replicas),
        ask_past_at=NEVER if capacity.served else ask_past_at,
        review_at=review_at,
        forget_at=NEVER,
    )
    if turnover.left and not baseline:
        error = current.message.error if current.message.says_start_failed else None
        state = departures.depart(step, names, state, turnover.left, before.placements, error)
    return state


def hidden(step: Step, before: DeploymentState, deleting: bool) -> DeploymentState:
    """Its replicas may still serve. Remembers what would explain it if they turn out to have left."""
    state = replace(
        before, hiding=None if deleting else before.hiding or departures.hide(step), review_at=NEVER
    )
    if not (deleting or step.controller_changed):
        return state
    cause: ExitCause = "planned" if deleting else "lost"
    return replace(
        state,
        live={replica: cause if was in ("open", "lost") else was for replica, was in before.live.items()},
    )


def gone(step: Step, names: Names, before: DeploymentState, deleting: bool) -> DeploymentState:
    """Only its counts, and what is still to be asked about its replicas, are kept."""
    live = hidden(step, before, deleting).live
    left = {replica: guess_unlisted(cause, step.controller_changed) for replica, cause in live.items()}
    state = departures.depart(step, names, replace(before, live={}), left, before.placements)
    return replace(
        UNSEEN,
        counts=state.counts,
        decisions=state.decisions,
        departures=state.departures,
        forget_at=step.now.monotonic + COUNTER_RETENTION,
    )


def _follow_failure(
    before: DeploymentState, current: Deployment, redeployed: bool, since: Since
) -> tuple[Failure | None, Tally]:
    if before.failure and before.seen.status == current.status:
        # A redeploy that has not reached this deployment is no new failure, but what comes of it may be.
        return replace(before.failure, statuses=frozenset()) if redeployed else before.failure, {}
    return follow_failure(before.failure, current.status, redeployed, since)


def _follow_capacity(
    before: DeploymentState, current: Deployment, live: int, target: int | None, baseline: bool
) -> Capacity:
    served, reached = before.capacity.served, before.capacity.reached
    if baseline:
        # Ray calls a deployment HEALTHY only once it has reached its target.
        if current.status in ("HEALTHY", *FAILED_STATUSES):
            served, reached = True, target or 0
        replaced = current.dead_replicas or any(state in current.replica_counts for state in STOPPED_STATES)
        if current.status == "UPDATING" and replaced and not current.message.says_start_failed:
            served = True
    if live:
        served = True
    elif target == 0 or current.message.text.startswith("Upscaling from 0 "):
        served, reached = False, 0
    reached = max(reached, live)
    if target is not None:
        reached = min(reached, target)
    return Capacity(served, reached, before.capacity.lost_at if live < reached else None)


def _may_have_served(current: Deployment) -> bool:
    """On old Ray, a rollout whose old replicas have left looks just like a first deploy."""
    may_have_slept = current.autoscaling is not None and current.autoscaling.min_replicas == 0
    says_more = current.lists_dead_replicas or current.message.says_start_failed
    return current.status == "UPDATING" and not (says_more or may_have_slept)


def _scaling_cause(before: Deployment, current: Deployment, owner: Application, redeployed: bool) -> str:
    if before.target_capacity != current.target_capacity:
        return "target_capacity"
    if current.autoscaling and (current.trigger == "AUTOSCALING" or not redeployed):
        return "autoscaler"
    return "external_scaler" if owner.external_scaler and not redeployed else "config"
