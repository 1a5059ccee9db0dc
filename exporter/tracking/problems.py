"""Which problem a deployment or an application has."""

from collections.abc import Iterable

from exporter.serve.problems import REASONS
from exporter.serve.snapshot import Deployment, Message
from exporter.tracking.clock import NEVER, Moment, Since
from exporter.tracking.state import Problem, Starts

WAIT_FOR_A_NODE = 30
_UNPLACED = ("not_scheduled", "slow_runtime_env")


def deployment_problem(
    name: str, before: Problem | None, current: Deployment, starts: Starts, since: Since
) -> tuple[Problem | None, float]:
    """Also gives the time at which a replica will have waited too long for a node."""
    if current.message.reason is None and not current.unplaced:
        return None, NEVER
    problem = from_message(before, current.message, name, since)
    due = min([starts.begun[replica] for replica in current.unplaced], default=NEVER) + WAIT_FOR_A_NODE
    # Once it waits, it does so until every replica has a node, whichever ones the autoscaler calls off.
    goes_on = bool(current.unplaced and before and before.reason in _UNPLACED)
    if not (goes_on or since.monotonic >= due or current.message.reason == "not_scheduled"):
        return problem, due
    if current.message.reason == "runtime_env_failed":
        return problem, NEVER

    installing = _waits_for_runtime_env(before, current)
    told = problem or before
    return Problem(
        reason="slow_runtime_env" if installing else "not_scheduled",
        message=told.message if told else current.message.text,
        error=told.error if told else None,
        deployment=name,
        since=before.since if before and before.reason in _UNPLACED else _wait_began(due, since),
        required_resources=None if installing else current.required_resources,
    ), NEVER


def from_message(
    before: Problem | None, message: Message, deployment: str | None, since: Since
) -> Problem | None:
    """The problem that Ray describes. `before` is that of the same release."""
    if message.reason is None:
        return None
    if before and before.reason == message.reason:
        since = before.since
    # A restarted controller, or a wait, puts general text in the place of the error.
    if before and _has_exception(before) and not (message.error and message.error.exception):
        return Problem(message.reason, before.message, before.error, deployment, since)
    return Problem(message.reason, message.text, message.error, deployment, since)


def first_problem(problems: Iterable[Problem | None]) -> Problem | None:
    """The one whose reason has precedence."""
    return min(filter(None, problems), key=lambda problem: REASONS.index(problem.reason), default=None)


def _has_exception(problem: Problem) -> bool:
    return bool(problem.error and problem.error.exception)


def _waits_for_runtime_env(before: Problem | None, current: Deployment) -> bool:
    if not current.installs_runtime_env:
        return False
    if current.message.has_room is not None:
        return current.message.has_room
    if before and before.reason in _UNPLACED:
        return before.reason == "slow_runtime_env"
    return not current.required_resources


def _wait_began(due: float, since: Since) -> Since:
    if due > since.monotonic:
        return since
    now = Moment(since.time, since.monotonic)
    return Since(*now.at(now.wall - (now.monotonic - due) - WAIT_FOR_A_NODE), since.at_least)
