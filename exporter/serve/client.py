"""Asks one Ray dashboard for Serve's details."""

import re
import time

from exporter.errors import FetchError, Reason
from exporter.net.endpoint import Endpoint
from exporter.net.transport import Limits, Transport
from exporter.serve.reader import SnapshotReader
from exporter.serve.snapshot import Snapshot
from exporter.serve.wire import parse_version

_USE_DASHBOARD = "Use the address of Ray's dashboard (port 8265), not Serve's (8000) or a sign-in page."
_HINTS: dict[Reason, str] = {
    "unreachable": "Check that the head is up, and that its dashboard listens there (--dashboard-host).",
    "timeout": "Check the head and the Serve controller's log, and that this is the dashboard's port, "
    "not Serve's (8000); or raise --poll.timeout.",
    "tls": "Pass a private CA with --ray.ca-file and a client certificate with --ray.cert-file "
    "(ca_file and cert_file in a config); a plain dashboard needs http://.",
    "bad_response": _USE_DASHBOARD,
}


class RayClient:
    """One connection to one dashboard."""

    def __init__(self, endpoint: Endpoint, timeout: float, max_size: int) -> None:
        self.endpoint = endpoint
        self.seconds = 0.0  # how long Ray took over the last request for details
        self._limits = Limits(timeout, max_size)
        self._transport = Transport(endpoint)
        self._wants_token = True
        self._token: str | None = None

    def snapshot(self, reader: SnapshotReader) -> Snapshot:
        """Asks for Serve's details, and reads them."""
        return self.read(self.details(), reader)

    def details(self) -> bytes:
        """Serve's details, as Ray sent them."""
        try:
            return self._details()
        except FetchError as error:
            raise _with_hint(error) from None

    def read(self, details: bytes, reader: SnapshotReader) -> Snapshot:
        """Reads what `details` gave."""
        try:
            return reader.read(details, self._token)
        except FetchError as error:
            raise _with_hint(error) from None

    def version(self) -> str | None:
        """Only a nicety, so it neither fails nor holds up the next poll for long."""
        limits = self._limits._replace(seconds=min(self._limits.seconds, 1))
        try:
            _, body = self._transport.get("/api/ray/version", self.token_headers(), limits)
        except FetchError:
            return None
        version = parse_version(body)
        return version if version and re.fullmatch(r"[\w.+-]{1,64}", version) else None

    def look_up(self, path: str, token_headers: dict[str, str], limits: Limits | None = None) -> bytes:
        """Any other endpoint's answer. Another thread may poll meanwhile."""
        status, body = self._transport.get(path, token_headers, limits or self._limits)
        if status != 200:
            raise FetchError("http_error", f"it answered HTTP {status}")
        return body

    def close(self) -> None:
        self._transport.close()

    def _details(self) -> bytes:
        self._token = self.endpoint.token.get()
        api_type = self.endpoint.api_type
        path = "/api/serve/applications/" + ("" if api_type == "all" else f"?api_type={api_type}")
        began = time.monotonic()
        try:
            status, body = self._transport.get(path, self.token_headers(), self._limits)
            if status == 401 and self._token:
                # Ray answers 401 to a missing token, and also to a token when its auth is off.
                self._wants_token = not self._wants_token
                left = self._limits._replace(seconds=began + self._limits.seconds - time.monotonic())
                status, body = self._transport.get(path, self.token_headers(), left)
        finally:
            self.seconds = time.monotonic() - began
        if status != 200:
            raise self._refusal(status)
        return body

    def token_headers(self) -> dict[str, str]:
        """What Ray last accepted."""
        if not (self._token and self._wants_token):
            return {}
        return dict.fromkeys(("Authorization", "X-Ray-Authorization"), f"Bearer {self._token}")

    def _refusal(self, status: int) -> FetchError:
        if status in (401, 403):
            self._wants_token = True
            cause = "it refused the token" if self._token else "it wants a token"
            return FetchError("unauthorized", f"{cause} (HTTP {status})", self.endpoint.token.rejected())
        if status == 501:
            hint = "Install ray[serve] on the head."
            return FetchError("serve_not_installed", "Serve is not installed (HTTP 501)", hint)
        if 300 <= status < 400:
            hint = "Redirects are not followed, so that no token strays; pass the final address."
        elif status >= 500:
            hint = "Check the head's dashboard and Serve controller logs, and any proxy on the way."
        else:
            hint = _USE_DASHBOARD
        return FetchError("http_error", f"it answered HTTP {status}", hint)


def _with_hint(error: FetchError) -> FetchError:
    return FetchError(error.reason, error.cause, error.hint or _HINTS.get(error.reason, ""))
