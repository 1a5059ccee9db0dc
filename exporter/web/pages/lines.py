"""The one line that a cluster, an application or a deployment gets in a list."""

from collections.abc import Iterable
from itertools import chain, groupby
from operator import attrgetter
from typing import NamedTuple

from exporter.status import links
from exporter.text import duration
from exporter.tracking.clock import Moment
from exporter.verdict.availability import live_replicas, wanted_replicas
from exporter.verdict.view import ClusterView
from exporter.web.pages import badges
from exporter.web.pages.badges import TONES, Badge, Tone


class Line(NamedTuple):
    """A name that leads to its page."""

    name: str
    url: str
    badge: Badge
    facts: list[str]
    within: str = ""  # what it is a part of


class Member(NamedTuple):
    """An application, or one of its deployments."""

    view: ClusterView
    application: str
    deployment: str | None = None


def rank_clusters(views: Iterable[ClusterView], now: Moment) -> list[ClusterView]:
    """Worst first, and otherwise in their order."""
    return sorted(views, key=lambda view: (view.removed, TONES.index(badges.cluster_badge(view, now).tone)))


def rank_members(members: Iterable[Member], now: Moment) -> list[Member]:
    """By their application, worst first."""
    by_tone: dict[Tone, list[Member]] = {tone: [] for tone in TONES}
    for (view, application), alike in groupby(members, attrgetter("view", "application")):
        by_tone[badges.application_badge(view, application, now).tone] += alike
    return list(chain.from_iterable(by_tone.values()))


def cluster_line(view: ClusterView, now: Moment) -> Line:
    """With the count of its applications."""
    target = view.target
    counts = badges.worst_first(badges.count_applications(view, now).items())
    total = sum(number for _, number in counts)
    facts = [f"{total:,} application{'' if total == 1 else 's'}"] if total or view.in_sight else []
    facts += [f"{number:,} {badge.word}" for badge, number in counts if badge.tone != "ok"]
    if target.service and not (view.clusterless or view.removed):
        facts.append(f"{target.role} cluster of {target.service}, {target.traffic_ratio:.0%} of traffic")
    if target.service_state and target.service_state.upgrade and not view.removed:
        facts.append(target.service_state.upgrade.replace("_", " "))
    if view.state.answered and not (view.removed or badges.is_current(view, now)):
        facts.append(f"last seen {duration(now.wall - view.state.answered.wall)} ago")
    facts += [f"{name}={value}" for name, value in target.labels.items() if value]
    return Line(target.key, links.page(target.key), badges.cluster_badge(view, now), facts)


def member_line(member: Member, now: Moment) -> Line:
    """With Ray's status, and the count of its replicas."""
    view, name, deployment = member
    key, badge = view.target.key, badges.application_badge(view, name, now)
    state = view.state.applications.get(name)
    facts = []
    if state and view.state.shows(state):
        shown = state.deployments.values() if deployment is None else [state.deployments[deployment]]
        listed = [each for each in shown if not each.gone]
        status = state.seen.status if deployment is None else state.deployments[deployment].seen.status
        facts.append(status if badge.tone != "unknown" else f"was {status}")
        if listed:
            facts.append(
                f"{sum(map(live_replicas, listed)):,}/{sum(map(wanted_replicas, listed)):,} replicas"
            )
        if state.problem and deployment in (None, state.problem.deployment):
            facts.append(state.problem.reason)
        if state.seen.route_prefix and deployment is None:
            facts.append(state.seen.route_prefix)
    if deployment is None:
        return Line(name, links.page(key, name), badge, facts, key)
    if badge.tone != "unknown":
        availability = view.verdict.applications[name].deployments.get(deployment, "unknown")
        badge = Badge("ok" if availability == "serving" else badge.tone, availability)
    return Line(deployment, links.deployment_page(key, name, deployment), badge, facts, f"{key} / {name}")
