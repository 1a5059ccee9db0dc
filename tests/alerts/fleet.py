"""A model of clusters and the exporters that watch them, which gives the series of each scrape."""

from collections import Counter
from dataclasses import dataclass, field

from tests.alerts.rules import series

APPLICATION_STATUSES = ("NOT_STARTED", "DEPLOYING", "DEPLOY_FAILED", "RUNNING", "UNHEALTHY", "DELETING")
FAILED_STATUSES = ("DEPLOY_FAILED", "UNHEALTHY")
REPLICA_STATES = ("STARTING", "UPDATING", "RECOVERING", "RUNNING", "STOPPING", "PENDING_MIGRATION")
DEPLOYMENT_EVENTS = ("replica_started", "replica_failed", "replica_start_failed")
STALE_AFTER = 60
INSTALLATION = {"job": "ray-serve-exporter", "namespace": "monitoring", "service": "exporter"}


@dataclass
class Deployment:
    target: int | None = 2
    replicas: dict = field(default_factory=lambda: {"RUNNING": 2})
    bounds: tuple | None = None
    problem: str | None = None
    events: Counter = field(default_factory=Counter)

    def gauges(self, **owner):
        for state in REPLICA_STATES:
            yield "deployment_replicas", {**owner, "state": state}, self.replicas.get(state, 0)
        if self.target is not None:
            yield "deployment_target_replicas", owner, self.target
        if self.bounds:
            yield "deployment_min_replicas", owner, self.bounds[0]
            yield "deployment_max_replicas", owner, self.bounds[1]
        if self.problem:
            yield "deployment_problem", {**owner, "reason": self.problem}, 1


@dataclass
class Application:
    status: str = "RUNNING"
    problem: str | None = None
    deployments: dict = field(default_factory=lambda: {"Ranker": Deployment()})
    hidden: bool = False
    events: Counter = field(default_factory=Counter)

    def gauges(self, failing, **owner):
        for status in APPLICATION_STATUSES:
            yield "application_status", {**owner, "status": status}, int(status == self.status)
        for status in FAILED_STATUSES:
            yield "application_failing", {**owner, "status": status}, int(status in failing)
        yield "application_deployments_hidden", owner, int(self.hidden)
        deployments = {} if self.hidden else self.deployments
        for name, deployment in deployments.items():
            yield from deployment.gauges(**owner, deployment=name)
        if problem := self.problem or next(filter(None, (d.problem for d in deployments.values())), None):
            yield "application_problem", {**owner, "reason": problem}, 1


@dataclass
class Cluster:
    name: str = "shop-a"
    labels: dict = field(
        default_factory=lambda: {"ray_namespace": "prod", "ray_service": "shop", "team": "ml"}
    )
    role: str = "active"
    traffic: float = 1
    reachable: bool = True
    controller: bool = True
    applications: dict = field(default_factory=lambda: {"shop": Application()})
    expected: tuple = ()
    proxies: dict = field(default_factory=lambda: {"HEALTHY": 1})
    unreadable: int = 0
    events: Counter = field(default_factory=Counter)

    def counters(self):
        for event in ("controller_restarted", "controller_replaced"):
            yield "cluster_events_total", {"event": event}, self.events[event]
        for name, application in self.applications.items():
            owner = {"application": name}
            yield "application_events_total", {**owner, "event": "unhealthy"}, application.events["unhealthy"]
            for deployment_name, deployment in application.deployments.items():
                for event in DEPLOYMENT_EVENTS:
                    labels = {**owner, "deployment": deployment_name, "event": event}
                    yield "deployment_events_total", labels, deployment.events[event]


class ClusterStore:
    """What one exporter process knows of one cluster."""

    def __init__(self):
        self.state, self.seen_at = [], 0
        self.failing, self.baseline, self.counters = {}, {}, {}
        self.failures = 0

    def read(self, cluster, now):
        self.seen_at = now
        self.state = [("target_capacity_ratio", {}, 1), ("unreadable_applications", {}, cluster.unreadable)]
        self.state += [("proxies", {"status": status}, count) for status, count in cluster.proxies.items()]
        for name, application in cluster.applications.items():
            failing = self.failing.setdefault(name, set())
            if application.status in FAILED_STATUSES:
                failing.add(application.status)
            elif application.status != "DEPLOYING":
                failing.clear()
            self.state += application.gauges(failing, application=name)
        for name, labels, count in cluster.counters():
            key = series(name, labels)
            self.counters[key] = (name, labels, count - self.baseline.setdefault(key, count))

    def samples(self, cluster, now, reachable):
        yield "cluster_info", {"role": cluster.role, "ray_version": "2.61.0"}, 1
        yield "cluster_traffic_ratio", {}, cluster.traffic
        yield from (("application_expected", {"application": name}, 1) for name in cluster.expected)
        yield "up", {}, int(reachable)
        self.failures += not reachable
        yield "poll_failures_total", {"reason": "timeout"}, self.failures
        if reachable:
            yield "controller_up", {}, int(cluster.controller)
            if cluster.controller:
                self.read(cluster, now)
        if now - self.seen_at <= STALE_AFTER:
            yield from self.state
        yield from self.counters.values()


@dataclass
class Exporter:
    pod: str
    clusters: list
    shard: int = 0
    shards: int = 1
    scraped: bool = True
    sees_ray: bool = True
    started: int = 0
    own: dict = field(default_factory=dict)  # more metrics about itself
    config_problem: str | None = None
    watches: dict = field(default_factory=dict)

    def scrape(self, now):
        target = {**INSTALLATION, "instance": f"{self.pod}:9265", "pod": self.pod, "container": "exporter"}
        target["endpoint"] = "http"
        page = {series("up", target): int(self.scraped)}
        if not self.scraped:
            return page
        samples = [("exporter_shards", {"shard": self.shard}, self.shards)]
        samples.append(("exporter_start_timestamp_seconds", {}, self.started))
        samples += [(f"exporter_{name}", {}, value) for name, value in self.own.items()]
        if self.config_problem:
            samples.append(("exporter_config_problem", {"reason": self.config_problem}, 1))
        for cluster in self.clusters:
            watch = self.watches.setdefault(id(cluster), ClusterStore())
            for name, labels, value in watch.samples(cluster, now, cluster.reachable and self.sees_ray):
                samples.append((name, {"ray_cluster": cluster.name, **cluster.labels, **labels}, value))
        return page | {series(f"rayserve_{name}", labels | target): value for name, labels, value in samples}
