"""Turns the RayServices and chosen RayClusters of this shard into targets."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from exporter.discovery.kubernetes.api import Api
from exporter.discovery.kubernetes.credentials import api_client
from exporter.discovery.kubernetes.options import (
    AddressTemplate,
    check_namespaces,
    check_selector,
    label_names,
)
from exporter.discovery.kubernetes.ports import DashboardPorts
from exporter.discovery.kubernetes.problems import Problems
from exporter.discovery.kubernetes.scope import Scope
from exporter.discovery.kubernetes.suspensions import ClusterKey, Suspensions
from exporter.discovery.kubernetes.tokens import READING_IS_OFF, SecretToken
from exporter.discovery.kubernetes.watch import ObjectKey
from exporter.discovery.kubernetes.workload import Cluster, Workload
from exporter.discovery.sharding import Shard
from exporter.discovery.source import ClusterlessService, DiscoveryHealth, DiscoveryResult
from exporter.discovery.target import Target
from exporter.errors import UserError
from exporter.net.endpoint import ApiType, Endpoint


class KubernetesSource:
    """Follows RayServices and, given `cluster_selector`, RayClusters that no RayService owns."""

    def __init__(
        self,
        *,
        namespaces: Sequence[str],
        selector: str | None,
        kubeconfig: Path | None,
        context: str | None,
        labels: Sequence[str],
        address_template: str | None,
        read_tokens: bool,
        api_type: ApiType,
        shard: Shard,
        cluster_selector: str | None = None,
    ) -> None:
        scopes: Sequence[str | None] = check_namespaces(namespaces) or [None]
        selector = check_selector(selector)
        cluster_selector = check_selector(cluster_selector, "--kubernetes.cluster-selector")
        self._label_keys = label_names(labels)
        self._template = AddressTemplate(address_template)
        self._read_tokens, self._api_type, self._shard = read_tokens, api_type, shard

        self._api = Api(api_client(kubeconfig, context))
        self._problems = Problems()
        self._ports = DashboardPorts(self._api, self._problems)
        self._suspensions = Suspensions(self._api, self._problems)
        self._scopes = [Scope(self._api, each, selector, cluster_selector, self._problems) for each in scopes]

        self._workloads: dict[ObjectKey, Workload] = {}
        self._owned: dict[ClusterKey, tuple[ObjectKey, Cluster]] = {}
        self._clusterless: tuple[ClusterlessService, ...] = ()
        self._tokens: dict[ClusterKey, SecretToken] = {}
        self._found = DiscoveryResult(())

    def found(self) -> DiscoveryResult:
        # Read first, so that it never vouches for a list that came after our copy.
        ups = [scope.up for scope in self._scopes]
        workloads = {key: each for scope in self._scopes for key, each in scope.workloads().items()}
        changed = workloads != self._workloads
        if changed:
            self._adopt(workloads)
        changed |= self._ports.look_up()
        changed |= self._suspensions.look_up()

        health = DiscoveryHealth(
            up=all(ups) and not self._ports.refused,
            services=len(workloads),
            unreadable_services=sum(workload.problem is not None for workload in workloads.values()),
        )
        syncing = None in ups
        found = DiscoveryResult(
            targets=self._targets() if changed else self._found.targets,
            health=None if syncing else health,
            syncing=syncing,
            clusterless=self._clusterless,
        )
        if found != self._found:
            self._found = found
        return self._found

    def close(self) -> None:
        for scope in self._scopes:
            scope.close()

    def _adopt(self, workloads: Mapping[ObjectKey, Workload]) -> None:
        self._workloads = dict(workloads)
        ours = {key: workloads[key] for key in sorted(workloads) if self._shard.owns(key.path)}
        self._owned = self._clusters_of(ours)
        self._clusterless = tuple(
            ClusterlessService(key.namespace, key.name, self._labels(each), each.state, each.created)
            for key, each in ours.items()
            if each.state and not each.clusters
        )
        self._ports.keep([(key.namespace, cluster.head_service) for key, cluster in self._owned.values()])
        self._suspensions.keep(
            [place for place, (key, cluster) in self._owned.items() if _may_have_no_pods(ours[key], cluster)]
        )
        if self._read_tokens:
            self._tokens = {
                key: self._tokens.get(key) or SecretToken(self._api, *key, self._problems)
                for key in self._owned
            }
            for key, (_, cluster) in self._owned.items():
                self._tokens[key].declared = cluster.auth

    def _clusters_of(self, ours: Mapping[ObjectKey, Workload]) -> dict[ClusterKey, tuple[ObjectKey, Cluster]]:
        # Of every shard: a cluster that a RayService names is that service's, whatever its owner references.
        of_services = {
            (key.namespace, cluster.name)
            for key, workload in self._workloads.items()
            for cluster in workload.clusters
            if cluster.role != "standalone"
        }
        owned: dict[ClusterKey, tuple[ObjectKey, Cluster]] = {}
        for key, workload in ours.items():
            for cluster in workload.clusters:
                place = (key.namespace, cluster.name)
                if cluster.role == "standalone" and place in of_services:
                    continue
                owner, _ = owned.setdefault(place, (key, cluster))
                if owner != key:
                    self._problems.report(
                        f"RayServices {owner.path} and {key.name} both name the cluster {cluster.name}; "
                        "it is watched as the first one's."
                    )
        return owned

    def _labels(self, workload: Workload) -> dict[str, str]:
        labels = workload.labels
        return {name: labels[label] for name, label in self._label_keys.items() if labels.get(label)}

    def _targets(self) -> tuple[Target, ...]:
        targets = []
        for key, cluster in self._owned.values():
            try:
                targets.append(self._target(key, cluster))
            except UserError as error:
                self._problems.report(
                    f"Cluster {key.namespace}/{cluster.name} has no valid address: {error}."
                )
        return tuple(targets)

    def _target(self, key: ObjectKey, cluster: Cluster) -> Target:
        namespace, workload = key.namespace, self._workloads[key]
        address = self._template.fill(
            service=cluster.head_service,
            namespace=namespace,
            port=self._ports.port((namespace, cluster.head_service)),
            cluster=cluster.name,
        )
        return Target(
            name=cluster.name,
            endpoint=Endpoint(
                address, self._tokens.get((namespace, cluster.name), READING_IS_OFF), self._api_type
            ),
            labels=self._labels(workload),
            namespace=namespace,
            service=None if cluster.role == "standalone" else key.name,
            role=cluster.role,
            traffic_ratio=cluster.traffic_ratio,
            expected=cluster.expected,
            service_state=workload.state,
            suspended=(namespace, cluster.name) in self._suspensions.suspended,
            wanted_configs=cluster.wanted_configs,
        )


def _may_have_no_pods(workload: Workload, cluster: Cluster) -> bool:
    state = workload.state
    # In an incremental upgrade, the pending cluster's endpoints can cover for the active one's.
    return state is not None and (
        state.no_endpoints or cluster.role == "pending" or cluster.traffic_ratio < 1
    )
