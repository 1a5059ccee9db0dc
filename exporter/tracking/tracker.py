"""The step from the last state and a new snapshot to the next state and its events."""

from dataclasses import replace

from exporter.serve.snapshot import Snapshot
from exporter.tracking import applications
from exporter.tracking.events import Event, Recorder
from exporter.tracking.state import NEVER, ApplicationState, ClusterState, Moment, Step

HISTORY_KEPT = 500


def advance(
    before: ClusterState, snapshot: Snapshot, now: Moment, stale_after: float
) -> tuple[ClusterState, list[Event]]:
    if snapshot.controller is None:
        return age(before, now, answered=False), []

    baseline = before.controller is None
    controller, last = snapshot.controller, before.controller or snapshot.controller
    replaced = controller.actor != last.actor
    if not (replaced or controller.process):
        controller = last
    changed = replaced or last.process not in (None, controller.process)
    step = Step(now, Recorder(now.wall), changed, replaced)
    counts = before.counts
    if changed or (not baseline and snapshot.proxies != before.proxies):
        turned = [
            status == "UNHEALTHY" and before.proxies.get(node) != status
            for node, status in snapshot.proxies.items()
        ]
        found = {
            "controller_restarted": int(changed and not replaced),
            "controller_replaced": int(replaced),
            "proxy_unhealthy": sum(turned),
        }
        counts = step.recorder.add(counts, found, None, None)

    members = _follow_applications(step, before, snapshot)
    events = step.recorder.events
    state = ClusterState(
        controller=controller,
        baseline=now.wall if baseline else before.baseline,
        proxies=snapshot.proxies,
        target_capacity=snapshot.target_capacity,
        applications=members,
        unreadable=snapshot.unreadable,
        unread_baseline=snapshot.unreadable if baseline else before.unread_baseline & snapshot.unreadable,
        counts=counts,
        history=(*before.history, *events)[-HISTORY_KEPT:] if events else before.history,
        fresh_until=now.monotonic + stale_after,
        stale=False,
    )
    return age(state, now, answered=True), events


def age(state: ClusterState, now: Moment, answered: bool) -> ClusterState:
    """What time alone does. `answered` says that the last poll reached a controller."""
    due = [
        name
        for name, member in state.applications.items()
        if now.monotonic
        >= min(member.forget_at, member.next_forget_at, NEVER if member.stale else member.stale_at)
    ]
    if due:
        members = dict(state.applications)
        for name in due:
            if members[name].forget_at <= now.monotonic:
                del members[name]
            else:
                members[name] = applications.aged(members[name], now.monotonic)
        state = replace(state, applications=members)
    if not (answered or state.stale) and now.monotonic >= state.fresh_until:
        state = replace(state, stale=True)
    return state


def _follow_applications(step: Step, before: ClusterState, snapshot: Snapshot) -> dict[str, ApplicationState]:
    members = dict(before.applications)
    for name, application in snapshot.applications.items():
        known = members.get(name)
        same = known and known.seen is application and known.forget_at == known.stale_at == NEVER
        if step.controller_changed or not same:
            baseline = before.controller is None or name in before.unread_baseline
            members[name] = applications.update(step, name, known, application, baseline)

    for name in sorted(members.keys() - snapshot.applications.keys()):
        if members[name].gone:
            continue
        if name in snapshot.unreadable:
            members[name] = applications.unreadable(step, members[name], before.fresh_until)
        else:
            members[name] = applications.gone(step, name, members[name])
    return members
