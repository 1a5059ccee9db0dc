"""What the daemon asks of anything that names clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from exporter.discovery.target import ServiceState, Target


@dataclass(frozen=True)
class ReloadHealth:
    """When the config file was last taken up, and why it is refused now, if it is."""

    last_success: float
    problem: str | None = None  # unreadable, bad_yaml or invalid


@dataclass(frozen=True)
class DiscoveryHealth:
    """Whether what is known of Kubernetes is current, and how much was found."""

    up: bool
    services: int  # RayServices and chosen RayClusters, over all shards
    unreadable_services: int


@dataclass(frozen=True)
class ClusterlessService:
    """A RayService that names no cluster, and so has no Target."""

    namespace: str
    name: str
    labels: Mapping[str, str]  # for its series, as in Target.labels
    state: ServiceState
    created: float  # Unix seconds


@dataclass(frozen=True)
class DiscoveryResult:
    """All that one source knows at a moment. A cluster that it leaves out is no longer watched."""

    targets: Sequence[Target]  # this shard's
    health: ReloadHealth | DiscoveryHealth | None = None
    syncing: bool = False  # the first look, failed or not, has yet to end
    clusterless: Sequence[ClusterlessService] = ()  # this shard's


class Source(Protocol):
    """Anything that names clusters: the flags, a config file or Kubernetes."""

    def found(self) -> DiscoveryResult:
        """The clusters as of now. Called every second, in a thread that only this source uses."""
