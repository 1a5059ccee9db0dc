"""What is known about a cluster. Nothing here is ever changed in place, so readers need no lock."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from exporter.serve.snapshot import Application, Controller, Deployment
from exporter.tracking.events import CLUSTER_EVENTS, Event, Recorder, Tally

COUNTER_RETENTION = 15 * 60
NEVER = math.inf

# What is already known about why a live replica would leave.
ExitCause = Literal["open", "planned", "lost"]


class Moment(NamedTuple):
    wall: float  # shown to people
    monotonic: float  # decides expiry, because the wall clock can jump


class Since(NamedTuple):
    time: float
    at_least: bool  # it was already so when first seen


class Problem(NamedTuple):
    reason: str
    message: str
    deployment: str | None
    since: Since


class Decision(NamedTuple):
    time: float
    before: int
    after: int
    cause: str


class Failure(NamedTuple):
    """Lasts from the first failed status until the owner is well again."""

    statuses: frozenset[str]  # those entered since the last redeploy
    since: Since


@dataclass(frozen=True, slots=True)
class DeploymentState:
    seen: Deployment
    config: str | None  # the application's, when Ray last listed this deployment
    live: Mapping[str, ExitCause]
    target: int | None
    failure: Failure | None
    problem: Problem | None
    decisions: tuple[Decision, ...]
    counts: Tally
    forget_at: float = NEVER

    @property
    def gone(self) -> bool:
        return self.forget_at != NEVER


@dataclass(frozen=True, slots=True)
class ApplicationState:
    seen: Application
    config: str | None  # the last that Ray showed
    status_since: Since
    failure: Failure | None
    problem: Problem | None
    deployments: Mapping[str, DeploymentState]
    counts: Tally
    # Set while its deployments have been hidden since the baseline: older replicas were there before us.
    baseline_deployed: float | None
    next_forget_at: float  # the earliest of its deployments'
    forget_at: float = NEVER
    stale_at: float = NEVER  # set while it cannot be read
    stale: bool = False

    @property
    def gone(self) -> bool:
        return self.forget_at != NEVER

    @property
    def failing(self) -> frozenset[str]:
        return self.failure.statuses if self.failure else frozenset()


@dataclass(frozen=True, slots=True)
class ClusterState:
    controller: Controller | None = None  # None until the baseline
    baseline: float | None = None
    proxies: Mapping[str, str] = field(default_factory=dict)
    target_capacity: float | None = None
    applications: Mapping[str, ApplicationState] = field(default_factory=dict)
    unreadable: frozenset[str] = frozenset()
    unread_baseline: frozenset[str] = frozenset()  # unreadable ever since the baseline
    counts: Tally = field(default_factory=lambda: dict.fromkeys(CLUSTER_EVENTS, 0))
    history: tuple[Event, ...] = ()
    fresh_until: float = -NEVER
    stale: bool = True

    def shows(self, application: ApplicationState) -> bool:
        """Whether the application's state is current. Its counts stand either way."""
        return not (self.stale or application.stale or application.gone)

    def current(self) -> Iterator[tuple[str, ApplicationState]]:
        return (
            (name, application) for name, application in self.applications.items() if self.shows(application)
        )


@dataclass(frozen=True, slots=True)
class Step:
    """What the comparison of one answer knows about the cluster as a whole."""

    now: Moment
    recorder: Recorder
    controller_changed: bool
    controller_replaced: bool
