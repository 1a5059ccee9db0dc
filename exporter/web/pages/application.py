"""The page of one application on one cluster."""

from typing import NamedTuple

from fastapi import Response

from exporter.polling.fleet import Fleet
from exporter.status import document as doc
from exporter.status import links
from exporter.verdict.model import AVAILABILITIES
from exporter.verdict.view import ClusterView
from exporter.web.pages import badges
from exporter.web.pages.badges import Badge
from exporter.web.pages.cluster import summary_sentences
from exporter.web.pages.excerpts import application_excerpt
from exporter.web.pages.fleet import trouble_rows, troubles_of
from exporter.web.pages.notes import exporter_notes
from exporter.web.pages.past import past_of
from exporter.web.pages.render import render
from exporter.web.pages.troubles import TroubleRow, find_troubles
from exporter.web.pages.visit import Paged, Visit

_DEPLOYMENTS_ON_A_PAGE = 25
_FAILED_REPLICAS_SHOWN = 3
_WHOLE_MESSAGES_SHOWN = 3


class Present(NamedTuple):
    """An application, or a cluster itself, as it is now. An open incident's page shows this too."""

    badge: Badge
    cluster_badge: Badge
    staleness: str | None
    troubles: Paged[TroubleRow]
    application: doc.Application | None
    deployments: Paged[str]
    whole_messages: list[doc.Problem]


def application_page(visit: Visit, fleet: Fleet, view: ClusterView, name: str) -> Response:
    """Its state and deployments, its last day, and its timeline."""
    key, now = view.target.key, present(visit, view, name)
    return render(
        visit,
        "application.html",
        name=name,
        cluster=key,
        dashboard=view.target.endpoint.shown_address,
        json_url=links.filtered("api/v1/status", cluster=key, application=name),
        notes=exporter_notes(fleet),
        present=now,
        past=past_of(visit, fleet.history, view, name),
        failed_replicas=_failed_replicas(now.application),
        summary=summary_sentences(view.state, name),
    )


def present(visit: Visit, view: ClusterView, name: str | None) -> Present:
    """With one page of its deployments, worst first."""
    name = name or ""  # no application has that name, so only the cluster's own troubles are left
    deployments = visit.paged("deployments", _ranked(visit, view, name), _DEPLOYMENTS_ON_A_PAGE, str)
    application = application_excerpt(view, name, deployments.rows, visit)
    return Present(
        badge=badges.application_badge(view, name, visit.now),
        cluster_badge=badges.cluster_badge(view, visit.now),
        staleness=badges.staleness(view, visit.now),
        troubles=trouble_rows(troubles_of(name, find_troubles([view], visit)), visit),
        application=application,
        deployments=deployments,
        whole_messages=_whole_messages(application) if application else [],
    )


def _ranked(visit: Visit, view: ClusterView, name: str) -> list[str]:
    """The parameter `deployment` leaves only that one, if it still exists."""
    state, verdict = view.state.applications.get(name), view.verdict.applications.get(name)
    if not (state and verdict):
        return []
    if (only := visit.request.query_params.get("deployment", "")) in state.seen.deployments:
        return [only]

    def rank(member: str) -> tuple[int, bool, bool]:
        deployment = state.deployments[member]
        availability = AVAILABILITIES.index(verdict.deployments.get(member, "unknown"))
        return availability, deployment.problem is None, deployment.seen.status == "HEALTHY"

    return sorted(state.seen.deployments, key=rank)


def _whole_messages(application: doc.Application) -> list[doc.Problem]:
    problems = [*(each.problem for each in application.deployments), application.problem]
    distinct: dict[str, doc.Problem] = {}
    for problem in filter(None, problems):
        if problem.message and problem.message != problem.error:
            distinct.setdefault(problem.message, problem)
    return list(distinct.values())[:_WHOLE_MESSAGES_SHOWN]


def _failed_replicas(application: doc.Application | None) -> list[tuple[str, doc.FailedReplica]]:
    deployments = application.deployments if application else []
    failed = [(each.name, replica) for each in deployments for replica in each.failed_replicas]
    return sorted(failed, key=lambda pair: pair[1].time, reverse=True)[:_FAILED_REPLICAS_SHOWN]
