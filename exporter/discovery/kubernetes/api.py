"""Reads the Kubernetes API as plain JSON.

The official client supplies credentials, TLS and proxies. Its typed API is left alone: importing the
part for Services and Secrets alone takes 70 MiB.
"""

import contextlib
import json
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import urllib3

from exporter.net.address import without_credentials

Json = dict[str, Any]

_CONNECT_SECONDS = 5
_GET_SECONDS = 5
_LIST_SECONDS = 30
_WATCH_SECONDS = 60  # bounds how long a silently dead connection goes unnoticed
_PAGE_SIZE = 100
_GETS_AT_ONCE = 4
_LONGEST_PAUSE_SECONDS = 300  # a mistaken Retry-After must not end discovery for a day


@dataclass(frozen=True)
class Resource:
    """A kind of Kubernetes object, with the names that its URLs and RBAC use."""

    kind: str
    plural: str
    group: str = ""

    def __str__(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural

    def path(self, namespace: str | None) -> str:
        root = f"/apis/{self.group}/v1" if self.group else "/api/v1"
        return f"{root}/namespaces/{namespace}/{self.plural}" if namespace else f"{root}/{self.plural}"


RAY_SERVICES = Resource("RayService", "rayservices", "ray.io")
RAY_CLUSTERS = Resource("RayCluster", "rayclusters", "ray.io")
SERVICES = Resource("Service", "services")
ENDPOINT_SLICES = Resource("EndpointSlice", "endpointslices", "discovery.k8s.io")
SECRETS = Resource("Secret", "secrets")


class ApiError(Exception):
    """Its text names the cause, holds no secret, and is the same at each retry."""


class Forbidden(ApiError):
    """The API server refused the request: RBAC lacks a verb."""


class NotFound(ApiError):
    """The object does not exist, or its kind is not installed."""


class Expired(ApiError):
    """The version that a watch or a page continues from is too old."""


def scope(namespace: str | None) -> str:
    """Words for a message that says where discovery looked."""
    return f"namespace {namespace}" if namespace else "all namespaces"


class Api:
    """Gets, lists and watches with time limits, and holds back while a Retry-After lasts."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._gets = threading.Semaphore(_GETS_AT_ONCE)
        self.answering = True  # whether the latest request got any answer
        self._paused_until: dict[Resource, float] = {}

    def pause_left(self, resource: Resource) -> float:
        """The seconds for which Retry-After still forbids asking for the resource."""
        return max(0.0, self._paused_until.get(resource, 0.0) - time.monotonic())

    def _pause(self, resource: Resource, retry_after: object) -> None:
        """Takes seconds or an HTTP date, and ignores anything else."""
        with contextlib.suppress(urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
            seconds = min(urllib3.Retry().parse_retry_after(str(retry_after)), _LONGEST_PAUSE_SECONDS)
            self._paused_until[resource] = time.monotonic() + max(seconds, self.pause_left(resource))

    def get(self, resource: Resource, namespace: str, name: str) -> Json:
        with self._gets, self._request("get", resource, namespace, f"/{name}", {}, _GET_SECONDS) as response:
            return _object(response.data)

    def pages(self, resource: Resource, namespace: str | None, selector: str) -> Iterator[Json]:
        query = {"labelSelector": selector, "limit": str(_PAGE_SIZE)}
        while True:
            with self._request("list", resource, namespace, "", query, _LIST_SECONDS) as response:
                page = _object(response.data)
            yield page
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return

    @contextlib.contextmanager
    def watch(
        self, resource: Resource, namespace: str | None, selector: str, version: str
    ) -> Iterator[Iterator[tuple[str, Json]]]:
        """Entered once the API server has accepted the watch. Gives each event's type and object."""
        query = {
            "watch": "true",
            "labelSelector": selector,
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(_WATCH_SECONDS),
        }

        def events(response: urllib3.HTTPResponse) -> Iterator[tuple[str, Json]]:
            for event in map(_object, response):
                if event["type"] == "ERROR":
                    status = event["object"]
                    self._pause(resource, (status.get("details") or {}).get("retryAfterSeconds"))
                    raise _refusal(status.get("code"), "watch", resource, namespace)
                yield event["type"], event["object"]

        with self._request(
            "watch", resource, namespace, "", query, _WATCH_SECONDS + _GET_SECONDS
        ) as response:
            yield events(response)

    @contextlib.contextmanager
    def _request(
        self,
        verb: str,
        resource: Resource,
        namespace: str | None,
        suffix: str,
        query: dict[str, str],
        read_seconds: float,
    ) -> Iterator[urllib3.HTTPResponse]:
        if self.pause_left(resource):
            raise ApiError(f"the API server has asked for a pause in requests for {resource}")
        settings = self._client.configuration
        try:
            # Asking for the header is what makes the client renew a token that expires.
            auth = {entry["key"]: entry["value"] for entry in settings.auth_settings().values()}
        except Exception as error:
            raise ApiError(f"cannot renew the Kubernetes credentials ({type(error).__name__})") from None
        try:
            response = self._client.rest_client.pool_manager.request(
                "GET",
                settings.host + resource.path(namespace) + suffix,
                fields=query,
                headers={"Accept": "application/json", "User-Agent": "ray-serve-exporter"}
                | {key: value.strip() for key, value in auth.items() if value},
                timeout=urllib3.Timeout(connect=_CONNECT_SECONDS, read=read_seconds),
                retries=False,
                redirect=False,
                preload_content=False,
            )
            self.answering = True
            with response:
                if response.status != 200:
                    response.drain_conn()
                    self._pause(resource, response.headers.get("Retry-After"))
                    raise _refusal(response.status, verb, resource, namespace)
                yield response
        except (urllib3.exceptions.HTTPError, OSError) as error:
            self.answering = False
            insecure = isinstance(error, urllib3.exceptions.SSLError) and "CERTIFICATE" in str(error)
            fault = "failed the certificate check" if insecure else "is not answering"
            raise ApiError(f"the API server at {without_credentials(settings.host)} {fault}") from None


def _object(data: bytes) -> Json:
    with contextlib.suppress(ValueError):
        if isinstance(found := json.loads(data), dict):
            return found
    raise ApiError("the API server's answer is not a JSON object")


def _refusal(status: int | None, verb: str, resource: Resource, namespace: str | None) -> ApiError:
    if status == 401:
        return ApiError("the API server does not accept the exporter's credentials")
    if status == 403:
        role = "a Role" if namespace else "a ClusterRole"
        return Forbidden(
            f"RBAC does not let the exporter {verb} {resource} in {scope(namespace)}; grant that with {role}"
        )
    if status == 404:
        return NotFound(f"the API server does not know {resource}/v1; install KubeRay 1.0 or newer")
    kind = Expired if status == 410 else ApiError
    return kind(f"the API server answered {status} when asked to {verb} {resource}")
