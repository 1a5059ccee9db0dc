"""The list of what is broken: one row for each application or cluster, worst first."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from exporter.status import document as doc
from exporter.status import parts
from exporter.verdict.kinds import KINDS
from exporter.verdict.model import AVAILABILITIES, Condition
from exporter.verdict.notices import resources, summary
from exporter.verdict.view import ClusterView
from exporter.web.pages.badges import OUT_OF_DATE, Badge, is_current
from exporter.web.pages.visit import Visit

_KIND_RANKS = {kind: rank for rank, kind in enumerate(KINDS)}
_SEVERITIES = {"critical": Badge("failing", "critical"), "warning": Badge("attention", "warning")}
_OUTAGES = ("unreachable", "no_controller")
_EXPLANATIONS: dict[str | None, str] = {
    "absent": "It is expected, but Ray does not list it.",
    "lost": "It was lost with the Serve controller, and has not come back.",
    "not_scheduled": "A replica waits for a node.",
    "slow_runtime_env": "A replica waits for its runtime_env to be installed.",
    "no_proxy": "Serve should have proxies, and has none.",
}
_OTHERS_NAMED = 3
_COMMON_CAUSES = 5
_RELEASE_MATTERS_FOR = 30 * 60


class Trouble(NamedTuple):
    """The conditions of one application, or of a cluster itself. The first is the worst."""

    view: ClusterView
    conditions: list[Condition]
    current: bool


class TroubleRow(NamedTuple):
    """What a page says of a trouble."""

    cluster: str
    badge: Badge
    current: bool
    condition: doc.Condition
    explanation: str | None  # in our words, where Ray has no error or only an earlier one
    facts: list[str]
    others: list[str]
    release: doc.Release | None  # if one came shortly before, or since


def find_troubles(views: Iterable[ClusterView], visit: Visit) -> list[Trouble]:
    """Worst first, and of equals the newest. What was wrong when Ray last answered stays in the list."""
    return sorted((trouble for view in views for trouble in _troubles(view, visit)), key=_rank)


def common_causes(troubles: Sequence[Trouble]) -> list[tuple[str, int]]:
    """The exceptions, causes or reasons that most troubles have. A search finds each."""
    firsts = (trouble.conditions[0] for trouble in troubles)
    return Counter(map(_cause_in_a_word, firsts)).most_common(_COMMON_CAUSES)


def trouble_row(trouble: Trouble, visit: Visit) -> TroubleRow:
    """Ray's error is in it only if the visitor may read that."""
    view, (first, *others), current = trouble
    condition = parts.condition(view, first, visit.messages)
    said = {condition.error and condition.exception, "last replica: unknown"}
    # That an application is unhealthy adds nothing to its being down.
    others = [each for each in others if each.kind != "unhealthy"]
    named = [summary(each) for each in others[:_OTHERS_NAMED]]
    if len(others) > _OTHERS_NAMED:
        named.append(f"{len(others) - _OTHERS_NAMED:,} more")
    return TroubleRow(
        cluster=view.target.key,
        badge=_SEVERITIES[first.severity] if current else OUT_OF_DATE,
        current=current,
        condition=condition,
        explanation=_explanation(view, first),
        facts=[fact for fact in condition.details if fact not in said],
        others=named,
        release=_recent_release(view, first, visit),
    )


def _troubles(view: ClusterView, visit: Visit) -> Iterator[Trouble]:
    verdict = view.verdict
    # Out of sight, the verdict's conditions say so, and are true. Those of a poll that hangs may not be.
    current = is_current(view, visit.now) or not view.in_sight
    for conditions, is_so_now in ((verdict.conditions, current), (verdict.out_of_sight, False)):
        by_owner: dict[str | None, list[Condition]] = {}
        for condition in conditions:
            by_owner.setdefault(condition.application, []).append(condition)
        for own in by_owner.values():
            yield Trouble(view, own, is_so_now)


def _rank(trouble: Trouble) -> tuple[object, ...]:
    first, verdict = trouble.conditions[0], trouble.view.verdict
    application = None if first.application is None else verdict.applications.get(first.application)
    return (
        first.severity != "critical",
        not trouble.current,
        # A cluster's outage takes all its applications with it.
        first.severity == "critical" and first.application is not None,
        AVAILABILITIES.index((application or verdict).availability),
        _KIND_RANKS[first.kind],
        -first.since.time,
    )


def _cause_in_a_word(condition: Condition) -> str:
    diagnosis = condition.diagnosis
    cause = None if diagnosis.cause == "unknown" else diagnosis.cause
    return diagnosis.exception or cause or diagnosis.reason or condition.kind


def _explanation(view: ClusterView, condition: Condition) -> str | None:
    reason = condition.diagnosis.reason
    if condition.kind in _OUTAGES and view.polls.outage:
        return f"{view.target.endpoint.shown_address}: {view.polls.outage.text}"
    if reason == "not_scheduled" and (needs := _required_resources(view, condition)):
        return f"A replica waits for a node with {needs}."
    return _EXPLANATIONS.get(reason)


def _required_resources(view: ClusterView, condition: Condition) -> str:
    application = view.state.applications.get(condition.application or "")
    deployment = application.deployments.get(condition.diagnosis.deployment or "") if application else None
    if deployment and deployment.problem:
        return resources(deployment.problem.required_resources or {})
    return ""


def _recent_release(view: ClusterView, condition: Condition, visit: Visit) -> doc.Release | None:
    application = view.state.applications.get(condition.application or "")
    release = application.release if application else None
    if release and condition.since.time - release.started < _RELEASE_MATTERS_FOR:
        return parts.release(release, visit.messages)
    return None
