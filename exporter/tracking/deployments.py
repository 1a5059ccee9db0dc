"""One deployment, from one answer to the next."""

from dataclasses import replace

from exporter.serve.snapshot import Application, Deployment
from exporter.tracking.events import DEPLOYMENT_EVENTS, Tally
from exporter.tracking.failures import follow_failure
from exporter.tracking.replicas import follow_replicas
from exporter.tracking.state import (
    COUNTER_RETENTION,
    Decision,
    DeploymentState,
    ExitCause,
    Problem,
    Since,
    Step,
)

DECISIONS_KEPT = 5
_NOTHING_YET: Tally = dict.fromkeys(DEPLOYMENT_EVENTS, 0)

Names = tuple[str, str]  # application and deployment


def update(
    step: Step,
    names: Names,
    known: DeploymentState | None,
    current: Deployment,
    owner: Application,
    baseline: bool,
) -> DeploymentState:
    before = known if known and not known.gone else None
    since = Since(step.now.wall, baseline)
    config = owner.config or (before.config if before else None)
    redeployed = before is not None and before.config not in (None, config)
    deleting = owner.status == "DELETING" or current.trigger == "DELETING"

    failure, health = follow_failure(before.failure if before else None, current.status, redeployed, since)
    if before and before.failure and before.seen.status == current.status:
        # A redeploy that has not reached this deployment is no new failure, but what comes of it may be.
        failure, health = before.failure._replace(statuses=frozenset()) if redeployed else before.failure, {}
    live, replicas = follow_replicas(before, current, deleting, step.controller_changed, baseline)
    found = {**health, **replicas}

    target = current.target if current.target is not None or before is None else before.target
    decisions = known.decisions if known else ()
    if (
        before
        and before.target is not None
        and target is not None
        and target != before.target
        and not deleting
    ):
        found = {"scaled_up" if target > before.target else "scaled_down": 1, **found}
        decision = Decision(
            step.now.wall, before.target, target, _cause(before.seen, current, owner, redeployed)
        )
        decisions = (*decisions[1 - DECISIONS_KEPT :], decision)

    problem = None
    if current.problem:
        lasting = (
            before and before.problem and before.problem.reason == current.problem and before.problem.since
        )
        problem = Problem(current.problem, current.message, names[1], lasting or since)
    counts = known.counts if known else _NOTHING_YET
    if not baseline:
        counts = step.recorder.add(counts, found, *names)
    return DeploymentState(current, config, live, target, failure, problem, decisions, counts)


def hidden(before: DeploymentState, deleting: bool, controller_changed: bool) -> DeploymentState:
    """Its replicas may still serve. Remembers what would explain it if they turn out to have left."""
    if not (deleting or controller_changed):
        return before
    fate: ExitCause = "planned" if deleting else "lost"
    return replace(
        before, live={replica: was if was == "planned" else fate for replica, was in before.live.items()}
    )


def gone(step: Step, names: Names, before: DeploymentState, deleting: bool) -> DeploymentState:
    failed = list(hidden(before, deleting, step.controller_changed).live.values()).count("lost")
    found = {"replica_stopped": len(before.live) - failed, "replica_failed": failed}
    return replace(
        before,
        live={},
        failure=None,
        problem=None,
        counts=step.recorder.add(before.counts, found, *names),
        forget_at=step.now.monotonic + COUNTER_RETENTION,
    )


def _cause(before: Deployment, current: Deployment, owner: Application, redeployed: bool) -> str:
    if before.target_capacity != current.target_capacity:
        return "target_capacity"
    if current.autoscaling and (current.trigger == "AUTOSCALING" or not redeployed):
        return "autoscaler"
    return "external_scaler" if owner.external_scaler and not redeployed else "config"
