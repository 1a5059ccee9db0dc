"""Keeps a copy of the RayServices, or the RayClusters, in one namespace or in all."""

import logging
import random
import threading
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from exporter.discovery.kubernetes.api import Api, ApiError, Expired, Json, Resource, scope
from exporter.discovery.kubernetes.problems import Problems
from exporter.discovery.kubernetes.workload import Workload

log = logging.getLogger(__name__)

_FIRST_RETRY_SECONDS = 0.5
_LAST_RETRY_SECONDS = 10.0


class WorkloadKey(NamedTuple):
    """Tells objects apart even where a RayService and a RayCluster share a name."""

    namespace: str
    name: str
    kind: str

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}"


class WorkloadWatch:
    """Lists and then watches, in a thread of its own, until it is stopped."""

    def __init__(
        self,
        api: Api,
        resource: Resource,
        read: Callable[[Json, Workload | None], Workload],
        namespace: str | None,
        selector: str,
        problems: Problems,
    ) -> None:
        self._api, self._resource, self._read_workload = api, resource, read
        self._namespace, self._selector, self._problems = namespace, selector, problems
        self._subject = f"{resource.kind}s in {scope(namespace)}"
        self._stopped = threading.Event()
        self._warned = False
        self._accepted_at: float | None = None  # of the first watch since the latest list
        # Replaced, never changed in place, so that another thread can read it.
        self.workloads: Mapping[WorkloadKey, Workload] = {}
        self.up: bool | None = None  # None until the first attempt has ended
        threading.Thread(target=self._run, name=f"discovery of {self._subject}", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        retry_seconds = _FIRST_RETRY_SECONDS
        while not self._stopped.is_set():
            self._attempt()
            # Being accepted proves nothing: a watch can send ERROR at once, and each retry is a full list.
            if self._accepted_at and time.monotonic() - self._accepted_at > _LAST_RETRY_SECONDS:
                retry_seconds = _FIRST_RETRY_SECONDS
            self._stopped.wait(self._api.pause_left(self._resource) + retry_seconds * random.uniform(0.5, 1))
            retry_seconds = min(retry_seconds * 2, _LAST_RETRY_SECONDS)

    def _attempt(self) -> None:
        self._accepted_at = None
        try:
            self._follow(self._list())
        except Expired:
            pass
        except ApiError as error:
            self._failed(str(error))
        except Exception as error:  # an answer of an unforeseen shape must not end discovery for good
            self._failed(f"the API server's answer could not be used ({type(error).__name__})")

    def _list(self) -> str:
        """Replaces the copy only after the last page, so that a broken list drops nothing."""
        workloads: dict[WorkloadKey, Workload] = {}
        for page in self._api.pages(self._resource, self._namespace, self._selector):
            workloads.update((self._key(raw), self._read(raw)) for raw in page["items"])
        self.workloads = workloads
        return str(page["metadata"]["resourceVersion"])

    def _follow(self, version: str) -> None:
        while not self._stopped.is_set():
            began = time.monotonic()
            with self._api.watch(self._resource, self._namespace, self._selector, version) as events:
                self._working()
                for kind, raw in events:
                    if self._stopped.is_set():
                        return
                    if kind != "BOOKMARK":
                        self._apply(kind, raw)
                    version = raw["metadata"]["resourceVersion"]
            # A proxy that ends each watch at once must not make us spin.
            self._stopped.wait(began + 1 - time.monotonic())

    def _apply(self, kind: str, raw: Json) -> None:
        changed = self._key(raw)
        if kind == "DELETED":
            self.workloads = {key: each for key, each in self.workloads.items() if key != changed}
        elif (workload := self._read(raw)) != self.workloads.get(changed):
            self.workloads = {**self.workloads, changed: workload}

    def _key(self, raw: Json) -> WorkloadKey:
        return WorkloadKey(raw["metadata"]["namespace"], raw["metadata"]["name"], self._resource.kind)

    def _read(self, raw: Json) -> Workload:
        key = self._key(raw)
        before = self.workloads.get(key)
        workload = self._read_workload(raw, before)
        if workload.problem and workload.problem != (before and before.problem):
            log.warning("%s %s: %s.", key.kind, key.path, workload.problem)
        return workload

    def _working(self) -> None:
        if self._warned or self.up is None:
            log.info("Following %s: %d now.", self._subject, len(self.workloads))
        self.up, self._warned = True, False
        self._accepted_at = self._accepted_at or time.monotonic()

    def _failed(self, cause: str) -> None:
        if not self._stopped.is_set():
            self._warned |= self._problems.report(
                f"Cannot follow {self._subject}: {cause}. Known clusters are still watched."
            )
        self.up = False
