"""The status document. The API, `status -v` and the status page are views of it."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from exporter.discovery.target import Role, Upgrade
from exporter.tracking.state import ReleaseResult
from exporter.verdict.kinds import Severity
from exporter.verdict.model import Availability, Health

Scaling = Literal[
    "stable", "scaling up", "scaling down", "at maximum", "starting", "rolling out", "below target"
]

_Time = Annotated[datetime, Field(examples=["2027-01-02T09:30:00Z"])]
_Application = Annotated[str | None, Field(description="Null for the cluster as a whole.", examples=["shop"])]
_Deployment = Annotated[str | None, Field(description="Null above a deployment.", examples=["Ranker"])]
_Health = Annotated[
    Health,
    Field(description="`failing` with a critical condition; `attention` with a warning, or while changing."),
]
_Availability = Annotated[Availability, Field(description="Whether requests have somewhere to go.")]
_Exception = Annotated[str | None, Field(description="The error's class.", examples=["ConnectionError"])]
_Cause = Annotated[str | None, Field(description="Why the last replica failed.", examples=["out_of_memory"])]
_Incident = Annotated[
    str | None, Field(description="The id of the open incident.", examples=["3f9a1c07b2e4"])
]
_Withheld = Annotated[
    str | None, Field(description="Set when Ray's messages are left out; it says how to get them.")
]


class Since(BaseModel):
    """When a state began, as far as the exporter saw."""

    time: _Time
    at_least: bool = Field(description="It was already so when first seen, and may have begun earlier.")


class Problem(BaseModel):
    """Why an application or deployment is not as it should be."""

    reason: str = Field(description="As in the `reason` label.", examples=["startup_failed"])
    deployment: _Deployment
    since: Since
    error: str | None = Field(
        description="The exception that ended the traceback, or else why the last replica failed.",
        examples=["ConnectionError: database is unreachable"],
    )
    exception: _Exception
    cause: _Cause
    required_resources: dict[str, float] | None = Field(
        description="What a replica that waits for a node needs.", examples=[{"GPU": 1}]
    )
    message: str | None = Field(
        description="Ray's message, without secrets. The middle of a long one is cut."
    )


class Condition(BaseModel):
    """One thing that is wrong. Its alert fires once it has lasted for the rule's `for`."""

    kind: str = Field(description="As in the `condition` label.", examples=["down"])
    alert: str = Field(examples=["RayServeApplicationDown"])
    severity: Severity
    since: Since
    application: _Application
    deployment: _Deployment
    reason: str | None = Field(examples=["startup_failed"])
    error: str | None = Field(examples=["ConnectionError: database is unreachable"])
    exception: _Exception
    cause: _Cause
    summary: str = Field(examples=["shop is down"])
    details: list[str] = Field(
        examples=[["0/2 replicas of Ranker live", "startup_failed", "ConnectionError"]]
    )
    advice: str = Field(examples=["Roll back if a release came just before."])
    incident: _Incident


class Replica(BaseModel):
    """A replica that failed, or was drained."""

    id: str = Field(examples=["o9drj8m7"])
    cause: str = Field(
        description="crashed, out_of_memory, node_lost, health_check or unknown. If planned, drained.",
        examples=["health_check"],
    )
    error: str | None = Field(examples=["ConnectionError: database is unreachable"])
    node_id: str | None
    node_ip: str | None = Field(examples=["10.0.3.7"])
    pid: int | None = Field(examples=[881])
    log_file: str | None = Field(
        description="Under Ray's log folder on that node.",
        examples=["/serve/replica_shop_Ranker_o9drj8m7.log"],
    )
    dashboard_url: str | None = Field(description="Its actor in Ray's dashboard.")


class FailedReplica(Replica):
    """A replica that failed, with the time at which that was seen."""

    time: _Time


class Change(BaseModel):
    """One setting that a redeploy changed. A value is null if it was absent, or is withheld."""

    path: str = Field(examples=["import_path"])
    before: Any = Field(examples=["shop.v1:app"])
    after: Any = Field(examples=["shop.v2:app"])


class Release(BaseModel):
    """One deploy of an application."""

    started: _Time
    ended: _Time | None
    seconds: float | None = Field(description="From its start to its result.", examples=[42.5])
    result: ReleaseResult
    first: bool = Field(description="It created the application.")
    config_id: str | None = Field(description="The `config_id` of the Serve config.", examples=["9f2c1ab"])
    changes: list[Change]


class Decision(BaseModel):
    """One change of a deployment's target. Ray gives no cause, so it is inferred."""

    time: _Time
    from_replicas: int = Field(examples=[1])
    to_replicas: int = Field(examples=[3])
    cause: str = Field(
        description="autoscaler, external_scaler, target_capacity or config.", examples=["autoscaler"]
    )


