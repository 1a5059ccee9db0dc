"""APScheduler, made safe against hung jobs and jumps of the wall clock."""

import contextlib
import functools
import logging
import queue
import select
import threading
import time
from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from typing import Any

from apscheduler.executors.debug import DebugExecutor
from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from exporter.polling.turns import crowded

_IDLE_THREAD_LIFE = 30
_CLOCK_CHECK = 0.5
_SLOT = 50_000  # microseconds; jobs that share a slot wake the scheduler once, and find the caches warm

log = logging.getLogger(__name__)


class _Every(BaseTrigger):  # type: ignore[misc]
    """Skips the runs that were missed. IntervalTrigger lists each, which after a long jump takes minutes."""

    def __init__(self, seconds: float) -> None:
        self.interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        previous = previous_fire_time or now
        return previous + self.interval * (max(0, (now - previous) // self.interval) + 1)


class _Task:
    """What a job does."""

    def __init__(self, work: Callable[[], object]) -> None:
        self._work = work
        self.running = False

    def run(self) -> None:
        try:
            self._work()
        except Exception:
            log.exception("A scheduled job failed.")
        finally:
            self.running = False


class _Threads:
    """No task waits for another to end, so hung ones delay no other.

    One thread is called at a time, and none while answers queue for their turn. So when the process is
    short of CPU, tasks wait here rather than as a thousand threads. The thread that is called is the
    last to have finished, whose memory is still warm; the rest end.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._due: deque[_Task] = deque()
        self._idle: list[queue.SimpleQueue[None]] = []
        self._calling = False

    def start(self, task: _Task) -> None:
        """Does nothing while the task's last run goes on."""
        with self._lock:
            if not task.running:
                task.running = True
                self._due.append(task)
            self._call_a_thread()

    def _call_a_thread(self) -> None:
        if self._calling or not self._due or crowded():
            return
        if self._idle:
            self._idle.pop().put(None)
        else:
            try:
                threading.Thread(target=self._work, daemon=True).start()
            except RuntimeError:  # the system allows no more; those that there are will take the tasks
                return
        self._calling = True

    def _work(self) -> None:
        bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        while True:
            with self._lock:
                self._calling = False
            while task := self._next_task(bell):
                task.run()
            if not self._is_called(bell):
                return

    def _next_task(self, bell: queue.SimpleQueue[None]) -> _Task | None:
        with self._lock:
            if not self._due or crowded():  # the next start, or the end of a poll in the crowd, goes on
                self._idle.append(bell)
                return None
            task = self._due.popleft()
            self._call_a_thread()
            return task

    def _is_called(self, bell: queue.SimpleQueue[None]) -> bool:
        try:
            bell.get(timeout=_IDLE_THREAD_LIFE)
        except queue.Empty:
            with self._lock:
                if bell in self._idle:
                    self._idle.remove(bell)
                    return False
            bell.get()  # it was called just now
        return True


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
        self._threads = _Threads()

    def every(self, seconds: float, run: Callable[[], object], first_in: float = 0) -> Job:
        """Runs of one job never overlap."""
        start = functools.partial(self._threads.start, _Task(run))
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
