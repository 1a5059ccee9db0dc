"""Finds the clusters that a filter names."""

from collections.abc import Sequence

from exporter.errors import NotFoundError
from exporter.verdict.view import ClusterView


def select(
    views: Sequence[ClusterView], cluster: str | None, application: str | None = None
) -> list[ClusterView]:
    """A cluster goes by its name or its RayService's, with or without the namespace."""
    chosen = list(views)
    if cluster is not None:
        chosen = [view for view in chosen if cluster in _names(view)]
        if not chosen:
            raise NotFoundError("cluster", cluster)
    if application is None:
        return chosen
    # Where Ray has not answered, nobody can say that the application does not exist.
    found = [view for view in chosen if _mentions(view, application)] or [
        view for view in chosen if not (view.in_sight or view.removed or view.clusterless)
    ]
    if not found:
        narrow = [view.target.endpoint.api_type for view in chosen if view.target.endpoint.api_type != "all"]
        raise NotFoundError("application", application, narrow[0] if narrow else "all")
    return found


def _names(view: ClusterView) -> set[str]:
    target = view.target
    bare = {name for name in (target.name, target.service) if name}
    return bare | {f"{target.namespace}/{name}" for name in bare if target.namespace}


def _mentions(view: ClusterView, application: str) -> bool:
    return any(
        application in names for names in (view.state.applications, view.verdict.applications, view.expected)
    )
