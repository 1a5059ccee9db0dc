"""The --poll. flags."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PollSettings:
    """The same for every cluster. Times are in seconds, and the size is in bytes."""

    interval: float
    timeout: float
    stale_after: float
    max_size: int
