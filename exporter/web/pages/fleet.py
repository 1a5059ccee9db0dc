"""The page of many clusters, and that of a search."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from fastapi import Response

from exporter.history.document import Incident
from exporter.history.reading import History, Window
from exporter.polling.fleet import Fleet
from exporter.status import links
from exporter.verdict.notices import notices
from exporter.verdict.view import ClusterView
from exporter.web.pages import badges, lines, search
from exporter.web.pages.badges import Badge
from exporter.web.pages.lines import Line, Member
from exporter.web.pages.notes import Note, exporter_notes, knows_all_clusters
from exporter.web.pages.render import render
from exporter.web.pages.troubles import Trouble, TroubleRow, common_causes, find_troubles, trouble_row
from exporter.web.pages.visit import Paged, Visit

_TROUBLES_ON_A_PAGE = 15
_LINES_ON_A_PAGE = 50
_INCIDENTS_READ, _INCIDENTS_SHOWN = 50, 5


class Totals(NamedTuple):
    """The counts at the top of a page."""

    applications: list[tuple[Badge, int]]
    clusters: list[tuple[Badge, int]]


def fleet_page(visit: Visit, fleet: Fleet, views: Sequence[ClusterView], cluster: str | None) -> Response:
    """`cluster` is the name that chose these clusters, such as their RayService's."""
    troubles, totals = find_troubles(views, visit), _totals(views, visit)
    few = sum(number for _, number in totals.applications) <= _LINES_ON_A_PAGE
    others = untroubled_applications(views, troubles) if few else _changing(views, visit)
    return render(
        visit,
        "fleet.html",
        cluster=cluster,
        json_url=links.filtered("api/v1/status", cluster=cluster),
        notes=exporter_notes(fleet) + ([] if totals.applications else _why_no_application(views, visit)),
        totals=totals,
        all_clear=all_clear(views, fleet, visit),
        troubles=trouble_rows(troubles, visit),
        common_causes=common_causes(troubles) if len(troubles) > _TROUBLES_ON_A_PAGE else [],
        few=few,
        applications=member_lines("applications", others, visit),
        clusters=cluster_lines(views, visit),
        incidents=_past_incidents(visit, fleet.history, cluster),
    )


def search_page(visit: Visit, fleet: Fleet, query: str) -> Response:
    """Every match in the fleet, healthy or not."""
    views, words = fleet.views(), search.split(query)
    matches = search.search(views, words)
    troubles = search.matching_troubles(find_troubles(views, visit), words)
    return _matches_page(visit, fleet, query, matches, troubles, json_url=None)


def namesakes_page(
    visit: Visit, fleet: Fleet, views: Sequence[ClusterView], cluster: str | None, application: str
) -> Response:
    """One application, on several clusters."""
    matches = search.Matches([], [Member(view, application) for view in views], [])
    troubles = troubles_of(application, find_troubles(views, visit))
    json_url = links.filtered("api/v1/status", cluster=cluster, application=application)
    return _matches_page(visit, fleet, application, matches, troubles, json_url)


def troubles_of(application: str, troubles: Sequence[Trouble]) -> list[Trouble]:
    """Those of its cluster are the application's too."""
    return [each for each in troubles if each.conditions[0].application in (None, application)]


def trouble_rows(troubles: Sequence[Trouble], visit: Visit) -> Paged[TroubleRow]:
    """One page of them."""
    return visit.paged("broken", troubles, _TROUBLES_ON_A_PAGE, lambda each: trouble_row(each, visit))


def cluster_lines(views: Sequence[ClusterView], visit: Visit) -> Paged[Line]:
    """One page of them, worst first."""
    ranked = lines.rank_clusters(views, visit.now)
    return visit.paged("clusters", ranked, _LINES_ON_A_PAGE, lambda view: lines.cluster_line(view, visit.now))


def member_lines(name: str, members: Sequence[Member], visit: Visit) -> Paged[Line]:
    """One page of them, worst first."""
    ranked = lines.rank_members(members, visit.now)
    return visit.paged(name, ranked, _LINES_ON_A_PAGE, lambda each: lines.member_line(each, visit.now))


def untroubled_applications(views: Sequence[ClusterView], troubles: Sequence[Trouble]) -> list[Member]:
    """Those that have no row in the list of what is broken."""
    listed = {(each.view.target.key, each.conditions[0].application) for each in troubles}
    return [
        Member(view, name)
        for view in views
        for name in sorted(badges.application_names(view))
        if (view.target.key, name) not in listed
    ]


def all_clear(views: Sequence[ClusterView], fleet: Fleet, visit: Visit) -> Badge:
    """What may be said when no condition holds."""
    current = [badges.is_current(view, visit.now) for view in views if not view.removed]
    if not current:
        return Badge("unknown", "No cluster is watched" if knows_all_clusters(fleet) else "Not known yet")
    if all(current) and knows_all_clusters(fleet):
        return Badge("ok", "Nothing is broken")
    if any(current):
        return Badge("unknown", "Nothing is known to be broken")
    seen_before = any(view.state.answered for view in views)
    return Badge("unknown", "Out of date: Ray's answer is late" if seen_before else "Not known yet")


def _matches_page(
    visit: Visit,
    fleet: Fleet,
    query: str,
    matches: search.Matches,
    troubles: Sequence[Trouble],
    json_url: str | None,
) -> Response:
    unseen = [view for view in fleet.views() if not (view.state.answered or view.removed or view.clusterless)]
    return render(
        visit,
        "search.html",
        query=query,
        json_url=json_url,
        notes=exporter_notes(fleet),
        unseen=len(unseen),
        troubles=trouble_rows(troubles, visit),
        clusters=cluster_lines(matches.clusters, visit),
        applications=member_lines("applications", matches.applications, visit),
        deployments=member_lines("deployments", matches.deployments, visit),
    )


def _why_no_application(views: Sequence[ClusterView], visit: Visit) -> list[Note]:
    found = (notice for view in views for notice in notices(view, visit.now))
    return [Note(text) for text in {each.say() for each in found if each.kind == "no_applications"}]


def _past_incidents(visit: Visit, history: History, cluster: str | None) -> list[Incident]:
    """The open ones are in the list of what is broken."""
    latest = history.incidents(history.scope(cluster), Window(limit=_INCIDENTS_READ), visit.withheld)
    return [each for each in latest.incidents if each.ended][:_INCIDENTS_SHOWN]


def _totals(views: Sequence[ClusterView], visit: Visit) -> Totals:
    watched = [view for view in views if not view.removed]
    applications: Counter[Badge] = Counter()
    for view in watched:
        applications.update(badges.count_applications(view, visit.now))
    clusters = Counter(badges.cluster_badge(view, visit.now) for view in watched)
    return Totals(badges.worst_first(applications.items()), badges.worst_first(clusters.items()))


def _changing(views: Sequence[ClusterView], visit: Visit) -> list[Member]:
    return [
        Member(view, name)
        for view in views
        if view.verdict.health != "ok" and badges.is_current(view, visit.now)
        for name, application in view.applications.items()
        if application.health == "attention" and not application.conditions
    ]
