"""Standing conditions in words, and the rule that keeps them from repeating."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from exporter.address import without_credentials
from exporter.text import duration
from exporter.tracking.sentences import owner_name
from exporter.tracking.state import ApplicationState, Since
from exporter.tracking.view import ClusterView

REPEAT_AFTER = 15 * 60
_WAITS = {"not_scheduled": "to be scheduled", "slow_start": "for a replica to initialize"}


class Notice(NamedTuple):
    kind: str
    application: str | None
    deployment: str | None
    text: str


class Repeats:
    """Lets each key through at most once in an interval."""

    def __init__(self) -> None:
        self._given: dict[Hashable, float] = {}  # oldest first

    def due(self, key: Hashable, steady: float) -> bool:
        while self._given and steady - self._given[oldest := next(iter(self._given))] >= REPEAT_AFTER:
            del self._given[oldest]
        if key in self._given:
            return False
        self._given[key] = steady
        return True


def lasted(since: Since, wall: float) -> str:
    return ("at least " if since.at_least else "") + duration(wall - since.time)


def notices(view: ClusterView, wall: float) -> Iterator[Notice]:
    """They give reasons, never Ray's messages, so they are fit for the log."""
    state, outage = view.state, view.polls.outage
    if view.removed:
        return
    if outage:
        address = without_credentials(view.target.endpoint.address)
        how_long = f" for {duration(wall - outage.since)}" if wall - outage.since >= 1 else ""
        what = "No Serve controller at" if outage.reason == "no_controller" else "Cannot poll"
        yield Notice(outage.reason, None, None, f"{what} {address}{how_long}: {outage.text}")
    if state.withdrawn:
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
        reason = application.problem.reason
        text = f"{name} has been failing for {lasted(application.failure.since, wall)} ({reason})."
        yield Notice(reason, name, None, text)
    for member in application.seen.deployments:
        problem = application.deployments[member].problem
        if problem and problem.reason in _WAITS:
            wait = f"{lasted(problem.since, wall)} {_WAITS[problem.reason]}"
            text = f"{owner_name(name, member)} has waited {wait}."
            yield Notice(problem.reason, name, member, text)
