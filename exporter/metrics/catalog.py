"""Every metric: its name, type, help, labels and samples."""

import functools
import platform
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from exporter import __version__
from exporter.discovery.sharding import Shard
from exporter.discovery.source import DiscoveryHealth, ReloadHealth
from exporter.metrics import conditions, identity
from exporter.serve.lookups import FAILURE_CAUSES
from exporter.serve.problems import REASONS
from exporter.serve.snapshot import (
    APPLICATION_STATUSES,
    DEPLOYMENT_STATUSES,
    FAILED_STATUSES,
    PROXY_STATUSES,
    REPLICA_STATES,
)
from exporter.tracking import events
from exporter.tracking.polls import FAILURE_REASONS
from exporter.tracking.state import ApplicationState, DeploymentState, Problem
from exporter.verdict.model import AVAILABILITIES, Availability
from exporter.verdict.requests import muted_applications
from exporter.verdict.view import ClusterView

PREFIX = "rayserve_"
Owner = TypeVar("Owner")

# By the value of the metric's one label, or by a tuple of values if it has several.
# A label whose value is None is left out.
Series = Mapping[Any, float]
# A metric with no label of its own gives just its value. None is no series at all.
Samples = Series | float | None


@dataclass(frozen=True)
class Metric(Generic[Owner]):
    """One family of series, with the function that takes its samples from what it describes."""

    name: str  # a counter's ends in _total
    help: str
    samples: Callable[[Owner], Samples]
    labels: tuple[str, ...] = ()
    lingers: bool = False  # like a counter, it stays for a while after what it describes has gone

    @property
    def is_counter(self) -> bool:
        return self.name.endswith("_total")


class Process(NamedTuple):
    """What the `rayserve_exporter_` metrics are taken from."""

    shard: Shard
    started: float
    clusters: int
    reload: ReloadHealth | None = None
    discovery: DiscoveryHealth | None = None
    stalled: bool = False
    history_up: bool = True


def _set(names: tuple[str, ...]) -> Callable[[str], Samples]:
    """1 for the current name and 0 for each other. An unknown name appears as itself."""
    zeros = dict.fromkeys(names, 0)
    known = {name: {**zeros, name: 1} for name in names}
    return lambda current: known.get(current) or {**zeros, current: 1}


def _reason(problem: Problem | None) -> Samples:
    return {problem.reason: 1} if problem else None


def _current(samples: Callable[[ClusterView], Samples]) -> Callable[[ClusterView], Samples]:
    return lambda view: None if view.state.stale else samples(view)


def _deployment_statuses(view: ClusterView) -> Samples:
    applications = [application.seen for _, application in view.state.current()]
    return Counter([each.status for application in applications for each in application.deployments.values()])


@functools.lru_cache(1024)  # deployments with the same numbers share them
def _replicas(counts: tuple[tuple[str, int], ...]) -> Samples:
    return dict.fromkeys(REPLICA_STATES, 0) | dict(counts)


def _last_failure(deployment: DeploymentState) -> Samples:
    return {deployment.failed_replicas[-1][1].cause: 1} if deployment.failed_replicas else None


_availability = _set(AVAILABILITIES)
_application_status = _set(APPLICATION_STATUSES)
_deployment_status = _set(DEPLOYMENT_STATUSES)
_NO_PROXIES = dict.fromkeys(PROXY_STATUSES, 0)
_NO_EVENTS = {
    (level, kind): 0
    for level, kinds in (
        ("cluster", events.CLUSTER_EVENTS),
        ("application", events.APPLICATION_EVENTS),
        ("deployment", events.DEPLOYMENT_EVENTS),
    )
    for kind in kinds
}

