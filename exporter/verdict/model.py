"""What a verdict consists of."""

from collections.abc import Iterable, Mapping
from typing import Literal, get_args

from msgspec import Struct

from exporter.serve.tracebacks import Error
from exporter.tracking.clock import NEVER, Moment, Since
from exporter.tracking.state import ApplicationState
from exporter.verdict.kinds import KINDS, Severity

Availability = Literal["down", "unknown", "starting", "degraded", "serving"]  # worst first
AVAILABILITIES: tuple[Availability, ...] = get_args(Availability)
Health = Literal["failing", "attention", "ok"]  # worst first
HEALTHS: tuple[Health, ...] = get_args(Health)
ConditionKey = tuple[str, str | None, str | None]  # kind, application and deployment


def worst(availabilities: Iterable[Availability]) -> Availability:
    """Of none, `serving`."""
    return min(availabilities, key=AVAILABILITIES.index, default="serving")


class Diagnosis(Struct, frozen=True, gc=False):
    """What to act on."""

    deployment: str | None = None
    reason: str | None = None
    error: Error | None = None
    cause: str | None = None  # of the last replica that failed
    replicas: tuple[int, int] | None = None  # those that work, and those that should

    @property
    def exception(self) -> str | None:
        return self.error.exception if self.error else None


class Condition(Struct, frozen=True, gc=False):
    """One thing that is wrong now."""

    kind: str
    application: str | None
    severity: Severity
    since: Since
    diagnosis: Diagnosis = Diagnosis()

    @property
    def key(self) -> ConditionKey:
        own_deployment = KINDS[self.kind].level == "deployment"
        return self.kind, self.application, self.diagnosis.deployment if own_deployment else None


class Incident(Struct, frozen=True, gc=False):
    """A time in which an application, or a cluster as a whole, was not fine."""

    id: str
    application: str | None
    started: float
    ended: float | None
    availability: Availability  # the worst that it reached
    severity: Severity  # likewise
    conditions: tuple[str, ...]  # each kind that held, in the order in which they came
    diagnosis: Diagnosis  # the most telling
    reopens_until: float = NEVER  # monotonic; trouble before then is the same incident


class Downtime(Struct, frozen=True, gc=False):
    """A time in which an application was down. Both ends are monotonic."""

    start: float
    end: float = NEVER
    crashed: bool = False


class ApplicationVerdict(Struct, frozen=True, gc=False):
    """The verdict on one application, which Ray may not even list."""

    availability: Availability
    own_availability: Availability  # if clients could reach it
    health: Health
    diagnosis: Diagnosis = Diagnosis()
    deployments: Mapping[str, Availability] = {}
    conditions: tuple[Condition, ...] = ()
    downtimes: tuple[Downtime, ...] = ()
    not_serving_since: float = NEVER
    alerted_at: float = -NEVER  # failures up to then are explained by an alert that has already fired
    # Set if nothing is wrong or about to be: the verdict then stands for as long as this very state does.
    settled_for: ApplicationState | None = None


class Upgrade(Struct, frozen=True, gc=False):
    """How long a RayService's pending cluster has been so."""

    pending: Since
    traffic_ratio: float
    idle: Since  # since then it has been ready, with this share of traffic


class Verdict(Struct, frozen=True, gc=False):
    """The verdict on one cluster."""

    at: Moment = Moment(0, 0)
    health: Health = "attention"
    availability: Availability = "unknown"  # of the cluster itself: its controller and proxies
    conditions: tuple[Condition, ...] = ()  # its own and its applications', critical ones first
    out_of_sight: tuple[Condition, ...] = ()  # these held when a controller last answered
    applications: Mapping[str, ApplicationVerdict] = {}
    incidents: Mapping[str | None, Incident] = {}  # by application: the open ones, and those that may reopen
    upgrade: Upgrade | None = None

    def open_incident(self, application: str | None) -> Incident | None:
        incident = self.incidents.get(application)
        return incident if incident and incident.ended is None else None

    def incident_of(self, condition: Condition) -> Incident | None:
        """The open one or, between two crashes of a loop, the one that will reopen."""
        incident = self.incidents.get(condition.application)
        return (
            incident
            if incident and (incident.ended is None or condition.kind in incident.conditions)
            else None
        )
