"""What a RayService says about itself and its clusters."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from exporter.discovery.images import images_of
from exporter.discovery.kubernetes import wire
from exporter.discovery.kubernetes.workload import Cluster, Workload
from exporter.discovery.serveconfig import Applications, read_serve_config
from exporter.discovery.target import Role, ServiceState, Upgrade


def read_service(raw: Mapping[str, Any], before: Workload | None = None) -> Workload:
    """The object as a workload. `before` is what this gave for its last version."""
    before = before or Workload()
    try:
        found = wire.RayService.model_validate(raw)
    except ValidationError as error:
        return before.malformed(error)

    metadata, status = found.metadata, found.status
    if metadata.uid != before.uid:
        before = Workload()  # deleted and made again between two lists
    images = images_of((raw.get("spec") or {}).get("rayClusterConfig"))
    state = _state(found, images, before.state)
    # KubeRay finishes a suspension before it resumes, and does neither for a spec that is invalid.
    resuming = (status.holds("Suspending") or status.holds("Suspended")) and not state.invalid
    if resuming or not found.runs_here:
        return Workload(left_out=True)

    config = read_serve_config(found.spec.serve_config_v2, before.config)
    problem = "spec.serveConfigV2 is not a Serve config; its clusters are still watched"
    return Workload(
        labels=metadata.labels,
        clusters=_clusters(found, state, config.applications, {each.name: each for each in before.clusters}),
        problem=problem if config.applications is None else None,
        uid=metadata.uid,
        created=metadata.creation_timestamp.timestamp() if metadata.creation_timestamp else 0.0,
        state=state,
        was_ready=status.holds("Ready") or state.no_endpoints or (state.invalid and state.has_served),
        config=config,
    )


def _state(found: wire.RayService, images: frozenset[str], before: ServiceState | None) -> ServiceState:
    status = found.status
    ready = status.condition("Ready")
    promoted = bool(status.active_service_status.ray_cluster_name)
    refused = ready.reason == "ValidationFailed"
    mended = refused and _acted_since(ready, status)
    # KubeRay gives this reason only to a service that was Ready, so it tells a new exporter as much.
    lost_endpoints = ready.reason == "ZeroServeEndpoints"
    # Before KubeRay 1.3 there are no conditions, and a lost cluster leaves the status.
    remembered = before is not None and before.has_served and not ready.reason.startswith("Initializing")
    return ServiceState(
        upgrade=_upgrade(status),
        has_served=promoted or ready.status == "True" or lost_endpoints or remembered,
        no_endpoints=lost_endpoints or (mended and promoted),
        invalid=refused and not mended,
        spec_observed=status.observed_generation in (None, found.metadata.generation),
        images=images,
    )


def _acted_since(refusal: wire.Condition, status: wire.RayServiceStatus) -> bool:
    """KubeRay leaves ValidationFailed on a mended service until that has endpoints."""
    if refusal.observed_generation is None:  # refused from the start, so its first cluster is the sign
        return _has_pending(status) and not status.active_service_status.ray_cluster_name
    return (status.observed_generation or 0) > refusal.observed_generation


def _has_pending(status: wire.RayServiceStatus) -> bool:
    active, pending = status.active_service_status, status.pending_service_status
    return pending.ray_cluster_name not in ("", active.ray_cluster_name)


def _upgrade(status: wire.RayServiceStatus) -> Upgrade | None:
    if status.holds("RollbackInProgress"):
        return "rolling_back"
    if status.active_service_status.ray_cluster_name and _has_pending(status):
        return "upgrading"
    return None


def _clusters(
    found: wire.RayService,
    state: ServiceState,
    applications: Applications | None,
    before: Mapping[str, Cluster],
) -> tuple[Cluster, ...]:
    active, pending = found.status.active_service_status, found.status.pending_service_status
    has_pending = _has_pending(found.status)

    def cluster(of: wire.ServiceStatus, role: Role, percent: int, in_spec: bool) -> Cluster:
        name = of.ray_cluster_name
        earlier = before.get(name)
        expected = frozenset(applications) if in_spec and applications is not None else None
        if expected and role == "active" and not state.spec_observed:
            # The new spec may be meant for a cluster that KubeRay has yet to name. This can last:
            # KubeRay writes observedGeneration only along with some other change of status.
            had = {*of.application_statuses, *((earlier and earlier.expected) or ())}
            expected = expected & had or None
        auth = earlier.auth if earlier else None
        if in_spec and state.spec_observed:
            auth = found.spec.ray_cluster_config.auth_options
        # Observed or not: when Ray rejects a config, KubeRay gives up before it writes observedGeneration.
        wanted = applications if in_spec and not state.invalid else None
        head_service = of.ray_cluster_status.head.service_name or f"{name}-head-svc"
        return Cluster(name, head_service, role, percent / 100, expected, auth, wanted or {})

    clusters = []
    moved = (pending.traffic_routed_percent or 0) if has_pending else 0
    if active.ray_cluster_name:
        kept = active.traffic_routed_percent if has_pending else None
        percent = 100 - moved if kept is None else kept
        clusters.append(cluster(active, "active", percent, in_spec=not has_pending))
    if has_pending:
        clusters.append(cluster(pending, "pending", moved, in_spec=state.upgrade != "rolling_back"))
    return tuple(clusters)
