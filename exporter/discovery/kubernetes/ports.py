"""Finds the dashboard's port as KubeRay does: by its name on the head Service."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

from exporter.discovery.kubernetes.api import SERVICES, Api, ApiError, Forbidden, NotFound
from exporter.discovery.kubernetes.problems import Problems

Head = tuple[str, str]  # the Service's namespace and name

_USUAL_PORT = 8265
_FIRST_RETRY_SECONDS = 1.0
_LAST_RETRY_SECONDS = 30.0


@dataclass(frozen=True)
class _Retry:
    at: float = float("-inf")
    next_pause: float = _FIRST_RETRY_SECONDS
    refused: bool = False


class DashboardPorts:
    """Remembers each head Service's port, and gives Ray's usual one until it has been read."""

    def __init__(self, api: Api, problems: Problems, clock: Callable[[], float] = time.monotonic) -> None:
        self._api, self._problems, self._clock = api, problems, clock
        self._ports: dict[Head, int] = {}
        self._retries: dict[Head, _Retry] = {}

    def port(self, head: Head) -> int:
        return self._ports.get(head, _USUAL_PORT)

    @property
    def refused(self) -> bool:
        return any(retry.refused for retry in self._retries.values())

    def keep(self, heads: Collection[Head]) -> None:
        """Names the Services that matter from now on."""
        self._ports = {head: self._ports[head] for head in heads if head in self._ports}
        self._retries = {head: self._retries.get(head, _Retry()) for head in heads if head not in self._ports}

    def look_up(self) -> bool:
        """Asks for the missing ports that are due, and tells whether it found any."""
        known = len(self._ports)
        for head, retry in list(self._retries.items()):
            if retry.at > self._clock():
                continue
            refused = False
            try:
                self._fetch(head)
            except NotFound:
                pass  # KubeRay names a cluster before it makes it
            except ApiError as error:
                self._problems.report(f"Assuming that dashboards are on port {_USUAL_PORT}: {error}.")
                refused = isinstance(error, Forbidden)
            if head in self._ports:
                del self._retries[head]
            else:
                longer = min(retry.next_pause * 2, _LAST_RETRY_SECONDS)
                self._retries[head] = _Retry(self._clock() + retry.next_pause, longer, refused)
            if not self._api.answering:
                break  # each of the others would wait for its timeout too
        return len(self._ports) > known

    def _fetch(self, head: Head) -> None:
        ports = self._api.get(SERVICES, *head).get("spec", {}).get("ports") or ()
        if port := next((port["port"] for port in ports if port.get("name") == "dashboard"), None):
            self._ports[head] = port
        else:
            self._problems.report(
                f"Service {'/'.join(head)} has no port named dashboard; trying {_USUAL_PORT}."
            )
