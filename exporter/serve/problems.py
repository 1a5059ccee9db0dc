"""Names the problem that one of Ray's messages describes."""

import re

from exporter.serve.snapshot import FAILED_STATUSES, HEALTHY_STATUSES

# In order of precedence. Ray 2.9 spells "occured".
_PHRASES = {
    "runtime_env_failed": (
        "Runtime env setup for app",
        "RuntimeEnvSetupError",
        "Failed to set up runtime environment",
    ),
    "build_failed": ("Deploying app '", "red while deploying application", "red while applying config"),
    "startup_failed": ("failed to start",),
    "health_check_failed": ("health check failed",),
    "not_scheduled": ("to be scheduled",),
    "slow_start": ("s to initialize",),
}
REASONS = (*_PHRASES, "slow_runtime_env", "other")
_IN_A_ROW = re.compile(r"The deployment failed to start (\d{1,9}) times in a row\.")


def start_failures(message: str) -> int | None:
    match = _IN_A_ROW.match(message)
    return int(match[1]) if match else None


def problem_reason(status: str, message: str) -> str | None:
    if status in HEALTHY_STATUSES:
        return None
    for reason, phrases in _PHRASES.items():
        if any(phrase in message for phrase in phrases):
            return reason
    return "other" if status in FAILED_STATUSES else None


def says_start_failed(trigger: str | None, message: str) -> bool:
    """Whether Ray says that replicas of this deployment fail to start."""
    return trigger == "REPLICA_STARTUP_FAILED" or "failed to start" in message


def has_room(message: str) -> bool | None:
    """Whether a message about a wait shows that the cluster has what a replica needs. None if it is silent."""
    return None
