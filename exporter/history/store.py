"""The backlog, and the thread that moves it to disk. Nothing else ever waits for the disk for long."""

import contextlib
import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from concurrent import futures
from typing import Any, TypeVar

import msgspec

from exporter.errors import UserError
from exporter.history.backlog import Backlog
from exporter.history.database import Database
from exporter.history.disk import Disk, Fault
from exporter.history.document import Storage
from exporter.history.records import Cluster, microseconds
from exporter.history.schema import DamagedError
from exporter.history.settings import StorageSettings
from exporter.tracking.tracker import LOST_FOR_GOOD
from exporter.verdict.memory import Memory

_WRITE_EVERY, _RETRY_EVERY = 1.0, 3.0
SLOW_AFTER = 5.0
_LAST_WRITE_TIME = 2.0
_EXPIRE_EVERY = 60
_PRUNING_TIME = 0.3
_T = TypeVar("_T")

log = logging.getLogger("exporter")


class Store:
    """All that is kept of the past."""

    def __init__(self, settings: StorageSettings, clock: Callable[[], float] = time.time) -> None:
        self.settings, self.clock = settings, clock
        self.backlog, self._started = Backlog(), clock()
        self._disk = Disk(settings.folder, settings.max_size) if settings.folder else None
        self._recalled: dict[str, bytes] | None = None
        self._new_memories: dict[str, Memory | None] = {}  # the polls' threads add to it
        self._memories: dict[str, Memory] = {}
        self._unwritten_memories: dict[str, Memory | None] = {}
        self._in_step: tuple[Database, int] | None = None  # with the backlog's count of dropped rows
        self._expired_at = 0.0
        self._writing_since: float | None = None
        self._told: Fault | None = None
        self._readers = futures.ThreadPoolExecutor(4, "history-reader")
        self._overdue_read: futures.Future[Any] | None = None
        self._stopping, self._tried = threading.Event(), threading.Event()
        self._writer = threading.Thread(target=self._keep_writing, name="history-writer", daemon=True)

    def start(self) -> None:
        """Opens the store. Only a folder that the user named, and that waiting will not mend, is an error."""
        if not self._disk:
            return
        self._writer.start()
        self._tried.wait(SLOW_AFTER)
        fault = self._disk.fault
        if self.settings.required and fault and fault.problem in ("unusable", "newer_format"):
            self.stop()
            raise UserError(f"cannot use --storage.path {self._disk.folder}: {fault.cause}")

    def stop(self) -> None:
        """Writes what is left, unless the disk hangs."""
        self._stopping.set()
        if self._writer.is_alive():
            self._writer.join(_LAST_WRITE_TIME)

    def tick(self) -> None:
        """Bounds the backlog and tells the log, which a writer that hangs could not."""
        fault = self._fault()
        if fault or not self._disk:
            self.backlog.trim()
        if self._disk and fault != self._told:
            self._told = fault
            if fault:
                log.warning("History is not being kept in %s: %s.", self._disk.folder, fault.cause)
            else:
                log.info("History is being kept again.")

    def storage(self) -> Storage:
        """It names no path, since anyone who can reach the pages may read it."""
        if not self._disk:
            return Storage(kept=False, problem=None, text="History is kept in memory, and lost at a restart.")
        if fault := self._fault():
            text = f"History is not being kept: {fault.cause}. What is new will be lost at a restart."
            return Storage(kept=False, problem=fault.problem, text=text)
        name = self._disk.set_aside
        note = name and f"Earlier history was not kept: its file was damaged, and is set aside as {name}."
        return Storage(kept=True, problem=None, text=note)

    def recall(self, key: str) -> Memory | None:
        """What the last process knew of a cluster. It is given once."""
        recent = self.clock() - self._started < LOST_FOR_GOOD
        body = self._recalled.pop(key, None) if self._recalled and recent else None
        with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
            return msgspec.json.decode(body, type=Memory) if body else None
        return None

    def remember(self, key: str, memory: Memory | None) -> None:
        """The next write stores a cluster's memory or, with None, forgets it."""
        if self._disk:
            self._new_memories[key] = memory

    def read(self, reading: Callable[[Database], _T]) -> _T | None:
        """None if the disk gives no answer in time."""
        disk, overdue = self._disk, self._overdue_read
        if not (disk and (database := disk.database)) or (overdue and not overdue.done()):
            return None
        future = self._readers.submit(reading, database)
        try:
            return future.result(SLOW_AFTER)
        except futures.TimeoutError:
            self._overdue_read = future
        except DamagedError:
            disk.damaged = database
        except sqlite3.Error as error:
            log.debug("Cannot read the history: %s.", error)
        return None

    def clusters_on_disk(self) -> list[Cluster]:
        database = self._disk.database if self._disk else None
        return list(database.clusters) if database else []

    def write(self) -> None:
        """One turn of the writer."""
        assert self._disk
        self._writing_since = time.monotonic()
        with self._disk.attempt():
            self._take_memories()
            database = self._disk.open()
            if self._recalled is None:
                stored = database.memories(microseconds(self.clock() - LOST_FOR_GOOD))
                # If the disk came late, this process already knows better.
                self._recalled = {key: stored[key] for key in stored.keys() - self._unwritten_memories.keys()}
            written = self._write_to(database)
            self._prune(database, written)
        self._writing_since = None

    def close(self) -> None:
        """Lets go of the folder, without a last write."""
        if self._disk:
            self._disk.close()

    def _keep_writing(self) -> None:
        self.write()
        self._tried.set()
        while not self._stopping.wait(_RETRY_EVERY if self._fault() else _WRITE_EVERY):
            self.write()
        self.write()
        self.close()

    def _take_memories(self) -> None:
        for key in list(self._new_memories):
            memory = self._unwritten_memories[key] = self._new_memories.pop(key)
            if memory:
                self._memories[key] = memory
            else:
                self._memories.pop(key, None)

    def _write_to(self, database: Database) -> int:
        """Gives the number of rows."""
        # A new process, a new file or dropped rows: what the file has as open may have ended.
        step = database, self.backlog.dropped
        afresh = step != self._in_step
        memories = self._unwritten_memories
        if afresh:
            memories = {**self._memories, **memories}
        rows = self.backlog.rows(lasting=afresh)
        database.write(rows, memories, microseconds(self.clock()), afresh)
        self.backlog.written(rows)
        self._unwritten_memories, self._in_step = {}, step
        return sum(map(len, rows.values()))

    def _prune(self, database: Database, written: int) -> None:
        now, deadline = self.clock(), time.monotonic() + _PRUNING_TIME
        if abs(now - self._expired_at) >= _EXPIRE_EVERY:
            limits = microseconds(now - self.settings.retention), microseconds(now - LOST_FOR_GOOD)
            if not database.expire(*limits):
                self._expired_at = now
        # However long that takes, it keeps ahead of the writes.
        owed = 2 * written
        while database.shrink() and (owed > 0 or time.monotonic() < deadline):
            owed -= database.batch

    def _fault(self) -> Fault | None:
        began, overdue = self._writing_since, self._overdue_read
        if (began and time.monotonic() - began >= SLOW_AFTER) or (overdue and not overdue.done()):
            return Fault("slow", "the disk does not answer in time")
        return self._disk.fault if self._disk else None
