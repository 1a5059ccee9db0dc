"""The parts of the document that the status and the history share.

`messages` says whether the reader may see Ray's free text: messages, errors and config values.
"""

from collections.abc import Iterable
from datetime import datetime, timezone
from typing import NamedTuple

from exporter.serve.changes import Change
from exporter.serve.tracebacks import Error
from exporter.status import document as doc
from exporter.status import links
from exporter.tracking.clock import Since
from exporter.tracking.events import Event, Exit
from exporter.tracking.sentences import event_sentence
from exporter.tracking.state import Release
from exporter.verdict import notices
from exporter.verdict.kinds import KINDS
from exporter.verdict.model import Condition
from exporter.verdict.view import ClusterView


class Origin(NamedTuple):
    """The cluster on which something happened."""

    name: str
    namespace: str | None
    address: str

    @classmethod
    def of(cls, view: ClusterView) -> "Origin":
        return cls(view.target.name, view.target.namespace, view.target.endpoint.shown_address)


def time(wall: float) -> datetime:
    """Unix seconds as a datetime in UTC."""
    return datetime.fromtimestamp(round(wall, 6), timezone.utc)


def optional_time(wall: float | None) -> datetime | None:
    """As `time`, for something that may not have happened."""
    return None if wall is None else time(wall)


def since(began: Since) -> doc.Since:
    """When a state began, without the monotonic reading, which means nothing outside this process."""
    return doc.Since(time=time(began.time), at_least=began.at_least)


def error_text(error: Error | None, messages: bool) -> str | None:
    """None if there is no error, or the reader may not see it."""
    return error.text if error and messages else None


def replica(exit: Exit, dashboard: str, messages: bool) -> doc.Replica:
    """Why it left and where it ran, with a link to its actor in Ray's dashboard."""
    placement = exit.placement
    return doc.Replica(
        id=placement.replica,
        cause=exit.cause,
        error=error_text(exit.error, messages),
        node_id=placement.node,
        node_ip=placement.node_ip,
        pid=placement.pid,
        log_file=placement.log_file,
        dashboard_url=links.actor_page(dashboard, placement.actor) if placement.actor else None,
    )


def changes(changed: Iterable[Change], messages: bool) -> list[doc.Change]:
    """Every reader gets the paths. The values are free text."""
    return [
        doc.Change(path=path, before=before if messages else None, after=after if messages else None)
        for path, before, after in changed
    ]


def event(origin: Origin, happened: Event, messages: bool) -> doc.Event:
    """With its sentence, and the cluster that it came from."""
    return doc.Event(
        time=time(happened.time),
        cluster=origin.name,
        namespace=origin.namespace,
        application=happened.application,
        deployment=happened.deployment,
        event=happened.kind,
        count=happened.number,
        text=event_sentence(happened),
        replicas=[replica(exit, origin.address, messages) for exit in happened.exits],
        changes=changes(happened.changes, messages),
    )


def release(deploy: Release, messages: bool) -> doc.Release:
    """With its duration, once it has ended. Its `config_id` is free text."""
    return doc.Release(
        started=time(deploy.started),
        ended=optional_time(deploy.ended),
        seconds=None if deploy.ended is None else round(deploy.ended - deploy.started, 3),
        result=deploy.result,
        first=deploy.first,
        config_id=deploy.config_id if messages else None,
        changes=changes(deploy.changes, messages),
    )


def condition(view: ClusterView, holding: Condition, messages: bool) -> doc.Condition:
    """With the name of its alert, its words, and the incident that it belongs to."""
    diagnosis, kind = holding.diagnosis, KINDS[holding.kind]
    incident = view.verdict.incident_of(holding)
    return doc.Condition(
        kind=holding.kind,
        alert=kind.alert,
        severity=holding.severity,
        since=since(holding.since),
        application=holding.application,
        deployment=diagnosis.deployment,
        reason=diagnosis.reason,
        error=error_text(diagnosis.error, messages),
        exception=diagnosis.exception,
        cause=diagnosis.cause,
        summary=notices.summary(holding),
        details=notices.details(holding),
        advice=kind.advice,
        incident=incident.id if incident else None,
    )
