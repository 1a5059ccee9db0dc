"""The fields that we use of KubeRay's objects. Names that go into an address or a path are checked."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from exporter.discovery.kubernetes.options import DNS_LABEL, OBJECT_NAME

_HostLabel = Annotated[str, Field(pattern=f"^({DNS_LABEL})?$")]
_ObjectName = Annotated[str, Field(pattern=f"^({OBJECT_NAME})?$")]


class _Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


class AuthOptions(_Model):
    mode: str = ""
    secret_name: _ObjectName = ""


class ClusterSpec(_Model):
    auth_options: AuthOptions = AuthOptions()


class RayCluster(_Model):
    spec: ClusterSpec = ClusterSpec()


class _Head(_Model):
    service_name: _HostLabel = ""


class _ClusterStatus(_Model):
    head: _Head = _Head()


class ServiceStatus(_Model):
    ray_cluster_name: _HostLabel = ""
    ray_cluster_status: _ClusterStatus = _ClusterStatus()
    application_statuses: dict[str, Any] = {}
    traffic_routed_percent: int | None = Field(default=None, ge=0, le=100)


class _Condition(_Model):
    type: str = ""
    status: str = ""


class _Status(_Model):
    active_service_status: ServiceStatus = ServiceStatus()
    pending_service_status: ServiceStatus = ServiceStatus()
    conditions: list[_Condition] = []
    observed_generation: int | None = None


class _Spec(_Model):
    serve_config_v2: Any = ""  # read apart, so that a fault in it costs only the applications' names
    ray_cluster_config: ClusterSpec = ClusterSpec()
    suspend: bool = False
    managed_by: str = "ray.io/kuberay-operator"


class _Metadata(_Model):
    labels: dict[str, str] = {}
    generation: int = 0
    deletion_timestamp: str = ""


class RayService(_Model):
    metadata: _Metadata
    spec: _Spec = _Spec()
    status: _Status = _Status()
