"""All that is shown about one cluster: who it is, how polling goes, its state, and the verdict."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from exporter.discovery.target import Target
from exporter.tracking.clock import NEVER
from exporter.tracking.events import Event
from exporter.tracking.polls import Polls
from exporter.tracking.state import ClusterState, Release
from exporter.verdict.model import ApplicationVerdict, Incident, Verdict


class ClusterView(Struct, frozen=True, gc=False):
    """One cluster at one moment."""

    target: Target
    state: ClusterState = ClusterState()
    polls: Polls = Polls()
    verdict: Verdict = Verdict()
    expected: frozenset[str] = frozenset()
    ray_version: str | None = None
    poll_due: float = NEVER  # monotonic; when the next poll should begin
    removed: bool = False  # no longer watched; its counters stay for a while
    replaced: bool = False  # it was removed because another cluster of its RayService serves in its place
    clusterless: bool = False  # it stands for a RayService that names no cluster, and is never polled

    @property
    def in_sight(self) -> bool:
        """Whether the state is that of the last poll."""
        return bool(self.polls.controller_up) and not (self.state.stale or self.removed)

    @property
    def applications(self) -> Mapping[str, ApplicationVerdict]:
        """The verdict on each application, unless the state is stale."""
        return {} if self.state.stale or self.removed else self.verdict.applications


class News(Struct, frozen=True, gc=False):
    """What is new in a view."""

    events: Sequence[Event] = ()
    revised_events: Sequence[Event] = ()  # earlier ones, in which a replica's cause is now better known
    releases: Sequence[Release] = ()  # begun or ended
    incidents: Sequence[Incident] = ()  # opened, changed or ended

    def __bool__(self) -> bool:
        return bool(self.events or self.revised_events or self.releases or self.incidents)


def expected_applications(target: Target, before: frozenset[str], state: ClusterState) -> frozenset[str]:
    """Those that the config or the RayService names; during an upgrade, those that the cluster had."""
    if target.expected is not None:
        return target.expected
    present = (name for name, application in state.current() if application.seen.status != "DELETING")
    return before.union(present)
