"""The rows that are not on disk yet. Without a disk, they are the history."""

import threading
from collections.abc import Iterable, Mapping

import msgspec

from exporter.history.records import BODIES, Body, Key, Row, Table

Rows = Mapping[Table, list[Row[Body]]]

# Bytes for each table, so that a flood of one kind pushes out no other.
_KEPT = 6 * 2**20
_BURST = 5 * _KEPT  # room for the time until the next write
_ROW_OVERHEAD = 300


class Backlog:
    """Its lock is never held during I/O."""

    def __init__(self) -> None:
        self._unwritten: dict[Table, dict[Key, Row[Body]]] = {table: {} for table in BODIES}
        self._sizes = dict.fromkeys(BODIES, 0)
        self._lasting: dict[Table, dict[Key, Row[Body]]] = {table: {} for table in BODIES}
        self._lock = threading.Lock()
        self.dropped = 0

    def put(self, rows: Iterable[tuple[Table, Row[Body]]]) -> None:
        """A row replaces the one with its key."""
        with self._lock:
            for table, row in rows:
                key, unwritten = row.key, self._unwritten[table]
                if key in unwritten:
                    self._remove(table, key)
                unwritten[key] = row
                self._sizes[table] += _size(row)
                if row.until is None:
                    self._lasting[table][key] = row
                elif self._lasting[table]:
                    self._lasting[table].pop(key, None)
                if self._sizes[table] > _BURST:
                    self._shed(table, _BURST - _KEPT)

    def trim(self) -> None:
        """For when no write is in sight."""
        with self._lock:
            for table, size in self._sizes.items():
                if size > _KEPT:
                    self._shed(table, _KEPT)

    def rows(self, lasting: bool) -> Rows:
        """With `lasting`, also the rows that were written but have not ended."""
        with self._lock:
            return {
                table: list((self._lasting[table] | rows if lasting else rows).values())
                for table, rows in self._unwritten.items()
            }

    def written(self, rows: Rows) -> None:
        """Forgets those rows, unless one has since been replaced."""
        with self._lock:
            for table, written in rows.items():
                done = set(map(id, written))
                left = {key: row for key, row in self._unwritten[table].items() if id(row) not in done}
                self._unwritten[table], self._sizes[table] = left, sum(map(_size, left.values()))

    def _remove(self, table: Table, key: Key) -> None:
        self._sizes[table] -= _size(self._unwritten[table].pop(key))

    def _shed(self, table: Table, size: int) -> None:
        rows = list(self._unwritten[table].values())
        if table == "spans":  # a cluster's own say when it was watched, so they go last
            rows.sort(key=lambda row: row.application is None)
        for row in rows:
            if self._sizes[table] <= size:
                break
            self._remove(table, row.key)
            self.dropped += 1


def _size(row: Row[Body]) -> int:
    return _ROW_OVERHEAD + 2 * len(msgspec.json.encode(row.body))
