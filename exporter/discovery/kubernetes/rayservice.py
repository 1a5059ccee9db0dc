"""What a RayService says about its clusters."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import yaml
from pydantic import ValidationError

from exporter.discovery.kubernetes import wire
from exporter.discovery.target import Role


@dataclass(frozen=True)
class Cluster:
    name: str
    head_service: str
    role: Role
    traffic_ratio: float
    expected: frozenset[str] | None
    auth: wire.AuthOptions | None  # None: we never saw a spec that describes this cluster


@dataclass(frozen=True)
class Service:
    labels: Mapping[str, str] = field(default_factory=dict)
    clusters: tuple[Cluster, ...] = ()
    left_out: bool = False
    problem: str | None = None
    # Parsing YAML is the costly part of an event, and most events leave it unchanged.
    config_hash: int | None = None
    applications: frozenset[str] | None = None


def read_service(raw: Mapping[str, Any], before: Service | None = None) -> Service:
    """A malformed object keeps the form that it had before. Problems quote nothing: configs hold secrets."""
    before = before or Service()
    try:
        found = wire.RayService.model_validate(raw)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        return replace(before, left_out=False, problem=f"{place} is not valid, so changes to it are ignored")

    spec = found.spec
    # MultiKueue copies the status of a service that runs in another Kubernetes cluster.
    if spec.suspend or found.metadata.deletion_timestamp or spec.managed_by != "ray.io/kuberay-operator":
        return Service(left_out=True)

    config_hash = hash(repr(spec.serve_config_v2))
    unchanged = config_hash == before.config_hash
    applications = before.applications if unchanged else _application_names(spec.serve_config_v2)
    problem = "spec.serveConfigV2 is not a Serve config; its clusters are still watched"
    return Service(
        labels=found.metadata.labels,
        clusters=_clusters(found, applications, {cluster.name: cluster for cluster in before.clusters}),
        problem=problem if applications is None else None,
        config_hash=config_hash,
        applications=applications,
    )


def _application_names(config: Any) -> frozenset[str] | None:
    try:
        document = yaml.safe_load(config + "\n")
        listed = [] if document is None else document["applications"]
        names = frozenset(application.get("name", "default") for application in listed)
        return names if all(name.isprintable() and name for name in names) else None
    except Exception:  # any text can be here, and PyYAML raises more than YAMLError
        return None


def _clusters(
    found: wire.RayService, applications: frozenset[str] | None, before: Mapping[str, Cluster]
) -> tuple[Cluster, ...]:
    status = found.status
    active, pending = status.active_service_status, status.pending_service_status
    has_pending = pending.ray_cluster_name not in ("", active.ray_cluster_name)
    rolling_back = any(c.type == "RollbackInProgress" and c.status == "True" for c in status.conditions)
    spec_observed = status.observed_generation in (None, found.metadata.generation)

    def cluster(of: wire.ServiceStatus, role: Role, percent: int, in_spec: bool) -> Cluster:
        name = of.ray_cluster_name
        earlier = before.get(name)
        expected = applications if in_spec else None
        if expected and role == "active" and not spec_observed:
            # The new spec may be meant for a cluster that KubeRay has yet to name. This can last:
            # KubeRay writes observedGeneration only along with some other change of status.
            had = {*of.application_statuses, *((earlier and earlier.expected) or ())}
            expected = expected & had or None
        auth = earlier.auth if earlier else None
        if in_spec and spec_observed:
            auth = found.spec.ray_cluster_config.auth_options
        head_service = of.ray_cluster_status.head.service_name or f"{name}-head-svc"
        return Cluster(name, head_service, role, percent / 100, expected, auth)

    clusters = []
    moved = (pending.traffic_routed_percent or 0) if has_pending else 0
    if active.ray_cluster_name:
        kept = active.traffic_routed_percent if has_pending else None
        clusters.append(cluster(active, "active", 100 - moved if kept is None else kept, not has_pending))
    if has_pending:
        clusters.append(cluster(pending, "pending", moved, not rolling_back))
    return tuple(clusters)
