"""Failure and recovery, which are the same for applications and deployments."""

from msgspec.structs import replace

from exporter.serve.snapshot import FAILED_STATUSES, HEALTHY_STATUSES
from exporter.tracking.clock import Since
from exporter.tracking.events import Tally
from exporter.tracking.state import Failure


def follow_failure(
    before: Failure | None, status: str, redeployed: bool, since: Since
) -> tuple[Failure | None, Tally]:
    """The failure that holds now, if any, and the events of getting there."""
    if status in HEALTHY_STATUSES:
        return None, {"recovered": 1} if before else {}
    if status == "DELETING":
        return None, {}
    if before and redeployed:
        before = replace(before, statuses=frozenset())
    if status not in FAILED_STATUSES or (before and status in before.statuses):
        return before, {}
    if before is None:
        failure = Failure(status, since, frozenset([status]), since)
    else:
        failure = replace(
            before, statuses=before.statuses | {status}, since=before.since if before.statuses else since
        )
    return failure, {status.lower(): 1}
