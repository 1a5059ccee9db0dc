"""The status document. The API, `status -v` and the status page are views of it."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from exporter.discovery.target import Role

Scaling = Literal["stable", "scaling up", "scaling down", "at maximum"]
Health = Literal["failing", "attention", "ok"]

_Time = Annotated[datetime, Field(examples=["2027-01-02T09:30:00Z"])]
_Application = Annotated[str | None, Field(description="Null for the cluster as a whole.", examples=["shop"])]
_Deployment = Annotated[str | None, Field(description="Null above a deployment.", examples=["Ranker"])]
_Health = Annotated[Health, Field(description="Orders the lists: failing comes first.")]
_Withheld = Annotated[
    str | None, Field(description="Set when Ray's messages are left out; it says how to get them.")
]


class Since(BaseModel):
    time: _Time
    at_least: bool = Field(description="It was already so when first seen, and may have begun earlier.")


class Problem(BaseModel):
    reason: str = Field(description="As in the `reason` label.", examples=["startup_failed"])
    deployment: _Deployment
    since: Since
    error: str | None = Field(
        description="The last line of Ray's message.", examples=["ConnectionError: database is unreachable"]
    )
    message: str | None = Field(
        description="Ray's message, without secrets. The middle of a long one is cut."
    )


class Decision(BaseModel):
    time: _Time
    from_replicas: int = Field(examples=[1])
    to_replicas: int = Field(examples=[3])
    cause: str = Field(
        description="autoscaler, external_scaler, target_capacity or config.", examples=["autoscaler"]
    )


class Autoscaling(BaseModel):
    min_replicas: int = Field(description="After target_capacity.", examples=[1])
    max_replicas: int = Field(description="After target_capacity.", examples=[3])
    policy: str | None = Field(examples=["ray.serve.autoscaling_policy:default_autoscaling_policy"])
    settings: dict[str, float] = Field(examples=[{"target_ongoing_requests": 2, "upscale_delay_s": 30}])


class Deployment(BaseModel):
    name: str = Field(examples=["Ranker"])
    health: _Health
    status: str = Field(examples=["HEALTHY"])
    status_trigger: str | None = Field(examples=["UPSCALE_COMPLETED"])
    running_replicas: int = Field(examples=[3])
    target_replicas: int | None = Field(examples=[3])
    replica_states: dict[str, int] = Field(examples=[{"RUNNING": 3}])
    scaling: Scaling
    autoscaling: Autoscaling | None
    decisions: list[Decision] = Field(description="The latest changes of the target, oldest first.")
    problem: Problem | None


class Application(BaseModel):
    name: str = Field(examples=["shop"])
    health: _Health
    status: str = Field(examples=["RUNNING"])
    status_since: Since
    failing: list[str] = Field(description="The failed statuses that still hold, also while Ray retries.")
    problem: Problem | None
    route_prefix: str | None = Field(examples=["/shop"])
    source: str = Field(examples=["declarative"])
    last_deployed: _Time | None
    policy: str | None = Field(description="An application-level autoscaling policy.")
    external_scaler: bool
    deployments_hidden: bool = Field(description="Ray lists none. An earlier release may still be serving.")
    deployments: list[Deployment]


class Count(BaseModel):
    application: _Application
    deployment: _Deployment
    event: str = Field(description="As in the `event` label.", examples=["replica_started"])
    count: int = Field(examples=[3])
    text: str = Field(examples=["Started 3 replicas of shop/Ranker."])


class Event(Count):
    time: _Time
    cluster: str = Field(examples=["default"])
    namespace: str | None


class Notice(BaseModel):
    application: _Application
    deployment: _Deployment
    kind: str = Field(examples=["not_scheduled"])
    text: str = Field(examples=["starved/Worker has waited 4m to be scheduled."])


class Cluster(BaseModel):
    name: str = Field(examples=["default"])
    namespace: str | None = Field(
        description="Set for a discovered cluster, whose name is unique only with it."
    )
    service: str | None = Field(description="Its RayService.")
    role: Role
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
    applications: list[Application] = Field(description="Empty once the state is stale.")
    summary: list[Count] = Field(description="Exactly the event counters on /metrics that are not 0.")
    notices: list[Notice]
    recent_events: list[Event] = Field(description="Newest first.")

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


class Status(BaseModel):
    time: _Time
    messages_withheld: _Withheld
    clusters: list[Cluster]


class Events(BaseModel):
    events: list[Event] = Field(description="Newest first.")
    truncated: bool = Field(description="More events match than `limit`.")
