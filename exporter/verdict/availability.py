"""Whether requests to a deployment have somewhere to go."""

from exporter.serve.snapshot import FAILED_STATUSES
from exporter.tracking.clock import Moment
from exporter.tracking.deployments import UNSEEN
from exporter.tracking.state import ApplicationState, DeploymentState
from exporter.verdict.model import Availability


def live_replicas(state: DeploymentState) -> int:
    """Of a hidden deployment, those that we last saw and have not found dead."""
    return len(state.live) if state.hiding else state.live_count


def wanted_replicas(state: DeploymentState) -> int:
    """The target. Ray 2.9 may not give that of an autoscaled deployment."""
    if state.target is not None:
        return state.target
    seen = state.seen
    if seen is UNSEEN.seen:  # only remembered, and not as scaled to zero
        return max(1, len(state.live) + len(state.counted_early))
    starting = seen.replica_counts.get("STARTING", 0)
    return max(seen.live_replicas + starting, seen.autoscaling.min_replicas if seen.autoscaling else 0)


def deployment_availability(state: DeploymentState, owner: ApplicationState, now: Moment) -> Availability:
    """Leaves the proxies aside."""
    live = live_replicas(state)
    if state.hiding and live and now.monotonic >= state.hiding.alive_until:
        return "unknown"
    seen, capacity = state.seen, state.capacity
    if live:
        if seen.status in FAILED_STATUSES and live < wanted_replicas(state):
            return "degraded"
        if live >= capacity.reached:
            return "serving"
        # A rollout stops a replica before it starts the next.
        as_planned = seen.status == "UPDATING" and capacity.lost_at is None
        return "serving" if as_planned else "degraded"
    if seen is UNSEEN.seen and state.target != 0 and not state.counted_early:
        return "unknown"  # we only remember that it exists
    if wanted_replicas(state) == 0:
        return "serving"
    # A first deploy may fail a start and come up at the next try. One that wakes has requests waiting.
    fails_to_wake = seen.message.says_start_failed and owner.seen.status == "RUNNING"
    failed = state.failure or fails_to_wake or (state.hiding and owner.failure)
    return "down" if capacity.served or failed else "starting"
