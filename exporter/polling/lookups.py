"""Asks Ray about replicas, as a guest: beside the polls, and within an allowance for each cluster."""

from collections.abc import Callable

from exporter.errors import FetchError
from exporter.net.transport import Limits
from exporter.polling.store import ClusterStore
from exporter.polling.tasks import THREADS
from exporter.polling.turns import turn
from exporter.serve.client import RayClient
from exporter.serve.lookups import Finding, Inquiry, Question
from exporter.serve.redactor import Redactor
from exporter.tracking.clock import Moment, now
from exporter.tracking.tracker import questions

BURST = 40  # requests
PER_SECOND = 4
_LIMITS = Limits(seconds=3, size=8 * 2**20)
_LONGEST_ROUND = 8
_MOST_FOR_A_QUESTION = 3  # its node, its actor and the log


class Lookups:
    """The look-ups of one cluster. At most one round runs at a time."""

    def __init__(self, store: ClusterStore, redactor: Redactor, clock: Callable[[], Moment] = now) -> None:
        self._store, self._redactor, self._clock = store, redactor, clock
        self._allowance, self._counted_at = float(BURST), clock().monotonic

    def start(self, client: RayClient) -> None:
        """Starts a round in another thread, if there is something to ask. Called after each poll."""
        if questions(self._store.view.state, self._clock().monotonic):
            headers = client.token_headers()
            THREADS.start(self, lambda: self._run(client, headers))

    def round(self, get: Callable[[str], bytes]) -> None:
        """Asks what is due, and hands the findings to the store."""
        state, began = self._store.view.state, self._clock().monotonic
        if state.controller is None:
            return
        self._allowance = min(BURST, self._allowance + PER_SECOND * (began - self._counted_at))
        self._counted_at = began
        given_up = False

        def get_within_limits(path: str) -> bytes:
            nonlocal given_up
            if given_up or self._allowance < 1 or self._clock().monotonic - began > _LONGEST_ROUND:
                raise FetchError("timeout", "the round is over")
            self._allowance -= 1
            try:
                return get(path)
            except FetchError as error:
                given_up = error.reason in ("timeout", "unreachable")
                raise

        inquiry = Inquiry(get_within_limits, state.controller, self._redactor)
        findings: dict[Question, Finding] = {}
        for question in questions(state, began):
            # A replica that left is counted now, with or without its cause. The rest can wait for their turn.
            if question.topic == "left" or self._allowance >= _MOST_FOR_A_QUESTION:
                findings[question] = inquiry.answer(question)
        if findings:
            with turn(0):
                self._store.learn(findings, self._clock())

    def _run(self, client: RayClient, headers: dict[str, str]) -> None:
        self.round(lambda path: client.look_up(path, headers, _LIMITS))
        if self._store.view.removed:
            client.close()
