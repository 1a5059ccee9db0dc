"""APScheduler, made safe against hung jobs and jumps of the wall clock."""

import contextlib
import queue
import select
import threading
import time
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from typing import Any

from apscheduler.executors.base import BaseExecutor, run_job
from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

_IDLE_THREAD_LIFE = 30
_CLOCK_CHECK = 0.5


class _Every(BaseTrigger):  # type: ignore[misc]
    """Skips the runs that were missed. IntervalTrigger lists each, which after a long jump takes minutes."""

    def __init__(self, seconds: float) -> None:
        self.interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        previous = previous_fire_time or now
        return previous + self.interval * (max(0, (now - previous) // self.interval) + 1)


class _Threads(BaseExecutor):  # type: ignore[misc]
    """No job waits for a thread, so hung ones delay no other.

    The standard pool keeps every thread that it ever made and uses them in turn. This one takes the
    last to have finished, whose memory is still warm, and lets the rest end.
    """

    def __init__(self) -> None:
        super().__init__()
        self._idle: list[queue.SimpleQueue[Any]] = []

    def _do_submit_job(self, job: Any, run_times: list[datetime]) -> None:
        try:
            inbox = self._idle.pop()
        except IndexError:
            inbox = queue.SimpleQueue()
            threading.Thread(target=self._work, args=(inbox,), daemon=True).start()
        inbox.put((job, run_times))

    def _work(self, inbox: queue.SimpleQueue[Any]) -> None:
        while True:
            try:
                self._run(*inbox.get(timeout=_IDLE_THREAD_LIFE))
            except queue.Empty:
                with contextlib.suppress(ValueError):  # or it was just handed a job
                    self._idle.remove(inbox)
                    return
            else:
                self._idle.append(inbox)

    def _run(self, job: Any, run_times: list[datetime]) -> None:
        self._run_job_success(job.id, run_job(job, "default", run_times, self._logger.name))


def _in(seconds: float) -> datetime:
    return datetime.now(timezone.utc) + timedelta(seconds=seconds)


class Job:
    def __init__(self, job: Any) -> None:
        self._job = job

    def postpone(self, seconds: float) -> None:
        with contextlib.suppress(JobLookupError):
            self._job.modify(next_run_time=_in(seconds))

    def cancel(self) -> None:
        self._job.remove()


class Scheduler:
    def __init__(self) -> None:
        self._scheduler = BackgroundScheduler(
            timezone=timezone.utc,
            executors={"default": _Threads()},
            job_defaults={"max_instances": 1, "coalesce": True, "misfire_grace_time": None},
        )

    def every(self, seconds: float, run: Callable[[], object], first_in: float = 0) -> Job:
        """Runs of one job never overlap."""
        return Job(self._scheduler.add_job(run, _Every(seconds), next_run_time=_in(first_in)))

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
