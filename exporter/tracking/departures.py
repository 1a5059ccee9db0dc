"""Replicas that left or are hidden: what to ask Ray about them, and how its findings count."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from msgspec.structs import replace

from exporter.serve.lookups import PLANNED_CAUSES, Finding, Question
from exporter.serve.placements import Placement, Placements
from exporter.serve.snapshot import Deployment
from exporter.serve.tracebacks import Error
from exporter.tracking.clock import NEVER
from exporter.tracking.events import Event, Exit
from exporter.tracking.replicas import Guess
from exporter.tracking.state import Departure, DeploymentState, Hiding, Names, Recheck, Step, with_time

EXITS_IN_AN_EVENT = 100
_FAILED_REPLICAS_KEPT = 5
_DEADLINE = 15  # a departure counts by its guess if no finding has come by then
_RECHECK_EVERY, RECHECK_FOR = 5, 90
_HIDDEN_ASKED_ABOUT, _HIDDEN_ASK_EVERY = 5, 10
_PAST_ASK_EVERY = 30
_SIGN_OF_LIFE_LASTS = 300  # long enough for the turn of each of a thousand hidden deployments

Findings = Mapping[Question, Finding]
NO_FINDINGS: Findings = {}


def depart(
    step: Step,
    names: Names,
    state: DeploymentState,
    left: Mapping[str, Guess],
    placements: Placements,
    error: Error | None = None,
) -> DeploymentState:
    """Counts the replicas that left for a known cause. The others wait for a finding."""
    stopped = list(left.values()).count("planned")
    if stopped == len(left):
        return replace(state, counts=step.count_all(state.counts, {"replica_stopped": stopped}, *names))
    exits, departures = [], []
    for placement in placements.of(left):
        guess = left[placement.replica]
        if guess == "drained":
            exits.append(Exit(placement, "drained"))
        elif guess != "planned":
            known_error = error if guess == "surely_failed" else None
            departures.append(Departure(placement, guess, step.now.monotonic + _DEADLINE, known_error))
    state = _count(step, names, replace(state, departures=(*state.departures, *departures)), exits, stopped)
    # Another head knows nothing of them, and nor can Ray be asked about an actor that it never named.
    unanswerable = {
        Question("left", *names, each.placement): Finding()
        for each in departures
        if step.controller_replaced or not (each.placement.actor or each.placement.node)
    }
    return learn(step, names, state, unanswerable) if unanswerable else state


def hide(step: Step) -> Hiding:
    """The answer before this one was the last sign of life."""
    last_seen = step.since_last_answer(-NEVER).monotonic
    return Hiding(ask_at=step.now.monotonic, alive_until=last_seen + _SIGN_OF_LIFE_LASTS)


def still_suspect(
    rechecks: tuple[Recheck, ...], current: Deployment, started: Sequence[str]
) -> tuple[Recheck, ...]:
    """A node on which a replica has since started was not what killed the one before."""
    if not (rechecks and started):
        return rechecks
    alive = {placement.node for placement in current.placements.of(started)}
    return tuple(recheck for recheck in rechecks if recheck.placement.node not in alive)


def next_question_at(state: DeploymentState) -> float:
    """When there will be something to ask or to settle."""
    if state.departures:
        return -NEVER
    if not (state.rechecks or state.hiding):
        return state.ask_past_at
    times = [state.ask_past_at, *(recheck.at for recheck in state.rechecks)]
    if state.hiding and state.live:
        times.append(state.hiding.ask_at)
    return min(times)


def questions(names: Names, state: DeploymentState, monotonic: float) -> Iterator[Question]:
    """What is due to be asked about this deployment."""
    for departure in state.departures:
        yield Question("left", *names, departure.placement)
    for recheck in state.rechecks:
        if recheck.at <= monotonic:
            yield Question("node", *names, recheck.placement)
    if state.hiding and state.hiding.ask_at <= monotonic:
        for placement in _sample(state):
            yield Question("hidden", *names, placement)
    if state.ask_past_at <= monotonic:
        yield Question("past", *names)


def learn(step: Step, names: Names, state: DeploymentState, findings: Findings) -> DeploymentState:
    """Counts each departure that has a finding, or has waited too long for one."""
    now = step.now.monotonic
    state = _learn_of_past(step, names, state, findings)
    state = _learn_of_nodes(step, names, state, findings)
    state, found = _learn_of_hidden(step, names, state, findings)
    waiting = []
    for departure in state.departures:
        finding = findings.get(Question("left", *names, departure.placement))
        if finding or now >= departure.deadline:
            found.append((departure.placement, _decide(departure, finding or Finding())))
        else:
            waiting.append(departure)
    suspects = [placement for placement, finding in found if finding.suspects_node and placement.node]
    rechecks = [Recheck(placement, now + _RECHECK_EVERY, now + RECHECK_FOR) for placement in suspects]
    state = replace(
        state, departures=tuple(waiting), rechecks=(*state.rechecks, *rechecks)[-EXITS_IN_AN_EVENT:]
    )
    exits = [Exit(placement, each.cause, each.error) for placement, each in found if each.cause != "stopped"]
    return _count(step, names, state, exits, len(found) - len(exits))


def _decide(departure: Departure, finding: Finding) -> Finding:
    if departure.guess == "stopped":
        return Finding("stopped") if finding.cause == "unknown" else finding
    if departure.guess == "surely_failed" and finding.cause in (*PLANNED_CAUSES, "unknown"):
        return Finding("crashed", departure.error) if departure.error else Finding()
    return finding


def _sample(state: DeploymentState) -> list[Placement]:
    return state.placements.of(islice(state.live, _HIDDEN_ASKED_ABOUT))


def _learn_of_hidden(
    step: Step, names: Names, state: DeploymentState, findings: Findings
) -> tuple[DeploymentState, list[tuple[Placement, Finding]]]:
    asked = [Question("hidden", *names, placement) for placement in _sample(state)] if state.hiding else []
    found = [(question.placement, findings[question]) for question in asked if question in findings]
    if not (found and state.hiding):
        return state, []
    now = step.now.monotonic
    causes = {finding.cause for _, finding in found}
    dead = [(placement, finding) for placement, finding in found if finding.cause not in ("alive", "unknown")]
    names_of_dead = {placement.replica for placement, _ in dead}
    live = {replica: cause for replica, cause in state.live.items() if replica not in names_of_dead}
    if "alive" in causes:
        hiding = Hiding(now + _HIDDEN_ASK_EVERY, now + _SIGN_OF_LIFE_LASTS)
    elif "unknown" in causes:
        hiding = Hiding(now + _HIDDEN_ASK_EVERY, -NEVER)
    else:
        hiding = state.hiding  # the next few are asked about at once
    bounds = state.seen.autoscaling
    scaled_to_zero = not live and causes == {"stopped"} and bounds and bounds.min_replicas == 0
    return replace(
        state,
        live=live,
        hiding=hiding,
        counted_early=state.counted_early | names_of_dead,
        target=0 if scaled_to_zero else state.target,
    ), dead


def _learn_of_past(step: Step, names: Names, state: DeploymentState, findings: Findings) -> DeploymentState:
    finding = findings.get(Question("past", *names)) if state.ask_past_at != NEVER else None
    if finding is None:
        return state
    if finding.cause == "unknown":
        return replace(state, ask_past_at=step.now.monotonic + _PAST_ASK_EVERY)
    return replace(state, ask_past_at=NEVER, capacity=replace(state.capacity, served=finding.cause == "ran"))


def _learn_of_nodes(step: Step, names: Names, state: DeploymentState, findings: Findings) -> DeploymentState:
    if not state.rechecks:
        return state
    now = step.now.monotonic
    rechecks, lost = [], {}
    for recheck in state.rechecks:
        finding = findings.get(Question("node", *names, recheck.placement))
        if finding and finding.cause != "unknown":
            lost[recheck.placement] = Exit(recheck.placement, "node_lost", finding.error)
        elif now < recheck.until:
            rechecks.append(replace(recheck, at=now + _RECHECK_EVERY) if finding else recheck)
    step.revised_exits.update(lost)
    failed_replicas = tuple((time, lost.get(each.placement, each)) for time, each in state.failed_replicas)
    return replace(state, rechecks=tuple(rechecks), failed_replicas=failed_replicas)


def _count(
    step: Step, names: Names, state: DeploymentState, exits: Sequence[Exit], stopped: int
) -> DeploymentState:
    """`stopped` is the number of planned stops beyond those in `exits`."""
    drained = tuple([each for each in exits if each.cause == "drained"])
    failed = tuple([each for each in exits if each.cause != "drained"])
    now, counts = step.now, state.counts
    for kind, number, named in (
        ("stopped", stopped + len(drained), drained),
        ("failed", len(failed), failed),
    ):
        if number:
            event = Event(now.wall, *names, f"replica_{kind}", number, named[:EXITS_IN_AN_EVENT])
            counts = step.count(counts, event)
    if not failed:
        return replace(state, counts=counts)
    capacity = state.capacity
    if capacity.lost_at is None and len(state.live) < capacity.reached:
        capacity = replace(capacity, lost_at=now.wall)
    # Those with a known cause go last, so that they are the ones kept.
    newest = [(now.wall, each) for each in sorted(failed, key=lambda each: each.cause != "unknown")]
    return replace(
        state,
        counts=counts,
        capacity=capacity,
        failed_at=with_time(state.failed_at, now),
        failed_replicas=(*state.failed_replicas, *newest)[-_FAILED_REPLICAS_KEPT:],
    )
