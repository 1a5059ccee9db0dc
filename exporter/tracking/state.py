"""What is known about a cluster. Nothing here is ever changed in place, so readers need no lock."""

from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec import Struct, field

from exporter.net.endpoint import ApiType
from exporter.serve.changes import Change
from exporter.serve.placements import Placement, Placements
from exporter.serve.snapshot import Application, Controller, Deployment
from exporter.serve.tracebacks import Error
from exporter.tracking.clock import NEVER, Moment, Since
from exporter.tracking.events import CLUSTER_EVENTS, DEPLOYMENT_EVENTS, Event, Exit, Tally

COUNTER_RETENTION = 15 * 60

# What is already known about why a live replica would leave.
ExitCause = Literal["open", "planned", "draining", "lost"]
ReleaseResult = Literal["in_progress", "succeeded", "failed", "cancelled"]
Names = tuple[str, str]  # application and deployment


class Problem(Struct, frozen=True, gc=False):
    """Why an application or deployment is not as it should be."""

    reason: str
    message: str
    error: Error | None
    deployment: str | None
    since: Since
    required_resources: Mapping[str, float] | None = None  # of a replica that waits for a node


class Decision(Struct, frozen=True, gc=False):
    """A change of a deployment's target."""

    time: float
    before: int
    after: int
    cause: str


class Failure(Struct, frozen=True, gc=False):
    """Lasts from the first failed status until the owner is well again, through retries and redeploys."""

    first_status: str
    began: Since
    statuses: frozenset[str]  # those entered since the last redeploy
    since: Since  # the first of those


class Release(Struct, frozen=True, gc=False):
    """One deploy of an application. Its first two fields identify it."""

    application: str
    started: float
    result: ReleaseResult = "in_progress"
    ended: float | None = None
    first: bool = False  # it created the application
    changes: tuple[Change, ...] = ()
    config_id: str | None = None


class Capacity(Struct, frozen=True, gc=False):
    """What a deployment's past says of its number of live replicas."""

    served: bool = False  # since it was created, or last scaled to zero
    reached: int = 0  # the most that it has had, but no more than its target
    lost_at: float | None = None  # when the first replica failed that is not yet replaced


class Starts(Struct, frozen=True, gc=False):
    """How a deployment's replicas start. Times are monotonic."""

    begun: Mapping[str, float] = {}  # each replica that is STARTING
    failed_in_a_row: int | None = 0  # None if they began to fail before the baseline
    last_at: float = -NEVER
    last_seconds: float | None = None


class Departure(Struct, frozen=True, gc=False):
    """A replica that left and is not yet counted, because Ray is being asked why."""

    placement: Placement
    guess: Literal["stopped", "failed", "surely_failed"]
    deadline: float
    error: Error | None = None


class Recheck(Struct, frozen=True, gc=False):
    """A failed replica whose node may yet be declared dead."""

    placement: Placement
    at: float
    until: float


class Hiding(Struct, frozen=True, gc=False):
    """What Ray's actor table says of a deployment that Ray does not list."""

    ask_at: float
    alive_until: float  # for how long the last sign of life stands


class DeploymentState(Struct, frozen=True, gc=False):
    """One deployment, as of the last answer that listed it."""

    seen: Deployment
    version: str | None = None  # the application's
    live: Mapping[str, ExitCause] = {}
    live_count: int = 0  # as Ray lists them, which takes in one that moved on before we saw it run
    placements: Placements = Placements()
    target: int | None = None
    counts: Tally = field(default_factory=lambda: dict.fromkeys(DEPLOYMENT_EVENTS, 0))
    failure: Failure | None = None
    problem: Problem | None = None
    decisions: tuple[Decision, ...] = ()
    capacity: Capacity = Capacity()
    starts: Starts = Starts()
    at_maximum: Since | None = None
    waking: Since | None = None  # it has no live replica, though its application is RUNNING
    failed_at: tuple[float, ...] = ()  # the last few times that replicas failed, or failed to start
    failed_replicas: tuple[tuple[float, Exit], ...] = ()  # the last few, each with its wall time
    departures: tuple[Departure, ...] = ()
    rechecks: tuple[Recheck, ...] = ()
    hiding: Hiding | None = None
    counted_early: frozenset[str] = frozenset()  # found dead while hidden; Ray may still list them
    ask_past_at: float = NEVER  # set while we do not know whether it served before we looked
    review_at: float = NEVER  # when time alone will change its problem
    forget_at: float = NEVER

    @property
    def gone(self) -> bool:
        return self.forget_at != NEVER


