"""The word and the colour that stand for a cluster or an application. What is not current is never green."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple, get_args

from exporter.text import duration
from exporter.tracking.clock import Moment
from exporter.verdict.view import ClusterView

Tone = Literal["failing", "attention", "unknown", "ok"]  # worst first
TONES: tuple[Tone, ...] = get_args(Tone)

_ANSWER_WITHIN = 2  # seconds, beyond what this cluster's answers take anyway


class Badge(NamedTuple):
    """A state in a word or two."""

    tone: Tone
    word: str


NOT_KNOWN_YET = Badge("unknown", "not known yet")
OUT_OF_DATE = Badge("unknown", "out of date")
REMOVED = Badge("unknown", "no longer watched")
_HEALTHS = {
    "failing": Badge("failing", "failing"),
    "attention": Badge("attention", "needing attention"),
    "ok": Badge("ok", "ok"),
}


def is_current(view: ClusterView, now: Moment) -> bool:
    """A poll that hangs fails only at its timeout, but its cluster is out of date well before."""
    usual = 2 * (view.polls.seconds or 0)
    return view.in_sight and now.monotonic < view.poll_due + usual + _ANSWER_WITHIN


def cluster_badge(view: ClusterView, now: Moment) -> Badge:
    """Tells apart the ways in which a cluster can be out of sight."""
    health, outage = view.verdict.health, view.polls.outage
    if view.removed:
        return REMOVED
    if view.clusterless:
        return Badge(health, "without a cluster")
    if outage:
        return Badge(health, "without a controller" if view.polls.up else "not answering")
    return _HEALTHS[health] if is_current(view, now) else _not_current(view)


def staleness(view: ClusterView, now: Moment) -> str | None:
    """Why what a page shows of this cluster is not current, if it is not."""
    answered = view.state.answered
    if view.removed:
        return "This cluster is no longer watched."
    if view.clusterless or is_current(view, now):
        return None
    if answered is None:
        return "Not known yet: Serve has not answered since the exporter began to watch this cluster."
    return f"Out of date: Serve last answered {duration(now.wall - answered.wall)} ago."


def application_names(view: ClusterView) -> Collection[str]:
    """Out of sight, those that it last had or should have."""
    if view.removed:
        return ()
    if view.in_sight:
        return view.verdict.applications
    listed = (name for name, each in view.state.applications.items() if not each.gone)
    return sorted(view.expected.union(view.verdict.applications, listed))


def application_badge(view: ClusterView, name: str, now: Moment) -> Badge:
    """Its availability, in the colour of its health."""
    if view.removed:
        return REMOVED
    verdict = view.verdict.applications.get(name)
    if not is_current(view, now):
        return OUT_OF_DATE if verdict else NOT_KNOWN_YET
    return Badge(verdict.health, verdict.availability) if verdict else Badge("unknown", "not listed")


def count_applications(view: ClusterView, now: Moment) -> Counter[Badge]:
    """How many of a cluster's applications have each health."""
    if not is_current(view, now):
        return +Counter({_not_current(view): len(application_names(view))})
    healths = Counter([each.health for each in view.verdict.applications.values()])
    return Counter({_HEALTHS[health]: number for health, number in healths.items()})


def worst_first(counts: Iterable[tuple[Badge, int]]) -> list[tuple[Badge, int]]:
    """In the order in which a header names them."""
    return sorted(counts, key=lambda count: (TONES.index(count[0].tone), count[0].word))


def _not_current(view: ClusterView) -> Badge:
    return OUT_OF_DATE if view.state.answered else NOT_KNOWN_YET
