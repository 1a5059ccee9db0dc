"""All watched clusters: follows what the sources name, and has each polled on time."""

import itertools
import threading
from collections.abc import Sequence

from exporter.discovery.sharding import Shard
from exporter.discovery.source import DiscoveryHealth, Found, ReloadHealth, Source
from exporter.logs import ClusterLog
from exporter.metrics.catalog import Process
from exporter.metrics.cluster import ClusterSamples, Rows
from exporter.poller import Poller
from exporter.scheduler import Job, Scheduler
from exporter.target import PollSettings, Target
from exporter.tracking.state import COUNTERS_OUTLIVE_OWNER, NEVER, Moment
from exporter.tracking.view import ClusterView
from exporter.watch import Watch, now

# A first poll costs ten later ones, so many new clusters start in turn. That also spreads their later polls.
_STAGGER = 0.007


class _Member:
    def __init__(self, target: Target, settings: PollSettings) -> None:
        self.samples = ClusterSamples()
        self.watch = Watch(target, settings.stale_after, [self.samples.update, ClusterLog()])
        self.poller = Poller(self.watch, settings)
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
        if self.watch.view.removed:
            self.poller.close()
        elif rest and (job := self.job):
            job.postpone(rest)


class Fleet:
    def __init__(self, scheduler: Scheduler, settings: PollSettings, shard: Shard) -> None:
        self._scheduler, self._settings, self._shard = scheduler, settings, shard
        self._started = now().wall
        self._found: dict[int, Found] = {}
        self._members: dict[tuple[str, str], _Member] = {}  # replaced whole, so readers need no lock
        self._lock = threading.Lock()

    def refresh(self, source: Source) -> None:
        found = source.found()
        with self._lock:
            if found is not self._found.get(id(source)):
                self._found = {**self._found, id(source): found}
                self._follow([target for each in self._found.values() for target in each.targets], now())

    def tick(self, at: Moment) -> None:
        with self._lock:
            self._members = {
                key: member for key, member in self._members.items() if member.forget_at > at.steady
            }
        for member in self._members.values():
            if member.watch.view.polls.outage or member.watch.view.removed:
                member.watch.tick(at)

    @property
    def ready(self) -> bool:
        return not any(found.looking for found in self._found.values())

    def views(self) -> list[ClusterView]:
        return [member.watch.view for member in self._members.values()]

    def rows(self) -> list[Rows]:
        return [member.samples.rows() for member in self._members.values()]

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
        members = dict(self._members)
        delays = itertools.count(0, _STAGGER)
        for key, member in members.items():
            if member.job and key not in wanted:
                self._stop(member, at)
        for key, target in wanted.items():
            member = members[key] = members.get(key) or _Member(target, self._settings)
            if member.job is None or member.watch.view.target != target:
                member.watch.retarget(target, at)
            if member.job is None:
                self._start(member, next(delays))
        self._members = dict(sorted(members.items()))

    def _start(self, member: _Member, delay: float) -> None:
        member.forget_at = NEVER
        member.job = self._scheduler.every(self._settings.interval, member.poll, delay)

    def _stop(self, member: _Member, at: Moment) -> None:
        job, member.job = member.job, None
        if job:
            job.cancel()
        member.forget_at = at.steady + COUNTERS_OUTLIVE_OWNER
        member.watch.remove(at)
        member.poller.close()
