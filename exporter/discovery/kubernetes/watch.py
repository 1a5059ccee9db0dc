"""Keeps a copy of the objects of one kind, in one namespace or in all."""

import logging
import random
import threading
import time
from collections.abc import Callable, Mapping
from typing import Generic, NamedTuple, TypeVar

from exporter.discovery.kubernetes.api import Api, ApiError, Expired, Forbidden, Json, Resource, scope
from exporter.discovery.kubernetes.problems import Problems

log = logging.getLogger(__name__)

_FIRST_RETRY_SECONDS = 0.5
_LAST_RETRY_SECONDS = 10.0
_LAST_OPTIONAL_RETRY_SECONDS = 120.0  # a permission that is not needed may never be granted

Kept = TypeVar("Kept")


class ObjectKey(NamedTuple):
    """Tells objects apart even where a RayService and a RayCluster share a name."""

    namespace: str
    name: str
    kind: str

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}"


class Watch(Generic[Kept]):
    """Lists and then watches, in a thread of its own, until it is stopped.

    `read` gives what to keep of an object, from it and from what it gave for its last version.
    `if_forbidden` makes the watch optional, and is the sentence that says what is lost without it.
    """

    def __init__(
        self,
        api: Api,
        resource: Resource,
        read: Callable[[Json, Kept | None], Kept],
        namespace: str | None,
        selector: str,
        problems: Problems,
        if_forbidden: str | None = None,
    ) -> None:
        self._api, self._resource, self._read_object = api, resource, read
        self._if_forbidden = if_forbidden
        self._namespace, self._selector, self._problems = namespace, selector, problems
        self._subject = f"{resource.kind}s in {scope(namespace)}"
        self._stopped = threading.Event()
        self._warned = False
        self._accepted_at: float | None = None  # of the first watch since the latest list
        # Replaced, never changed in place, so that another thread can read it.
        self.objects: Mapping[ObjectKey, Kept] = {}
        self.done_without = False  # it is optional, and RBAC forbids it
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
            longest = _LAST_OPTIONAL_RETRY_SECONDS if self.done_without else _LAST_RETRY_SECONDS
            retry_seconds = min(retry_seconds * 2, longest)

    def _attempt(self) -> None:
        self._accepted_at = None
        try:
            self._follow(self._list())
        except Expired:
            pass
        except Forbidden as error:
            self._forbidden(str(error))
        except ApiError as error:
            self._failed(str(error))
        except Exception as error:  # an answer of an unforeseen shape must not end discovery for good
            self._failed(f"the API server's answer could not be used ({type(error).__name__})")

    def _list(self) -> str:
        """Replaces the copy only after the last page, so that a broken list drops nothing."""
        objects: dict[ObjectKey, Kept] = {}
        for page in self._api.pages(self._resource, self._namespace, self._selector):
            objects.update((self._key(raw), self._read(raw)) for raw in page["items"])
        self.objects = objects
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
            self.objects = {key: each for key, each in self.objects.items() if key != changed}
        elif (kept := self._read(raw)) != self.objects.get(changed):
            self.objects = {**self.objects, changed: kept}

    def _key(self, raw: Json) -> ObjectKey:
        return ObjectKey(raw["metadata"]["namespace"], raw["metadata"]["name"], self._resource.kind)

    def _read(self, raw: Json) -> Kept:
        return self._read_object(raw, self.objects.get(self._key(raw)))

    def _working(self) -> None:
        if self._warned or self.up is None:
            log.info("Following %s: %d now.", self._subject, len(self.objects))
        self.done_without, self._warned = False, False
        self.up = True
        self._accepted_at = self._accepted_at or time.monotonic()

    def _forbidden(self, cause: str) -> None:
        if self._if_forbidden is None:
            self._failed(cause)
            return
        self._warned |= self._problems.report_once(f"{self._if_forbidden}: {cause}.")
        self.done_without, self.up = True, False

    def _failed(self, cause: str) -> None:
        if not self._stopped.is_set():
            self._warned |= self._problems.report(
                f"Cannot follow {self._subject}: {cause}. Known clusters are still watched."
            )
        self.up = False
