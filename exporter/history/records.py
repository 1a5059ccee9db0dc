"""What is stored. A row's body is JSON, by the rules in exporter/verdict/stored.py."""

import functools
from collections.abc import Set
from types import EllipsisType
from typing import Generic, Literal, NamedTuple, TypeVar

import msgspec

from exporter.discovery.target import Target
from exporter.serve.placements import Placement
from exporter.serve.tracebacks import Error
from exporter.tracking.events import KINDS, Event, Exit
from exporter.verdict.model import Availability
from exporter.verdict.stored import Stored, StoredChange, StoredIncident, StoredRelease

# Times are whole microseconds, as they are shown, so that one which was shown works as a filter.
FOREVER = 2**62


@functools.lru_cache(1)  # the events of one poll have one time
def microseconds(wall: float) -> int:
    """Unix seconds as the integer that is stored. Infinity becomes FOREVER, which SQLite can hold."""
    return round(max(-FOREVER, min(wall * 1e6, FOREVER)))


def seconds(time: int) -> float:
    """A stored time, or length of time, back in seconds."""
    return time / 1e6


class Cluster(NamedTuple):
    """Where something happened."""

    name: str
    namespace: str | None
    service: str | None
    address: str

    @classmethod
    def of(cls, target: Target) -> "Cluster":
        return cls(target.name, target.namespace, target.service, target.endpoint.shown_address)

    @property
    def owner(self) -> tuple[str, str]:
        """Whose history it is part of: its RayService's, or else its own."""
        return self.namespace or "", self.service or self.name

    def goes_by(self, name: str) -> bool:
        """Its name or its RayService's, with or without the namespace."""
        if self.namespace:
            name = name.removeprefix(f"{self.namespace}/")
        return name in (self.name, self.service)


class StoredExit(Stored, frozen=True):
    """Why one replica left, and where it ran."""

    replica: str
    cause: str
    error: str | None = None
    exception: str | None = None
    actor: str | None = None
    node: str | None = None
    node_ip: str | None = None
    pid: int | None = None
    log_file: str | None = None

    @classmethod
    def of(cls, exit: Exit) -> "StoredExit":
        at, error = exit.placement, exit.error
        return cls(
            replica=at.replica,
            cause=exit.cause,
            error=error.text if error else None,
            exception=error.exception if error else None,
            actor=at.actor,
            node=at.node,
            node_ip=at.node_ip,
            pid=at.pid,
            log_file=at.log_file,
        )

    def restore(self) -> Exit:
        placement = Placement(self.replica, self.actor, self.node, self.node_ip, self.pid, self.log_file)
        return Exit(placement, self.cause, Error(self.error, self.exception) if self.error else None)


class StoredEvent(Stored, frozen=True):
    """An event without its time, cluster and application, which are columns of its row."""

    kind: str
    number: int = 1
    deployment: str | None = None
    exits: tuple[StoredExit, ...] = ()
    changes: tuple[StoredChange, ...] = ()

    @classmethod
    def of(cls, event: Event) -> "StoredEvent":
        if not (event.exits or event.changes):
            return cls(event.kind, event.number, event.deployment)
        exits, changes = map(StoredExit.of, event.exits), map(StoredChange.of, event.changes)
        return cls(event.kind, event.number, event.deployment, tuple(exits), tuple(changes))

    @property
    def is_known(self) -> bool:
        """A later release may have stored a kind that this one lacks."""
        return self.kind in KINDS

    def restore(self, time: float, application: str | None) -> Event:
        exits = tuple(each.restore() for each in self.exits)
        changes = tuple(each.restore() for each in self.changes)
        return Event(time, application, self.deployment, self.kind, self.number, exits, changes)


class IncidentRecord(Stored, frozen=True):
    """An incident, with what only the history needs to know of it."""

    incident: StoredIncident
    deleted: bool = False  # that is how it ended
    counts: bool = True  # its cluster took traffic
    replaced: bool = False  # it ended because another cluster of its RayService took over


class StoredSpan(Stored, frozen=True):
    """A cluster has one at all times at which it is watched."""

    availability: Availability
    counts: bool = True


Table = Literal["routine_events", "events", "spans", "releases", "incidents"]
Body = StoredEvent | StoredSpan | StoredRelease | IncidentRecord
# In the order in which they give way when the store is full.
BODIES: dict[Table, type[Body]] = {
    "routine_events": StoredEvent,
    "events": StoredEvent,
    "spans": StoredSpan,
    "releases": StoredRelease,
    "incidents": IncidentRecord,
}
EVENT_TABLES: tuple[Table, ...] = ("routine_events", "events")
Key = tuple[int, str]
B = TypeVar("B", bound=Body, covariant=True)


class Row(msgspec.Struct, Generic[B], frozen=True, gc=False):
    """Every table has rows of this shape."""

    time: int
    id: str
    cluster: Cluster
    application: str | None
    until: int | None  # None while it lasts. If the body has no end, this is when watching stopped.
    body: B

    @property
    def key(self) -> Key:
        """Identifies it, and orders it."""
        return self.time, self.id


class Query(NamedTuple):
    """Which rows of a table."""

    clusters: Set[Cluster] | None = None  # None for all
    application: str | EllipsisType | None = ...  # None for the cluster's own rows, and ... for all
    since: int = -FOREVER  # it lasted beyond this
    until: int = FOREVER  # it began by then
    before: Key = (FOREVER, "")
    id: str | None = None
    limit: int = FOREVER
    oldest: bool = False  # the limit keeps the oldest rows, not the newest

    def covers(self, row: Row[Body]) -> bool:
        """Whether the row has the owner, and the id, that are asked for."""
        return (
            (self.clusters is None or row.cluster in self.clusters)
            and self.application in (..., row.application)
            and self.id in (None, row.id)
        )

    def in_period(self, row: Row[Body]) -> bool:
        lasted = row.until is None or row.until > self.since
        return lasted and row.time <= self.until and row.key < self.before
