"""The verdict on one application."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from exporter.tracking.clock import NEVER, Since
from exporter.tracking.state import ApplicationState, ClusterState, DeploymentState
from exporter.verdict.availability import deployment_availability
from exporter.verdict.context import Context, health_of
from exporter.verdict.diagnosis import diagnose
from exporter.verdict.kinds import KINDS, OUTAGES
from exporter.verdict.model import (
    AVAILABILITIES,
    ApplicationVerdict,
    Availability,
    Condition,
    Diagnosis,
    Downtime,
    worst,
)
from exporter.verdict.repeats import follow_downtimes, in_crash_loop

UNJUDGED = ApplicationVerdict("unknown", "unknown", "attention")
_KIND_SETTLES_AFTER = 60
_REPEAT_WINDOW = 15 * 60
_FAILURES = {"DEPLOY_FAILED": "deploy_failed", "UNHEALTHY": "unhealthy"}


def judge_absent(context: Context, name: str, cluster: ClusterState) -> ApplicationVerdict:
    """One that is expected or lost, or that has been unreadable from the first."""
    if name in cluster.unreadable:
        return replace(UNJUDGED, conditions=(context.condition("unreadable", name),))
    if context.coming_up:
        return ApplicationVerdict("starting", "starting", "attention")
    diagnosis = Diagnosis(reason="lost" if name in cluster.lost else "absent")
    conditions = (_outage(context, name, "missing", diagnosis),)
    return ApplicationVerdict("down", "down", health_of(conditions, False), diagnosis, conditions=conditions)


def judge_listed(
    context: Context, name: str, state: ApplicationState, cluster: ClusterState, before: ApplicationVerdict
) -> ApplicationVerdict:
    """One that Ray lists."""
    if state.seen.status == "DELETING":
        stuck = context.is_stuck(("delete_stuck", name, None), state.status_since)
        conditions = [context.condition("delete_stuck", name, since=state.status_since)] if stuck else []
        return replace(UNJUDGED, conditions=tuple(conditions))

    now = context.now.monotonic
    deployments: dict[str, Availability] = {}
    notable: dict[str, DeploymentState] = {}  # any other has nothing to it but its availability
    for member, each in state.deployments.items():
        if not each.gone:
            deployments[member] = deployment_availability(each, state, context.now)
            if each.problem or each.failed_at or each.at_maximum or each.waking or each.hiding:
                notable[member] = each
    own = _availability(state, deployments, lost=name in cluster.lost)
    diagnosis = _diagnosis(state, deployments, own)
    crashed = own == "down" and any(each.capacity.lost_at is not None for each in state.deployments.values())
    downtimes = follow_downtimes(before.downtimes, own == "down", crashed, now)
    alerted = any(_has_alerted(context, each) for each in before.conditions)
    alerted_at = now if alerted else before.alerted_at

    conditions = [
        *_outages(context, name, state, own, diagnosis, downtimes),
        *_failures(context, name, state, diagnosis),
    ]
    for member in notable:
        conditions += _of_deployment(context, name, state, member, deployments[member], alerted_at)
    conditions += _unexplained(
        context, name, state, diagnosis, alerted_at, {each.kind for each in conditions}
    )
    if name in cluster.unreadable:
        conditions.append(context.condition("unreadable", name))
    if name in cluster.unapplied:
        conditions.append(context.condition("config_not_applied", name))

    calm = own == "serving" and state.seen.status == "RUNNING" and not state.problem
    timers = downtimes or any(each.at_maximum or each.hiding for each in notable.values())
    return ApplicationVerdict(
        availability=own,
        own_availability=own,
        health=health_of(conditions, calm),
        diagnosis=diagnosis,
        deployments=deployments,
        conditions=tuple(conditions),
        downtimes=downtimes,
        not_serving_since=NEVER if own in ("serving", "degraded") else min(before.not_serving_since, now),
        alerted_at=alerted_at,
        settled_for=state if calm and not (conditions or timers) else None,
    )


def cut_off(context: Context, verdict: ApplicationVerdict) -> ApplicationVerdict:
    """The same application, when no client can reach the cluster."""
    return replace(
        verdict,
        availability="down",
        deployments=dict.fromkeys(verdict.deployments, "down"),
        health="failing" if context.takes_traffic else "attention",
        settled_for=None,
    )


def _availability(
    state: ApplicationState, deployments: Mapping[str, Availability], lost: bool
) -> Availability:
    if deployments:
        availability = worst(set(deployments.values()))
    else:
        availability = "starting" if state.is_new else "unknown"
    if availability == "starting" and (lost or (state.failure and not deployments)):
        return "down"
    return availability


def _diagnosis(
    state: ApplicationState, deployments: Mapping[str, Availability], own: Availability
) -> Diagnosis:
    problem = state.problem
    if own == "serving" and not problem:
        return Diagnosis()

    def rank(member: str) -> tuple[int, bool]:
        has_the_problem = problem is not None and problem.deployment == member
        return AVAILABILITIES.index(deployments[member]), not has_the_problem

    member = min(deployments, key=rank, default=None)
    if member is None or (own == "serving" and problem and problem.deployment is None):
        return diagnose(state, None, problem)
    deployment = state.deployments[member]
    return diagnose(state, member, problem if deployment.hiding else deployment.problem or problem)


def _outage(context: Context, name: str, kind: str, diagnosis: Diagnosis) -> Condition:
    """One outage is one alert. So after its first minute it keeps its kind, even if the other fits better."""
    earlier = _earlier_outage(context, name)
    if earlier and earlier.since.seconds(context.now) >= _KIND_SETTLES_AFTER:
        kind = earlier.kind
    return context.condition(kind, name, diagnosis)


def _earlier_outage(context: Context, name: str) -> Condition | None:
    return context.earlier.get(("down", name, None)) or context.earlier.get(("missing", name, None))


def _outages(
    context: Context,
    name: str,
    state: ApplicationState,
    own: Availability,
    diagnosis: Diagnosis,
    downtimes: tuple[Downtime, ...],
) -> Iterator[Condition]:
    earlier = _earlier_outage(context, name)
    if context.no_proxy_works and not earlier:
        return  # the cluster's condition tells of this outage
    if own == "down" or (own == "unknown" and (state.failure or earlier)):
        yield _outage(context, name, "down", diagnosis)
    elif earlier and in_crash_loop(downtimes, context.now.monotonic):
        yield _outage(context, name, "down", replace(earlier.diagnosis, replicas=None))


def _failures(
    context: Context, name: str, state: ApplicationState, diagnosis: Diagnosis
) -> Iterator[Condition]:
    # Ray's retries move an application between its two failed statuses. The first stands.
    if failure := state.failure:
        yield context.condition(_FAILURES[failure.first_status], name, diagnosis, failure.began)


def _of_deployment(
    context: Context,
    name: str,
    state: ApplicationState,
    member: str,
    availability: Availability,
    alerted_at: float,
) -> Iterator[Condition]:
    deployment = state.deployments[member]
    problem, kinds = deployment.problem, {}
    if problem and problem.reason == "not_scheduled":
        kinds["not_scheduled"] = problem.since
    elif deployment.at_maximum and context.is_stuck(("at_maximum", name, member), deployment.at_maximum):
        kinds["at_maximum"] = deployment.at_maximum
    waking = deployment.waking if availability == "starting" else None
    if waking and context.is_stuck(("cold_start_stuck", name, member), waking):
        kinds["cold_start_stuck"] = waking
    for kind, since in kinds.items():
        yield context.condition(kind, name, diagnose(state, member, problem), since)

    failed_at = [time for time in deployment.failed_at if time > alerted_at]
    if context.keeps_happening(("replicas_failing", name, member), failed_at, _REPEAT_WINDOW):
        diagnosis = diagnose(state, member, problem)
        if deployment.failed_replicas and not problem:
            _, exit = deployment.failed_replicas[-1]
            diagnosis = replace(diagnosis, cause=exit.cause, error=exit.error)
        yield context.condition("replicas_failing", name, diagnosis)


def _unexplained(
    context: Context,
    name: str,
    state: ApplicationState,
    diagnosis: Diagnosis,
    alerted_at: float,
    others: set[str],
) -> Iterator[Condition]:
    """What is worth saying only if no other condition does."""
    if state.seen.status in ("DEPLOYING", "NOT_STARTED") and others <= {"at_maximum"}:
        last_start = max([each.starts.last_at for each in state.deployments.values()], default=-NEVER)
        if state.release:
            last_start = max(last_start, context.now.at(state.release.started).monotonic)
        since = state.status_since
        if last_start > since.monotonic:
            since = Since(since.time + last_start - since.monotonic, last_start)
        if context.is_stuck(("deploy_stuck", name, None), since):
            yield context.condition("deploy_stuck", name, diagnosis, since)
    unhealthy_at = [time for time in state.unhealthy_at if time > alerted_at]
    if "replicas_failing" not in others and context.keeps_happening(
        ("flapping", name, None), unhealthy_at, _REPEAT_WINDOW
    ):
        yield context.condition("flapping", name, diagnosis)


def _has_alerted(context: Context, condition: Condition) -> bool:
    """Whether this is an outage or a failure that has lasted for its alert's `for`."""
    lasted = condition.since.seconds(context.now) >= 60 * KINDS[condition.kind].alert_after
    return lasted and condition.kind in (*OUTAGES, *_FAILURES.values())
