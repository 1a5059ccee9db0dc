"""What the daemon asks of anything that names clusters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from exporter.discovery.target import Target


@dataclass(frozen=True)
class ReloadHealth:
    last_success: float
    problem: str | None = None  # unreadable, bad_yaml or invalid


@dataclass(frozen=True)
class DiscoveryHealth:
    up: bool
    services: int  # over all shards
    unreadable_services: int


@dataclass(frozen=True)
class DiscoveryResult:
    targets: Sequence[Target]  # this shard's
    health: ReloadHealth | DiscoveryHealth | None = None
    syncing: bool = False  # the first look, failed or not, has yet to end


class Source(Protocol):
    def found(self) -> DiscoveryResult:
        """The clusters as of now. Called every second, in a thread that only this source uses."""
