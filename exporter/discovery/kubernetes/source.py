"""Turns the RayServices of this shard into targets."""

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
from exporter.discovery.kubernetes.rayservice import Cluster, Service
from exporter.discovery.kubernetes.tokens import READING_IS_OFF, SecretToken
from exporter.discovery.kubernetes.watch import ServiceKey, ServiceWatch
from exporter.discovery.sharding import Shard
from exporter.discovery.source import DiscoveryHealth, DiscoveryResult
from exporter.discovery.target import Target
from exporter.errors import UserError
from exporter.net.endpoint import ApiType, Endpoint

_ClusterKey = tuple[str, str]  # namespace and name


class KubernetesSource:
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
        self._label_keys = label_names(labels)
        self._template = AddressTemplate(address_template)
        self._read_tokens, self._api_type, self._shard = read_tokens, api_type, shard

        self._api = Api(api_client(kubeconfig, context))
        self._problems = Problems()
        self._ports = DashboardPorts(self._api, self._problems)
        self._watches = [ServiceWatch(self._api, scope, selector, self._problems) for scope in scopes]

        self._services: dict[ServiceKey, Service] = {}
        self._owned: dict[_ClusterKey, tuple[ServiceKey, Cluster]] = {}
        self._tokens: dict[_ClusterKey, SecretToken] = {}
        self._found = DiscoveryResult(())

    def found(self) -> DiscoveryResult:
        # Read first, so that it never vouches for a list that came after our copy.
        ups = [watch.up for watch in self._watches]
        services = {
            key: service
            for watch in self._watches
            for key, service in watch.services.items()
            if not service.left_out
        }
        changed = services != self._services
        if changed:
            self._adopt(services)
        changed |= self._ports.look_up()

        health = DiscoveryHealth(
            up=all(ups) and not self._ports.refused,
            services=len(services),
            unreadable_services=sum(service.problem is not None for service in services.values()),
        )
        syncing = None in ups
        found = DiscoveryResult(
            self._targets() if changed else self._found.targets, None if syncing else health, syncing
        )
        if found != self._found:
            self._found = found
        return self._found

    def close(self) -> None:
        for watch in self._watches:
            watch.stop()

    def _adopt(self, services: Mapping[ServiceKey, Service]) -> None:
        self._services = dict(services)
        self._owned = {}
        for key in sorted(key for key in services if self._shard.owns("/".join(key))):
            for cluster in services[key].clusters:
                owner, _ = self._owned.setdefault((key[0], cluster.name), (key, cluster))
                if owner != key:
                    self._problems.report(
                        f"RayServices {'/'.join(owner)} and {key[1]} both name the cluster {cluster.name}; "
                        "it is watched as the first one's."
                    )
        self._ports.keep([(key[0], cluster.head_service) for key, cluster in self._owned.values()])
        if self._read_tokens:
            self._tokens = {
                key: self._tokens.get(key) or SecretToken(self._api, *key, self._problems)
                for key in self._owned
            }
            for key, (_, cluster) in self._owned.items():
                self._tokens[key].declared = cluster.auth

    def _targets(self) -> tuple[Target, ...]:
        targets = []
        for key, cluster in self._owned.values():
            try:
                targets.append(self._target(key, cluster))
            except UserError as error:
                self._problems.report(f"Cluster {key[0]}/{cluster.name} has no valid address: {error}.")
        return tuple(targets)

    def _target(self, key: ServiceKey, cluster: Cluster) -> Target:
        namespace, service = key
        address = self._template.fill(
            service=cluster.head_service,
            namespace=namespace,
            port=self._ports.port((namespace, cluster.head_service)),
            cluster=cluster.name,
        )
        labels = self._services[key].labels
        return Target(
            name=cluster.name,
            endpoint=Endpoint(
                address, self._tokens.get((namespace, cluster.name), READING_IS_OFF), self._api_type
            ),
            labels={name: labels[label] for name, label in self._label_keys.items() if labels.get(label)},
            namespace=namespace,
            service=service,
            role=cluster.role,
            traffic_ratio=cluster.traffic_ratio,
            expected=cluster.expected,
        )
