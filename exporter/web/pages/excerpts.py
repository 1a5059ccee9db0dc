"""Small parts of the status document. That of a whole cluster can hold 10,000 deployments."""

from collections.abc import Sequence

from msgspec.structs import replace

from exporter.status import document as doc
from exporter.status.clusters import build_cluster
from exporter.tracking.state import ApplicationState
from exporter.verdict.view import ClusterView
from exporter.web.pages.visit import Visit


def cluster_excerpt(view: ClusterView, visit: Visit) -> doc.Cluster:
    """Without its applications, conditions and events."""
    return _build(view, {}, visit)


def application_excerpt(
    view: ClusterView, name: str, deployments: Sequence[str], visit: Visit
) -> doc.Application | None:
    """With those deployments alone, in that order. None unless Ray lists the application."""
    state = view.state.applications.get(name)
    if state is None:
        return None
    kept = {*deployments, state.problem.deployment if state.problem else None}
    excerpt = replace(
        state,
        seen=replace(state.seen, deployments={each: state.seen.deployments[each] for each in deployments}),
        deployments={each: member for each, member in state.deployments.items() if each in kept},
    )
    for application in _build(view, {name: excerpt}, visit).applications:
        application.deployments_hidden = not state.seen.deployments
        application.deployments.sort(key=lambda each: deployments.index(each.name))
        return application
    return None


def _build(view: ClusterView, applications: dict[str, ApplicationState], visit: Visit) -> doc.Cluster:
    excerpt = replace(
        view,
        state=replace(view.state, applications=applications, history=()),
        verdict=replace(view.verdict, conditions=()),
    )
    return build_cluster(excerpt, visit.now.wall, None, visit.messages)