CLUSTER: tuple[Metric[ClusterView], ...] = (
    Metric(
        "up",
        "1 if the last poll got an answer from Serve. 0 if none has ended for --poll.stale-after.",
        lambda c: c.polls.up,
    ),
    Metric(
        "controller_up",
        "1 if the last answer came from a Serve controller. Absent while the cluster is not up.",
        lambda c: c.polls.controller_up,
    ),
    Metric(
        "controller_info",
        "1 while a controller answers. 0 once another has replaced it, and for 15 minutes after its cluster "
        "is no longer watched. The label is the start of its actor's id, unique to the cluster.",
        identity.controllers,
        ("controller",),
        lingers=True,
    ),
    Metric(
        "watched",
        "1 if the cluster takes traffic, else 0. The label is the controller that answered last, "
        "so it names the cluster while that is unreachable too. Absent until one has answered.",
        identity.watched,
        ("controller",),
    ),
    Metric(
        "cluster_info",
        "Always 1. The role is standalone, active or pending. The version is empty until it is known.",
        lambda c: {(c.ray_version or "", c.target.role): 1},
        ("ray_version", "role"),
    ),
    Metric(
        "cluster_traffic_ratio",
        "The cluster's share of its RayService's traffic. Any other has 1, "
        "but a discovered RayCluster has 0 until its head is first ready.",
        lambda c: c.target.traffic_ratio,
    ),
    Metric(
        "last_success_timestamp_seconds",
        "When a poll last got an answer from Serve.",
        lambda c: c.polls.last_success,
    ),
    Metric("poll_duration_seconds", "How long the last poll waited for Ray.", lambda c: c.polls.seconds),
    Metric("polls_total", "Polls made, failed ones included.", lambda c: c.polls.total),
    Metric(
        "poll_failures_total",
        f"Polls that failed, by reason: {', '.join(FAILURE_REASONS)}.",
        lambda c: c.polls.failures,
        ("reason",),
    ),
    Metric(
        "unreadable_applications",
        "Applications in the last answer that could not be read.",
        _current(lambda c: len(c.state.unreadable)),
    ),
    Metric(
        "proxies",
        "Serve proxies, by status.",
        _current(lambda c: {**_NO_PROXIES, **Counter([each.status for each in c.state.listed_proxies()])}),
        ("status",),
    ),
    Metric(
        "target_capacity_ratio",
        "Serve's target_capacity as a ratio. 1 when unset.",
        _current(lambda c: 1 if c.state.target_capacity is None else c.state.target_capacity / 100),
    ),
    Metric(
        "application_expected",
        "1 for each application that the config or the RayService names.",
        lambda c: dict.fromkeys(sorted(c.expected), 1),
        ("application",),
    ),
    Metric("cluster_events_total", "Events of the cluster.", lambda c: c.state.counts, ("event",)),
    Metric(
        "events_by_kind_total",
        "All the cluster's events added up, those of deleted applications too. "
        "The level is cluster, application or deployment.",
        lambda c: {**_NO_EVENTS, **c.state.totals},
        ("level", "event"),
    ),
    Metric(
        "cluster_applications",
        "Applications, for each status that one has.",
        lambda c: Counter([application.seen.status for _, application in c.state.current()]),
        ("status",),
    ),
    Metric(
        "cluster_deployments", "Deployments, for each status that one has.", _deployment_statuses, ("status",)
    ),
    Metric(
        "requests_muted",
        "1 while an application's failing requests are expected, or already have an alert.",
        lambda c: dict.fromkeys(muted_applications(c), 1),
        ("application",),
    ),
)

CONDITIONS: tuple[Metric[Samples], ...] = (
    Metric(
        "condition_duration_seconds",
        "How long something has been wrong; at least 1. It is 0 for a few minutes once that has ended or its "
        "labels have changed, and an application's is absent while no controller answers.",
        lambda samples: samples,
        conditions.LABELS,
    ),
)

AVAILABILITY: tuple[Metric[Availability], ...] = (
    Metric(
        "application_availability",
        f"1 for the application's availability, 0 for each other: {', '.join(AVAILABILITIES)}. "
        "One that is expected and absent is down.",
        _availability,
        ("availability",),
    ),
)

APPLICATION: tuple[Metric[ApplicationState], ...] = (
    Metric(
        "application_status",
        "1 for the application's current status, 0 for each other.",
        lambda a: _application_status(a.seen.status),
        ("status",),
    ),
    Metric(
        "application_failing",
        "1 from DEPLOY_FAILED or UNHEALTHY until the application recovers, is redeployed or is deleted, "
        "so through Ray's retries.",
        lambda a: {status: status in a.failing for status in FAILED_STATUSES},
        ("status",),
    ),
    Metric(
        "application_failing_since_timestamp_seconds",
        "When the application began to fail, or was first seen failing. Only while it fails.",
        lambda a: a.failure.since.time if a.failure and a.failing else None,
    ),
    Metric(
        "application_problem",
        f"1 while the application or a deployment of it has a problem. The first of: {', '.join(REASONS)}.",
        lambda a: _reason(a.problem),
        ("reason",),
    ),
    Metric(
        "application_deployments_hidden",
        "1 while Ray lists no deployment of the application. An earlier release may still be serving.",
        lambda a: not a.seen.deployments,
    ),
    Metric(
        "application_info",
        "Always 1. The source is declarative or imperative.",
        lambda a: {(a.seen.route_prefix or "", a.seen.source): 1},
        ("route_prefix", "source"),
    ),
    Metric(
        "application_status_since_timestamp_seconds",
        "When the application entered its status, or was first seen in it.",
        lambda a: a.status_since.time,
    ),
    Metric(
        "application_last_deployed_timestamp_seconds",
        "When Ray was last given a config with the application in it, changed or not.",
        lambda a: a.seen.last_deployed,
    ),
    Metric(
        "application_last_rollout_duration_seconds",
        "The time from a deploy until RUNNING, for the last release that was seen to succeed.",
        lambda a: a.last_rollout_seconds,
    ),
    Metric(
        "application_last_rollout_result",
        "1 for the result of the last release that was seen: in_progress, succeeded, failed or cancelled.",
        lambda a: {a.release.result: 1} if a.release else None,
        ("result",),
    ),
    Metric("application_events_total", "Events of the application.", lambda a: a.counts, ("event",)),
)

