"""Which replicas started and left between two answers. docs/events.md gives the rules."""

from collections.abc import Mapping
from itertools import filterfalse
from typing import Literal

from msgspec import Struct

from exporter.serve.snapshot import LIVE_STATES, STOPPED_STATES, Deployment
from exporter.tracking.state import DeploymentState, ExitCause

_FAILURE_TRIGGERS = ("HEALTH_CHECK_FAILED", "UNSPECIFIED")

# Ray is asked about all but the first two.
Guess = Literal["planned", "drained", "stopped", "failed", "surely_failed"]


class Turnover(Struct, frozen=True, gc=False):
    """A deployment's live replicas, and how they differ from the answer before."""

    live: Mapping[str, ExitCause]
    started: list[str]
    left: Mapping[str, Guess]


def follow_replicas(
    before: DeploymentState, current: Deployment, deleting: bool, controller_changed: bool, baseline: bool
) -> Turnover:
    """Compares the replicas of two answers."""
    was_live = before.live
    live = _live(before, current, deleting, controller_changed, baseline)
    started = list(filterfalse(was_live.__contains__, live))
    if len(was_live) + len(started) == len(live):
        return Turnover(live, started, {})
    left = {replica: was_live[replica] for replica in filterfalse(live.__contains__, was_live)}
    if deleting:
        return Turnover(live, started, dict.fromkeys(left, "planned"))
    return Turnover(live, started, _guess(left, before, current, controller_changed))


def _live(
    before: DeploymentState, current: Deployment, deleting: bool, controller_changed: bool, baseline: bool
) -> dict[str, ExitCause]:
    all_running = current.replica_counts.get("RUNNING") == len(current.replicas)
    if all_running and not (deleting or before.counted_early):
        return dict.fromkeys(current.replicas, "open")
    live: dict[str, ExitCause] = {}
    for replica, state in current.replicas.items():
        if replica not in before.live:
            runs = state == "RUNNING" or (baseline and state in LIVE_STATES)
            if replica in before.counted_early or not runs:
                continue
        elif state in STOPPED_STATES:
            continue
        if deleting:
            live[replica] = "planned"
        elif state == "PENDING_MIGRATION":
            live[replica] = "draining"
        elif state == "RECOVERING" and (controller_changed or before.live.get(replica) == "lost"):
            live[replica] = "lost"  # unless the new controller finds it alive
        else:
            live[replica] = "open"
    return live


def count_live(seen: Deployment, live: Mapping[str, ExitCause]) -> int:
    """A new controller also calls RECOVERING the replicas that never ran."""
    if "RECOVERING" not in seen.replica_counts:
        return seen.live_replicas
    never_ran = [each for each, state in seen.replicas.items() if state == "RECOVERING" and each not in live]
    return seen.live_replicas - len(never_ran)


def guess_unlisted(cause: ExitCause, controller_changed: bool) -> Guess:
    """Why a replica left whose whole deployment is gone."""
    if cause == "draining":
        return "drained"
    return "surely_failed" if cause == "lost" or (cause == "open" and controller_changed) else "planned"


def _guess(
    left: Mapping[str, ExitCause], before: DeploymentState, current: Deployment, controller_changed: bool
) -> dict[str, Guess]:
    guesses = {replica: guess_unlisted(cause, controller_changed) for replica, cause in left.items()}
    if controller_changed:
        return guesses
    # A planned stop takes a while, so one that is still STOPPING is the likelier to be surplus.
    undecided = [replica for replica, cause in left.items() if cause == "open"]
    undecided.sort(key=lambda replica: replica not in current.replicas)
    were_serving = len(before.live) - (len(left) - len(undecided))
    targets = [target for target in (before.target, current.target) if target is not None]
    surplus = were_serving - min(targets, default=were_serving)

    # After a failed rollout Ray stops no replica, and its status no longer tells of a crash.
    rollout_over = before.seen.status == current.status == "DEPLOY_FAILED" and not before.hiding
    sick = current.status == "UNHEALTHY" or current.trigger in _FAILURE_TRIGGERS or rollout_over
    only_scaling = not sick and len(undecided) <= surplus
    for position, replica in enumerate(undecided):
        if position < surplus:
            guesses[replica] = "planned" if only_scaling else "stopped"
        elif before.seen.replicas.get(replica) == "UPDATING" and current.message.says_start_failed:
            guesses[replica] = "surely_failed"  # its reconfigure raised
        else:
            guesses[replica] = "failed" if sick else "stopped"
    return guesses
