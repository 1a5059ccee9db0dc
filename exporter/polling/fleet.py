"""All watched clusters: follows what the sources name, and has each polled on time."""

import functools
import itertools
import threading
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from exporter.discovery.sharding import Shard
from exporter.discovery.source import (
    ClusterlessService,
    DiscoveryHealth,
    DiscoveryResult,
    ReloadHealth,
    Source,
)
from exporter.discovery.target import Target
from exporter.history.reading import History
from exporter.history.recorder import Recorder, memory_key
from exporter.history.store import Store
from exporter.log.clusters import ClusterLog
from exporter.metrics.catalog import Process
from exporter.metrics.cluster import ClusterSamples, Rows
from exporter.net.endpoint import Endpoint, NoToken
from exporter.polling.poller import Poller
from exporter.polling.scheduler import Job, Scheduler
from exporter.polling.settings import PollSettings
from exporter.polling.store import ClusterStore, Listener
from exporter.tracking.clock import NEVER, Moment, now
from exporter.tracking.state import COUNTER_RETENTION, ClusterState
from exporter.verdict.view import ClusterView, News

# A first poll costs ten later ones, so many new clusters start in turn. That also spreads their later polls.
_STAGGER = 0.007
_STALLED_AFTER = 60

_Key = tuple[str, str, bool]  # namespace, name, and whether it is a RayService that names no cluster


class PolledCluster:
    """One cluster's store, poller and samples."""

    def __init__(
        self, target: Target, settings: PollSettings, external_url: str, clusterless: bool, past: Store
    ) -> None:
        self.samples = ClusterSamples(external_url)
        recorder = Recorder(past, settings.stale_after + 2 * settings.interval + settings.timeout)
        # The recorder comes first, so that an event is in the API by the time that it is on /metrics.
        listeners: list[Listener] = [recorder, functools.partial(_render, self.samples), ClusterLog()]
        self.store = ClusterStore(target, settings.stale_after, listeners, clusterless)
        if memory := past.recall(memory_key(self.store.view)):
            self.store.recall(memory, now())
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


def _render(samples: ClusterSamples, view: ClusterView, _: News) -> None:
    # What was only recalled has nothing to show but counters at 0, and would slow a large fleet's start.
    if view.state.baseline is None:
        view = replace(view, state=ClusterState(controller=view.state.controller))
    samples.update(view)


class Fleet:
    """The clusters of this process."""

    def __init__(
        self, scheduler: Scheduler, settings: PollSettings, shard: Shard, external_url: str, past: Store
    ) -> None:
        self._scheduler, self._settings, self._shard = scheduler, settings, shard
        self._external_url, self._past = external_url, past
        self.history = History(past, self.views)
        self._started = self._ticked = now()
        self._found: dict[int, DiscoveryResult] = {}
        self._clusters: dict[_Key, PolledCluster] = {}  # replaced whole, so readers need no lock
        self._lock = threading.Lock()

    def refresh(self, source: Source) -> None:
        found = source.found()
        with self._lock:
            if found is not self._found.get(id(source)):
                self._found = {**self._found, id(source): found}
                self._follow(_wanted(self._found.values()), now())

    def tick(self, at: Moment) -> None:
        with self._lock:
            self._clusters = {
                key: each for key, each in self._clusters.items() if each.forget_at > at.monotonic
            }
        for cluster in self._clusters.values():
            cluster.store.tick(at)
        self._past.tick()
        self._ticked = at

    @property
    def ready(self) -> bool:
        return not any(found.syncing for found in self._found.values())

    @property
    def stalled(self) -> bool:
        """Whether the scheduler, which also runs the polls, has stopped."""
        return now().monotonic - self._ticked.monotonic > _STALLED_AFTER

    def views(self) -> list[ClusterView]:
        views = (cluster.store.view for cluster in self._clusters.values())
        return [view for view in views if not (view.clusterless and view.removed)]

    def rows(self) -> list[Rows]:
        return [cluster.samples.rows() for cluster in self._clusters.values()]

    def process(self) -> Process:
        healths = [found.health for found in self._found.values()]
        return Process(
            self._shard,
            self._started.wall,
            sum(len(found.targets) for found in self._found.values()),
            next((health for health in healths if isinstance(health, ReloadHealth)), None),
            next((health for health in healths if isinstance(health, DiscoveryHealth)), None),
            self.stalled,
            self._past.storage().problem is None,
        )

    def _follow(self, wanted: Mapping[_Key, Target], at: Moment) -> None:
        clusters = dict(self._clusters)
        delays = itertools.count(0, _STAGGER)
        serving = {
            (target.namespace, target.service)
            for key, target in wanted.items()
            if target.service
            and target.traffic_ratio
            and key in clusters
            and _serves(clusters[key].store.view)
        }
        for key, cluster in clusters.items():
            view = cluster.store.view
            if key not in wanted and not view.removed:
                self._stop(cluster, at, replaced=(view.target.namespace, view.target.service) in serving)
        for key, target in wanted.items():
            _, _, clusterless = key
            known = clusters.get(key)
            cluster = clusters[key] = known or PolledCluster(
                target, self._settings, self._external_url, clusterless, self._past
            )
            starting = known is None or known.store.view.removed
            if starting or cluster.store.view.target != target:
                cluster.forget_at = NEVER
                cluster.store.retarget(target, at)
            if starting and not clusterless:
                self._start(cluster, next(delays), at)
        self._clusters = dict(sorted(clusters.items()))

    def _start(self, cluster: PolledCluster, delay: float, at: Moment) -> None:
        cluster.store.expect_poll(delay + self._settings.interval, at)
        cluster.job = self._scheduler.every(self._settings.interval, cluster.poll, delay)

    def _stop(self, cluster: PolledCluster, at: Moment, replaced: bool) -> None:
        job, cluster.job = cluster.job, None
        if job:
            job.cancel()
        cluster.forget_at = at.monotonic + COUNTER_RETENTION
        cluster.store.remove(at, replaced)
        cluster.poller.close()


def _serves(view: ClusterView) -> bool:
    return view.in_sight and all(each.availability != "down" for each in view.applications.values())


def _wanted(results: Iterable[DiscoveryResult]) -> dict[_Key, Target]:
    wanted = {}
    for found in results:
        for target in found.targets:
            wanted[target.namespace or "", target.name, False] = target
        for service in found.clusterless:
            wanted[service.namespace, service.name, True] = _stand_in(service)
    return wanted


def _stand_in(service: ClusterlessService) -> Target:
    """Gives a RayService that names no cluster a place for its conditions."""
    nowhere = Endpoint("", NoToken(""))
    return Target(
        service.name, nowhere, service.labels, service.namespace, service.name, service_state=service.state
    )
