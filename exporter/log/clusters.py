"""What the log says of each cluster."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence

from exporter.log.throttle import LogThrottle
from exporter.tracking.events import KINDS, Event
from exporter.tracking.notices import notices
from exporter.tracking.sentences import Count, sentence
from exporter.tracking.state import Moment
from exporter.tracking.view import ClusterView

_RETRY = "replica_start_failed"
_Owner = tuple[str | None, str | None]

log = logging.getLogger("exporter")


class ClusterLog:
    """Tells of events as they happen, and of a standing notice at most once in an interval."""

    def __init__(self) -> None:
        self._throttle = LogThrottle()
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
            if self._throttle.allow((kind, application, deployment), at.monotonic):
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
            if self._throttle.allow((_RETRY, *owner), at.monotonic):
                yield Count(*owner, _RETRY, self._retries.pop(owner))


def _say(level: int, text: str, **fields: object) -> None:
    log.log(level, "%s", text, extra={"fields": fields})
