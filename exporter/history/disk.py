"""Keeps the database usable through the disk's faults, and says what is wrong."""

import contextlib
import errno
import logging
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from exporter.history.database import Database
from exporter.history.document import StorageProblem
from exporter.history.folder import DATABASE, Lock, set_aside
from exporter.history.schema import DamagedError, NewerFormatError

log = logging.getLogger("exporter")


class Fault(NamedTuple):
    """Why history is not being kept."""

    problem: StorageProblem
    cause: str


class Disk:
    """Only the writer's thread calls it. Others read its attributes, and set `damaged`."""

    def __init__(self, folder: Path, max_size: int) -> None:
        self.folder, self._max_size = folder, max_size
        self.database: Database | None = None  # it stays after a failed write, since it may still be read
        self.fault: Fault | None = None
        self.damaged: Database | None = None
        self.set_aside: str | None = None  # the new name of the last damaged file
        self._lock: Lock | None = None

    def open(self) -> Database:
        """The same database for as long as all is well."""
        before = self.database
        if before and self.damaged is before:
            self._set_aside()
        elif before and not (before.in_place and self._lock and self._lock.held):
            self.close()
        elif before and not self.fault:
            return before
        self._lock = self._lock or Lock(self.folder)
        try:
            database = Database(self.folder / DATABASE, self._max_size)
        except DamagedError:
            self._set_aside()
            database = Database(self.folder / DATABASE, self._max_size)
        self._close_database()
        self.database = database
        return database

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        """Turns what goes wrong inside into `fault`."""
        try:
            yield
        except Exception as error:  # whatever it is, monitoring goes on and the writer tries again
            if isinstance(error, DamagedError):
                self.damaged = self.database
            if self.database is None:
                self.close()
            self.fault = _fault(error)
        else:
            self.fault = None

    def close(self) -> None:
        self._close_database()
        if self._lock:
            self._lock.close()
            self._lock = None

    def _close_database(self) -> None:
        database, self.database = self.database, None
        if database:
            database.close()

    def _set_aside(self) -> None:
        # First, because closing would write the log into the damaged file, and remove the log.
        self.set_aside = set_aside(self.folder / DATABASE)
        self._close_database()
        log.warning("The history in %s is damaged. It is set aside as %s.", self.folder, self.set_aside)


def _fault(error: Exception) -> Fault:
    if isinstance(error, BlockingIOError):
        return Fault("in_use", "another exporter uses the folder")
    if isinstance(error, NewerFormatError):
        return Fault("newer_format", str(error))
    if isinstance(error, DamagedError):
        return Fault("damaged", "the file is damaged")
    if isinstance(error, FileExistsError):
        return Fault("unusable", "a file is in the folder's place")
    if isinstance(error, OSError):
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        return Fault("full" if full else "unusable", str(error.strerror).lower())
    if isinstance(error, sqlite3.Error):
        # A full disk is an I/O error if it stops the log's index from growing.
        return Fault("full" if "full" in str(error) or "I/O" in str(error) else "unusable", str(error))
    return Fault("unusable", type(error).__name__)
