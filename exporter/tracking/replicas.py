"""Which replicas started and left between two answers, and why. docs/events.md gives the rules."""

from collections.abc import Mapping

from exporter.serve.snapshot import STOPPED_STATES, Deployment
from exporter.tracking.events import Tally
from exporter.tracking.state import DeploymentState, ExitCause

_LIVE_AT_BASELINE = ("RUNNING", "UPDATING", "RECOVERING", "PENDING_MIGRATION")
_FAILURE_TRIGGERS = ("HEALTH_CHECK_FAILED", "UNSPECIFIED")


def follow_replicas(
    before: DeploymentState | None,
    current: Deployment,
    deleting: bool,
    controller_changed: bool,
    baseline: bool,
) -> tuple[Mapping[str, ExitCause], Tally]:
    was_live = before.live if before else {}
    live: dict[str, ExitCause] = {}
    started = 0
    for replica, state in current.replicas.items():
        if replica not in was_live:
            if state != "RUNNING" and not (baseline and state in _LIVE_AT_BASELINE):
                continue
            started += 1
        elif state in STOPPED_STATES:
            continue
        if deleting or state == "PENDING_MIGRATION":
            live[replica] = "planned"
        elif state == "RECOVERING" and (controller_changed or was_live.get(replica) == "lost"):
            live[replica] = "lost"  # unless the new controller finds it alive
        else:
            live[replica] = "open"

    stopped = failed = 0
    if before and len(was_live) + started > len(live):
        fates = [fate for replica, fate in was_live.items() if replica not in live]
        failed = 0 if deleting else _count_failed(fates, before, current, controller_changed)
        stopped = len(fates) - failed
    # A new controller drops the replicas that never ran, and that is no failure of theirs.
    unstarted = (
        _count_unstarted(before, current) if current.says_start_failed and not controller_changed else 0
    )
    return live, {
        "replica_started": started,
        "replica_stopped": stopped,
        "replica_failed": failed,
        "replica_start_failed": unstarted,
    }


def _count_failed(
    fates: list[ExitCause], before: DeploymentState, current: Deployment, controller_changed: bool
) -> int:
    lost, undecided = fates.count("lost"), fates.count("open")
    if controller_changed:
        return lost + undecided
    if current.status != "UNHEALTHY" and current.trigger not in _FAILURE_TRIGGERS:
        return lost
    still_live = len(before.live) - (len(fates) - undecided)
    target = min((each for each in (before.target, current.target) if each is not None), default=still_live)
    return lost + max(0, undecided - max(0, still_live - target))


def _count_unstarted(before: DeploymentState | None, current: Deployment) -> int:
    ended = {
        *current.dead_replicas,
        *(replica for replica, state in current.replicas.items() if state in STOPPED_STATES),
    }
    if before is None:
        return len(ended)
    was = before.seen.replicas
    came_and_went = len(ended.difference(was, before.seen.dead_replicas))
    gave_up = sum(
        state == "STARTING"
        and replica not in before.live
        and current.replicas.get(replica, "STOPPED") in STOPPED_STATES
        for replica, state in was.items()
    )
    # Ray calls off starting replicas first when the target falls.
    called_off = (
        0 if before.target is None or current.target is None else max(0, before.target - current.target)
    )
    # Ray's own number also covers attempts that began and ended between two polls.
    counted_by_ray = (
        (current.start_failures or 0) - before.seen.start_failures if before.seen.start_failures else 0
    )
    return max(came_and_went + max(0, gave_up - called_off), counted_by_ray)
