"""Reads the backlog and the disk as one."""

from itertools import chain
from typing import Any

from exporter.history.records import EVENT_TABLES, Cluster, Query, Row, StoredEvent, Table, microseconds
from exporter.history.store import Store


class Snapshot:
    """For one request. A row leaves the backlog only when the disk has it, so none is missed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._recent = store.backlog.rows(lasting=True)
        self.now = microseconds(store.clock())
        self.oldest = self.now - microseconds(store.settings.retention)

    def clusters(self) -> set[Cluster]:
        return {row.cluster for row in chain(*self._recent.values())}.union(self._store.clusters_on_disk())

    def clusters_with(self, application: str) -> set[Cluster]:
        stored = self._store.read(lambda database: database.clusters_with(application)) or set()
        return stored | {
            row.cluster for row in chain(*self._recent.values()) if row.application == application
        }

    def select(self, table: Table, query: Query) -> list[Row[Any]]:
        """Newest first, unless the query wants the oldest."""
        query = query._replace(since=max(query.since, self.oldest))
        recent = {row.key: row for row in self._recent[table] if query.covers(row)}
        # The disk may have as open a row that has since ended, and no longer matches.
        ended = sum(row.until is not None and row.until <= query.since for row in recent.values())
        wider = query._replace(limit=query.limit + (0 if table in EVENT_TABLES else ended))
        stored = self._store.read(lambda database: database.select(table, wider)) or []
        rows = [row for row in stored if row.key not in recent]
        return first([*rows, *filter(query.in_period, recent.values())], query)

    def events(self, query: Query) -> list[Row[StoredEvent]]:
        return first([row for table in EVENT_TABLES for row in self.select(table, query)], query)


def first(rows: list[Row[Any]], query: Query) -> list[Row[Any]]:
    """In the query's order, up to its limit."""
    return sorted(rows, key=lambda row: row.key, reverse=not query.oldest)[: query.limit]
