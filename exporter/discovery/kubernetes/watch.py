"""Keeps a copy of the RayServices in one namespace, or in all."""

import logging
import random
import threading
import time
from collections.abc import Mapping

from exporter.discovery.kubernetes.api import RAY_SERVICES, Api, ApiError, Expired, Json, scope
from exporter.discovery.kubernetes.problems import Problems
from exporter.discovery.kubernetes.rayservice import Service, read_service

log = logging.getLogger(__name__)

ServiceKey = tuple[str, str]  # namespace and name

_FIRST_RETRY_SECONDS = 0.5
_LAST_RETRY_SECONDS = 10.0


class ServiceWatch:
    def __init__(self, api: Api, namespace: str | None, selector: str, problems: Problems) -> None:
        self._api, self._namespace, self._selector, self._problems = api, namespace, selector, problems
        self._stopped = threading.Event()
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._warned = False
        # Replaced, never changed in place, so that another thread can read it.
        self.services: Mapping[ServiceKey, Service] = {}
        self.up: bool | None = None  # None until the first attempt has ended
        threading.Thread(target=self._run, name=f"discovery of {scope(namespace)}", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        while not self._stopped.is_set():
            try:
                self._follow(self._list())
            except Expired:
                pass
            except ApiError as error:
                self._failed(str(error))
            except Exception as error:  # an answer of an unforeseen shape must not end discovery for good
                self._failed(f"the API server's answer could not be used ({type(error).__name__})")
            self._stopped.wait(self._retry_seconds * random.uniform(0.5, 1))
            self._retry_seconds = min(self._retry_seconds * 2, _LAST_RETRY_SECONDS)

    def _list(self) -> str:
        """Replaces the copy only after the last page, so that a broken list drops no service."""
        services: dict[ServiceKey, Service] = {}
        for page in self._api.pages(RAY_SERVICES, self._namespace, self._selector):
            services.update((_key(raw), self._read(raw)) for raw in page["items"])
        self.services = services
        return str(page["metadata"]["resourceVersion"])

    def _follow(self, version: str) -> None:
        while not self._stopped.is_set():
            began = time.monotonic()
            with self._api.watch(RAY_SERVICES, self._namespace, self._selector, version) as events:
                self._working()
                for kind, raw in events:
                    if self._stopped.is_set():
                        return
                    self._apply(kind, raw)
                    version = raw["metadata"]["resourceVersion"]
            # A proxy that ends each watch at once must not make us spin.
            self._stopped.wait(began + 1 - time.monotonic())

    def _apply(self, kind: str, raw: Json) -> None:
        if kind == "DELETED":
            gone = _key(raw)
            self.services = {key: service for key, service in self.services.items() if key != gone}
        elif kind != "BOOKMARK" and (service := self._read(raw)) != self.services.get(_key(raw)):
            self.services = {**self.services, _key(raw): service}

    def _read(self, raw: Json) -> Service:
        before = self.services.get(_key(raw))
        service = read_service(raw, before)
        if service.problem and service.problem != (before and before.problem):
            log.warning("RayService %s/%s: %s.", *_key(raw), service.problem)
        return service

    def _working(self) -> None:
        if self._warned or self.up is None:
            log.info("Following RayServices in %s: %d now.", scope(self._namespace), len(self.services))
        self.up, self._warned, self._retry_seconds = True, False, _FIRST_RETRY_SECONDS

    def _failed(self, cause: str) -> None:
        if not self._stopped.is_set():
            self._warned |= self._problems.report(
                f"Cannot follow RayServices in {scope(self._namespace)}: {cause}. "
                "Known clusters are still watched."
            )
        self.up = False


def _key(raw: Json) -> ServiceKey:
    return raw["metadata"]["namespace"], raw["metadata"]["name"]
