"""The --poll. flags."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PollSettings:
    interval: float
    timeout: float
    stale_after: float
    max_size: int
