"""Makes the status document from what the tracker knows."""

import heapq
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timezone
from typing import TypeVar

from exporter.errors import UserError
from exporter.serve.snapshot import FAILED_STATUSES, STOPPED_STATES
from exporter.status import document as doc
from exporter.tracking.events import Event
from exporter.tracking.notices import notices
from exporter.tracking.sentences import sentence, summary
from exporter.tracking.state import ApplicationState, DeploymentState, Problem, Since
from exporter.tracking.view import ClusterView

_RECENT_EVENTS = 10
_MESSAGE_ENDS = 2000, 6000  # characters kept of a long message's start and end
_LONGEST_ERROR = 500
_ORDER = {"failing": 0, "attention": 1, "ok": 2}
_ONE_AT_A_TIME = threading.Lock()  # side by side, builds would be no faster and take more memory
_Kept = TypeVar("_Kept")


class NotFoundError(UserError):
    def __init__(self, parameter: str, name: str) -> None:
        super().__init__(f'{parameter.capitalize()} "{name}" does not exist.')
        self.parameter = parameter


def select(
    views: Sequence[ClusterView], cluster: str | None, application: str | None = None
) -> list[ClusterView]:
    """A cluster goes by its name or its RayService's, with or without the namespace."""
    chosen = list(views)
    if cluster is not None:
        chosen = [view for view in chosen if cluster in _names(view)]
        if not chosen:
            raise NotFoundError("cluster", cluster)
    if application is not None:
        # Where Ray does not answer, nobody can say that the application does not exist.
        chosen = [view for view in chosen if _mentions(view, application)] or [
            view for view in chosen if view.polls.outage and not view.removed
        ]
        if not chosen:
            raise NotFoundError("application", application)
    return chosen


def build_status(
    views: Iterable[ClusterView],
    wall: float,
    application: str | None = None,
    withheld: str | None = None,
    trim: Callable[[doc.Cluster], doc.Cluster] = lambda cluster: cluster,
) -> doc.Status:
    clusters = _clusters(views, wall, application, withheld, trim)
    return doc.Status(time=_time(wall), messages_withheld=withheld, clusters=clusters)


def status_json(
    views: Iterable[ClusterView], wall: float, application: str | None, withheld: str | None
) -> bytes:
    """The same document. Models take far more memory than JSON, so only one cluster's exist at a time."""
    clusters = _clusters(
        views, wall, application, withheld, lambda cluster: cluster.model_dump_json().encode()
    )
    empty = build_status([], wall, application, withheld).model_dump_json().encode()
    return b"%b[%b]}" % (empty.removesuffix(b"[]}"), b",".join(clusters))


def _clusters(
    views: Iterable[ClusterView],
    wall: float,
    application: str | None,
    withheld: str | None,
    keep: Callable[[doc.Cluster], _Kept],
) -> list[_Kept]:
    with _ONE_AT_A_TIME:
        built = (_cluster(view, wall, application, withheld is None) for view in views)
        ranked = [((each.removed, _ORDER[each.health], each.key), keep(each)) for each in built]
    return [kept for _, kept in sorted(ranked, key=lambda pair: pair[0])]


def build_events(
    views: Iterable[ClusterView], application: str | None, since: float, until: float, limit: int
) -> doc.Events:
    matching = (
        (view, event)
        for view in views
        for event in reversed(view.state.history)
        # Times are shown to the microsecond, and one that was shown must work as `since`.
        if since < round(event.time, 6) <= until and application in (None, event.application)
    )
    newest = heapq.nlargest(limit + 1, matching, key=lambda pair: pair[1].time)
    return doc.Events(events=[_event(*pair) for pair in newest[:limit]], truncated=len(newest) > limit)


def _names(view: ClusterView) -> set[str]:
    target = view.target
    bare = {name for name in (target.name, target.service) if name}
    return bare | {f"{target.namespace}/{name}" for name in bare if target.namespace}


def _mentions(view: ClusterView, application: str) -> bool:
    return application in view.state.applications or application in view.expected | view.state.unreadable


def _time(wall: float) -> datetime:
    return datetime.fromtimestamp(round(wall, 6), timezone.utc)


def _since(since: Since) -> doc.Since:
    return doc.Since(time=_time(since.time), at_least=since.at_least)


def _event(view: ClusterView, event: Event) -> doc.Event:
    return doc.Event(
        time=_time(event.time),
        cluster=view.target.name,
        namespace=view.target.namespace,
        application=event.application,
        deployment=event.deployment,
        event=event.kind,
        count=event.number,
        text=sentence(*event[1:]),
    )


