"""Whether clients can reach a RayService, by the EndpointSlices of its serve Service.

KubeRay counts them too, but writes no status while the spec is invalid, Ray rejects the config, a head pod is
missing or the operator is down. Its Ready condition can then be stale either way.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from exporter.discovery.kubernetes.api import Json
from exporter.discovery.kubernetes.watch import ObjectKey
from exporter.discovery.kubernetes.workload import Workload

# KubeRay labels a serve Service so, whatever its name, and Kubernetes copies the labels to its slices.
SERVE_SLICES = "ray.io/serve,ray.io/originated-from-crd=RayService"
_OWNER = "ray.io/originated-from-cr-name"


class Slice(NamedTuple):
    """What is kept of an EndpointSlice."""

    owner: str  # the RayService; with incremental upgrades, one of its clusters
    is_ready: bool  # any of its endpoints is


def read_slice(raw: Json, _before: Slice | None = None) -> Slice:
    """An endpoint that does not say whether it is ready gets requests, so it counts."""
    readiness = ((each.get("conditions") or {}).get("ready") for each in raw.get("endpoints") or ())
    return Slice(raw["metadata"]["labels"].get(_OWNER, ""), any(ready is not False for ready in readiness))


class ServeEndpoints:
    """Corrects what the RayServices of one namespace, or of all, say about their endpoints."""

    def __init__(self) -> None:
        self._had_endpoints: set[str] = set()  # the uids of services

    def correct(
        self, services: Mapping[ObjectKey, Workload], slices: Mapping[ObjectKey, Slice] | None
    ) -> Mapping[ObjectKey, Workload]:
        """`slices` is None if they may not be read. KubeRay's word then stands."""
        self._had_endpoints &= {service.uid for service in services.values()}
        if slices is None:
            return services
        is_ready: dict[tuple[str, str], bool] = {}
        for key, each in slices.items():
            is_ready[key.namespace, each.owner] = each.is_ready or is_ready.get(
                (key.namespace, each.owner), False
            )
        corrected = {}
        for key, service in services.items():
            owners = [key.name, *(cluster.name for cluster in service.clusters if cluster.traffic_ratio)]
            found = [is_ready[key.namespace, name] for name in owners if (key.namespace, name) in is_ready]
            corrected[key] = self._corrected(service, found)
        return corrected

    def _corrected(self, service: Workload, readiness: list[bool]) -> Workload:
        if any(readiness):
            self._had_endpoints.add(service.uid)
            lost = False
        elif service.uid in self._had_endpoints or (readiness and service.was_ready):
            lost = True
        else:
            return service  # it is still starting, or its KubeRay is too old to label the Service
        if service.state is None or service.state.no_endpoints == lost:
            return service
        return replace(service, state=replace(service.state, no_endpoints=lost))
