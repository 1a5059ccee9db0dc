"""Finds clusters, applications, deployments and troubles by name. It never reads Ray's free text."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from exporter.verdict.view import ClusterView
from exporter.web.pages.badges import application_names
from exporter.web.pages.lines import Member
from exporter.web.pages.troubles import Trouble

_MOST_WORDS = 8


class Matches(NamedTuple):
    """Each has every word, in its own names or in those of what it is a part of."""

    clusters: list[ClusterView]
    applications: list[Member]
    deployments: list[Member]


def split(query: str) -> list[str]:
    """A slash parts words too, so that `shop/Ranker` from an alert can be pasted."""
    return list(dict.fromkeys(query.casefold().replace("/", " ").split()))[:_MOST_WORDS]


def search(views: Iterable[ClusterView], words: Sequence[str]) -> Matches:
    """The parts of a match are not listed as well, unless their own name has one of the words."""
    matches = Matches([], [], [])
    for view in views:
        beyond_cluster = _lacking(words, _cluster_text(view))
        if not beyond_cluster:
            matches.clusters.append(view)
        for name in application_names(view):
            state = view.state.applications.get(name)
            text = _application_text(view, name)
            if _completes(text, words, beyond_cluster):
                matches.applications.append(Member(view, name))
            beyond_application = _lacking(beyond_cluster, text)
            for member, deployment in state.deployments.items() if state else ():
                if _completes(member.casefold(), words, beyond_application) and not deployment.gone:
                    matches.deployments.append(Member(view, name, member))
    return matches


def matching_troubles(troubles: Iterable[Trouble], words: Sequence[str]) -> list[Trouble]:
    """These are also found by their condition, reason, cause and exception class."""
    return [trouble for trouble in troubles if not _lacking(words, _trouble_text(trouble))]


def _lacking(words: Sequence[str], text: str) -> list[str]:
    return [word for word in words if word not in text]


def _completes(text: str, words: Sequence[str], lacking: Sequence[str]) -> bool:
    if lacking:
        return lacking[0] in text and not _lacking(lacking, text)
    return len(_lacking(words, text)) < len(words)


def _cluster_text(view: ClusterView) -> str:
    target = view.target
    labels = [f"{name}={value}" for name, value in target.labels.items() if value]
    return " ".join([target.key, target.service or "", *labels]).casefold()


def _application_text(view: ClusterView, name: str) -> str:
    state = view.state.applications.get(name)
    route = state.seen.route_prefix if state else None
    return f"{name} {route or ''}".casefold()


def _trouble_text(trouble: Trouble) -> str:
    first = trouble.conditions[0]
    diagnosis = first.diagnosis
    names = _cluster_text(trouble.view), first.application, diagnosis.deployment
    causes = diagnosis.reason, diagnosis.cause, diagnosis.exception
    kinds = {each.kind for each in trouble.conditions}
    return " ".join(filter(None, [*names, *causes, *kinds])).casefold()
