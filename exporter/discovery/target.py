"""A cluster to watch: what discovery hands to polling."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from exporter.net.endpoint import Endpoint

Role = Literal["standalone", "active", "pending"]
Upgrade = Literal["upgrading", "rolling_back"]


@dataclass(frozen=True)
class ServiceState:
    """What KubeRay says of a RayService. Each of its clusters carries the same."""

    upgrade: Upgrade | None = None
    has_served: bool = False  # KubeRay has promoted a cluster, or we saw the service Ready
    no_endpoints: bool = False  # it had some; by its EndpointSlices, or else by its Ready condition
    invalid: bool = False  # ValidationFailed: the operator has stopped acting on it
    spec_observed: bool = True  # the status is about the spec as it stands
    images: frozenset[str] = frozenset()  # of the spec's head and worker containers


@dataclass(frozen=True)
class Target:
    """How to reach a cluster, how to label it, and what should be running on it."""

    name: str
    endpoint: Endpoint
    labels: Mapping[str, str] = field(default_factory=dict)
    namespace: str | None = None
    service: str | None = None
    role: Role = "standalone"
    traffic_ratio: float = 1.0
    # None: nothing names this cluster's applications just now, so it should keep those that it has.
    expected: frozenset[str] | None = frozenset()
    service_state: ServiceState | None = None
    suspended: bool = False  # the RayCluster is, as by Kueue, though its RayService is not
    # Each application as serveConfigV2 gives it, by name. Empty unless the spec describes this cluster.
    wanted_configs: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, repr=False)

    @property
    def key(self) -> str:
        """Unique among clusters, and the cluster's name in sentences."""
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def series_labels(self) -> dict[str, str]:
        discovered = {"ray_namespace": self.namespace, "ray_service": self.service}
        return {"ray_cluster": self.name, **{k: v for k, v in discovered.items() if v}, **self.labels}
