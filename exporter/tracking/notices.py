"""Standing conditions in words."""

from collections.abc import Iterator
from typing import NamedTuple

from exporter.text import lasted
from exporter.tracking.sentences import owner_name
from exporter.tracking.state import ApplicationState
from exporter.tracking.view import ClusterView

_WAITS = {"not_scheduled": "to be scheduled", "slow_start": "for a replica to initialize"}


class Notice(NamedTuple):
    kind: str
    application: str | None
    deployment: str | None
    text: str


def notices(view: ClusterView, wall: float) -> Iterator[Notice]:
    """They give reasons, never Ray's messages, so they are fit for the log."""
    state, outage = view.state, view.polls.outage
    if view.removed:
        return
    if outage:
        address = view.target.endpoint.shown_address
        how_long = f" for {time}" if (time := lasted(wall - outage.since)) else ""
        what = "No Serve controller at" if outage.reason == "no_controller" else "Cannot poll"
        yield Notice(outage.reason, None, None, f"{what} {address}{how_long}: {outage.text}")
    if state.stale:
        return
    present = set(state.unreadable)
    for name, application in state.current():
        present.add(name)
        if application.problem:
            yield from _application_notices(name, application, wall)
    for name in sorted(state.unreadable):
        yield Notice("unreadable", name, None, f"Ray's description of {name} cannot be read.")
    for name in sorted(view.expected - present):
        yield Notice("missing", name, None, f"{name} is expected, but Ray does not list it.")
    if not present and view.target.endpoint.api_type == "declarative":
        text = (
            "Serve has no declarative application. To watch those from serve.run() too, "
            "pass --ray.api-type=all (api_type: all in a config)."
        )
        yield Notice("no_applications", None, None, text)


def _application_notices(name: str, application: ApplicationState, wall: float) -> Iterator[Notice]:
    if application.failure and application.failing and application.problem:
        since, reason = application.failure.since, application.problem.reason
        time = lasted(wall - since.time, since.at_least)
        verb = f"has been failing for {time}" if time else "is failing"
        yield Notice(reason, name, None, f"{name} {verb} ({reason}).")
    for member in application.seen.deployments:
        problem = application.deployments[member].problem
        if problem and problem.reason in _WAITS:
            time = lasted(wall - problem.since.time, problem.since.at_least)
            verb = f"has waited {time}" if time else "is waiting"
            text = f"{owner_name(name, member)} {verb} {_WAITS[problem.reason]}."
            yield Notice(problem.reason, name, member, text)