class Autoscaling(BaseModel):
    """The range in which the autoscaler may move a deployment, and how it decides."""

    min_replicas: int = Field(description="After target_capacity.", examples=[1])
    max_replicas: int = Field(description="After target_capacity.", examples=[3])
    policy: str | None = Field(examples=["ray.serve.autoscaling_policy:default_autoscaling_policy"])
    settings: dict[str, float] = Field(examples=[{"target_ongoing_requests": 2, "upscale_delay_s": 30}])


class Deployment(BaseModel):
    """Ray's status of a deployment, its replicas, and whether it serves."""

    name: str = Field(examples=["Ranker"])
    health: _Health
    availability: _Availability
    status: str = Field(examples=["HEALTHY"])
    status_trigger: str | None = Field(examples=["UPSCALE_COMPLETED"])
    running_replicas: int = Field(examples=[3])
    target_replicas: int | None = Field(examples=[3])
    updated_replicas: int | None = Field(
        description="Running replicas of the newest release, if Ray shows it."
    )
    last_start_seconds: float | None = Field(description="How long the last replica took to start.")
    failed_replicas: list[FailedReplica] = Field(description="The last few, newest first.")
    replica_states: dict[str, int] = Field(examples=[{"RUNNING": 3}])
    scaling: Scaling
    autoscaling: Autoscaling | None
    decisions: list[Decision] = Field(description="The latest changes of the target, oldest first.")
    problem: Problem | None


class Application(BaseModel):
    """Ray's status of an application, whether it serves, and its latest release."""

    name: str = Field(examples=["shop"])
    health: _Health
    availability: _Availability
    status: str = Field(examples=["RUNNING"])
    status_since: Since
    failing: list[str] = Field(description="The failed statuses that still hold, also while Ray retries.")
    problem: Problem | None
    incident: _Incident
    release: Release | None = Field(description="The latest that the exporter saw.")
    route_prefix: str | None = Field(examples=["/shop"])
    source: str = Field(examples=["declarative"])
    last_deployed: _Time | None
    policy: str | None = Field(description="An application-level autoscaling policy.")
    external_scaler: bool
    deployments_hidden: bool = Field(description="Ray lists none. An earlier release may still be serving.")
    deployments: list[Deployment]


class Count(BaseModel):
    """How often one kind of event has happened. It equals that counter on `/metrics`."""

    application: _Application
    deployment: _Deployment
    event: str = Field(description="As in the `event` label.", examples=["replica_started"])
    count: int = Field(examples=[3])
    text: str = Field(examples=["Started 3 replicas of shop/Ranker."])


class Event(Count):
    """Something that changed between two polls. Like changes in one poll are one event, with a count."""

    time: _Time
    cluster: str = Field(examples=["default"])
    namespace: str | None
    replicas: list[Replica] = Field(description="The first 100 of those that failed, or were drained.")
    changes: list[Change] = Field(description="Of a redeploy.")


class Notice(BaseModel):
    """A fault or a wait that still lasts, as a sentence of the summary."""

    application: _Application
    deployment: _Deployment
    kind: str = Field(examples=["not_scheduled"])
    text: str = Field(examples=["starved/Worker has waited 4m to be scheduled."])


class Cluster(BaseModel):
    """One Ray cluster: how its polls go, what is wrong with it, and its applications."""

    name: str = Field(examples=["default"])
    namespace: str | None = Field(
        description="Set for a discovered cluster, whose name is unique only with it."
    )
    service: str | None = Field(description="Its RayService.")
    role: Role
    upgrade: Upgrade | None = Field(description="What its RayService is doing.")
    traffic_ratio: float = Field(examples=[1])
    labels: dict[str, str] = Field(examples=[{"team": "search"}])
    address: str = Field(examples=["http://localhost:8265"])
    ray_version: str | None = Field(examples=["2.61.0"])
    health: _Health
    removed: bool = Field(description="No longer watched. Its summary stays as long as its counters.")
    up: bool | None = Field(description="The last poll got an answer. Null before the first poll.")
    controller_up: bool | None = Field(description="That answer came from a controller.")
    last_success: _Time | None
    counting_since: _Time | None = Field(description="The time of the baseline.")
    proxies: dict[str, int] = Field(examples=[{"HEALTHY": 2}])
    target_capacity: float | None = Field(description="In percent.")
    applied_config_id: str | None = Field(description="The `config_id` of the last Serve config.")
    conditions: list[Condition] = Field(
        description="What is wrong with it and its applications, critical first."
    )
    incident: _Incident
    applications: list[Application] = Field(description="Empty once the state is stale.")
    summary: list[Count] = Field(description="Exactly the event counters on /metrics that are not 0.")
    notices: list[Notice]
    recent_events: list[Event] = Field(description="Newest first.")

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


class Status(BaseModel):
    """What the exporter knows now of the chosen clusters."""

    time: _Time
    messages_withheld: _Withheld
    clusters: list[Cluster]


class Events(BaseModel):
    """The newest events that match the filters."""

    events: list[Event] = Field(description="Newest first.")
    truncated: bool = Field(description="More events match than `limit`.")