def _cluster(view: ClusterView, wall: float, only: str | None, messages: bool) -> doc.Cluster:
    state, target, polls = view.state, view.target, view.polls

    def wanted(application: str | None) -> bool:
        return only is None or application in (None, only)

    current = () if view.removed else state.current()
    applications = [_application(name, each, messages) for name, each in current if wanted(name)]
    applications.sort(key=lambda application: (_ORDER[application.health], application.name))
    standing = [
        doc.Notice(**notice._asdict()) for notice in notices(view, wall) if wanted(notice.application)
    ]
    shown = not (state.stale or view.removed)
    proxies = Counter(state.proxies.values() if shown else ())
    health = applications[0].health if applications else "ok"
    if any(notice.kind == "missing" for notice in standing) or (polls.outage and not view.removed):
        health = "failing"
    elif health == "ok" and (standing or proxies["UNHEALTHY"]):
        health = "attention"
    recent = [event for event in state.history if wanted(event.application)] if only else state.history
    return doc.Cluster(
        name=target.name,
        namespace=target.namespace,
        service=target.service,
        role=target.role,
        traffic_ratio=target.traffic_ratio,
        labels=dict(target.labels),
        address=target.endpoint.shown_address,
        ray_version=view.ray_version,
        health=health,
        removed=view.removed,
        up=None if view.removed else polls.up,
        controller_up=None if view.removed else polls.controller_up,
        last_success=None if polls.last_success is None else _time(polls.last_success),
        counting_since=None if state.baseline is None else _time(state.baseline),
        proxies=proxies,
        target_capacity=state.target_capacity if shown else None,
        applications=applications,
        summary=[
            doc.Count(
                application=each[0], deployment=each[1], event=each[2], count=each[3], text=sentence(*each)
            )
            for each in summary(state)
            if wanted(each.application)
        ],
        notices=standing,
        recent_events=[_event(view, event) for event in reversed(recent[-_RECENT_EVENTS:])],
    )


def _application(name: str, state: ApplicationState, messages: bool) -> doc.Application:
    seen = state.seen
    deployments = [_deployment(member, state.deployments[member], messages) for member in seen.deployments]
    deployments.sort(key=lambda deployment: _ORDER[deployment.health])
    return doc.Application(
        name=name,
        health="failing"
        if state.failing
        else "attention"
        if state.problem or seen.status != "RUNNING"
        else "ok",
        status=seen.status,
        status_since=_since(state.status_since),
        failing=sorted(state.failing),
        problem=_problem(state.problem, messages),
        route_prefix=seen.route_prefix,
        source=seen.source,
        last_deployed=None if seen.last_deployed is None else _time(seen.last_deployed),
        policy=seen.policy,
        external_scaler=seen.external_scaler,
        deployments_hidden=not seen.deployments,
        deployments=deployments,
    )


def _deployment(name: str, state: DeploymentState, messages: bool) -> doc.Deployment:
    seen, bounds = state.seen, state.seen.autoscaling
    return doc.Deployment(
        name=name,
        health="failing"
        if seen.status in FAILED_STATUSES
        else "ok"
        if seen.status == "HEALTHY"
        else "attention",
        status=seen.status,
        status_trigger=seen.trigger,
        running_replicas=seen.replica_counts.get("RUNNING", 0),
        target_replicas=state.target,
        replica_states=dict(seen.replica_counts),
        scaling=_scaling(state),
        autoscaling=None
        if bounds is None
        else doc.Autoscaling(
            min_replicas=bounds.min_replicas,
            max_replicas=bounds.max_replicas,
            policy=bounds.policy,
            settings=dict(bounds.settings),
        ),
        decisions=[
            doc.Decision(time=_time(time), from_replicas=before, to_replicas=after, cause=cause)
            for time, before, after, cause in state.decisions
        ],
        problem=_problem(state.problem, messages),
    )


def _scaling(state: DeploymentState) -> doc.Scaling:
    seen, target = state.seen, state.target
    # An external scaler moves the target while the status stays HEALTHY.
    quiet = seen.status == "HEALTHY" and target is not None
    gap = (target or 0) - seen.replica_counts.get("RUNNING", 0) if quiet else 0
    if seen.status == "UPSCALING" or gap > 0:
        return "scaling up"
    if (
        seen.status == "DOWNSCALING"
        or gap < 0
        or (quiet and any(left in seen.replica_counts for left in STOPPED_STATES))
    ):
        return "scaling down"
    bounds = seen.autoscaling
    return "at maximum" if bounds and bounds.min_replicas < bounds.max_replicas <= (target or 0) else "stable"


def _problem(problem: Problem | None, messages: bool) -> doc.Problem | None:
    if problem is None:
        return None
    message = problem.message.strip() if messages else ""
    head, tail = _MESSAGE_ENDS
    return doc.Problem(
        reason=problem.reason,
        deployment=problem.deployment,
        since=_since(problem.since),
        error=message.rpartition("\n")[2].strip()[:_LONGEST_ERROR] or None,
        message=f"{message[:head]}\n[...]\n{message[-tail:]}"
        if len(message) > head + tail
        else message or None,
    )
