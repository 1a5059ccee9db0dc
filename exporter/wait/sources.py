"""Where looks come from: polls of Ray, or a daemon."""

import json
import time
from collections.abc import Callable
from typing import NamedTuple

from exporter.discovery.target import Target
from exporter.errors import FetchError, UserError
from exporter.net.endpoint import Endpoint
from exporter.net.transport import Transport
from exporter.polling.poller import Poller
from exporter.polling.settings import PollSettings
from exporter.polling.store import ClusterStore
from exporter.tracking.clock import now
from exporter.wait.look import PATH, Look, Question, take_look
from exporter.wait.progress import DISCOVERY_LAG

_LARGEST_ANSWER = 2**29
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
        self._endpoint, self._settings, self._question = endpoint, settings, question
        self._transport = Transport(endpoint, _LARGEST_ANSWER)
        self._where = f"the exporter at {endpoint.shown_address}"
        self._began = time.monotonic()
        self._has_answered = False

    def __call__(self) -> Reading:
        try:
            if not self._has_answered:
                self._introduce()
            asked_at = time.monotonic()
            look = self._ask(self._question)
        except _Unanswered as error:
            if error.is_mistake and not self._has_answered:
                raise UserError(str(error)) from None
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
        token = self._endpoint.token.get()
        headers = {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {token}"} if token else {}
        )
        try:
            code, body = self._transport.post(
                PATH, headers, question.model_dump_json().encode(), self._settings.timeout
            )
        except FetchError as error:
            hint = " Pass a private CA with --web.ca-file." if error.reason == "tls" else ""
            raise _Unanswered(f"Cannot reach {self._where}: {error.cause}.{hint}", bool(hint)) from None
        if code == 401:
            raise _Unanswered(f"Refused by {self._where}. {self._endpoint.token.rejected()}", True)
        try:
            if code == 200:
                return Look.model_validate_json(body)
            refusal = json.loads(body)
            text, is_ours = str(refusal["error"]), refusal["parameter"] or code == 503
        except (ValueError, LookupError, TypeError):
            is_ours = False
        if not is_ours:
            text = f"No status from {self._where} (HTTP {code}). Is that its address, and version?"
        # A RayService that was applied a moment ago is not discovered yet.
        too_soon = is_ours and code == 404 and time.monotonic() - self._began < DISCOVERY_LAG
        raise _Unanswered(None if too_soon else text, code < 500 and not too_soon)


class _Unanswered(Exception):
    def __init__(self, text: str | None, is_mistake: bool) -> None:
        super().__init__(text or "")
        self.is_mistake = is_mistake
