"""The fields that we use of KubeRay's objects. Names that go into an address or a path are checked."""

from typing import Annotated, Any

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from exporter.discovery.kubernetes.options import DNS_LABEL, OBJECT_NAME

_OPERATOR = "ray.io/kuberay-operator"

_HostLabel = Annotated[str, Field(pattern=f"^({DNS_LABEL})?$")]
_ObjectName = Annotated[str, Field(pattern=f"^({OBJECT_NAME})?$")]


class _Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


class AuthOptions(_Model):
    """Whether a cluster wants a token, and the Secret that holds it."""

    mode: str = ""
    secret_name: _ObjectName = ""


class ClusterSpec(_Model):
    """The part that a RayCluster's spec and a RayService's `rayClusterConfig` have in common."""

    auth_options: AuthOptions = AuthOptions()


class RayCluster(_Model):
    """A cluster as it is fetched to find its token."""

    spec: ClusterSpec = ClusterSpec()


class _Head(_Model):
    service_name: _HostLabel = ""


class _ClusterStatus(_Model):
    head: _Head = _Head()


class ServiceStatus(_Model):
    """What a RayService says of one of its clusters, the active or the pending one."""

    ray_cluster_name: _HostLabel = ""
    ray_cluster_status: _ClusterStatus = _ClusterStatus()
    application_statuses: dict[str, Any] = {}
    traffic_routed_percent: int | None = Field(default=None, ge=0, le=100)


class Condition(_Model):
    """An entry of `status.conditions`, such as Ready. It is Kubernetes's, not the verdict's."""

    type: str = ""
    status: str = ""
    reason: str = ""
    observed_generation: int | None = None


class _Conditions(_Model):
    conditions: list[Condition] = []

    def condition(self, kind: str) -> Condition:
        return next((each for each in self.conditions if each.type == kind), Condition())

    def holds(self, kind: str) -> bool:
        return self.condition(kind).status == "True"

    def fails(self, kind: str) -> bool:
        return self.condition(kind).status == "False"


class _Owner(_Model):
    kind: str = ""


class _Metadata(_Model):
    name: str = ""
    uid: str = ""
    labels: dict[str, str] = {}
    generation: int = 0
    creation_timestamp: AwareDatetime | None = Field(default=None, strict=False)
    deletion_timestamp: str = ""
    owner_references: list[_Owner] = []


class _Spec(_Model):
    suspend: bool = False
    managed_by: str = _OPERATOR


class _Workload(_Model):
    metadata: _Metadata
    spec: _Spec = _Spec()

    @property
    def runs_here(self) -> bool:
        # MultiKueue copies the status of one that runs in another Kubernetes cluster.
        elsewhere = self.spec.managed_by != _OPERATOR
        return not (self.spec.suspend or self.metadata.deletion_timestamp or elsewhere)


class RayServiceStatus(_Conditions):
    """Names the service's clusters, and the last spec that KubeRay acted on."""

    active_service_status: ServiceStatus = ServiceStatus()
    pending_service_status: ServiceStatus = ServiceStatus()
    observed_generation: int | None = None


class _RayServiceSpec(_Spec):
    # Read apart, so that a fault in it costs only the applications.
    serve_config_v2: Any = Field(default="", repr=False)
    ray_cluster_config: ClusterSpec = ClusterSpec()


class RayService(_Workload):
    """A service as it is listed and watched: what is wanted, and what KubeRay has made of it."""

    spec: _RayServiceSpec = _RayServiceSpec()
    status: RayServiceStatus = RayServiceStatus()


class _StandaloneSpec(_Spec, ClusterSpec):
    pass


class _StandaloneStatus(_Conditions, _ClusterStatus):
    pass


class StandaloneCluster(_Workload):
    """A RayCluster that --kubernetes.cluster-selector chose."""

    spec: _StandaloneSpec = _StandaloneSpec()
    status: _StandaloneStatus = _StandaloneStatus()
