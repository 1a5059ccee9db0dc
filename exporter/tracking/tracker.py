"""The steps from one state of a cluster to the next: an answer, Ray's findings, or time alone."""

from msgspec.structs import replace

from exporter.serve.lookups import Question
from exporter.serve.snapshot import Snapshot
from exporter.tracking import applications, departures
from exporter.tracking.clock import NEVER, Moment, Since
from exporter.tracking.events import Event
from exporter.tracking.proxies import follow_proxies, proxies_due
from exporter.tracking.state import ApplicationState, ClusterState, Step, with_time

HISTORY_KEPT = 50  # for the status; the store has the rest
_OPEN_EVENTS_KEPT = 1000
LOST_FOR_GOOD = 24 * 3600  # after this, an application that went with its controller is not awaited


def advance(
    before: ClusterState, snapshot: Snapshot, now: Moment, stale_after: float
) -> tuple[ClusterState, Step]:
    """Compares an answer with the last one that came from a controller."""
    step = Step(now, before.answered.wall if before.answered else -NEVER, config_id=snapshot.config_id)
    if snapshot.controller is None:
        return age(step, before, answered=False), step

    baseline = before.baseline is None
    controller, last = snapshot.controller, before.controller or snapshot.controller
    replaced = controller.actor != last.actor
    if not (replaced or controller.process):
        controller = last
    changed = replaced or last.process not in (None, controller.process)
    step.controller_changed, step.controller_replaced = changed, replaced
    step.interrupted = replaced or (changed and before.stale)

    proxies, proxy_events = follow_proxies(step, before, snapshot)
    counts = before.counts
    if not baseline:
        found = {"controller_restarted": int(changed and not replaced), "controller_replaced": int(replaced)}
        counts = step.count_all(counts, {**found, **proxy_events}, None, None)

    unread_baseline = snapshot.unreadable if baseline else before.unread_baseline & snapshot.unreadable
    changed_at = before.controller_changed_at
    state = replace(
        before,
        controller=controller,
        replaced_controller=last.actor if replaced else before.replaced_controller,
        baseline=now.wall if baseline else before.baseline,
        answered=now,
        api_type=snapshot.api_type,
        proxies=proxies,
        wants_proxies=snapshot.wants_proxies,
        proxies_due=proxies_due(step, before, snapshot),
        target_capacity=snapshot.target_capacity,
        config_id=snapshot.config_id,
        applications=_follow_applications(step, before, snapshot),
        lost=_follow_lost(step, before, snapshot),
        unapplied=snapshot.unapplied,
        unreadable=snapshot.unreadable,
        unread_baseline=unread_baseline,
        controller_changed_at=with_time(changed_at, now) if changed else changed_at,
        counts=counts,
        fresh_until=now.monotonic + stale_after,
        stale=False,
    )
    return age(step, state, answered=True), step


def questions(state: ClusterState, monotonic: float) -> list[Question]:
    """What to ask Ray now. Replicas that left come first, then the applications that have waited longest."""
    due = [(member.ask_at, name) for name, member in state.applications.items() if member.ask_at <= monotonic]
    return [
        question
        for _, name in sorted(due)
        for member, deployment in state.applications[name].deployments.items()
        for question in departures.questions((name, member), deployment, monotonic)
    ]


def age(
    step: Step, state: ClusterState, answered: bool, findings: departures.Findings = departures.NO_FINDINGS
) -> ClusterState:
    """What time and Ray's findings do. `answered` says that the last poll reached a controller."""
    now = step.now.monotonic
    changed: dict[str, ApplicationState | None] = {}
    for name, member in state.applications.items():
        if member.forget_at <= now:
            changed[name] = None
            continue
        if member.next_forget_at <= now or (member.stale_at <= now and not member.stale):
            member = changed[name] = applications.aged(member, now)
        if member.ask_at <= now:
            changed[name] = _learn(step, name, member, findings)
    if changed:
        members = {**state.applications, **changed}
        state = replace(state, applications={name: member for name, member in members.items() if member})
    if not (answered or state.stale) and now >= state.fresh_until:
        state = replace(state, stale=True)
    return _with_events(step, state) if step.events or step.revised_exits else state


def _learn(step: Step, name: str, state: ApplicationState, findings: departures.Findings) -> ApplicationState:
    members = {
        member: departures.learn(step, (name, member), deployment, findings)
        if departures.next_question_at(deployment) <= step.now.monotonic
        else deployment
        for member, deployment in state.deployments.items()
    }
    return applications.with_deployments(state, members)


def _with_events(step: Step, state: ClusterState) -> ClusterState:
    history = state.history
    if step.revised_exits:
        history = tuple(_revised(step, event) for event in history)
    totals = dict(state.totals)
    for event in step.events:
        totals[event.level, event.kind] = totals.get((event.level, event.kind), 0) + event.number
    history = (*history, *step.events)
    # A cause can still change for a while, and the change is made to the event here.
    young = step.now.wall - departures.RECHECK_FOR
    open_to_change = [event for event in history[:-HISTORY_KEPT] if event.exits and event.time > young]
    return replace(
        state, history=(*open_to_change[-_OPEN_EVENTS_KEPT:], *history[-HISTORY_KEPT:]), totals=totals
    )


def _revised(step: Step, event: Event) -> Event:
    exits = tuple(step.revised_exits.get(each.placement, each) for each in event.exits)
    if exits != event.exits:
        event = replace(event, exits=exits)
        step.revised_events.append(event)
    return event


def _is_watched(state: ApplicationState, snapshot: Snapshot) -> bool:
    return snapshot.api_type in ("all", state.seen.source)


def _follow_applications(step: Step, before: ClusterState, snapshot: Snapshot) -> dict[str, ApplicationState]:
    members = dict(before.applications)
    for name, application in snapshot.applications.items():
        known = members.get(name)
        if (
            known
            and known.seen is application
            and known.forget_at == known.stale_at == NEVER
            and known.review_at > step.now.monotonic
            and not step.controller_changed
        ):
            continue
        newly_watched = known is None and before.api_type not in ("all", application.source)
        baseline = before.baseline is None or name in before.unread_baseline or newly_watched
        members[name] = applications.update(step, name, known, application, baseline)

    for name in sorted(members.keys() - snapshot.applications.keys()):
        if members[name].gone:
            continue
        if name in snapshot.unreadable:
            members[name] = applications.unreadable(step, members[name], before.fresh_until)
        elif before.baseline is None or not _is_watched(members[name], snapshot):
            del members[name]  # we did not see it go
        else:
            members[name] = applications.gone(step, name, members[name])
    return members


def _follow_lost(step: Step, before: ClusterState, snapshot: Snapshot) -> dict[str, Since]:
    if not (before.lost or step.controller_replaced):
        return {}
    had = {name: known for name, known in before.applications.items() if not known.gone}
    lost = dict(before.lost)
    if step.controller_replaced:
        for name, known in had.items():
            if known.seen.status != "DELETING" and _is_watched(known, snapshot):
                lost.setdefault(name, Since(*step.now))
    for name, since in list(lost.items()):
        if current := snapshot.applications.get(name):
            settled = current.status in ("RUNNING", "DELETING")
        else:  # it may have come back and been deleted
            settled = name in had and not step.controller_replaced and name not in snapshot.unreadable
        if settled or since.seconds(step.now) > LOST_FOR_GOOD:
            del lost[name]
    return lost
