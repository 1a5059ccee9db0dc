"""The tally in words: like events add up to one sentence."""

from collections.abc import Iterator
from typing import NamedTuple

from exporter.tracking.events import KINDS, Tally
from exporter.tracking.state import ClusterState


class Count(NamedTuple):
    application: str | None
    deployment: str | None
    event: str
    number: int


def owner_name(application: str | None, deployment: str | None) -> str:
    return f"{application}/{deployment}" if deployment is not None else application or ""


def sentence(application: str | None, deployment: str | None, event: str, number: int) -> str:
    return KINDS[event].sentence.format(
        owner=owner_name(application, deployment),
        times="" if number == 1 else f" {number} times",
        replicas="1 replica" if number == 1 else f"{number} replicas",
    )


def summary(state: ClusterState) -> Iterator[Count]:
    """Every counter that is not 0."""
    yield from _counts(None, None, state.counts)
    for name, application in state.applications.items():
        yield from _counts(name, None, application.counts)
        for member, deployment in application.deployments.items():
            yield from _counts(name, member, deployment.counts)


def _counts(application: str | None, deployment: str | None, tally: Tally) -> list[Count]:
    return [Count(application, deployment, event, number) for event, number in tally.items() if number]
