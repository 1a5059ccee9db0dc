"""The log: its two formats, and the story of each cluster."""

import json
import logging
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from exporter.text import printable
from exporter.tracking.events import KINDS, Event
from exporter.tracking.notices import Repeats, notices
from exporter.tracking.sentences import Count, sentence
from exporter.tracking.state import Moment
from exporter.tracking.view import ClusterView

_RETRY = "replica_start_failed"
_Owner = tuple[str | None, str | None]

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
        self._watching = False
        self._outage_told = False
        self._retries: Counter[_Owner] = Counter()  # failed starts that are yet to be told

    def __call__(self, view: ClusterView, events: Sequence[Event], at: Moment) -> None:
        cluster = view.target.key
        if self._watching == view.removed:
            self._watching = not view.removed
            verb = "No longer watching" if view.removed else "Watching"
            _say(logging.INFO, f"{verb} {view.target.endpoint.shown_address}.", cluster=cluster)
        if self._outage_told and not view.polls.outage:
            self._outage_told = False
            _say(logging.INFO, "Ray Serve answers again.", cluster=cluster)
        for count in self._added_up(events, at):
            _say(
                logging.WARNING if KINDS[count.event].bad_news else logging.INFO,
                sentence(*count),
                cluster=cluster,
                application=count.application,
                deployment=count.deployment,
                event=count.event,
                count=count.number,
            )
        for kind, application, deployment, text in notices(view, at.wall):
            if self._repeats.due((kind, application, deployment), at.steady):
                self._outage_told |= view.polls.outage is not None and kind == view.polls.outage.reason
                _say(
                    logging.WARNING,
                    text,
                    cluster=cluster,
                    application=application,
                    deployment=deployment,
                    notice=kind,
                )

    def _added_up(self, events: Sequence[Event], at: Moment) -> Iterator[Count]:
        """Ray retries a start every few seconds. Those wait for the interval's end or other news."""
        for event in events:
            owner = event.application, event.deployment
            if event.kind == _RETRY:
                self._retries[owner] += event.number
                continue
            if owner in self._retries:
                yield Count(*owner, _RETRY, self._retries.pop(owner))
            yield Count(*owner, event.kind, event.number)
        for owner in list(self._retries):
            if self._repeats.due((_RETRY, *owner), at.steady):
                yield Count(*owner, _RETRY, self._retries.pop(owner))


def _say(level: int, text: str, **fields: object) -> None:
    log.log(level, "%s", text, extra={"fields": fields})