class ApplicationState(Struct, frozen=True, gc=False):
    """One application, as of the last answer that listed it."""

    seen: Application
    version: str | None  # the last that Ray showed
    status_since: Since
    failure: Failure | None
    problem: Problem | None
    deployments: Mapping[str, DeploymentState]
    counts: Tally
    release: Release | None  # the latest that we saw
    last_rollout_seconds: float | None
    unhealthy_at: tuple[float, ...]  # the last few times that it turned UNHEALTHY
    is_new: bool  # we saw it created, so no unknown replica of it can be serving
    # Set while its deployments have been hidden since the baseline: older replicas were there before us.
    baseline_deployed: float | None
    review_at: float = NEVER  # the earliest of its deployments', as are the next two
    ask_at: float = NEVER
    next_forget_at: float = NEVER
    forget_at: float = NEVER
    stale_at: float = NEVER  # set while it cannot be read
    stale: bool = False

    @property
    def gone(self) -> bool:
        return self.forget_at != NEVER

    @property
    def failing(self) -> frozenset[str]:
        return self.failure.statuses if self.failure else frozenset()


class ProxyState(Struct, frozen=True, gc=False):
    """One node's proxy. Times are monotonic."""

    status: str
    actor: str | None
    excused_until: float  # a proxy that replaces no other may take this long to start
    restarted_at: tuple[float, ...] = ()
    forget_at: float = NEVER  # set while Ray does not list it


class ClusterState(Struct, frozen=True, gc=False):
    """One cluster, as of its last answer from a controller."""

    controller: Controller | None = None  # None until the baseline
    replaced_controller: str | None = None  # the actor of the one before it
    baseline: float | None = None
    answered: Moment | None = None
    api_type: ApiType | None = None
    proxies: Mapping[str, ProxyState] = {}
    wants_proxies: bool = False
    proxies_due: float = -NEVER  # a new controller has until then to find or start them
    target_capacity: float | None = None
    config_id: str | None = None
    applications: Mapping[str, ApplicationState] = {}
    lost: Mapping[str, Since] = {}  # the applications that went with a controller and are not back
    unapplied: frozenset[str] = frozenset()
    unreadable: frozenset[str] = frozenset()
    unread_baseline: frozenset[str] = frozenset()  # unreadable ever since the baseline
    controller_changed_at: tuple[float, ...] = ()
    counts: Tally = field(default_factory=lambda: dict.fromkeys(CLUSTER_EVENTS, 0))
    totals: Mapping[tuple[str, str], int] = {}  # every owner's counts added up, by level and kind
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

    def listed_proxies(self) -> list[ProxyState]:
        return [proxy for proxy in self.proxies.values() if proxy.forget_at == NEVER]


class Step(Struct):
    """What one change of a cluster's state knows about the cluster as a whole, and what it finds."""

    now: Moment
    last_answer: float = -NEVER  # wall time
    controller_changed: bool = False
    controller_replaced: bool = False
    interrupted: bool = False  # Serve was away, so no status has lasted
    config_id: str | None = None
    releases: list[Release] = []  # begun or ended
    revised_exits: dict[Placement, Exit] = {}  # counted before; now better known
    revised_events: list[Event] = []  # those that name them
    events: list[Event] = []

    def count(self, tally: Tally, event: Event) -> Tally:
        """The one way to count: whatever enters a tally also enters the list of events."""
        self.events.append(event)
        return {**tally, event.kind: tally[event.kind] + event.number}

    def count_all(self, tally: Tally, found: Tally, application: str | None, deployment: str | None) -> Tally:
        """Counts each kind of which some were found."""
        for kind, number in found.items():
            if number:
                tally = self.count(tally, Event(self.now.wall, application, deployment, kind, number))
        return tally

    def since_last_answer(self, rays_time: float | None) -> Moment:
        """When something new happened. Ray's clock is believed only as far as our polls allow."""
        wall = self.now.wall
        return self.now.at(wall if rays_time is None else min(max(rays_time, self.last_answer), wall))


def with_time(times: tuple[float, ...], now: Moment) -> tuple[float, ...]:
    """The last three times that something happened. Three make a pattern."""
    return (*times[-2:], now.monotonic)
