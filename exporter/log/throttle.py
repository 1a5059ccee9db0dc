"""Keeps the log from repeating itself."""

from collections.abc import Hashable

REPEAT_AFTER = 15 * 60


class LogThrottle:
    """Lets each key through at most once in an interval."""

    def __init__(self) -> None:
        self._given: dict[Hashable, float] = {}  # oldest first

    def allow(self, key: Hashable, monotonic: float) -> bool:
        while self._given and monotonic - self._given[oldest := next(iter(self._given))] >= REPEAT_AFTER:
            del self._given[oldest]
        if key in self._given:
            return False
        self._given[key] = monotonic
        return True
