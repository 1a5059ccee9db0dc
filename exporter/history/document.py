"""The history's documents. The API, the `history` command and the pages are views of them."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from exporter.status import document as status
from exporter.tracking.state import ReleaseResult
from exporter.verdict.kinds import Severity
from exporter.verdict.model import Availability

Outcome = Literal["recovered", "replaced", "deleted", "unwatched"]
StorageProblem = Literal["unusable", "full", "slow", "in_use", "damaged", "newer_format"]

_Time = Annotated[datetime, Field(examples=["2027-01-02T09:30:00Z"])]
_Cursor = Annotated[
    str | None, Field(description="Pass it as `cursor`, with the same filters, for the next page.")
]
_Truncated = Annotated[bool, Field(description="More match than `limit`.")]
_Withheld = Annotated[
    str | None, Field(description="Set when Ray's messages are left out; it says how to get them.")
]


class Storage(BaseModel):
    """Whether history outlives the process."""

    kept: bool = Field(description="It is being written to disk.")
    problem: StorageProblem | None = Field(description="Why not. Null if memory was chosen.")
    text: str | None = Field(description="What the reader should know, if anything.")


class _OfCluster(BaseModel):
    cluster: str = Field(examples=["default"])
    namespace: str | None
    service: str | None = Field(description="The cluster's RayService.")

    @property
    def cluster_key(self) -> str:
        return f"{self.namespace}/{self.cluster}" if self.namespace else self.cluster


class Incident(_OfCluster):
    """A time in which an application, or a cluster as a whole, was not fine."""

    id: str = Field(examples=["3f9a1c07b2e4"])
    application: str | None = Field(description="Null for the cluster as a whole.", examples=["shop"])
    deployment: str | None = Field(description="The one at fault.", examples=["Ranker"])
    started: _Time
    ended: _Time | None = Field(description="Null while it is open.")
    seconds: float = Field(description="How long it lasted, or has so far.", examples=[312.5])
    outcome: Outcome | None = Field(
        description="How it ended. `replaced`: another cluster of its RayService took over. "
        "`unwatched`: the exporter stopped watching before it was over."
    )
    availability: Availability = Field(description="The worst that it reached.")
    severity: Severity = Field(description="The highest that it reached.")
    conditions: list[str] = Field(description="Each kind that held.", examples=[["down", "unhealthy"]])
    summary: str = Field(examples=["shop was down"])
    reason: str | None = Field(examples=["startup_failed"])
    error: str | None = Field(
        description="The most telling one.", examples=["ConnectionError: database is unreachable"]
    )
    exception: str | None = Field(description="The error's class.", examples=["ConnectionError"])
    cause: str | None = Field(description="Why a replica failed.", examples=["out_of_memory"])


class Release(_OfCluster):
    """One deploy of an application."""

    application: str = Field(examples=["shop"])
    started: _Time
    ended: _Time | None
    seconds: float | None = Field(description="From its start to its result.", examples=[42.5])
    result: ReleaseResult | Literal["unknown"] = Field(
        description="`unknown`: the exporter stopped watching before there was one."
    )
    first: bool = Field(description="It created the application.")
    config_id: str | None = Field(description="The `config_id` of the Serve config.", examples=["9f2c1ab"])
    changes: list[status.Change]


class Entry(BaseModel):
    """One line of a timeline. Like events between two releases are added up."""

    time: _Time = Field(description="Of the first.")
    last_time: _Time = Field(description="Of the last; for `unwatched`, when watching went on.")
    kind: str = Field(
        description="An event's kind, an availability, `started`, `ended`, `release` or `unwatched`.",
        examples=["replica_failed"],
    )
    deployment: str | None
    count: int = Field(examples=[3])
    bad_news: bool
    text: str = Field(examples=["3 replicas of shop/Ranker failed (crashed)."])


class IncidentDetail(Incident):
    """One incident, with all that is known of it."""

    release: Release | None = Field(description="One that was under way in the hour before it began.")
    failed_replicas: list[status.FailedReplica] = Field(description="Up to 100: the first and the last.")
    timeline: list[Entry] = Field(description="Oldest first.")
    truncated: bool = Field(description="It had so many events that the counts leave out its middle.")
    messages_withheld: _Withheld


class Incidents(BaseModel):
    """One page of the incidents that were open in the period."""

    incidents: list[Incident] = Field(description="Newest first.")
    truncated: _Truncated
    next_cursor: _Cursor
    messages_withheld: _Withheld
    storage: Storage


class Events(status.Events):
    """One page of the events in the period."""

    next_cursor: _Cursor


class Releases(BaseModel):
    """One page of the releases that were under way in the period."""

    releases: list[Release] = Field(description="Newest first.")
    truncated: _Truncated
    next_cursor: _Cursor


class Period(BaseModel):
    """A stretch of time, in UTC."""

    start: _Time
    end: _Time


class Span(Period):
    """A time with one availability."""

    availability: Availability | Literal["unwatched"]
    counts: bool = Field(description="False while unwatched, DELETING, or on a cluster without traffic.")


class Uptime(BaseModel):
    """How one application did over a period."""

    cluster: str = Field(description="Its RayService, or else its cluster.", examples=["default"])
    namespace: str | None
    application: str = Field(examples=["shop"])
    availability: float | None = Field(
        description="Time serving or degraded, over that and time down. Null if there was neither.",
        examples=[0.9993],
    )
    seconds: dict[str, float] = Field(
        description="The time in each availability, and `unwatched`.",
        examples=[{"serving": 43170, "down": 30}],
    )
    incidents: int = Field(description="Its own, on clusters that took traffic.", examples=[1])
    mean_seconds_to_recover: float | None = Field(
        description="Of its incidents that ended in a recovery, without time that was not watched."
    )


class Report(BaseModel):
    """What the `history` command prints."""

    since: _Time
    until: _Time
    applications: list[Uptime] = Field(description="The least available first.")
    incidents: list[Incident] = Field(description="Newest first.")
    releases: list[Release] = Field(description="Newest first.")
    truncated: bool = Field(description="There are more incidents or releases than `limit`.")
    unwatched: list[Period] = Field(description="When none of these clusters was watched, oldest first.")
    messages_withheld: _Withheld
    storage: Storage
