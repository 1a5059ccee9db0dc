"""The words and colours of every state, from best to worst."""

from collections.abc import Mapping

Palette = Mapping[str, str]

UNKNOWN = "OTHER"  # a status that a newer Ray has added
_WORST: Palette = {UNKNOWN: "#8e8e8e", "UNHEALTHY": "red", "DEPLOY_FAILED": "dark-red"}

AVAILABILITIES: Palette = {
    "serving": "green",
    "degraded": "orange",
    "starting": "blue",
    "unknown": "#8e8e8e",
    "down": "red",
}
APPLICATION_STATUSES: Palette = {
    "RUNNING": "green",
    "NOT_STARTED": "yellow",
    "DEPLOYING": "blue",
    "DELETING": "purple",
    **_WORST,
}
DEPLOYMENT_STATUSES: Palette = {
    "HEALTHY": "green",
    "DOWNSCALING": "purple",
    "UPSCALING": "yellow",
    "UPDATING": "blue",
    **_WORST,
}
REPLICA_STATES: Palette = {
    "RUNNING": "green",
    "RECOVERING": "light-green",
    "UPDATING": "blue",
    "STARTING": "yellow",
    "PENDING_MIGRATION": "orange",
    "STOPPING": "purple",
}
CLUSTER_STATES: Palette = {"OK": "green", "NO_CONTROLLER": "red", "UNREACHABLE": "dark-red"}
# In the alphabet these come worst first, which is how "What is broken" sorts them.
SEVERITIES: Palette = {"well": "green", "warning": "orange", "critical": "red"}

FAILURE_EVENTS = ("deploy_failed", "unhealthy", "replica_failed", "replica_start_failed")


def code(palette: Palette, state: str) -> int:
    """The number that stands for a state in a query's result. A worse state has a higher one."""
    return list(palette).index(state) + 1
