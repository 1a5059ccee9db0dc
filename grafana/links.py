"""The dashboards' addresses. Bookmarks and alerts rely on the uids: never change one."""

from collections.abc import Iterable, Mapping

FLEET_UID = "ray-serve-fleet"
APPLICATION_UID = "ray-serve-application"
EVENTS_UID = "ray-serve-events"

TITLES = {FLEET_UID: "Fleet", APPLICATION_UID: "Application", EVENTS_UID: "Events and exporter"}


def url(uid: str, kept: Iterable[str], chosen: Mapping[str, str]) -> str:
    """A link that keeps some variables as they are, and sets others."""
    parameters = [f"${{{name}:queryparam}}" for name in kept] + [
        f"var-{name}={chosen[name]}" for name in chosen
    ]
    return f"/d/{uid}?{'&'.join(parameters)}"
