"""The addresses of the exporter's pages, relative to its root, and of Ray's dashboard."""

import functools
from urllib.parse import quote, urlencode


@functools.lru_cache(4096)  # each condition has a link in each scrape
def page(cluster: str, application: str | None = None, incident: str | None = None) -> str:
    """An incident's link also names its owner, for an exporter replica that knows it under another id."""
    owner = {"cluster": cluster} if application is None else {"cluster": cluster, "application": application}
    return f"{f'incidents/{incident}' if incident else ''}?{urlencode(owner)}"


def deployment_page(cluster: str, application: str, deployment: str) -> str:
    """Its application's page, with this deployment alone."""
    return f"{page(cluster, application)}&{urlencode({'deployment': deployment})}#deployments"


def filtered(path: str, **filters: str | None) -> str:
    """A list, or the API, with those filters that are set."""
    query = urlencode({name: value for name, value in filters.items() if value})
    return f"{path}?{query}" if query else path


def actor_page(dashboard: str, actor: str) -> str:
    """Serve's own page of a replica goes when the replica does. That of its actor stays."""
    return f"{dashboard}/#/actors/{quote(actor, safe='')}"
