"""The log: its two formats, and the story of each cluster."""

import json
import logging
import time
from collections.abc import Sequence

from exporter.text import printable
from exporter.tracking.events import Event
from exporter.tracking.notices import Repeats, notices
from exporter.tracking.sentences import sentence
from exporter.tracking.state import Moment
from exporter.tracking.view import ClusterView

_BAD_NEWS = {"deploy_failed", "unhealthy", "replica_failed", "replica_start_failed", "proxy_unhealthy"}
_BAD_NEWS |= {"controller_restarted", "controller_replaced"}

log = logging.getLogger("exporter")


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        message = record.getMessage().strip()
        if record.exc_info:
            message += "\n" + self.formatException(record.exc_info)
        fields = getattr(record, "fields", {})
        if self._as_json:
            return json.dumps({"time": when, "level": record.levelname.lower(), "message": message, **fields})
        cluster = f"[{fields['cluster']}] " if fields else ""
        return printable(f"{when} {record.levelname:7} {cluster}{message}")


def configure(level: str, as_json: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json))
    # Libraries stay quiet at every level: they log URLs, headers and bodies.
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    # Neither format shows these, and finding them is a third of a line's cost.
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging._srcfile = None
    log.setLevel(level.upper())


class ClusterLog:
    """Tells of events as they happen, and of a standing notice at most once in an interval."""

    def __init__(self) -> None:
        self._repeats = Repeats()
        self._outage_told = False

    def __call__(self, view: ClusterView, events: Sequence[Event], at: Moment) -> None:
        cluster = view.target.key
        if self._outage_told and not view.polls.outage:
            self._outage_told = False
            _say(logging.INFO, "Ray Serve answers again.", cluster=cluster)
        for _, application, deployment, kind, number in events:
            _say(
                logging.WARNING if kind in _BAD_NEWS else logging.INFO,
                sentence(application, deployment, kind, number),
                cluster=cluster,
                application=application,
                deployment=deployment,
                event=kind,
                count=number,
            )
        for kind, application, deployment, text in notices(view, at.wall):
            if self._repeats.due((kind, application, deployment), at.steady):
                self._outage_told |= view.polls.outage is not None and application is None
                _say(
                    logging.WARNING,
                    text,
                    cluster=cluster,
                    application=application,
                    deployment=deployment,
                    notice=kind,
                )


def _say(level: int, text: str, **fields: object) -> None:
    log.log(level, "%s", text, extra={"fields": fields})
