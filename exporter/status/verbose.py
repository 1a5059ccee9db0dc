"""The status document as text for a terminal."""

import textwrap
from collections.abc import Iterator
from datetime import datetime

import click

from exporter.status import document as doc
from exporter.status import phrases
from exporter.text import printable
from exporter.verdict.model import Health

WIDTH = 80
_CHANGES_SHOWN, _REPLICAS_SHOWN = 10, 3
_SLOW_START = 10  # seconds
NO_HISTORY = (
    "This is the present only: Ray keeps no history. For events and scaling decisions, "
    "ask a running daemon with --exporter URL, or add --watch."
)
_COLOURS = {"failing": "red", "attention": "yellow", "ok": "green"}


def render_text(status: doc.Status, has_history: bool) -> str:
    """With colour codes, which click.echo strips where they are not wanted."""
    lines = [line for cluster in status.clusters for line in _cluster(cluster, status.time, has_history)]
    if not status.clusters:
        lines += [_line(0, "No cluster is watched."), ""]
    if status.messages_withheld:
        lines.append(_line(0, status.messages_withheld))
    if not has_history:
        lines.append(_line(0, NO_HISTORY))
    return "\n".join(lines).rstrip()


def _line(indent: int, text: str, health: Health | None = None, bold: bool = False) -> str:
    line = " " * indent + printable(text)
    if len(line) > WIDTH:
        line = textwrap.fill(line, WIDTH, subsequent_indent=" " * (indent + 2), break_on_hyphens=False)
    return click.style(line, fg=_COLOURS.get(health or ""), bold=bold or None) if health or bold else line


def _cluster(cluster: doc.Cluster, now: datetime, has_history: bool) -> Iterator[str]:
    yield _line(0, f"Cluster {cluster.key}  {cluster.address}", bold=True)
    yield _line(
        2, "; ".join(phrases.cluster_facts(cluster, now)), None if cluster.controller_up else cluster.health
    )
    for condition in cluster.conditions:
        health: Health = "failing" if condition.severity == "critical" else "attention"
        yield _line(2, f"{condition.severity.upper()}  {phrases.condition(condition, now)}", health)
    yield ""
    for application in cluster.applications:
        yield from _application(application, now)
        yield ""
    counting = has_history and cluster.counting_since
    if counting or cluster.notices:
        period = f" since {counting:%Y-%m-%d %H:%M:%S}Z ({phrases.ago(counting, now)})" if counting else ""
        yield _line(0, f"Summary{period}", bold=True)
        yield from (_line(2, count.text) for count in cluster.summary)
        if counting and not cluster.summary:
            yield _line(2, "No events.")
        yield from (_line(2, notice.text, "attention") for notice in cluster.notices)
        yield ""


def _application(application: doc.Application, now: datetime) -> Iterator[str]:
    facts = phrases.application_facts(application, now)
    status = (
        f"{application.status} {facts.pop(0)}"
        if facts and facts[0].startswith("for ")
        else application.status
    )
    heading = f"{application.name}  " + ", ".join([status, application.availability, *facts])
    yield _line(0, heading, application.health, bold=True)
    if problem := application.problem:
        yield _line(2, f"Problem: {phrases.problem(problem, now)}")
        yield from _error(4, problem.error)
    release = application.release
    if release and not (release.first and release.result == "succeeded"):
        yield _line(2, phrases.release(release, now))
        yield from (_line(4, phrases.change(change)) for change in release.changes[:_CHANGES_SHOWN])
        if len(release.changes) > _CHANGES_SHOWN:
            yield _line(4, f"and {len(release.changes) - _CHANGES_SHOWN} more")
    if application.deployments_hidden:
        yield _line(2, phrases.hidden(application))
    for deployment in application.deployments:
        yield from _deployment(deployment, problem, now)


def _deployment(deployment: doc.Deployment, shown_above: doc.Problem | None, now: datetime) -> Iterator[str]:
    heading = f"{deployment.name}  {deployment.status}  {phrases.replicas(deployment)}, {deployment.scaling}"
    yield _line(2, heading, None if deployment.health == "ok" else deployment.health)
    if progress := phrases.rollout(deployment):
        yield _line(4, progress)
    if (deployment.last_start_seconds or 0) >= _SLOW_START:
        yield _line(
            4, f"The last replica took {phrases.elapsed(deployment.last_start_seconds or 0)} to start"
        )
    if bounds := deployment.autoscaling:
        policy = phrases.policy(bounds)
        yield _line(
            4, f"Range {bounds.min_replicas} to {bounds.max_replicas}" + (f"; {policy}" if policy else "")
        )
    for decision in deployment.decisions:
        yield _line(4, f"Scaled {phrases.decision(decision, now)}")
    for replica in deployment.failed_replicas[:_REPLICAS_SHOWN]:
        yield from _failed_replica(replica, now)
    problem = deployment.problem
    if problem and not (
        shown_above and (shown_above.deployment, shown_above.error) == (deployment.name, problem.error)
    ):
        yield _line(4, f"Problem: {phrases.problem(problem, now)}")
        yield from _error(6, problem.error)


def _failed_replica(replica: doc.FailedReplica, now: datetime) -> Iterator[str]:
    yield _line(4, f"Replica {replica.id} failed {phrases.ago(replica.time, now)}: {replica.cause}")
    yield from _error(6, replica.error)
    if whereabouts := phrases.whereabouts(replica):
        yield _line(6, ", ".join(whereabouts))
    if replica.dashboard_url:
        yield " " * 6 + printable(replica.dashboard_url)  # a link must not be wrapped


def _error(indent: int, error: str | None) -> Iterator[str]:
    return (_line(indent, line) for line in (error or "").split("\n") if line)
