"""When trouble that comes and goes counts as one lasting condition. Times are monotonic."""

from collections.abc import Sequence

from msgspec.structs import replace

from exporter.tracking.clock import NEVER
from exporter.verdict.model import Downtime

LOOP_WINDOW = 5 * 60
# Shorter than the alert's `for`, so that a few crashes which are then over page nobody.
LOOP_HOLD = 90
_LONG_DOWNTIME = 120  # one that has paged
_LONG_HOLD = 60


def is_pattern(times: Sequence[float], window: float) -> bool:
    """Whether the last three fell within the window."""
    return len(times) >= 3 and times[-1] - times[-3] <= window


def follow_downtimes(
    before: tuple[Downtime, ...], down: bool, crashed: bool, now: float
) -> tuple[Downtime, ...]:
    """The present downtime, and the last few that a crash caused."""
    if not (before or down):
        return ()
    ended = [each for each in before if now - LOOP_WINDOW < each.end < NEVER]
    lasting = next((each for each in before if each.end == NEVER), None)
    if down:
        lasting = lasting or Downtime(now)
        return (*ended[-2:], replace(lasting, crashed=lasting.crashed or crashed))
    if lasting and lasting.crashed:
        ended.append(replace(lasting, end=now))
    return tuple(ended)


def in_crash_loop(downtimes: Sequence[Downtime], now: float) -> bool:
    """Whether an application that is up just now should still count as down."""
    if not downtimes:
        return False
    last = downtimes[-1]
    length, up_for = last.end - last.start, now - last.end
    if len(downtimes) >= 2:
        previous = downtimes[-2]
        mostly_down = length + previous.end - previous.start >= last.start - previous.end
        if mostly_down and up_for < max(LOOP_HOLD, min(length, _LONG_DOWNTIME)):
            return True
    if is_pattern([each.start for each in downtimes], LOOP_WINDOW):
        return up_for < LOOP_HOLD
    return length >= _LONG_DOWNTIME and up_for < _LONG_HOLD
