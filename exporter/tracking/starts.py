"""How long replicas take to start, and how many fail to."""

from msgspec.structs import replace

from exporter.serve.snapshot import STOPPED_STATES, Deployment
from exporter.tracking.replicas import Turnover
from exporter.tracking.state import DeploymentState, Starts, Step


def follow_starts(
    step: Step,
    before: DeploymentState,
    current: Deployment,
    turnover: Turnover,
    redeployed: bool,
    baseline: bool,
) -> tuple[Starts, int]:
    """Also gives the number of replicas that failed to start since the answer before."""
    starts, message = before.starts, current.message
    starting = "STARTING" in current.replica_counts
    if not (starting or starts.begun or turnover.started or message.says_start_failed or redeployed):
        return starts, 0

    appeared = step.since_last_answer(current.start_times and current.start_times[1]).monotonic
    begun = {}
    if starting:
        waiting = [replica for replica, state in current.replicas.items() if state == "STARTING"]
        begun = {replica: starts.begun.get(replica, appeared) for replica in waiting}
    if baseline:
        in_a_row = message.start_failures if message.says_start_failed else 0
        return Starts(begun, in_a_row), 0

    in_a_row = 0 if redeployed else starts.failed_in_a_row
    failed = 0
    # A new controller drops the replicas that never ran, and that is no failure of theirs.
    if step.controller_changed:
        in_a_row = message.start_failures
    elif message.says_start_failed:
        failed = _count_unstarted(before, current, turnover)
        # Ray's own number also covers attempts that began and ended between two polls.
        if message.start_failures is None:
            in_a_row = None if in_a_row is None else in_a_row + failed
        elif in_a_row is None or message.start_failures < (before.seen.message.start_failures or 0):
            in_a_row = message.start_failures
        else:
            # It takes in live replicas that a reconfigure killed, which count as failed.
            in_a_row += list(turnover.left.values()).count("surely_failed")
            failed = max(failed, message.start_failures - in_a_row)
            in_a_row = max(message.start_failures, in_a_row + failed)

    if not turnover.started:
        return replace(starts, begun=begun, failed_in_a_row=in_a_row), failed
    now = step.now.monotonic
    slowest = now - min([starts.begun.get(replica, appeared) for replica in turnover.started])
    return Starts(begun, in_a_row if message.says_start_failed else 0, now, slowest), failed


def _count_unstarted(before: DeploymentState, current: Deployment, turnover: Turnover) -> int:
    was = before.seen.replicas
    stopping = [replica for replica, state in current.replicas.items() if state in STOPPED_STATES]
    came_and_went = {*current.dead_replicas, *stopping}.difference(
        was, before.seen.dead_replicas, turnover.left
    )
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
    return len(came_and_went) + max(0, gave_up - called_off)
