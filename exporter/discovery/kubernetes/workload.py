"""What discovery keeps of a RayService, or of a RayCluster that stands alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from pydantic import ValidationError

from exporter.discovery.kubernetes import wire
from exporter.discovery.serveconfig import Applications, ServeConfig
from exporter.discovery.target import Role, ServiceState


@dataclass(frozen=True)
class Cluster:
    """One cluster of a workload."""

    name: str
    head_service: str
    role: Role
    traffic_ratio: float
    expected: frozenset[str] | None
    auth: wire.AuthOptions | None  # None: we never saw a spec that describes this cluster
    wanted_configs: Applications = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Workload:
    """A Kubernetes object, and the clusters that it names."""

    labels: Mapping[str, str] = field(default_factory=dict)
    clusters: tuple[Cluster, ...] = ()
    left_out: bool = False
    problem: str | None = None  # quotes nothing, since configs hold secrets
    uid: str = ""
    created: float = 0.0
    head_was_ready: bool = False  # of a RayCluster: at any time since we first saw it
    # Only a RayService has these, and only once it could be read.
    state: ServiceState | None = None
    was_ready: bool = False  # its conditions show that it has had endpoints
    config: ServeConfig | None = None

    def malformed(self, error: ValidationError) -> "Workload":
        """Keeps the last good form."""
        place = ".".join(map(str, error.errors()[0]["loc"]))
        return replace(self, left_out=False, problem=f"{place} is not valid, so changes to it are ignored")
