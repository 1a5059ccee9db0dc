"""One poll of one cluster, and how long to leave Ray alone afterwards."""

import logging
import traceback
from collections import deque

from exporter.errors import FetchError
from exporter.log.throttle import LogThrottle
from exporter.polling.lookups import Lookups
from exporter.polling.settings import PollSettings
from exporter.polling.store import ClusterStore
from exporter.polling.turns import turn
from exporter.serve.client import RayClient
from exporter.serve.reader import SnapshotReader
from exporter.serve.snapshot import Controller
from exporter.tracking.clock import now

_SLOW = 0.1
_SLOW_IN_A_ROW = 5
_REST_FACTOR = 20
_VERSION_RETRY = 60

log = logging.getLogger(__name__)


def rest_after(recent_seconds: deque[float], stale_after: float) -> float:
    """Keeps our share of a slow controller's time under 5%, unless that rest would hide an outage."""
    fastest = min(recent_seconds) if len(recent_seconds) == _SLOW_IN_A_ROW else 0
    return min(_REST_FACTOR * fastest, stale_after / 3) if fastest > _SLOW else 0


class Poller:
    """Not for two threads at once."""

    def __init__(self, store: ClusterStore, settings: PollSettings) -> None:
        self.store, self._settings = store, settings
        endpoint = store.view.target.endpoint
        self._client = RayClient(endpoint, settings.timeout, settings.max_size)
        self._reader = SnapshotReader(endpoint.api_type)
        self._lookups = Lookups(store, self._reader.redactor)
        self._recent: deque[float] = deque(maxlen=_SLOW_IN_A_ROW)
        self._version_of: Controller | None = None
        self._version_due = 0.0
        self._throttle = LogThrottle()

    def poll(self) -> float:
        """Returns the seconds to wait for the next poll, or 0 if the interval is enough."""
        endpoint = self.store.view.target.endpoint
        if endpoint is not self._client.endpoint and endpoint != self._client.endpoint:
            self.close()
            self._client = RayClient(endpoint, self._settings.timeout, self._settings.max_size)
            self._reader.api_type = endpoint.api_type
        began = now().monotonic
        self._reader.wanted_configs = self.store.view.target.wanted_configs
        try:
            details = self._client.details()
            with turn(len(details)):
                snapshot = self._client.read(details, self._reader)
                self.store.answered(snapshot, self._client.seconds, now(), began)
            if snapshot.controller:
                self._lookups.start(self._client)
            self._learn_version(snapshot.controller)
        except FetchError as error:
            with turn(0):
                self.store.failed(error, self._client.seconds, now())
        except Exception as error:
            self._report_bug(error)
        fields = {"cluster": self.store.view.target.key}
        log.debug("The poll took %.1f ms.", self._client.seconds * 1000, extra={"fields": fields})
        self._recent.append(self._client.seconds)
        rest = rest_after(self._recent, self._settings.stale_after)
        if rest + self._client.seconds <= self._settings.interval:
            rest = 0
        self.store.expect_poll(rest or self._settings.interval, now())
        return rest

    def close(self) -> None:
        """Gives up its connection."""
        self._client.close()

    def _learn_version(self, controller: Controller | None) -> None:
        # A new controller may be a new Ray.
        unknown = self.store.view.ray_version is None and now().monotonic >= self._version_due
        if unknown or (controller and controller != self._version_of):
            self._version_of, self._version_due = controller, now().monotonic + _VERSION_RETRY
            if version := self._client.version():
                self.store.learn_version(version, now())

    def _report_bug(self, error: Exception) -> None:
        """Old state must not pass for current. The error's own text is left out: it may quote a secret."""
        cause = f"the exporter could not handle the answer ({type(error).__name__})"
        if self._throttle.allow(cause, now().monotonic):
            log.error("%s: %s", cause, "".join(traceback.format_tb(error.__traceback__)))
        self.store.failed(
            FetchError("bad_response", cause, "Please report this."), self._client.seconds, now()
        )
