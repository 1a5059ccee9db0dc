"""Where looks come from: polls of Ray, or a daemon."""

import time
from collections.abc import Callable
from typing import NamedTuple

from exporter.discovery.target import Target
from exporter.errors import UserError
from exporter.net.daemon import DaemonClient, DaemonError
from exporter.net.endpoint import Endpoint
from exporter.polling.poller import Poller
from exporter.polling.settings import PollSettings
from exporter.polling.store import ClusterStore
from exporter.tracking.clock import now
from exporter.wait.look import PATH, Look, Question, take_look
from exporter.wait.progress import DISCOVERY_LAG

_LONGEST_REST = 2  # however slow the source is: a failure must be told soon
# Waiting does not mend these, unless the source has answered before.
_MISTAKES = ("unauthorized", "tls", "serve_not_installed", "too_large")
_NOT_CONFIRMED = (
    "This exporter does not confirm a config, as that would let anyone guess at its secrets. "
    "Start it with --web.token-file, or leave out --config."
)


class Reading(NamedTuple):
    """A look, or why there is none just now."""

    look: Look | str
    asked_at: float  # monotonic, and no later than the look was taken
    rest: float  # seconds to leave the source alone


# Raises UserError for a mistake that no waiting would mend.
Source = Callable[[], Reading]


def from_ray(target: Target, settings: PollSettings, question: Question) -> Source:
    """Polls Ray as the daemon does, into a store of its own."""
    store = ClusterStore(target, settings.stale_after)
    poller = Poller(store, settings)

    def read() -> Reading:
        rest = poller.poll()
        polls, at = store.view.polls, now()
        if polls.outage and polls.outage.reason in _MISTAKES and polls.last_success is None:
            raise UserError(f"Cannot poll {target.endpoint.shown_address}: {polls.outage.text}")
        look = take_look([store.view], question, at)
        return Reading(look, at.monotonic, max(settings.interval, min(rest, _LONGEST_REST)))

    return read


class FromDaemon:
    """Asks a daemon. The config's digests go only to one that has shown that it would compare them."""

    def __init__(self, endpoint: Endpoint, settings: PollSettings, question: Question) -> None:
        self._settings, self._question = settings, question
        self._client = DaemonClient(endpoint, settings.timeout)
        self._began = time.monotonic()
        self._has_answered = False

    def __call__(self) -> Reading:
        try:
            if not self._has_answered:
                self._introduce()
            asked_at = time.monotonic()
            look = self._ask(self._question)
        except DaemonError as error:
            # A RayService that was applied a moment ago is not discovered yet.
            if error.not_found and time.monotonic() - self._began < DISCOVERY_LAG:
                return Reading("", time.monotonic(), self._settings.interval)
            if error.is_mistake and not self._has_answered:
                raise
            return Reading(str(error), time.monotonic(), self._settings.interval)
        busy = time.monotonic() - asked_at
        return Reading(look, asked_at, max(self._settings.interval, min(2 * busy, _LONGEST_REST / 2)))

    def _introduce(self) -> None:
        status = self._ask(self._question.model_copy(update={"submitted": None})).status
        if self._question.submitted and status.messages_withheld:
            raise UserError(_NOT_CONFIRMED)
        # An upgrade ends the cluster that was named, so from here on its RayService is.
        first = status.clusters[0]
        name = f"{first.namespace}/{first.service}" if first.service else first.key
        self._question = self._question.model_copy(update={"cluster": name})
        self._has_answered = True

    def _ask(self, question: Question) -> Look:
        return self._client.ask(PATH, Look, question)
