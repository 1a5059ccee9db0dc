"""Names the problem that one of Ray's status messages describes.

Only Ray's own words count: the first line, and the line after its "Error:". The rest is the user's
traceback, which can say anything.
"""

import json
import re

from exporter.serve.snapshot import FAILED_STATUSES, HEALTHY_STATUSES

# An application has the first of these that it or one of its deployments has.
REASONS = (
    "runtime_env_failed",
    "build_failed",
    "startup_failed",
    "health_check_failed",
    "not_scheduled",
    "slow_start",
    "slow_runtime_env",
    "other",
)

# Matched at the start of the first line. Ray 2.9 spells "occured".
_HEADLINES = {
    "runtime_env_failed": re.compile(r"Runtime env setup for app"),
    "build_failed": re.compile(
        r"Deploying app '|Unexpected error occurr?ed while (deploying application|applying config)"
        r"|Traceback \(most recent call last\)"  # a misspelt deployment, or a route that is taken
    ),
    "startup_failed": re.compile(r"[^']*failed to start|The rolling update of this deployment"),
    "health_check_failed": re.compile(r"[^\[]*health check failed"),
    "not_scheduled": re.compile(r".*to be scheduled"),
    "slow_start": re.compile(r".*\ds to initialize"),
}
# Ray says "failed to start" of all these, and tells them apart in the line after.
_START_ERRORS = {
    "runtime_env_failed": re.compile(
        r"((Exception when allocating|Deployment actor) .*: )?Failed to set up runtime environment"
        r"|(ray\.exceptions\.)?RuntimeEnvSetupError\b"
    ),
    "health_check_failed": re.compile(r"A replica of the new version failed its health check"),
    "not_scheduled": re.compile(r"(Gang|Replica) scheduling failed"),
}
_REPLICAS_FAILED = re.compile(r"(The deployment |A replica )?failed to start(?! deployment actors)")
_IN_A_ROW = re.compile(r"The deployment failed to start (\d{1,9}) times? in a row")
_RESOURCES = re.compile(
    r"Resources required for each replica: (\{[^{}]*\}), total resources available: (\{[^{}]*\})"
)
_LONGEST_LINE = 4000


def problem_reason(status: str, message: str) -> str | None:
    """One of REASONS, or None if nothing is wrong. Ray leaves old messages on what is healthy."""
    if status in HEALTHY_STATUSES:
        return None
    headline, error = _rays_words(message)
    reason = _first_match(_HEADLINES, headline)
    if reason == "startup_failed":
        return _first_match(_START_ERRORS, error) or reason
    if reason is None and status in FAILED_STATUSES:
        return "other"
    return reason


def start_failures(message: str) -> int | None:
    """Ray's count of replicas that failed to start in a row. None if it counts nothing, or other things."""
    match = _IN_A_ROW.match(message)
    return int(match[1]) if match and says_start_failed(None, message) else None


def says_start_failed(trigger: str | None, message: str) -> bool:
    """Whether Ray says that replicas of this deployment fail to start."""
    headline, error = _rays_words(message)
    if not _HEADLINES["startup_failed"].match(headline):
        return trigger == "REPLICA_STARTUP_FAILED"
    # The first of these replicas did start, and the second kind were never made.
    if _START_ERRORS["health_check_failed"].match(error) or error.startswith("Gang scheduling failed"):
        return False
    return bool(_REPLICAS_FAILED.match(headline))


def has_room(message: str) -> bool | None:
    """Whether a message about a wait shows that the cluster has what a replica needs. None if it is silent.

    Ray gives the sum over all nodes. For a placement group it gives no figure that can be compared.
    """
    headline, _ = _rays_words(message)
    match = _RESOURCES.search(headline)
    if not match or "label selector" in headline or not _HEADLINES["not_scheduled"].match(headline):
        return None
    try:
        required, available = json.loads(match[1]), json.loads(match[2])
        return all(available.get(resource, 0) >= amount for resource, amount in required.items())
    except (ValueError, TypeError):
        return None


def _rays_words(message: str) -> tuple[str, str]:
    headline, _, rest = message[: 2 * _LONGEST_LINE].lstrip().partition("\n")
    return headline[:_LONGEST_LINE], rest.partition("\n")[0]


def _first_match(patterns: dict[str, re.Pattern[str]], line: str) -> str | None:
    return next((reason for reason, pattern in patterns.items() if pattern.match(line)), None)
