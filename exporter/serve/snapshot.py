"""One answer, the same for every Ray version, with no secret in it."""

from collections.abc import Mapping
from dataclasses import dataclass

APPLICATION_STATUSES = ("NOT_STARTED", "DEPLOYING", "DEPLOY_FAILED", "RUNNING", "UNHEALTHY", "DELETING")
DEPLOYMENT_STATUSES = ("UPDATING", "HEALTHY", "UNHEALTHY", "DEPLOY_FAILED", "UPSCALING", "DOWNSCALING")
REPLICA_STATES = ("STARTING", "UPDATING", "RECOVERING", "RUNNING", "STOPPING", "PENDING_MIGRATION")
PROXY_STATUSES = ("STARTING", "HEALTHY", "UNHEALTHY", "DRAINING", "DRAINED")
FAILED_STATUSES = ("DEPLOY_FAILED", "UNHEALTHY")
HEALTHY_STATUSES = ("RUNNING", "HEALTHY")
STOPPED_STATES = ("STOPPING", "STOPPED")


@dataclass(frozen=True, slots=True)
class Autoscaling:
    min_replicas: int  # after target_capacity, as is the maximum
    max_replicas: int
    policy: str | None
    settings: Mapping[str, float]


@dataclass(frozen=True, slots=True)
class Deployment:
    status: str
    trigger: str | None
    message: str
    problem: str | None
    says_start_failed: bool
    start_failures: int | None  # in a row, once Ray has begun to give their number
    target: int | None  # None when Ray 2.9 does not let it show
    target_capacity: float | None
    autoscaling: Autoscaling | None
    replicas: Mapping[str, str]  # id: state
    replica_counts: Mapping[str, int]  # by state, in Ray's order
    dead_replicas: tuple[str, ...]
    oldest_start: float  # infinite without replicas


@dataclass(frozen=True, slots=True)
class Application:
    status: str
    message: str
    problem: str | None  # its own, not its deployments'
    route_prefix: str | None
    source: str
    last_deployed: float | None
    config: str | None  # a digest
    policy: str | None
    external_scaler: bool
    deployments: Mapping[str, Deployment]


@dataclass(frozen=True, slots=True)
class Controller:
    actor: str
    process: str | None


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Parts that did not change are the same objects as in the snapshot before."""

    controller: Controller | None
    proxies: Mapping[str, str]  # node: status
    target_capacity: float | None
    applications: Mapping[str, Application]
    unreadable: frozenset[str]
