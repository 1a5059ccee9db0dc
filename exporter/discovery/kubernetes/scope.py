"""The workloads in one namespace, or in all: the watches that it takes to know them."""

import logging
from collections.abc import Callable, Mapping

from exporter.discovery.kubernetes.api import ENDPOINT_SLICES, RAY_CLUSTERS, RAY_SERVICES, Api, Json, Resource
from exporter.discovery.kubernetes.endpoints import SERVE_SLICES, ServeEndpoints, read_slice
from exporter.discovery.kubernetes.problems import Problems
from exporter.discovery.kubernetes.raycluster import read_cluster
from exporter.discovery.kubernetes.rayservice import read_service
from exporter.discovery.kubernetes.watch import ObjectKey, Watch
from exporter.discovery.kubernetes.workload import Workload

log = logging.getLogger(__name__)

_Reader = Callable[[Json, Workload | None], Workload]
_WITHOUT_SLICES = "Only KubeRay's status, which can be stale, will say whether a service has endpoints"


class Scope:
    """Follows RayServices with their endpoints and, given `cluster_selector`, RayClusters."""

    def __init__(
        self, api: Api, namespace: str | None, selector: str, cluster_selector: str, problems: Problems
    ) -> None:
        def follow(resource: Resource, read: _Reader, chosen: str) -> Watch[Workload]:
            return Watch(api, resource, _logging_problems(resource, read), namespace, chosen, problems)

        self._services = follow(RAY_SERVICES, read_service, selector)
        self._clusters = follow(RAY_CLUSTERS, read_cluster, cluster_selector) if cluster_selector else None
        self._slices = Watch(
            api, ENDPOINT_SLICES, read_slice, namespace, SERVE_SLICES, problems, _WITHOUT_SLICES
        )
        self._watches = [watch for watch in (self._services, self._clusters, self._slices) if watch]
        self._endpoints = ServeEndpoints()
        self._inputs: object = None
        self._workloads: Mapping[ObjectKey, Workload] = {}

    @property
    def up(self) -> bool | None:
        """Whether the workloads are current. None until each watch has been tried."""
        ups = [watch.up for watch in self._watches if not watch.done_without]
        return None if None in ups else all(ups)

    def workloads(self) -> Mapping[ObjectKey, Workload]:
        """Those that should be watched."""
        if self._slices.up is None:
            return {}  # a stale Ready condition would open an incident
        slices = None if self._slices.done_without else self._slices.objects
        services, clusters = self._services.objects, self._clusters.objects if self._clusters else {}
        if (services, clusters, slices) != self._inputs:
            self._inputs = services, clusters, slices
            workloads = {**self._endpoints.correct(services, slices), **clusters}
            self._workloads = {key: each for key, each in workloads.items() if not each.left_out}
        return self._workloads

    def close(self) -> None:
        for watch in self._watches:
            watch.stop()


def _logging_problems(resource: Resource, read: _Reader) -> _Reader:
    def read_and_log(raw: Json, before: Workload | None) -> Workload:
        workload, metadata = read(raw, before), raw["metadata"]
        if workload.problem and workload.problem != (before and before.problem):
            log.warning(
                "%s %s/%s: %s.", resource.kind, metadata["namespace"], metadata["name"], workload.problem
            )
        return workload

    return read_and_log
