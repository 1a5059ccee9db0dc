"""The verdict on one cluster."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from exporter.tracking.clock import Moment, Since
from exporter.tracking.proxies import LEAVING
from exporter.tracking.state import ProxyState
from exporter.verdict.applications import UNJUDGED, cut_off, judge_absent, judge_listed
from exporter.verdict.context import Context, health_of
from exporter.verdict.model import (
    HEALTHS,
    ApplicationVerdict,
    Availability,
    Condition,
    Diagnosis,
    Upgrade,
    Verdict,
)
from exporter.verdict.repeats import LOOP_HOLD, LOOP_WINDOW, is_pattern
from exporter.verdict.view import ClusterView

_TIME_TO_COME_UP = 15 * 60
_RESTART_WINDOW = 30 * 60
_OWN_TO_THE_SERVICE = ("unreachable", "no_controller", "no_endpoints", "service_invalid", "no_cluster")


def judge(view: ClusterView, now: Moment) -> Verdict:
    """The next verdict, from the view's state and the verdict that it holds. Incidents follow from it."""
    before, target = view.verdict, view.target
    if view.removed:
        return Verdict(now, "ok", incidents=before.incidents)
    upgrade = _follow_upgrade(view, now)
    context = Context(
        now=now,
        earlier={each.key: each for each in (*before.conditions, *before.out_of_sight)},
        takes_traffic=target.traffic_ratio > 0,
        coming_up=bool(
            upgrade and not target.traffic_ratio and upgrade.pending.seconds(now) < _TIME_TO_COME_UP
        ),
        first_look=view.polls.total == 1,
    )
    if view.in_sight:
        availability, conditions, applications = _in_sight(context, view, upgrade)
        out_of_sight = []
    else:
        availability, conditions, applications = "unknown", list(_outage(context, view)), before.applications
        # Until the first poll has ended, that goes for all that the last process knew.
        decided = _OWN_TO_THE_SERVICE if view.polls.outage or view.clusterless else ()
        out_of_sight = [each for each in context.earlier.values() if each.kind not in decided]
    conditions += _of_the_service(context, view, conditions, applications)
    if availability == "down" or any(each.kind == "no_endpoints" for each in conditions):
        availability = "down"
        applications = {name: cut_off(context, each) for name, each in applications.items()}

    healths = {each.health for each in applications.values()} if view.in_sight else {"attention"}
    health = min([health_of(conditions, calm=True), *healths], key=HEALTHS.index)
    conditions.sort(key=lambda condition: condition.severity != "critical")
    return Verdict(
        now,
        health,
        availability,
        tuple(conditions),
        tuple(out_of_sight),
        applications,
        before.incidents,
        upgrade,
    )


def _outage(context: Context, view: ClusterView) -> Iterator[Condition]:
    outage = view.polls.outage
    if outage is None or context.coming_up:
        return
    # A head that keeps crashing before Serve is up gives both. It is one outage.
    if outage.reason == "no_controller" or ("no_controller", None, None) in context.earlier:
        yield context.condition("no_controller", None, Diagnosis(reason=outage.reason))
    else:
        yield context.condition("unreachable", None, Diagnosis(reason=outage.reason), outage.since)


def _in_sight(
    context: Context, view: ClusterView, upgrade: Upgrade | None
) -> tuple[Availability, list[Condition], Mapping[str, ApplicationVerdict]]:
    availability, conditions = _proxies(context, view)
    applications = _applications(replace(context, no_proxy_works=availability == "down"), view)
    for application in applications.values():
        conditions += application.conditions
    if not context.coming_up:
        never_taken = sorted(view.state.unapplied.difference(applications))
        conditions += [context.condition("config_not_applied", name) for name in never_taken]
    if context.keeps_happening(
        ("controller_restarting", None, None), view.state.controller_changed_at, _RESTART_WINDOW
    ):
        conditions.append(context.condition("controller_restarting"))
    if upgrade and not conditions and context.is_stuck(("upgrade_stuck", None, None), upgrade.idle):
        conditions.append(context.condition("upgrade_stuck", since=upgrade.idle))
    return availability, conditions, applications


