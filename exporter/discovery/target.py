"""A cluster to watch: what discovery hands to polling."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from exporter.net.endpoint import Endpoint

Role = Literal["standalone", "active", "pending"]


@dataclass(frozen=True)
class Target:
    name: str
    endpoint: Endpoint
    labels: Mapping[str, str] = field(default_factory=dict)
    namespace: str | None = None
    service: str | None = None
    role: Role = "standalone"
    traffic_ratio: float = 1.0
    # None: nothing names this cluster's applications just now, so it should keep those that it has.
    expected: frozenset[str] | None = frozenset()

    @property
    def key(self) -> str:
        """Unique among clusters, and the cluster's name in sentences."""
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def series_labels(self) -> dict[str, str]:
        discovered = {"ray_namespace": self.namespace, "ray_service": self.service}
        return {"ray_cluster": self.name, **{k: v for k, v in discovered.items() if v}, **self.labels}
