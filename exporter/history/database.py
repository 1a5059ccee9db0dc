"""The SQLite file: writing, reading and pruning.

Python gives up its lock for each row that SQLite reads or writes, and busy polls then keep it for 5 ms.
So rows go in many to a statement, and come out as one JSON array.
"""

import contextlib
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import msgspec

from exporter.history import schema
from exporter.history.backlog import Rows
from exporter.history.folder import keep_private
from exporter.history.records import (
    BODIES,
    EVENT_TABLES,
    FOREVER,
    Body,
    Cluster,
    Query,
    Row,
    Table,
    microseconds,
)
from exporter.history.schema import LASTING_TABLES, UNINDEXED, DamagedError
from exporter.verdict.memory import Memory
from exporter.verdict.stored import LAST_TIME, Stored

_MOST_VALUES = 999  # in one statement, for every SQLite
_LARGEST_BATCH = 20_000  # a query reads all that are not indexed yet
_DAMAGE = ("unsupported file format", "Could not decode", "JSON cannot hold")
_Time = Annotated[int, msgspec.Meta(ge=0, le=microseconds(LAST_TIME))]
_Selected = list[tuple[_Time, str, int, str | None, _Time | None, str]]
_Clusters = list[tuple[int, str, str | None, str | None, str]]


class Database:
    """One thread writes. Any thread may read."""

    def __init__(self, path: Path, max_size: int) -> None:
        self._path, self._max_size = path, max_size
        # Rows that are indexed, or pruned, at a time. The more, the more of them share each page of an index.
        self.batch = min(max(100, max_size // 2**15), _LARGEST_BATCH)
        self._unindexed = 0
        self._idle_readers: list[sqlite3.Connection] = []
        with _damage_named():
            schema.refuse_newer(path)
            keep_private(path)
            self._file = path.stat()
            self._connection = schema.connect(path, "mode=rw")
            try:
                schema.prepare(self._connection)
                self._load_clusters()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self._idle_readers.pop().close()
        self._connection.close()

    @property
    def in_place(self) -> bool:
        """False once someone has removed or replaced the file."""
        try:
            return os.path.samestat(self._file, self._path.stat())
        except OSError:
            return False

    def memories(self, since: int) -> dict[str, bytes]:
        """Of the clusters that were still watched after `since`."""
        with _damage_named():
            return dict(
                self._connection.execute(
                    "SELECT cluster, CAST(body AS BLOB) FROM memories "
                    "WHERE coalesce(until, (SELECT time FROM heartbeat)) > ?",
                    [since],
                )
            )

    def write(self, rows: Rows, memories: Mapping[str, Memory | None], now: int, afresh: bool) -> None:
        """All or nothing. `afresh` first ends all that is open at the time of the last write."""
        with _damage_named(), self._connection as connection:
            if afresh:
                last = "(SELECT time FROM heartbeat)"
                for table in LASTING_TABLES:
                    connection.execute(f"UPDATE {table} SET until = max(time, {last}) WHERE until IS NULL")
                connection.execute(f"UPDATE memories SET until = {last} WHERE until IS NULL")
            ids = self._with_ids({row.cluster for each in rows.values() for row in each})
            for table, each in rows.items():
                self._replace(UNINDEXED if table == "routine_events" else table, _columns(each, ids))
            self._unindexed += len(rows.get("routine_events", ()))
            if self._unindexed > self.batch:
                self._index_events()
            self._replace("memories", [(key, None, _json(body)) for key, body in memories.items() if body])
            for key in [key for key, body in memories.items() if not body]:
                connection.execute("DELETE FROM memories WHERE cluster = ?", [key])
            self._replace("heartbeat", [(1, now)])
        if ids is not self.clusters:
            self._know(ids)

    def expire(self, before: int, memories_before: int) -> bool:
        """Removes some of what ended before then, and says whether more is left."""
        with _damage_named():
            with self._connection as connection:
                self._index_events()
                removed = [self._remove(table, before, before) for table in BODIES]
                connection.execute("DELETE FROM memories WHERE until < ?", [memories_before])
                unused = (
                    f"NOT EXISTS (SELECT 1 FROM {table} WHERE cluster = clusters.id)" for table in BODIES
                )
                # The highest id stays, so that no reader can take a new cluster for an old one.
                conditions = " AND ".join(["id < (SELECT max(id) FROM clusters)", *unused])
                forgotten = connection.execute(f"DELETE FROM clusters WHERE {conditions}").rowcount
            if forgotten:
                self._load_clusters()
            connection.executescript(f"PRAGMA incremental_vacuum({self.batch})")
        return self.batch in removed

    def shrink(self) -> bool:
        """Removes some of the least valuable rows if the file is too large, and says whether it did."""
        with _damage_named(), self._connection as connection:
            (size,) = connection.execute(
                "SELECT (page_count - freelist_count) * page_size "
                "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            ).fetchone()
            if size <= self._max_size:
                return False
            # A table keeps its newest rows while another, incidents aside, has older ones to give.
            for table in [table for table in BODIES if table != "incidents"]:
                spared = connection.execute(
                    f"SELECT time FROM {table} ORDER BY time DESC LIMIT 1 OFFSET ?", [5 * self.batch]
                ).fetchone()
                # Without a cluster's own spans, its incidents would seem not to have been watched.
                only = "application IS NOT NULL" if table == "spans" else "1"
                if spared and self._remove(table, spared[0] + 1, FOREVER, only):
                    return True
            return any(self._remove(table, FOREVER, FOREVER) for table in BODIES)

    def select(self, table: Table, query: Query) -> list[Row[Body]]:
        """In no order, and perhaps more than the query's limit."""
        by_id = self._by_id
        text = self._read(*self._selection(table, query))
        with _damage_named():
            decode = msgspec.json.Decoder(BODIES[table]).decode
            return [
                Row(time, id, by_id[cluster], application, until, decode(body))
                for time, id, cluster, application, until, body in msgspec.json.decode(text, type=_Selected)
                if cluster in by_id  # else it is being written, and the backlog has it
            ]

    def clusters_with(self, application: str) -> set[Cluster]:
        """Those that have had the application."""
        by_id = self._by_id
        has_it = (
            f"EXISTS (SELECT 1 FROM {table} INDEXED BY {table}_by_both "
            "WHERE cluster = clusters.id AND application = :name)"
            for table in BODIES
        )
        ids = self._read(
            f"SELECT CAST(json_group_array(id) AS BLOB) FROM clusters WHERE {' OR '.join(has_it)}",
            {"name": application},
        )
        return {by_id[id] for id in msgspec.json.decode(ids) if id in by_id}

    def _selection(self, table: Table, query: Query) -> tuple[str, dict[str, Any]]:
        conditions = ["(time, id) < (:last_time, :last_id)"]
        conditions.append("time > :since" if table in EVENT_TABLES else "(until IS NULL OR until > :since)")
        values = {"since": query.since, "limit": query.limit, "id": query.id}
        values["last_time"], values["last_id"] = min(query.before, (query.until + 1, ""))
        index = None
        if query.clusters is not None:
            known = self.clusters
            conditions.append(
                f"cluster IN ({', '.join(str(known[c]) for c in query.clusters if c in known)})"
            )
            index = "by_cluster"
        if query.application is not ...:
            conditions.append("application IS :application")
            values["application"] = query.application
            index = "by_both" if index else "by_application"
        if query.id is not None:
            conditions.append("id = :id")
            index = "by_id"
        order = "time, id" if query.oldest else "time DESC, id DESC"
        chosen = f"WHERE {' AND '.join(conditions)} ORDER BY {order} LIMIT :limit"
        rows = f"SELECT * FROM {table} {f'INDEXED BY {table}_{index}' if index else ''} {chosen}"
        if table == "routine_events":
            rows = f"SELECT * FROM ({rows}) UNION ALL SELECT * FROM (SELECT * FROM {UNINDEXED} {chosen})"
        columns = "json_array(time, id, cluster, application, until, body)"
        return f"SELECT CAST(json_group_array({columns}) AS BLOB) FROM ({rows})", values

    def _read(self, statement: str, values: Mapping[str, Any]) -> bytes:
        with _damage_named():
            try:
                connection = self._idle_readers.pop()
            except IndexError:
                connection = schema.connect(self._path, "mode=ro")
            try:
                text: bytes = connection.execute(statement, values).fetchall()[0][0]
            finally:
                self._idle_readers.append(connection)
        return text

    def _load_clusters(self) -> None:
        rows = self._connection.execute("SELECT id, name, namespace, service, address FROM clusters")
        checked = msgspec.convert(rows.fetchall(), _Clusters)
        self._know({Cluster(*row[1:]): row[0] for row in checked})

    def _know(self, ids: Mapping[Cluster, int]) -> None:
        self._by_id = {id: cluster for cluster, id in ids.items()}
        self.clusters = ids

    def _with_ids(self, clusters: set[Cluster]) -> Mapping[Cluster, int]:
        if not (new := clusters.difference(self.clusters)):
            return self.clusters
        ids = {cluster: id for id, cluster in enumerate(new, max(self._by_id, default=0) + 1)}
        self._replace("clusters", [(id, c.name, c.namespace, c.service, c.address) for c, id in ids.items()])
        return {**self.clusters, **ids}

    def _replace(self, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
        if not rows:
            return
        marks, at_a_time = f"({', '.join('?' * len(rows[0]))})", _MOST_VALUES // len(rows[0])
        for start in range(0, len(rows), at_a_time):
            some = rows[start : start + at_a_time]
            statement = f"REPLACE INTO {table} VALUES {', '.join([marks] * len(some))}"
            self._connection.execute(statement, list(chain.from_iterable(some)))

    def _index_events(self) -> None:
        self._connection.execute(f"INSERT OR IGNORE INTO routine_events SELECT * FROM {UNINDEXED}")
        self._connection.execute(f"DELETE FROM {UNINDEXED}")
        self._unindexed = 0

    def _remove(self, table: Table, began_before: int, ended_before: int, only: str = "1") -> int:
        oldest = f"SELECT time, id FROM {table} WHERE time < ? AND until < ? AND {only} ORDER BY 1, 2 LIMIT ?"
        return self._connection.execute(
            f"DELETE FROM {table} WHERE (time, id) IN ({oldest})", [began_before, ended_before, self.batch]
        ).rowcount


def _columns(rows: Sequence[Row[Body]], ids: Mapping[Cluster, int]) -> list[tuple[Any, ...]]:
    return [(row.time, row.id, ids[row.cluster], row.application, row.until, _json(row.body)) for row in rows]


def _json(body: Stored) -> str:
    return msgspec.json.encode(body).decode()


@contextlib.contextmanager
def _damage_named() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:  # most of these are the disk's
        if not str(error).startswith(_DAMAGE):
            raise
        raise DamagedError from error
    except sqlite3.ProgrammingError:
        raise
    except (sqlite3.DatabaseError, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamagedError from error
