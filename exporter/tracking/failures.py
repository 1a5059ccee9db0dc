"""Failure and recovery, which are the same for applications and deployments."""

from exporter.serve.snapshot import FAILED_STATUSES, HEALTHY_STATUSES
from exporter.tracking.events import Tally
from exporter.tracking.state import Failure, Since


def follow_failure(
    before: Failure | None, status: str, redeployed: bool, since: Since
) -> tuple[Failure | None, Tally]:
    if status in HEALTHY_STATUSES:
        return None, {"recovered": 1} if before else {}
    statuses = before.statuses if before and not redeployed else frozenset()
    if status in FAILED_STATUSES and status not in statuses:
        return Failure(statuses | {status}, before.since if before and statuses else since), {
            status.lower(): 1
        }
    return before and Failure(statuses, before.since), {}
