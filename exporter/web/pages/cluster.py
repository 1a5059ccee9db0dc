"""The page of one cluster."""

from collections.abc import Sequence
from itertools import islice

from fastapi import Response

from exporter.polling.fleet import Fleet
from exporter.status import links
from exporter.tracking.sentences import sentence, summary
from exporter.tracking.state import ClusterState
from exporter.verdict.view import ClusterView
from exporter.web.pages import badges
from exporter.web.pages.excerpts import cluster_excerpt
from exporter.web.pages.fleet import (
    cluster_lines,
    member_lines,
    trouble_rows,
    untroubled_applications,
)
from exporter.web.pages.notes import Note, exporter_notes
from exporter.web.pages.past import past_of
from exporter.web.pages.render import render
from exporter.web.pages.troubles import find_troubles
from exporter.web.pages.visit import Visit

_COUNTS_SHOWN = 100


def cluster_page(visit: Visit, fleet: Fleet, view: ClusterView) -> Response:
    """What is broken on it, a line for each other application, and what has happened."""
    troubles, cluster = find_troubles([view], visit), cluster_excerpt(view, visit)
    # The other notices repeat a condition.
    told = any(each.application is None for each in view.verdict.conditions)
    return render(
        visit,
        "cluster.html",
        cluster=cluster,
        json_url=links.filtered("api/v1/status", cluster=cluster.key),
        notes=[*exporter_notes(fleet), *(Note(notice.text) for notice in cluster.notices if not told)],
        cluster_badge=badges.cluster_badge(view, visit.now),
        staleness=badges.staleness(view, visit.now),
        application_counts=badges.worst_first(badges.count_applications(view, visit.now).items()),
        troubles=trouble_rows(troubles, visit),
        applications=member_lines("applications", untroubled_applications([view], troubles), visit),
        siblings=cluster_lines(_siblings(view, fleet.views()), visit),
        past=past_of(visit, fleet.history, view, None),
        summary=summary_sentences(view.state),
    )


def summary_sentences(state: ClusterState, application: str | None = None) -> tuple[list[str], bool]:
    """The first of the event counts in words, and whether there are more."""
    if application is not None:
        own = {name: each for name, each in state.applications.items() if name == application}
        state = ClusterState(applications=own)
    counts = list(islice(summary(state), _COUNTS_SHOWN + 1))
    return [sentence(*each) for each in counts[:_COUNTS_SHOWN]], len(counts) > _COUNTS_SHOWN


def _siblings(view: ClusterView, views: Sequence[ClusterView]) -> list[ClusterView]:
    """The other clusters of its RayService."""
    own = view.target
    return [
        each
        for each in views
        if own.service
        and (each.target.namespace, each.target.service) == (own.namespace, own.service)
        and each.target.name != own.name
        and not each.removed
    ]
