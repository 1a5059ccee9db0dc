"""Time, as the tracker and the verdict are given it."""

import math
import time
from typing import NamedTuple

NEVER = math.inf


class Moment(NamedTuple):
    """One instant on both clocks."""

    wall: float  # shown to people
    monotonic: float  # decides what is due, because the wall clock can jump

    def at(self, wall: float) -> "Moment":
        """Another instant, of which only the wall time is known."""
        return Moment(wall, self.monotonic + wall - self.wall)


class Since(NamedTuple):
    """When something began."""

    time: float
    monotonic: float
    at_least: bool = False  # it was already so when first seen

    def seconds(self, now: Moment) -> float:
        return now.monotonic - self.monotonic


def now() -> Moment:
    """The present. Only what polls or serves calls this; all else is handed its result."""
    return Moment(time.time(), time.monotonic())
