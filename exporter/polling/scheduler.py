"""APScheduler, made safe against hung jobs and jumps of the wall clock."""

import contextlib
import functools
import select
import threading
import time
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from typing import Any

from apscheduler.executors.debug import DebugExecutor
from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from exporter.polling.tasks import THREADS

_CLOCK_CHECK = 0.5
_SLOT = 50_000  # microseconds; jobs that share a slot wake the scheduler once, and find the caches warm


class _Every(BaseTrigger):  # type: ignore[misc]
    """Skips the runs that were missed. IntervalTrigger lists each, which after a long jump takes minutes."""

    def __init__(self, seconds: float) -> None:
        self.interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        previous = previous_fire_time or now
        return previous + self.interval * (max(0, (now - previous) // self.interval) + 1)


def _in(seconds: float) -> datetime:
    time = datetime.now(timezone.utc) + timedelta(seconds=seconds)
    return time - timedelta(microseconds=time.microsecond % _SLOT)


class Job:
    """A place in the schedule."""

    def __init__(self, job: Any) -> None:
        self._job = job

    def postpone(self, seconds: float) -> None:
        with contextlib.suppress(JobLookupError):
            self._job.modify(next_run_time=_in(seconds))

    def cancel(self) -> None:
        self._job.remove()


class Scheduler:
    """Runs each job on time, in a thread of its own."""

    def __init__(self) -> None:
        self._scheduler = BackgroundScheduler(
            timezone=timezone.utc,
            # This executor calls a job in the scheduler's own thread. Ours only hand their task to another.
            executors={"default": DebugExecutor()},
            job_defaults={"coalesce": True, "misfire_grace_time": None},
        )

    def every(self, seconds: float, run: Callable[[], object], first_in: float = 0) -> Job:
        """Runs of one job never overlap."""
        start = functools.partial(THREADS.start, object(), run)
        return Job(self._scheduler.add_job(start, _Every(seconds), next_run_time=_in(first_in)))

    def start(self) -> None:
        self._scheduler.start()
        threading.Thread(target=self._follow_clock, name="clock", daemon=True).start()

    def _follow_clock(self) -> None:
        """APScheduler plans by the wall clock, so setting that back would stop every job for as long."""
        offset = time.time() - time.monotonic()
        while True:
            select.select([], [], [], _CLOCK_CHECK)  # a relative wait, which no clock setting can move
            before, offset = offset, time.time() - time.monotonic()
            if abs(offset - before) > _CLOCK_CHECK:
                jobs = self._scheduler.get_jobs()
                for position, job in enumerate(jobs):
                    Job(job).postpone(job.trigger.interval.total_seconds() * position / len(jobs))
