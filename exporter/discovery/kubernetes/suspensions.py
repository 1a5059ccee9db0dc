"""Finds the clusters that Kueue has suspended under a RayService, whose own status does not say so."""

import time
from collections.abc import Callable, Collection

from exporter.discovery.kubernetes.api import RAY_CLUSTERS, Api, ApiError, Forbidden, NotFound
from exporter.discovery.kubernetes.problems import Problems

ClusterKey = tuple[str, str]  # namespace and name

_GETS_IN_A_ROUND = 5
_AGAIN_SECONDS = 15
_AGAIN_IF_REFUSED_SECONDS = 300


class Suspensions:
    """Asks only about clusters that may have no pods, so that a healthy fleet costs no request."""

    def __init__(self, api: Api, problems: Problems, clock: Callable[[], float] = time.monotonic) -> None:
        self._api, self._problems, self._clock = api, problems, clock
        self._due: dict[ClusterKey, float] = {}
        self.suspended: frozenset[ClusterKey] = frozenset()

    def keep(self, suspects: Collection[ClusterKey]) -> None:
        """Names the clusters that matter from now on."""
        self._due = {key: self._due.get(key, float("-inf")) for key in suspects}
        self.suspended = self.suspended.intersection(suspects)

    def look_up(self) -> bool:
        """Asks about the few that have waited longest, and tells whether anything changed."""
        before, now = self.suspended, self._clock()
        due = sorted((at, key) for key, at in self._due.items() if at <= now)
        for _, key in due[:_GETS_IN_A_ROUND]:
            if not self._api.answering:
                break  # each would wait for its timeout
            self._due[key] = now + _AGAIN_SECONDS
            try:
                self._fetch(key)
            except Forbidden as error:
                self._problems.report_once(f"A suspended cluster will only be called unreachable: {error}.")
                self._due[key] = now + _AGAIN_IF_REFUSED_SECONDS
            except ApiError:
                pass  # the watches tell of an API server in trouble
        return self.suspended != before

    def _fetch(self, key: ClusterKey) -> None:
        try:
            spec = self._api.get(RAY_CLUSTERS, *key).get("spec")
        except NotFound:  # KubeRay names a cluster before it makes it
            spec = None
        is_suspended = isinstance(spec, dict) and spec.get("suspend") is True
        self.suspended = self.suspended | {key} if is_suspended else self.suspended - {key}
