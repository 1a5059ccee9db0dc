"""Reads the backlog and the disk as one."""

from collections import defaultdict
from itertools import chain
from typing import Any

from exporter.history.records import EVENT_TABLES, Cluster, Query, Row, StoredEvent, Table, microseconds
from exporter.history.store import Store


class Snapshot:
    """For one request. A row leaves the backlog only when the disk has it, so none is missed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._recent: dict[Table, dict[Cluster, list[Row[Any]]]] = {}
        for table, rows in store.backlog.rows(lasting=True).items():
            by_cluster = self._recent[table] = defaultdict(list)
            for row in rows:
                by_cluster[row.cluster].append(row)
        self.now = microseconds(store.clock())
        self.oldest = self.now - microseconds(store.settings.retention)

    def clusters(self) -> set[Cluster]:
        return set(chain(self._store.clusters_on_disk(), *self._recent.values()))

    def clusters_with(self, application: str) -> set[Cluster]:
        stored = self._store.read(lambda database: database.clusters_with(application)) or set()
        return stored | {
            cluster
            for by_cluster in self._recent.values()
            for cluster, rows in by_cluster.items()
            if any(row.application == application for row in rows)
        }

    def select(self, table: Table, query: Query) -> list[Row[Any]]:
        """Newest first, unless the query wants the oldest."""
        query = query._replace(since=max(query.since, self.oldest))
        by_cluster = self._recent[table]
        clusters = by_cluster if query.clusters is None else query.clusters
        recent = {row.key: row for cluster in clusters for row in by_cluster.get(cluster, ())}
        # The disk may have as open a row that has since ended, and no longer matches.
        ended = sum(row.until is not None and row.until <= query.since for row in recent.values())
        wider = query._replace(limit=query.limit + (0 if table in EVENT_TABLES else ended))
        stored = self._store.read(lambda database: database.select(table, wider)) or []
        rows = [row for row in stored if row.key not in recent]
        return first([*rows, *filter(query.wants, recent.values())], query)

    def events(self, query: Query) -> list[Row[StoredEvent]]:
        return first([row for table in EVENT_TABLES for row in self.select(table, query)], query)


def first(rows: list[Row[Any]], query: Query) -> list[Row[Any]]:
    """In the query's order, up to its limit."""
    return sorted(rows, key=lambda row: row.key, reverse=not query.oldest)[: query.limit]
