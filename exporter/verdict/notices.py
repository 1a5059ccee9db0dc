"""The verdict in sentences. They hold none of Ray's free text, so they are fit for the log."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from exporter.text import lasted
from exporter.tracking.clock import Moment, Since
from exporter.tracking.polls import Outage
from exporter.tracking.sentences import owner_name
from exporter.tracking.state import ApplicationState, Problem
from exporter.verdict.kinds import KINDS
from exporter.verdict.model import Condition
from exporter.verdict.view import ClusterView

_WAITS = {
    "not_scheduled": "to be scheduled",
    "slow_runtime_env": "for its runtime_env",
    "slow_start": "for a replica to initialize",
}
_NO_APPLICATIONS = (
    "Serve has no declarative application. To watch those from serve.run() too, "
    "pass --ray.api-type=all (api_type: all in a config)."
)


class Notice(NamedTuple):
    """Something that lasts, as opposed to an event."""

    kind: str
    application: str | None
    deployment: str | None
    say: Callable[[], str]  # the log tells of few of them, so the text is made on demand
    condition: Condition | None = None


def summary(condition: Condition) -> str:
    """What is wrong, in a few words."""
    _, application, deployment = condition.key
    return KINDS[condition.kind].summary.format(owner=owner_name(application, deployment))


def details(condition: Condition) -> list[str]:
    """What to act on."""
    diagnosis = condition.diagnosis
    deployment, cause, replicas = diagnosis.deployment, diagnosis.cause, diagnosis.replicas
    facts = [diagnosis.reason, diagnosis.exception, cause and f"last replica: {cause}"]
    if replicas:
        what = "proxies work" if deployment is None else f"replicas of {deployment} live"
        facts.insert(0, f"{replicas[0]}/{replicas[1]} {what}")
    return list(filter(None, facts))


def resources(amounts: Mapping[str, float]) -> str:
    """Such as `CPU 4, GPU 1`."""
    return ", ".join(f"{name} {amount:g}" for name, amount in amounts.items())


def notices(view: ClusterView, now: Moment) -> Iterator[Notice]:
    """One for each condition, and for what is worth knowing but is not wrong yet."""
    if view.removed:
        return
    if outage := view.polls.outage:
        condition = next((each for each in view.verdict.conditions if each.diagnosis.reason), None)
        yield Notice(outage.reason, None, None, partial(_outage_text, view, outage, now), condition)
    for condition in view.verdict.conditions:
        if condition.kind not in ("unreachable", "no_controller", "not_scheduled"):  # they have their own
            yield _notice(condition, now)
    if not view.in_sight:
        return
    for name, application in view.state.applications.items():
        if application.problem and view.state.shows(application):
            yield from _waits(name, application, now)
    if not view.verdict.applications and view.target.endpoint.api_type == "declarative":
        yield Notice("no_applications", None, None, lambda: _NO_APPLICATIONS)


def _notice(condition: Condition, now: Moment) -> Notice:
    kind, name, deployment = condition.key
    reason = condition.diagnosis.reason
    if kind in ("deploy_failed", "unhealthy"):
        return Notice(reason or kind, name, None, partial(_failure_text, condition, now), condition)
    if reason == "absent":
        return Notice(
            "missing", name, None, lambda: f"{name} is expected, but Ray does not list it.", condition
        )
    return Notice(kind, name, deployment, partial(_condition_text, condition, now), condition)


def _waits(name: str, application: ApplicationState, now: Moment) -> Iterator[Notice]:
    for member in application.seen.deployments:
        problem = application.deployments[member].problem
        if problem and problem.reason in _WAITS:
            yield Notice(problem.reason, name, member, partial(_wait_text, name, member, problem, now))


def _for(since: Since, now: Moment) -> str:
    time = lasted(now.wall - since.time, since.at_least)
    return time and f" for {time}"


def _outage_text(view: ClusterView, outage: Outage, now: Moment) -> str:
    what = "No Serve controller at" if outage.reason == "no_controller" else "Cannot poll"
    return f"{what} {view.target.endpoint.shown_address}{_for(outage.since, now)}: {outage.text}"


def _failure_text(condition: Condition, now: Moment) -> str:
    name, reason, how_long = condition.application, condition.diagnosis.reason, _for(condition.since, now)
    if not reason:  # a redeploy ends the reason, but not the failure
        return f"{name} has not been RUNNING since it failed."
    verb = f"has been failing{how_long}" if how_long else "is failing"
    return f"{name} {verb} ({reason})."


def _condition_text(condition: Condition, now: Moment) -> str:
    facts = "; ".join(details(condition))
    return summary(condition) + _for(condition.since, now) + (facts and f" ({facts})") + "."


def _wait_text(name: str, member: str, problem: Problem, now: Moment) -> str:
    time = lasted(now.wall - problem.since.time, problem.since.at_least)
    verb = f"has waited {time}" if time else "is waiting"
    needs = f" A replica needs {resources(problem.required_resources)}." if problem.required_resources else ""
    return f"{owner_name(name, member)} {verb} {_WAITS[problem.reason]}.{needs}"
