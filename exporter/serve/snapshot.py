"""One answer, the same for every Ray version. Only an Echo has secrets, and it shows none."""

from collections.abc import Mapping
from dataclasses import dataclass

from msgspec import Struct

from exporter.net.endpoint import ApiType
from exporter.serve.changes import Change
from exporter.serve.echo import Echo
from exporter.serve.placements import Placements
from exporter.serve.tracebacks import Error

APPLICATION_STATUSES = ("NOT_STARTED", "DEPLOYING", "DEPLOY_FAILED", "RUNNING", "UNHEALTHY", "DELETING")
DEPLOYMENT_STATUSES = ("UPDATING", "HEALTHY", "UNHEALTHY", "DEPLOY_FAILED", "UPSCALING", "DOWNSCALING")
REPLICA_STATES = ("STARTING", "UPDATING", "RECOVERING", "RUNNING", "STOPPING", "PENDING_MIGRATION")
PROXY_STATUSES = ("STARTING", "HEALTHY", "UNHEALTHY", "DRAINING", "DRAINED")
FAILED_STATUSES = ("DEPLOY_FAILED", "UNHEALTHY")
HEALTHY_STATUSES = ("RUNNING", "HEALTHY")
LIVE_STATES = ("RUNNING", "UPDATING", "RECOVERING", "PENDING_MIGRATION")
STOPPED_STATES = ("STOPPING", "STOPPED")


@dataclass(frozen=True, slots=True)
class Autoscaling:
    """An autoscaled deployment's bounds and policy."""

    min_replicas: int  # after target_capacity, as is the maximum
    max_replicas: int
    policy: str | None
    settings: Mapping[str, float]


class Message(Struct, frozen=True, gc=False):
    """What Ray says of an application or deployment, and what that means."""

    text: str = ""
    reason: str | None = None  # the problem that it describes
    error: Error | None = None
    says_start_failed: bool = False
    start_failures: int | None = None  # in a row, once Ray gives their number
    has_room: bool | None = None  # for a waiting replica


class Deployment(Struct, frozen=True, gc=False):
    """One deployment as Ray lists it."""

    status: str
    trigger: str | None = None
    message: Message = Message()
    target: int | None = None  # None when Ray 2.9 does not let it show
    target_capacity: float | None = None
    autoscaling: Autoscaling | None = None
    replicas: Mapping[str, str] = {}  # id: state
    replica_counts: Mapping[str, int] = {}  # by state, in Ray's order
    placements: Placements = Placements()
    unplaced: tuple[str, ...] = ()  # the STARTING replicas that have no node
    dead_replicas: tuple[str, ...] = ()
    lists_dead_replicas: bool = False  # only new Ray does
    start_times: tuple[float, float] | None = None  # of the oldest and the newest replica
    target_version: str | None = None
    updated_replicas: int | None = None
    required_resources: Mapping[str, float] = {}
    installs_runtime_env: bool = False

    @property
    def live_replicas(self) -> int:
        live = 0
        for state, count in self.replica_counts.items():
            if state in LIVE_STATES:
                live += count
        return live


class Application(Struct, frozen=True, gc=False):
    """One application as Ray lists it."""

    status: str
    message: Message
    route_prefix: str | None
    source: str
    last_deployed: float | None
    version: str | None  # a digest of its config or, from serve.run, of its deployments' versions
    changes: tuple[Change, ...]  # from the config before this one
    policy: str | None
    external_scaler: bool
    deployments: Mapping[str, Deployment]
    echo: Echo | None = None  # None for serve.run, and may be while DELETING


class Controller(Struct, frozen=True, gc=False):
    """The Serve controller. A restart keeps the actor and changes the process."""

    actor: str
    process: str | None
    node: str | None = None
    log_file: str | None = None


class Proxy(Struct, frozen=True, gc=False):
    """One node's proxy."""

    status: str
    actor: str | None


class Snapshot(Struct, frozen=True, gc=False):
    """Parts that did not change are the same objects as in the snapshot before."""

    controller: Controller | None
    proxies: Mapping[str, Proxy]  # by node
    wants_proxies: bool
    target_capacity: float | None
    api_type: ApiType
    config_id: str | None = None
    applications: Mapping[str, Application] = {}
    unreadable: frozenset[str] = frozenset()
    unapplied: frozenset[str] = (
        frozenset()
    )  # the applications that Ray lacks, or has with another config than is wanted
