"""All watched clusters: follows what the sources name, and has each polled on time."""

import itertools
import threading
from collections.abc import Sequence

from exporter.discovery.sharding import Shard
from exporter.discovery.source import DiscoveryHealth, DiscoveryResult, ReloadHealth, Source
from exporter.discovery.target import Target
from exporter.log.clusters import ClusterLog
from exporter.metrics.catalog import Process
from exporter.metrics.cluster import ClusterSamples, Rows
from exporter.polling.poller import Poller
from exporter.polling.scheduler import Job, Scheduler
from exporter.polling.settings import PollSettings
from exporter.polling.store import ClusterStore, now
from exporter.tracking.state import COUNTER_RETENTION, NEVER, Moment
from exporter.tracking.view import ClusterView

# A first poll costs ten later ones, so many new clusters start in turn. That also spreads their later polls.
_STAGGER = 0.007


class PolledCluster:
    def __init__(self, target: Target, settings: PollSettings) -> None:
        self.samples = ClusterSamples()
        self.store = ClusterStore(target, settings.stale_after, [self.samples.update, ClusterLog()])
        self.poller = Poller(self.store, settings)
        self.job: Job | None = None
        self.forget_at = NEVER
        self._polling = threading.Lock()

    def poll(self) -> None:
        # A cluster that was removed and named again has a new job, while the old one's poll may still hang.
        if not self._polling.acquire(blocking=False):
            return
        try:
            rest = self.poller.poll()
        finally:
            self._polling.release()
        if self.store.view.removed:
            self.poller.close()
        elif rest and (job := self.job):
            job.postpone(rest)


class Fleet:
    def __init__(self, scheduler: Scheduler, settings: PollSettings, shard: Shard) -> None:
        self._scheduler, self._settings, self._shard = scheduler, settings, shard
        self._started = now().wall
        self._found: dict[int, DiscoveryResult] = {}
        self._clusters: dict[tuple[str, str], PolledCluster] = {}  # replaced whole, so readers need no lock
        self._lock = threading.Lock()

    def refresh(self, source: Source) -> None:
        found = source.found()
        with self._lock:
            if found is not self._found.get(id(source)):
                self._found = {**self._found, id(source): found}
                self._follow([target for each in self._found.values() for target in each.targets], now())

    def tick(self, at: Moment) -> None:
        with self._lock:
            self._clusters = {
                key: cluster for key, cluster in self._clusters.items() if cluster.forget_at > at.monotonic
            }
        for cluster in self._clusters.values():
            if cluster.store.view.polls.outage or cluster.store.view.removed:
                cluster.store.tick(at)

    @property
    def ready(self) -> bool:
        return not any(found.syncing for found in self._found.values())

    def views(self) -> list[ClusterView]:
        return [cluster.store.view for cluster in self._clusters.values()]

    def rows(self) -> list[Rows]:
        return [cluster.samples.rows() for cluster in self._clusters.values()]

    def process(self) -> Process:
        healths = [found.health for found in self._found.values()]
        return Process(
            self._shard,
            self._started,
            sum(len(found.targets) for found in self._found.values()),
            next((health for health in healths if isinstance(health, ReloadHealth)), None),
            next((health for health in healths if isinstance(health, DiscoveryHealth)), None),
        )

    def _follow(self, targets: Sequence[Target], at: Moment) -> None:
        wanted = {(target.namespace or "", target.name): target for target in targets}
        clusters = dict(self._clusters)
        delays = itertools.count(0, _STAGGER)
        for key, cluster in clusters.items():
            if cluster.job and key not in wanted:
                self._stop(cluster, at)
        for key, target in wanted.items():
            cluster = clusters[key] = clusters.get(key) or PolledCluster(target, self._settings)
            if cluster.job is None or cluster.store.view.target != target:
                cluster.store.retarget(target, at)
            if cluster.job is None:
                self._start(cluster, next(delays))
        self._clusters = dict(sorted(clusters.items()))

    def _start(self, cluster: PolledCluster, delay: float) -> None:
        cluster.forget_at = NEVER
        cluster.job = self._scheduler.every(self._settings.interval, cluster.poll, delay)

    def _stop(self, cluster: PolledCluster, at: Moment) -> None:
        job, cluster.job = cluster.job, None
        if job:
            job.cancel()
        cluster.forget_at = at.monotonic + COUNTER_RETENTION
        cluster.store.remove(at)
        cluster.poller.close()
