"""A cluster's token, from the Secret that KubeRay gives that cluster."""

import base64
import re
import threading
import time
from collections.abc import Callable

from exporter.discovery.kubernetes import wire
from exporter.discovery.kubernetes.api import RAY_CLUSTERS, SECRETS, Api, ApiError, Forbidden, NotFound
from exporter.discovery.kubernetes.problems import Problems
from exporter.net.endpoint import NoToken

READING_IS_OFF = NoToken(
    "Pass --kubernetes.read-tokens (in the chart, discovery.readTokens) to read its token from its Secret."
)

_REREAD_SECONDS = 10
_FIRST_READ_SECONDS = 3


def generated_secret_name(cluster: str) -> str:
    """KubeRay's CheckName."""
    return re.sub(r"^[^a-z]", "r", cluster[-50:])


class SecretToken:
    """One for the life of a cluster. It reads in the background, and only the first poll waits for that."""

    def __init__(
        self,
        api: Api,
        namespace: str,
        cluster: str,
        problems: Problems,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._api, self._namespace, self._cluster = api, namespace, cluster
        self._problems, self._clock = problems, clock
        # What the RayService said of this cluster: it stands in for a RayCluster that cannot be read.
        self.declared: wire.AuthOptions | None = None
        self._token: str | None = None
        self._cure = "Its token has not been read yet."
        self._stale = True
        self._next_read = float("-inf")
        self._reader: threading.Thread | None = None

    def get(self) -> str | None:
        reading = self._reader is not None and self._reader.is_alive()
        if self._stale and not reading and self._clock() >= self._next_read:
            patient = self._reader is None and self._api.answering
            self._next_read = self._clock() + _REREAD_SECONDS
            self._reader = threading.Thread(target=self._refresh, name="token reader", daemon=True)
            self._reader.start()
            if patient:  # or the first poll would count as a failure
                self._reader.join(_FIRST_READ_SECONDS)
        return self._token

    def rejected(self) -> str:
        self._stale = True
        return self._cure

    def _refresh(self) -> None:
        """A failure keeps the token that we have."""
        try:
            self._read()
        except ApiError as error:
            self._cure = f"Its token cannot be read: {error}."
            if isinstance(error, Forbidden):
                self._problems.report(f"Cannot read tokens: {error}.")
        except ValueError:
            self._cure = f"RayCluster {self._namespace}/{self._cluster} has authOptions that are not valid."

    def _read(self) -> None:
        auth = self._auth_options()
        if auth and auth.mode != "token":
            self._cure = "No token was sent, since its authOptions.mode is not token."
            self._token, self._stale = None, False
            return
        # With nothing known, only the Secret named after the cluster is sure to be its own.
        name = (auth and auth.secret_name) or generated_secret_name(self._cluster)
        secret = f"Secret {self._namespace}/{name}"
        try:
            data = self._api.get(SECRETS, self._namespace, name).get("data") or {}
        except NotFound:
            self._cure = f"Its token cannot be read: there is no {secret}."
            return
        token = base64.b64decode(data.get("auth_token") or "").strip()
        if not re.fullmatch(rb"[ -~]+", token):
            self._cure = f"Put its token, as one line of ASCII, under the key auth_token of {secret}."
            return
        self._cure = f"It refused the token in {secret}; if that changed, the head pod still has the old one."
        self._token, self._stale = token.decode(), False

    def _auth_options(self) -> wire.AuthOptions | None:
        """The RayCluster's own, since during an upgrade the RayService's are the other cluster's."""
        try:
            raw = self._api.get(RAY_CLUSTERS, self._namespace, self._cluster)
        except NotFound:
            return self.declared
        except Forbidden as error:
            self._problems.report(f"Tokens may not be found during an upgrade: {error}.")
            return self.declared
        return wire.RayCluster.model_validate(raw).spec.auth_options
