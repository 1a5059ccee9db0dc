"""What a RayCluster that no RayService owns says about itself."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from exporter.discovery.kubernetes import wire
from exporter.discovery.kubernetes.workload import Cluster, Workload


def read_cluster(raw: Mapping[str, Any], before: Workload | None = None) -> Workload:
    """The object as a workload of one cluster. `before` is what this gave for its last version."""
    before = before or Workload()
    try:
        found = wire.StandaloneCluster.model_validate(raw)
    except ValidationError as error:
        return before.malformed(error)

    metadata, spec, status = found.metadata, found.spec, found.status
    owned = any(owner.kind == "RayService" for owner in metadata.owner_references)
    suspending = status.holds("RayClusterSuspending") or status.holds("RayClusterSuspended")
    if owned or suspending or not found.runs_here:
        return Workload(left_out=True)

    # Until its head is first ready it has no users, so a slow start must not page.
    starting = status.fails("RayClusterProvisioned") and status.fails("HeadPodReady")
    has_started = before.uid == metadata.uid and before.head_was_ready
    cluster = Cluster(
        name=metadata.name,
        head_service=status.head.service_name or f"{metadata.name}-head-svc",
        role="standalone",
        traffic_ratio=0.0 if starting and not has_started else 1.0,
        expected=frozenset(),
        auth=spec.auth_options,
    )
    return Workload(
        labels=metadata.labels,
        clusters=(cluster,),
        uid=metadata.uid,
        head_was_ready=has_started or status.holds("HeadPodReady"),
    )
