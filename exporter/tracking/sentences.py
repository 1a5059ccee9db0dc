"""The tally in words: like events add up to one sentence."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from exporter.tracking.events import KINDS, Event, Tally
from exporter.tracking.state import ClusterState

_PATHS_IN_A_SENTENCE = 3


class Count(NamedTuple):
    """One entry of the tally: how often an event happened to a cluster, application or deployment."""

    application: str | None
    deployment: str | None
    event: str
    number: int


def owner_name(application: str | None, deployment: str | None) -> str:
    """Such as "shop" or "shop/Ranker". Empty for the cluster itself."""
    return f"{application}/{deployment}" if deployment is not None else application or ""


def sentence(application: str | None, deployment: str | None, event: str, number: int) -> str:
    """Such as "Started 3 replicas of shop/Ranker"."""
    return KINDS[event].sentence.format(
        owner=owner_name(application, deployment),
        times="" if number == 1 else f" {number} times",
        replicas="1 replica" if number == 1 else f"{number} replicas",
        proxies="A proxy" if number == 1 else f"{number} proxies",
    )


def event_sentence(event: Event) -> str:
    """With the replicas' causes or the changed paths, neither of which is free text."""
    text = sentence(event.application, event.deployment, event.kind, event.number)
    if not (event.exits or event.changes):
        return text
    causes = Counter(exit.cause for exit in event.exits if exit.cause != "unknown")
    facts = [cause if number == event.number else f"{number} {cause}" for cause, number in causes.items()]
    facts += [change.path for change in event.changes[:_PATHS_IN_A_SENTENCE]]
    if len(event.changes) > _PATHS_IN_A_SENTENCE:
        facts.append(f"{len(event.changes) - _PATHS_IN_A_SENTENCE} more")
    return f"{text.removesuffix('.')} ({', '.join(facts)})." if facts else text


def summary(state: ClusterState) -> Iterator[Count]:
    """Every counter that is not 0."""
    yield from _counts(None, None, state.counts)
    for name, application in state.applications.items():
        yield from _counts(name, None, application.counts)
        for member, deployment in application.deployments.items():
            yield from _counts(name, member, deployment.counts)


def _counts(application: str | None, deployment: str | None, tally: Tally) -> list[Count]:
    return [Count(application, deployment, event, number) for event, number in tally.items() if number]
