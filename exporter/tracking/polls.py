"""How polling a cluster goes."""

from collections.abc import Mapping
from typing import NamedTuple, get_args

from exporter.errors import Reason
from exporter.tracking.clock import Since

FAILURE_REASONS: tuple[str, ...] = get_args(Reason)


class Outage(NamedTuple):
    """A run of polls that reached no controller."""

    reason: str  # of the last: one of FAILURE_REASONS, stalled or no_controller
    text: str  # cause and hint
    since: Since


class Polls(NamedTuple):
    """The counts of polls, and the outcome of the last."""

    total: int = 0
    failures: Mapping[str, int] = dict.fromkeys(FAILURE_REASONS, 0)
    seconds: float | None = None
    last_success: float | None = None
    outage: Outage | None = None
    began: float | None = None  # monotonic; of the last poll, if Ray answered it

    @property
    def up(self) -> bool | None:
        """None until the first poll has ended."""
        if self.outage:
            return self.outage.reason == "no_controller"
        return True if self.total else None

    @property
    def controller_up(self) -> bool | None:
        return self.outage is None if self.up else None
