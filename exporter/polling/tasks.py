"""The threads in which polls, look-ups and housekeeping run."""

import logging
import queue
import select
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from typing import NamedTuple

from exporter.polling.turns import crowded

_IDLE_THREAD_LIFE = 30
_GLANCE, _MOST_GLANCES = 0.002, 10
_LATE = 1.0  # seconds

log = logging.getLogger(__name__)


class _Task(NamedTuple):
    owner: Hashable
    work: Callable[[], object]
    due: float  # monotonic


class Threads:
    """No task waits for another to end, so hung ones delay no other.

    One thread is called at a time, and none while answers queue for their turn. So when the process is
    short of CPU, tasks wait here rather than as a thousand threads. The thread that is called is the
    last to have finished, whose memory is still warm; the rest end.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._due: deque[_Task] = deque()
        self._owners: set[Hashable] = set()  # of the tasks that are due or running
        self._idle: list[queue.SimpleQueue[None]] = []
        self._calling = False

    def start(self, owner: Hashable, work: Callable[[], object]) -> None:
        """Has the work done in another thread, unless the owner's last is not yet done."""
        with self._lock:
            if owner not in self._owners:
                self._owners.add(owner)
                self._due.append(_Task(owner, work, time.monotonic()))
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
            self._hold_back()
            with self._lock:
                self._calling = False
            while task := self._next_task(bell):
                self._run(task)
            if not self._is_called(bell):
                return

    def _hold_back(self) -> None:
        """Another thread helps while the others wait for Ray. While they compute, it only slows them."""
        for _ in range(_MOST_GLANCES):
            with self._lock:
                running = len(self._owners) - len(self._due)
                if not (running and self._due) or time.monotonic() - self._due[0].due > _LATE:
                    return
            used = time.process_time()
            select.select([], [], [], _GLANCE)  # a relative wait, which no clock setting can move
            if time.process_time() - used < _GLANCE / 2:
                return

    def _next_task(self, bell: queue.SimpleQueue[None]) -> _Task | None:
        with self._lock:
            if not self._due or crowded():  # those in the crowd come here next
                self._idle.append(bell)
                return None
            task = self._due.popleft()
            self._call_a_thread()
            return task

    def _run(self, task: _Task) -> None:
        try:
            task.work()
        except Exception:
            log.exception("A task failed.")
        finally:
            with self._lock:
                self._owners.remove(task.owner)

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


THREADS = Threads()
