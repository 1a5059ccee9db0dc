"""One cluster's samples, rendered as it changes so that a scrape only joins bytes."""

from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

from msgspec import Struct

from exporter.metrics import catalog
from exporter.metrics.blocks import Block, render
from exporter.metrics.conditions import ConditionSeries
from exporter.tracking.state import ApplicationState, DeploymentState
from exporter.verdict.model import Availability
from exporter.verdict.view import ClusterView

Row = tuple[bytes, ...]  # one owner's text for each metric of its level


class Rows(NamedTuple):
    """One cluster's text, in the order of catalog.CLUSTER_LEVELS."""

    cluster: list[Row]
    conditions: list[Row]
    availabilities: list[Row]
    applications: list[Row]
    deployments: list[Row]


class _Deployment(Struct, frozen=True, gc=False):
    state: DeploymentState
    shown: bool
    block: Block


class _Application(Struct, frozen=True, gc=False):
    state: ApplicationState
    shown: bool
    block: Block
    deployments: Mapping[str, _Deployment]
    deployment_rows: list[Row]


class ClusterSamples:
    """One thread may update it while one other reads its rows."""

    def __init__(self, external_url: str = "") -> None:
        self._labels: Mapping[str, str] = {}
        self._applications: dict[str, _Application] = {}
        self._availabilities: dict[tuple[str, Availability], Row] = {}
        self._conditions = ConditionSeries(external_url)
        self._latest: tuple[ClusterView, list[Row], list[Row], list[Row]] | None = None
        self._scraped_labels: Mapping[str, str] = {}
        self._own: Block | None = None
        self._own_conditions: Block | None = None

    def update(self, view: ClusterView, *_: object) -> None:
        """Renders what differs from the view before."""
        if (labels := view.target.series_labels) != self._labels:
            self._labels, self._applications, self._availabilities = labels, {}, {}
        applications = {}
        for name, state in view.state.applications.items():
            shown = not view.removed and view.state.shows(state)
            known = self._applications.get(name)
            if not (known and known.state is state and known.shown == shown):
                known = _render_application(state, shown, {**labels, "application": name}, known)
            applications[name] = known
        self._applications = applications
        self._availabilities = {
            (name, verdict.availability): self._availabilities.get((name, verdict.availability))
            or render(catalog.AVAILABILITY, verdict.availability, {**labels, "application": name}).texts
            for name, verdict in view.applications.items()
        }
        self._latest = (
            view,
            list(self._availabilities.values()),
            [application.block.texts for application in applications.values()],
            list(chain.from_iterable([application.deployment_rows for application in applications.values()])),
        )

    def rows(self) -> Rows:
        """The cluster's own lines and its conditions change with every poll, so they wait for a scrape."""
        if self._latest is None:
            return Rows([], [], [], [], [])
        view, availabilities, applications, deployments = self._latest
        labels = view.target.series_labels
        if view.clusterless:
            del labels["ray_cluster"]
        samples = self._conditions.samples(view)
        if labels != self._scraped_labels:
            self._scraped_labels, self._own, self._own_conditions = labels, None, None
        self._own_conditions = render(catalog.CONDITIONS, samples, labels, self._own_conditions)
        conditions = [self._own_conditions.texts] if samples else []
        if view.clusterless:
            return Rows([], conditions, [], [], [])
        self._own = render(catalog.CLUSTER, view, labels, self._own, gauges=not view.removed)
        return Rows([self._own.texts], conditions, availabilities, applications, deployments)


def _render_application(
    state: ApplicationState, shown: bool, labels: Mapping[str, str], before: _Application | None
) -> _Application:
    deployments = {}
    for name, deployment in state.deployments.items():
        listed = shown and name in state.seen.deployments
        known = before.deployments.get(name) if before else None
        if not (known and known.state is deployment and known.shown == listed):
            own = {**labels, "deployment": name}
            block = render(catalog.DEPLOYMENT, deployment, own, known.block if known else None, listed)
            known = _Deployment(deployment, listed, block)
        deployments[name] = known
    block = render(catalog.APPLICATION, state, labels, before.block if before else None, shown)
    return _Application(
        state, shown, block, deployments, [known.block.texts for known in deployments.values()]
    )
