"""Keeps the view of one cluster up to date."""

import threading
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from exporter.discovery.target import Target
from exporter.errors import FetchError
from exporter.serve.snapshot import Snapshot
from exporter.text import duration
from exporter.tracking.clock import NEVER, Moment, Since
from exporter.tracking.departures import NO_FINDINGS, Findings
from exporter.tracking.polls import Outage, Polls
from exporter.tracking.state import Step
from exporter.tracking.tracker import advance, age
from exporter.verdict.clusters import judge
from exporter.verdict.incidents import follow_incidents
from exporter.verdict.memory import Memory, recall
from exporter.verdict.view import ClusterView, News, expected_applications

# It is called with the cluster's lock held, so it must never wait.
Listener = Callable[[ClusterView, News], None]

_NO_CONTROLLER = (
    "Serve is not running, or its controller is down. Deploy a config, or check the controller's log."
)
_SUSPENDED = (
    "its RayCluster is suspended, so it has no pods. See whether Kueue preempted it, or has yet to admit it."
)


class ClusterStore:
    """Read `view` from any thread. Listeners hear of each change, in order."""

    def __init__(
        self,
        target: Target,
        stale_after: float,
        listeners: Sequence[Listener] = (),
        clusterless: bool = False,
    ) -> None:
        self.view = ClusterView(target, expected=target.expected or frozenset(), clusterless=clusterless)
        self._stale_after, self._listeners = stale_after, listeners
        self._overdue_at = NEVER
        self._lock = threading.Lock()

    def recall(self, memory: Memory, at: Moment) -> None:
        """Before the first poll."""
        with self._lock:
            self.view = recall(self.view, memory, at)

    def expect_poll(self, within: float, at: Moment) -> None:
        """Says when the next poll should begin. If none ends in time, the cluster stops being up."""
        with self._lock:
            self._overdue_at = at.monotonic + max(self._stale_after, 2 * within + 1)
            self.view = replace(self.view, poll_due=at.monotonic + within)

    def answered(self, snapshot: Snapshot, seconds: float, at: Moment, began: float | None = None) -> None:
        with self._lock:
            view = self.view
            self._overdue_at = NEVER
            state, step = advance(view.state, snapshot, at, self._stale_after)
            outage = None if snapshot.controller else self._outage("no_controller", _NO_CONTROLLER, at)
            began = at.monotonic - seconds if began is None else began
            polls = Polls(view.polls.total + 1, view.polls.failures, seconds, at.wall, outage, began)
            expected = expected_applications(view.target, view.expected, state)
            self._publish(replace(view, state=state, polls=polls, expected=expected), step)

    def failed(self, error: FetchError, seconds: float, at: Moment) -> None:
        with self._lock:
            before = self.view.polls
            self._overdue_at = NEVER
            failures = {**before.failures, error.reason: before.failures[error.reason] + 1}
            outage = self._outage(error.reason, str(error), at)
            self._age(
                replace(
                    self.view, polls=Polls(before.total + 1, failures, seconds, before.last_success, outage)
                ),
                at,
            )

    def learn(self, findings: Findings, at: Moment) -> None:
        """Takes what Ray said of replicas that left or are hidden."""
        with self._lock:
            self._age(self.view, at, findings)

    def tick(self, at: Moment) -> None:
        """Lets time pass while no answer comes, so that old state never passes for current."""
        view = self.view
        overdue = at.monotonic >= self._overdue_at and not view.removed
        if not (overdue or view.polls.outage or view.removed or view.clusterless):
            return
        with self._lock:
            view = self.view
            if at.monotonic >= self._overdue_at and not view.removed:
                self._overdue_at = NEVER
                text = (
                    f"no poll has ended for over {duration(self._stale_after)}. "
                    "Check that the address resolves, and that --poll.timeout is below --poll.stale-after."
                )
                view = replace(view, polls=replace(view.polls, outage=self._outage("stalled", text, at)))
            self._age(view, at)

    def retarget(self, target: Target, at: Moment) -> None:
        with self._lock:
            view = self.view
            had = view.expected
            if view.target.expected is not None:
                # A name that this cluster never had belongs to the upgrade that has just begun.
                had = had.intersection(view.state.applications)
            expected = expected_applications(target, had, view.state)
            if view.removed:  # its last answer may be minutes old
                view = replace(view, state=replace(view.state, stale=True))
            self._publish(
                replace(view, target=target, expected=expected, removed=False, replaced=False), Step(at)
            )

    def learn_version(self, ray_version: str, at: Moment) -> None:
        with self._lock:
            self._publish(replace(self.view, ray_version=ray_version), Step(at))

    def remove(self, at: Moment, replaced: bool = False) -> None:
        with self._lock:
            self._publish(replace(self.view, removed=True, replaced=replaced), Step(at))

    def _outage(self, reason: str, text: str, at: Moment) -> Outage:
        if self.view.target.suspended:
            reason, text = "suspended", _SUSPENDED
        before = self.view.polls.outage
        return Outage(reason, text, before.since if before else Since(*at))

    def _age(self, view: ClusterView, at: Moment, findings: Findings = NO_FINDINGS) -> None:
        step = Step(at)
        answered = bool(view.polls.controller_up) and not view.removed
        self._publish(replace(view, state=age(step, view.state, answered, findings)), step)

    def _publish(self, view: ClusterView, step: Step) -> None:
        events = step.events
        view = replace(view, verdict=judge(view, step.now))
        verdict, incidents = follow_incidents(view, [*events, *step.revised_events])
        self.view = view = view if verdict is view.verdict else replace(view, verdict=verdict)
        news = News(events, step.revised_events, step.releases, incidents)
        for listener in self._listeners:
            listener(view, news)