def _applications(context: Context, view: ClusterView) -> dict[str, ApplicationVerdict]:
    state, before = view.state, view.verdict.applications
    verdicts = {}
    for name, application in state.applications.items():
        earlier = before.get(name, UNJUDGED)
        if earlier.settled_for is application and name not in state.unapplied:
            verdicts[name] = earlier
        elif not application.gone:
            verdicts[name] = judge_listed(context, name, application, state, earlier)
    # A RayService says which applications it wants, so nothing else is awaited there.
    lost = () if view.target.service and view.target.expected is not None else state.lost
    for name in sorted(view.expected.union(lost, state.unreadable).difference(verdicts)):
        verdicts[name] = judge_absent(context, name, state)
    return verdicts


def _proxies(context: Context, view: ClusterView) -> tuple[Availability, list[Condition]]:
    now = context.now.monotonic
    proxies = [proxy for proxy in view.state.listed_proxies() if proxy.status not in LEAVING]
    working = sum(_works(proxy, now) for proxy in proxies)
    starting = sum(proxy.status == "STARTING" and now < proxy.excused_until for proxy in proxies)
    earlier = context.earlier.get(("proxies_failing", None, None))
    # A proxy that is merely starting begins no outage, but ends none either.
    overdue = now >= view.state.proxies_due and not starting
    none_works = not working and view.state.wants_proxies and (overdue or earlier)
    if context.coming_up or not (none_works or working + starting < len(proxies)):
        return "serving", []
    reason = "proxy_restarting" if any(proxy.restarted_at for proxy in proxies) else "proxy_unhealthy"
    diagnosis = Diagnosis(reason=reason if proxies else "no_proxy", replicas=(working, max(1, len(proxies))))
    condition = context.condition(
        "proxies_failing", None, diagnosis, severity=None if none_works else "warning"
    )
    return "down" if none_works else "degraded", [condition]


def _works(proxy: ProxyState, now: float) -> bool:
    # New Ray replaces a bad proxy at once, and never shows it as UNHEALTHY.
    looping = is_pattern(proxy.restarted_at, LOOP_WINDOW) and now - proxy.restarted_at[-1] < LOOP_HOLD
    return proxy.status not in ("STARTING", "UNHEALTHY") and not looping


def _of_the_service(
    context: Context,
    view: ClusterView,
    others: Sequence[Condition],
    applications: Mapping[str, ApplicationVerdict],
) -> list[Condition]:
    service, conditions = view.target.service_state, []
    if service is None or (view.target.role == "pending" and service.upgrade):
        return []  # during an upgrade, the active cluster carries them
    if service.invalid:
        conditions.append(context.condition("service_invalid"))
    elif view.clusterless:
        conditions.append(context.condition("no_cluster"))
    all_failing = bool(applications) and all(each.health == "failing" for each in applications.values())
    told = all_failing or any(each.severity == "critical" and each.application is None for each in others)
    if service.has_served and service.no_endpoints and not told:
        # It is the service's outage, also if all that is left of it is a cluster without traffic.
        conditions.append(replace(context, takes_traffic=True).condition("no_endpoints"))
    return conditions


def _follow_upgrade(view: ClusterView, now: Moment) -> Upgrade | None:
    if view.target.role != "pending":
        return None
    before, ratio, since = view.verdict.upgrade, view.target.traffic_ratio, Since(*now)
    if before is None:
        return Upgrade(since, ratio, since)
    deploying = any(each.seen.status != "RUNNING" for _, each in view.state.current())
    moving = deploying or ratio != before.traffic_ratio or not view.in_sight
    return Upgrade(before.pending, ratio, since if moving else before.idle)
