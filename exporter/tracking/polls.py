"""How polling a cluster goes."""

from collections.abc import Mapping
from typing import get_args

from msgspec import Struct, field

from exporter.errors import Reason
from exporter.tracking.clock import Since

FAILURE_REASONS: tuple[str, ...] = get_args(Reason)
_NO_FAILURES = dict.fromkeys(FAILURE_REASONS, 0)


class Outage(Struct, frozen=True, gc=False):
    """A run of polls that reached no controller."""

    reason: str  # of the last: one of FAILURE_REASONS, stalled, suspended or no_controller
    text: str  # cause and hint
    since: Since


class Polls(Struct, frozen=True, gc=False):
    """The counts of polls, and the outcome of the last."""

    total: int = 0
    failures: Mapping[str, int] = field(default_factory=lambda: _NO_FAILURES)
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
