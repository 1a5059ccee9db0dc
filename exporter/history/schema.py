"""The layout of the SQLite file, and its version."""

import contextlib
import sqlite3
from pathlib import Path

from exporter.history.records import BODIES, EVENT_TABLES, Table

# Raise it when an older release could no longer read the file, and migrate in `prepare`.
FORMAT = 1
LASTING_TABLES = tuple(table for table in BODIES if table not in EVENT_TABLES)


class NewerFormatError(Exception):
    """A later release wrote the file."""


class DamagedError(Exception):
    """The file is not what a release has written."""


def connect(path: Path, options: str) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{path.absolute().as_uri()}?{options}", uri=True, timeout=1, check_same_thread=False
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
    """Lays out an empty file, and checks one that is not."""
    statements = _statements()
    present = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    if present and not present.issuperset(statements):
        raise DamagedError("tables are missing")
    # With these, a killed process loses nothing that it wrote, and a power cut damages nothing.
    connection.executescript(
        "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
        "PRAGMA journal_size_limit = 4194304; PRAGMA temp_store = MEMORY;"
    )
    if not present:
        script = "".join(f"{statement};" for statement in statements.values())
        connection.executescript(f"BEGIN; {script} PRAGMA user_version = {FORMAT}; COMMIT;")


def _statements() -> dict[str, str]:
    statements = {
        "clusters": "CREATE TABLE clusters "
        "(id INTEGER PRIMARY KEY, name TEXT NOT NULL, namespace TEXT, service TEXT, address TEXT NOT NULL)",
        # `until` is null while the cluster is watched.
        "memories": "CREATE TABLE memories (cluster TEXT PRIMARY KEY, until INTEGER, body TEXT NOT NULL)",
        "heartbeat": "CREATE TABLE heartbeat (id INTEGER PRIMARY KEY, time INTEGER NOT NULL)",
    }
    for table in BODIES:
        statements |= _of_table(table)
    statements["incidents_by_id"] = "CREATE INDEX incidents_by_id ON incidents (id)"
    return statements


def _of_table(table: Table) -> dict[str, str]:
    lasts = table in LASTING_TABLES
    order = "time, id, until" if lasts else "time, id"
    indexes = {
        "by_cluster": f"(cluster, {order})",
        "by_application": f"(application, {order})",
        "by_both": f"(cluster, application, {order})",
    }
    if lasts:
        indexes["open"] = "(until) WHERE until IS NULL"
    return {
        table: f"CREATE TABLE {table} (time INTEGER, id TEXT, cluster INTEGER NOT NULL, application TEXT, "
        "until INTEGER, body TEXT NOT NULL, PRIMARY KEY (time, id)) WITHOUT ROWID",
        **{f"{table}_{name}": f"CREATE INDEX {table}_{name} ON {table} {on}" for name, on in indexes.items()},
    }