DEPLOYMENT: tuple[Metric[DeploymentState], ...] = (
    Metric(
        "deployment_status",
        "1 for the deployment's current status, 0 for each other.",
        lambda d: _deployment_status(d.seen.status),
        ("status",),
    ),
    Metric(
        "deployment_problem",
        "1 while the deployment has a problem.",
        lambda d: _reason(d.problem),
        ("reason",),
    ),
    Metric(
        "deployment_replicas",
        "Replicas, by state.",
        lambda d: _replicas(tuple(d.seen.replica_counts.items())),
        ("state",),
    ),
    Metric(
        "deployment_target_replicas",
        "Replicas that Serve aims for. On Ray 2.9, absent until an autoscaled deployment has shown it.",
        lambda d: d.target,
    ),
    Metric(
        "deployment_min_replicas",
        "The autoscaler's lower bound, after target_capacity.",
        lambda d: d.seen.autoscaling.min_replicas if d.seen.autoscaling else None,
    ),
    Metric(
        "deployment_max_replicas",
        "The autoscaler's upper bound, after target_capacity.",
        lambda d: d.seen.autoscaling.max_replicas if d.seen.autoscaling else None,
    ),
    Metric(
        "deployment_updated_replicas",
        "Running replicas of the release that is being deployed. Absent where Ray does not show it.",
        lambda d: d.seen.updated_replicas,
    ),
    Metric(
        "deployment_last_replica_start_duration_seconds",
        "How long the last replica that was seen to start took, to within a poll.",
        lambda d: d.starts.last_seconds,
    ),
    Metric(
        "deployment_last_failure",
        f"1 for the cause of the last replica that failed: {', '.join(FAILURE_CAUSES)}.",
        _last_failure,
        ("cause",),
    ),
    Metric("deployment_events_total", "Events of the deployment.", lambda d: d.counts, ("event",)),
)

CLUSTER_LEVELS: tuple[tuple[Metric[Any], ...], ...] = (
    CLUSTER,
    CONDITIONS,
    AVAILABILITY,
    APPLICATION,
    DEPLOYMENT,
)

PROCESS: tuple[Metric[Process], ...] = (
    Metric(
        "exporter_build_info",
        "Always 1.",
        lambda _: {(__version__, platform.python_version()): 1},
        ("version", "python_version"),
    ),
    Metric(
        "exporter_shards",
        "How many shards there should be. The label is this process's shard.",
        lambda p: {str(p.shard.index): p.shard.count},
        ("shard",),
    ),
    Metric("exporter_start_timestamp_seconds", "When this process began to count.", lambda p: p.started),
    Metric(
        "exporter_stalled",
        "1 if the scheduler has run nothing for a minute. All that this process says of Ray is then old.",
        lambda p: p.stalled,
    ),
    Metric(
        "exporter_history_up",
        "0 while history cannot be written to disk. 1 if it can, or if --storage.path is empty.",
        lambda p: p.history_up,
    ),
    Metric("exporter_clusters", "Clusters that this process watches.", lambda p: p.clusters),
    Metric(
        "exporter_config_last_reload_successful",
        "1 if the config file as it stands is the one in use. Only with a config file.",
        lambda p: p.reload.problem is None if p.reload else None,
    ),
    Metric(
        "exporter_config_last_reload_success_timestamp_seconds",
        "When the config in use was loaded.",
        lambda p: p.reload.last_success if p.reload else None,
    ),
    Metric(
        "exporter_config_problem",
        "1 while the config file is refused, by reason: unreadable, bad_yaml, invalid.",
        lambda p: {p.reload.problem: 1} if p.reload and p.reload.problem else None,
        ("reason",),
    ),
    Metric(
        "exporter_discovery_up",
        "1 if Kubernetes discovery is current. At 0, known clusters are still watched.",
        lambda p: p.discovery.up if p.discovery else None,
    ),
    Metric(
        "exporter_discovered_services",
        "RayServices and selected RayClusters that discovery follows, over all shards.",
        lambda p: p.discovery.services if p.discovery else None,
    ),
    Metric(
        "exporter_discovery_unreadable_services",
        "RayServices and selected RayClusters that are malformed.",
        lambda p: p.discovery.unreadable_services if p.discovery else None,
    ),
)
