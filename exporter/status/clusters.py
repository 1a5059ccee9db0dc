"""One cluster's part of the status document. It shows the verdict, and decides nothing."""

from collections import Counter

from exporter.serve.snapshot import FAILED_STATUSES, STOPPED_STATES
from exporter.status import document as doc
from exporter.status import parts
from exporter.tracking.sentences import sentence, summary
from exporter.tracking.state import ApplicationState, DeploymentState, Problem
from exporter.verdict.applications import UNJUDGED
from exporter.verdict.diagnosis import diagnose
from exporter.verdict.model import HEALTHS, ApplicationVerdict, Availability, Health
from exporter.verdict.notices import notices
from exporter.verdict.view import ClusterView

_RECENT_EVENTS = 10
_MESSAGE_ENDS = 2000, 6000  # characters kept of a long message's start and end


def build_cluster(view: ClusterView, wall: float, only: str | None, messages: bool) -> doc.Cluster:
    """With `only`, the other applications are left out. The cluster's health is still that of the whole."""
    state, target, polls, verdict = view.state, view.target, view.polls, view.verdict
    origin = parts.Origin.of(view)

    def wanted(application: str | None) -> bool:
        return only is None or application in (None, only)

    current = () if view.removed else state.current()
    applications = [_application(view, name, each, messages) for name, each in current if wanted(name)]
    applications.sort(key=lambda application: (HEALTHS.index(application.health), application.name))
    shown = not (state.stale or view.removed)
    recent = [event for event in state.history if wanted(event.application)] if only else state.history
    incident = verdict.open_incident(None)
    return doc.Cluster(
        name=target.name,
        namespace=target.namespace,
        service=target.service,
        role=target.role,
        upgrade=target.service_state.upgrade if target.service_state else None,
        traffic_ratio=target.traffic_ratio,
        labels=dict(target.labels),
        address=origin.address,
        ray_version=view.ray_version,
        health=verdict.health,
        removed=view.removed,
        up=None if view.removed else polls.up,
        controller_up=None if view.removed else polls.controller_up,
        last_success=parts.optional_time(polls.last_success),
        counting_since=parts.optional_time(state.baseline),
        proxies=Counter([proxy.status for proxy in state.listed_proxies()] if shown else ()),
        target_capacity=state.target_capacity if shown else None,
        applied_config_id=state.config_id if shown and messages else None,
        conditions=[
            parts.condition(view, each, messages) for each in verdict.conditions if wanted(each.application)
        ],
        incident=incident.id if incident else None,
        applications=applications,
        summary=[
            doc.Count(
                application=each[0], deployment=each[1], event=each[2], count=each[3], text=sentence(*each)
            )
            for each in summary(state)
            if wanted(each.application)
        ],
        notices=[
            doc.Notice(
                kind=each.kind, application=each.application, deployment=each.deployment, text=each.say()
            )
            for each in notices(view, verdict.at.at(wall))
            if wanted(each.application)
        ],
        recent_events=[parts.event(origin, event, messages) for event in reversed(recent[-_RECENT_EVENTS:])],
    )


def _application(view: ClusterView, name: str, state: ApplicationState, messages: bool) -> doc.Application:
    seen, verdict = state.seen, view.verdict.applications.get(name, UNJUDGED)
    dashboard, incident = view.target.endpoint.shown_address, view.verdict.open_incident(name)
    deployments = [_deployment(member, state, verdict, dashboard, messages) for member in seen.deployments]
    deployments.sort(key=lambda deployment: HEALTHS.index(deployment.health))
    return doc.Application(
        name=name,
        health=verdict.health,
        availability=verdict.availability,
        status=seen.status,
        status_since=parts.since(state.status_since),
        failing=sorted(state.failing),
        problem=_problem(state, state.problem, messages),
        incident=incident.id if incident else None,
        release=parts.release(state.release, messages) if state.release else None,
        route_prefix=seen.route_prefix,
        source=seen.source,
        last_deployed=parts.optional_time(seen.last_deployed),
        policy=seen.policy,
        external_scaler=seen.external_scaler,
        deployments_hidden=not seen.deployments,
        deployments=deployments,
    )


def _deployment(
    name: str, owner: ApplicationState, verdict: ApplicationVerdict, dashboard: str, messages: bool
) -> doc.Deployment:
    state = owner.deployments[name]
    seen, bounds = state.seen, state.seen.autoscaling
    availability = verdict.deployments.get(name, "unknown")
    autoscaling = (
        None
        if bounds is None
        else doc.Autoscaling(
            min_replicas=bounds.min_replicas,
            max_replicas=bounds.max_replicas,
            policy=bounds.policy,
            settings=dict(bounds.settings),
        )
    )
    return doc.Deployment(
        name=name,
        health=_deployment_health(state, availability, verdict.health),
        availability=availability,
        status=seen.status,
        status_trigger=seen.trigger,
        running_replicas=seen.replica_counts.get("RUNNING", 0),
        target_replicas=state.target,
        updated_replicas=seen.updated_replicas,
        last_start_seconds=state.starts.last_seconds,
        failed_replicas=[
            doc.FailedReplica(time=parts.time(time), **dict(parts.replica(exit, dashboard, messages)))
            for time, exit in reversed(state.failed_replicas)
        ],
        replica_states=dict(seen.replica_counts),
        scaling=_scaling(state),
        autoscaling=autoscaling,
        decisions=[
            doc.Decision(
                time=parts.time(each.time),
                from_replicas=each.before,
                to_replicas=each.after,
                cause=each.cause,
            )
            for each in state.decisions
        ],
        problem=_problem(owner, state.problem, messages),
    )


def _deployment_health(state: DeploymentState, availability: Availability, of_application: Health) -> Health:
    if availability in ("down", "unknown", "starting"):
        return "failing" if of_application == "failing" else "attention"
    calm = availability == "serving" and state.seen.status == "HEALTHY" and not state.problem
    return "ok" if calm else "attention"


def _scaling(state: DeploymentState) -> doc.Scaling:
    seen = state.seen
    if seen.status == "UPDATING":
        return "rolling out" if state.capacity.served else "starting"
    if seen.status in ("UPSCALING", "DOWNSCALING"):
        return "scaling up" if seen.status == "UPSCALING" else "scaling down"
    live = seen.live_replicas
    target = live if state.target is None else state.target
    # An external scaler moves the target while the status stays HEALTHY.
    if live < target or (not live and seen.status in FAILED_STATUSES and state.target is None):
        rising = seen.status == "HEALTHY" and live >= state.capacity.reached
        return "scaling up" if rising else "below target"
    stopping = seen.status == "HEALTHY" and any(each in seen.replica_counts for each in STOPPED_STATES)
    if live > target or stopping:
        return "scaling down"
    return "at maximum" if state.at_maximum else "stable"


def _problem(owner: ApplicationState, problem: Problem | None, messages: bool) -> doc.Problem | None:
    if problem is None:
        return None
    diagnosis = diagnose(owner, problem.deployment, problem)
    message = problem.message.strip() if messages else ""
    head, tail = _MESSAGE_ENDS
    if len(message) > head + tail:
        message = f"{message[:head]}\n[...]\n{message[-tail:]}"
    return doc.Problem(
        reason=problem.reason,
        deployment=problem.deployment,
        since=parts.since(problem.since),
        error=parts.error_text(diagnosis.error, messages),
        exception=diagnosis.exception,
        cause=diagnosis.cause,
        required_resources=None if problem.required_resources is None else dict(problem.required_resources),
        message=message or None,
    )
