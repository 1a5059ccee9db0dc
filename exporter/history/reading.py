"""What the API and the pages ask of the history."""

import math
import re
from collections.abc import Callable, Sequence, Set
from typing import Any, NamedTuple

from exporter.errors import NotFoundError
from exporter.history import availability, parts
from exporter.history import document as doc
from exporter.history.availability import Period
from exporter.history.records import Cluster, Query, Row, microseconds
from exporter.history.snapshot import Snapshot, first
from exporter.history.store import Store
from exporter.history.timeline import incident_detail
from exporter.history.uptime import uptimes
from exporter.status.selection import select
from exporter.verdict.view import ClusterView

CURSOR = r"^([0-9]{1,18})-([0-9a-f]{1,16})$"


class Scope(NamedTuple):
    """Whose history. The default is everyone's."""

    clusters: Set[Cluster] | None = None
    application: str | None = None
    narrowed: bool = True  # if not, the application is on no other cluster, which spares a query their list


class Window(NamedTuple):
    """Which part of it. Times are Unix seconds."""

    since: float = -math.inf
    until: float = math.inf
    limit: int = 100
    cursor: str | None = None  # the `next_cursor` of the page before


class History:
    """A call may wait a few seconds for a slow disk, and then answers from memory.

    `withheld` is the reason to leave Ray's free text out, if there is one.
    """

    def __init__(self, store: Store, views: Callable[[], Sequence[ClusterView]]) -> None:
        self._store, self._views = store, views

    def storage(self) -> doc.Storage:
        """Whether history is being kept. It never waits."""
        return self._store.storage()

    def scope(self, cluster: str | None = None, application: str | None = None) -> Scope:
        """Knows clusters and applications that are gone, too. Raises NotFoundError."""
        if cluster is None and application is None:
            return Scope()
        snapshot = Snapshot(self._store)
        clusters = snapshot.clusters()
        # The history knows a cluster, and its applications, only once a poll has ended.
        if cluster is not None:
            clusters = {each for each in clusters if each.goes_by(cluster)} or self._watched(cluster)
        if application is not None:
            having = clusters & snapshot.clusters_with(application) or self._watched(cluster, application)
            owners = {each.owner for each in having}
            clusters = {each for each in clusters | having if each.owner in owners}
        return Scope(clusters, application, narrowed=cluster is not None)

    def events(self, scope: Scope, window: Window, withheld: str | None) -> doc.Events:
        rows, cursor = _page(Snapshot(self._store).events(_query(scope, window)), window)
        events = [parts.event(row, withheld is None) for row in rows if row.body.is_known]
        return doc.Events(events=events, truncated=bool(cursor), next_cursor=cursor)

    def releases(self, scope: Scope, window: Window, withheld: str | None) -> doc.Releases:
        """Those that were under way in the window."""
        rows, cursor = _page(Snapshot(self._store).select("releases", _query(scope, window)), window)
        releases = [parts.release(row, withheld is None) for row in rows]
        return doc.Releases(releases=releases, truncated=bool(cursor), next_cursor=cursor)

    def incidents(self, scope: Scope, window: Window, withheld: str | None) -> doc.Incidents:
        """Those that were open in the window. With an application's come its clusters' own."""
        snapshot, query = Snapshot(self._store), _query(scope, window)
        rows = snapshot.select("incidents", query)
        if scope.application is not None:
            rows = first(
                rows
                + snapshot.select("incidents", query._replace(clusters=scope.clusters, application=None)),
                query,
            )
        rows, cursor = _page(rows, window)
        return doc.Incidents(
            incidents=[parts.incident(row, snapshot.now, withheld is None) for row in rows],
            truncated=bool(cursor),
            next_cursor=cursor,
            messages_withheld=withheld,
            storage=self.storage(),
        )

    def incident(self, id: str, withheld: str | None) -> doc.IncidentDetail:
        """Raises NotFoundError."""
        snapshot = Snapshot(self._store)
        for row in snapshot.select("incidents", Query(id=id, limit=1)):
            return incident_detail(snapshot, row, withheld)
        raise NotFoundError("incident", id)

    def spans(self, scope: Scope, since: float, until: float) -> list[doc.Span]:
        """The application's availability, or else the cluster's own. Oldest first.

        In a time that no span covers, the cluster was watched and did not have the application.
        """
        snapshot = Snapshot(self._store)
        period = _period(snapshot, since, until)
        rows = snapshot.select("spans", Query(scope.clusters, scope.application, *period))
        spans = [
            doc.Span(
                start=parts.time(start),
                end=parts.time(end),
                availability=span.availability,
                counts=span.counts,
            )
            for start, end, span in availability.stretches(rows, period)
        ]
        spans += [
            doc.Span(**dict(gap), availability="unwatched", counts=False)
            for gap in _unwatched(snapshot, scope, period)
        ]
        return sorted(spans, key=lambda span: span.start)

    def report(self, scope: Scope, window: Window, withheld: str | None) -> doc.Report:
        """Each application's figures, which the window's limit does not touch, and what happened."""
        snapshot = Snapshot(self._store)
        period = _period(snapshot, window.since, window.until)
        clusters = snapshot.clusters() if scope.clusters is None else scope.clusters
        incidents, releases = self.incidents(scope, window, withheld), self.releases(scope, window, withheld)
        return doc.Report(
            since=parts.time(period[0]),
            until=parts.time(period[1]),
            applications=uptimes(snapshot, clusters, scope.application, period),
            incidents=incidents.incidents,
            releases=releases.releases,
            truncated=incidents.truncated or releases.truncated,
            unwatched=_unwatched(snapshot, scope, period),
            messages_withheld=withheld,
            storage=self.storage(),
        )

    def _watched(self, cluster: str | None, application: str | None = None) -> set[Cluster]:
        views = self._views()
        if cluster is not None and application is not None:  # the cluster may be one that is gone
            views, cluster = [view for view in views if Cluster.of(view.target).goes_by(cluster)], None
        return {Cluster.of(view.target) for view in select(views, cluster, application)}


def _query(scope: Scope, window: Window) -> Query:
    """It asks for one row more than the page holds, to learn whether there is another page."""
    application = ... if scope.application is None else scope.application
    query = Query(
        scope.clusters if scope.narrowed else None,
        application,
        microseconds(window.since),
        microseconds(window.until),
        limit=window.limit + 1,
    )
    if window.cursor is None:
        return query
    if not (match := re.fullmatch(CURSOR, window.cursor)):
        raise ValueError("not a cursor")
    return query._replace(before=(int(match[1]), match[2]))


def _page(rows: list[Row[Any]], window: Window) -> tuple[list[Row[Any]], str | None]:
    page = rows[: window.limit]
    return page, f"{page[-1].time}-{page[-1].id}" if len(rows) > window.limit else None


def _period(snapshot: Snapshot, since: float, until: float) -> Period:
    end = max(min(microseconds(until), snapshot.now), snapshot.oldest)
    return min(max(microseconds(since), snapshot.oldest), end), end


def _unwatched(snapshot: Snapshot, scope: Scope, period: Period) -> list[doc.Period]:
    watched = availability.stretches(snapshot.select("spans", Query(scope.clusters, None, *period)), period)
    return [
        doc.Period(start=parts.time(start), end=parts.time(end))
        for start, end in availability.gaps(watched, period)
    ]
