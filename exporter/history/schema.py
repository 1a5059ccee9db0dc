"""The layout of the SQLite file, and its version."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from exporter.history.records import BODIES, EVENT_TABLES, Table

# Raise it when an older release could no longer read the file, and migrate in `prepare`.
FORMAT = 2
LASTING_TABLES = tuple(table for table in BODIES if table not in EVENT_TABLES)
# Each write of a large fleet would touch a page for each cluster in each index. So routine events wait in
# this table, which has none, and move on many at a time.
UNINDEXED = "unindexed_routine_events"


class NewerFormatError(Exception):
    """A later release wrote the file."""


class DamagedError(Exception):
    """The file is not what a release has written."""


def connect(path: Path, options: str) -> sqlite3.Connection:
    """Opens the file with SQLite's URI options, such as `mode=ro`. Any thread may use the connection."""
    return sqlite3.connect(
        f"{path.absolute().as_uri()}?{options}",
        uri=True,
        timeout=1,
        check_same_thread=False,
        cached_statements=16,
    )


def refuse_newer(path: Path) -> None:
    """Changes no byte. The version may be in the log, but looking for a log would make one."""
    if path.exists():
        options = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
        with contextlib.closing(connect(path, options)) as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise NewerFormatError(f"it has format {version}, and this release knows only {FORMAT}")


def prepare(connection: sqlite3.Connection) -> None:
    """Lays out an empty file, and checks and migrates one that is not."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    added = {1: _format_1(), 2: [_create_table(UNINDEXED)]}
    expected = [statement for since in added if since <= version for statement in added[since]]
    missing = [statement for since in added if since > version for statement in added[since]]
    present = {statement for (statement,) in connection.execute("SELECT sql FROM sqlite_master")}
    if not (present or expected):
        connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
    elif not (expected and present.issuperset(expected)):
        raise DamagedError("it lacks a table or an index")
    # With these, a killed process loses nothing that it wrote, and a power cut damages nothing.
    connection.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;PRAGMA temp_store = MEMORY;"
    )
    # A large fleet has thousands of index pages in use, which these keep in the cache and the log.
    connection.executescript(
        "PRAGMA cache_size = -8000; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 20000000;"
    )
    if missing:
        script = "".join(f"{statement};" for statement in missing)
        connection.executescript(f"BEGIN; {script} PRAGMA user_version = {FORMAT}; COMMIT;")


def _format_1() -> list[str]:
    """SQLite keeps their text, so a change to one is a new format."""
    return [
        "CREATE TABLE clusters "
        "(id INTEGER PRIMARY KEY, name TEXT NOT NULL, namespace TEXT, service TEXT, address TEXT NOT NULL)",
        # `until` is null while the cluster is watched.
        "CREATE TABLE memories (cluster TEXT PRIMARY KEY, until INTEGER, body TEXT NOT NULL)",
        "CREATE TABLE heartbeat (id INTEGER PRIMARY KEY, time INTEGER NOT NULL)",
        *(statement for table in BODIES for statement in _of_table(table)),
        "CREATE INDEX incidents_by_id ON incidents (id)",
    ]


def _create_table(table: str) -> str:
    return (
        f"CREATE TABLE {table} (time INTEGER, id TEXT, cluster INTEGER NOT NULL, application TEXT, "
        "until INTEGER, body TEXT NOT NULL, PRIMARY KEY (time, id)) WITHOUT ROWID"
    )


def _of_table(table: Table) -> Iterator[str]:
    yield _create_table(table)
    order = "time, id, until" if table in LASTING_TABLES else "time, id"
    yield f"CREATE INDEX {table}_by_cluster ON {table} (cluster, {order})"
    yield f"CREATE INDEX {table}_by_application ON {table} (application, {order})"
    yield f"CREATE INDEX {table}_by_both ON {table} (cluster, application, {order})"
    if table in LASTING_TABLES:
        yield f"CREATE INDEX {table}_open ON {table} (until) WHERE until IS NULL"
