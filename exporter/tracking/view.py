"""All that is shown about one cluster: who it is, how polling goes, and its state."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

from exporter.discovery.target import Target
from exporter.errors import Reason
from exporter.tracking.state import ClusterState

FAILURE_REASONS: tuple[str, ...] = get_args(Reason)


class Outage(NamedTuple):
    reason: str  # one of FAILURE_REASONS, or no_controller
    text: str  # cause and hint
    since: float


class Polls(NamedTuple):
    total: int = 0
    failures: Mapping[str, int] = dict.fromkeys(FAILURE_REASONS, 0)
    seconds: float | None = None
    last_success: float | None = None
    outage: Outage | None = None

    @property
    def up(self) -> bool | None:
        """None until the first poll has ended."""
        return (self.outage is None or self.outage.reason == "no_controller") if self.total else None

    @property
    def controller_up(self) -> bool | None:
        return self.outage is None if self.up else None


@dataclass(frozen=True, slots=True)
class ClusterView:
    target: Target
    state: ClusterState = field(default_factory=ClusterState)
    polls: Polls = field(default_factory=Polls)
    expected: frozenset[str] = frozenset()
    ray_version: str | None = None
    removed: bool = False  # no longer watched; its counters stay for a while


def expected_applications(target: Target, before: frozenset[str], state: ClusterState) -> frozenset[str]:
    if target.expected is not None:
        return target.expected
    present = (name for name, application in state.current() if application.seen.status != "DELETING")
    return before.union(present)
