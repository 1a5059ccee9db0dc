"""Keeps the view of one cluster up to date."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from exporter.discovery.target import Target
from exporter.errors import FetchError
from exporter.serve.snapshot import Snapshot
from exporter.tracking.events import Event
from exporter.tracking.state import Moment
from exporter.tracking.tracker import advance, age
from exporter.tracking.view import ClusterView, Outage, Polls, expected_applications

Listener = Callable[[ClusterView, Sequence[Event], Moment], None]

_NO_CONTROLLER = (
    "Serve is not running, or its controller is down. Deploy a config, or check the controller's log."
)


def now() -> Moment:
    return Moment(time.time(), time.monotonic())


class ClusterStore:
    """Read `view` from any thread. Listeners hear of each change, in order."""

    def __init__(self, target: Target, stale_after: float, listeners: Sequence[Listener] = ()) -> None:
        self.view = ClusterView(target, expected=target.expected or frozenset())
        self._stale_after, self._listeners = stale_after, listeners
        self._lock = threading.Lock()

    def answered(self, snapshot: Snapshot, seconds: float, at: Moment) -> None:
        with self._lock:
            view = self.view
            state, events = advance(view.state, snapshot, at, self._stale_after)
            outage = None if snapshot.controller else self._outage("no_controller", _NO_CONTROLLER, at)
            polls = Polls(view.polls.total + 1, view.polls.failures, seconds, at.wall, outage)
            expected = expected_applications(view.target, view.expected, state)
            self._publish(
                ClusterView(view.target, state, polls, expected, view.ray_version, view.removed), at, events
            )

    def failed(self, error: FetchError, seconds: float, at: Moment) -> None:
        with self._lock:
            before = self.view.polls
            failures = {**before.failures, error.reason: before.failures[error.reason] + 1}
            outage = self._outage(error.reason, str(error), at)
            polls = Polls(before.total + 1, failures, seconds, before.last_success, outage)
            self._publish(replace(self.view, polls=polls, state=age(self.view.state, at, answered=False)), at)

    def tick(self, at: Moment) -> None:
        """Withdraws stale state on time even while a poll hangs."""
        with self._lock:
            state = age(
                self.view.state, at, answered=self.view.polls.outage is None and not self.view.removed
            )
            if state is not self.view.state:
                self._publish(replace(self.view, state=state), at)

    def retarget(self, target: Target, at: Moment) -> None:
        with self._lock:
            view = self.view
            # A name that this cluster never had belongs to the upgrade that has just begun.
            had = (
                view.expected
                if view.target.expected is None
                else view.expected & view.state.applications.keys()
            )
            expected = expected_applications(target, frozenset(had), view.state)
            self._publish(replace(view, target=target, expected=expected, removed=False), at)

    def learn_version(self, ray_version: str, at: Moment) -> None:
        with self._lock:
            self._publish(replace(self.view, ray_version=ray_version), at)

    def remove(self, at: Moment) -> None:
        with self._lock:
            self._publish(replace(self.view, removed=True), at)

    def _outage(self, reason: str, text: str, at: Moment) -> Outage:
        before = self.view.polls.outage
        return Outage(reason, text, before.since if before else at.wall)

    def _publish(self, view: ClusterView, at: Moment, events: Sequence[Event] = ()) -> None:
        self.view = view
        for listener in self._listeners:
            listener(view, events, at)
