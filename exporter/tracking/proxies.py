"""A cluster's proxies, from one answer to the next."""

from collections.abc import Mapping

from msgspec.structs import replace

from exporter.serve.snapshot import Snapshot
from exporter.tracking.clock import NEVER
from exporter.tracking.events import Tally
from exporter.tracking.state import ClusterState, ProxyState, Step, with_time

TIME_TO_START = 30
LEAVING = ("DRAINING", "DRAINED")
_REMEMBERED_FOR = 120  # Ray can drop a bad proxy for a while before it starts the next


def follow_proxies(
    step: Step, before: ClusterState, snapshot: Snapshot
) -> tuple[Mapping[str, ProxyState], Tally]:
    """Each node's proxy, and the events of getting there."""
    now = step.now.monotonic
    proxies = {}
    turned_unhealthy = restarted = 0
    for node, current in snapshot.proxies.items():
        known = before.proxies.get(node)
        turned_unhealthy += current.status == "UNHEALTHY" and not (known and known.status == "UNHEALTHY")
        if known is None or known.status in LEAVING or step.controller_changed:
            proxies[node] = ProxyState(current.status, current.actor, excused_until=now + TIME_TO_START)
        elif known.actor and current.actor not in (None, known.actor):
            restarted += 1
            restarted_at = with_time(known.restarted_at, step.now)
            proxies[node] = ProxyState(current.status, current.actor, now, restarted_at)
        else:
            actor = current.actor or known.actor
            proxies[node] = replace(known, status=current.status, actor=actor, forget_at=NEVER)
    if not step.controller_changed:
        for node, known in before.proxies.items():
            if node not in proxies and known.forget_at > now and known.status not in LEAVING:
                proxies[node] = replace(known, forget_at=min(known.forget_at, now + _REMEMBERED_FOR))
    return proxies, {"proxy_unhealthy": turned_unhealthy, "proxy_restarted": restarted}


def proxies_due(step: Step, before: ClusterState, snapshot: Snapshot) -> float:
    """From when a proxy should work."""
    just_started = before.baseline is None and not snapshot.applications
    return (
        step.now.monotonic + TIME_TO_START if step.controller_changed or just_started else before.proxies_due
    )
