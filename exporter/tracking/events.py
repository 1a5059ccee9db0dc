"""Each kind of event, declared once."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

from exporter.serve.changes import Change
from exporter.serve.placements import Placement
from exporter.serve.tracebacks import Error


class Kind(NamedTuple):
    """How a kind of event is described: in the metrics' reference, and as a sentence."""

    counts_when: str
    sentence: str  # with {owner}, and {times}, {replicas} or {proxies} for the count
    bad_news: bool = False


_HEALTH = {
    "deploy_failed": Kind(
        "it enters DEPLOY_FAILED; not again while Ray retries",
        "{owner} failed to deploy{times}.",
        bad_news=True,
    ),
    "unhealthy": Kind(
        "it enters UNHEALTHY; not again while Ray retries", "{owner} turned unhealthy{times}.", bad_news=True
    ),
    "recovered": Kind(
        "it is RUNNING or HEALTHY after DEPLOY_FAILED or UNHEALTHY", "{owner} recovered{times}."
    ),
}
CLUSTER_EVENTS = {
    "controller_restarted": Kind(
        "the same controller actor answers from another process",
        "The Serve controller restarted{times}.",
        bad_news=True,
    ),
    "controller_replaced": Kind(
        "another controller actor answers",
        "The Serve controller was replaced{times}; Serve's state was lost.",
        bad_news=True,
    ),
    "proxy_unhealthy": Kind("a proxy turns UNHEALTHY", "{proxies} turned unhealthy.", bad_news=True),
    "proxy_restarted": Kind(
        "a node's proxy has a new actor under the same controller process",
        "{proxies} restarted.",
        bad_news=True,
    ),
}
APPLICATION_EVENTS = {
    "created": Kind("it appears", "Created {owner}{times}."),
    "redeployed": Kind(
        "its own config changed or, from serve.run, a deployment's version", "Redeployed {owner}{times}."
    ),
    "deleted": Kind("it is gone, under the same controller actor", "Deleted {owner}{times}."),
    **_HEALTH,
}
DEPLOYMENT_EVENTS = {
    **_HEALTH,
    "scaled_up": Kind("its target rose, whoever raised it", "Scaled {owner} up{times}."),
    "scaled_down": Kind("its target fell", "Scaled {owner} down{times}."),
    "replica_started": Kind("a replica is RUNNING for the first time", "Started {replicas} of {owner}."),
    "replica_stopped": Kind("a live replica left as planned", "Stopped {replicas} of {owner}."),
    "replica_failed": Kind(
        "a live replica crashed, failed its health check or was lost",
        "{replicas} of {owner} failed.",
        bad_news=True,
    ),
    "replica_start_failed": Kind(
        "a replica never ran, and Ray says that it failed to start",
        "{replicas} of {owner} failed to start.",
        bad_news=True,
    ),
}
KINDS = CLUSTER_EVENTS | APPLICATION_EVENTS | DEPLOYMENT_EVENTS

Tally = Mapping[str, int]


class Exit(Struct, frozen=True, gc=False):
    """A replica that left, and why."""

    placement: Placement
    cause: str  # one of FAILURE_CAUSES, or drained
    error: Error | None = None


class Event(Struct, frozen=True, gc=False):
    """The like events of one owner that one answer showed. Its first four fields identify it."""

    time: float
    application: str | None
    deployment: str | None
    kind: str
    number: int
    exits: tuple[Exit, ...] = ()  # the first of the replicas that failed, or were drained
    changes: tuple[Change, ...] = ()  # of a redeploy

    @property
    def level(self) -> str:
        if self.application is None:
            return "cluster"
        return "application" if self.deployment is None else "deployment"
