"""GET with a deadline and a size limit on the whole answer, and failures in plain words."""

import functools
import http.client
import io
import re
import socket
import ssl
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from exporter import __version__
from exporter.errors import FetchError, Reason, UserError
from exporter.net.address import is_loopback
from exporter.net.endpoint import Endpoint

_LEEWAY = 0.05  # seconds that a deadline may slip, so that a prompt answer costs no extra system calls


class _DeadlineReader(io.RawIOBase):
    """A socket's timeout is for one read. This spends it once, over all the reads of an answer."""

    def __init__(self, sock: socket.socket, raw: io.RawIOBase) -> None:
        self._sock, self._raw = sock, raw
        self._deadline = time.monotonic() + (sock.gettimeout() or 0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        if (self._sock.gettimeout() or 0) > left + _LEEWAY:
            self._sock.settimeout(left)
        return self._raw.readinto(buffer)

    def close(self) -> None:
        self._raw.close()
        super().close()


class _DeadlineResponse(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self.fp = io.BufferedReader(_DeadlineReader(sock, self.fp.detach()))


@functools.cache
def _with_deadline(connection: type) -> type:
    return type(connection.__name__, (connection,), {"response_class": _DeadlineResponse})


class _OneHostAdapter(HTTPAdapter):
    """Looks up its pool and a request's target once, and gives the pool's answers a deadline."""

    _pool: Any = None
    _target: tuple[requests.PreparedRequest, str] | None = None

    def request_url(self, request: requests.PreparedRequest, proxies: Any) -> str:
        if self._target is None or self._target[0] is not request:
            self._target = request, super().request_url(request, proxies)
        return self._target[1]

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        if self._pool is None:
            pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
            pool.ConnectionCls = _with_deadline(pool.ConnectionCls)
            self._pool = pool
        return self._pool

    def build_response(self, req: requests.PreparedRequest, resp: Any) -> requests.Response:
        """Leaves out the cookies and the copy of the headers, which nothing reads."""
        response = requests.Response()
        response.status_code, response.raw = resp.status, resp
        return response

    def close(self) -> None:
        pool, self._pool = self._pool, None
        super().close()  # only forgets the pool
        if pool is not None:
            pool.close()


class Transport:
    """One kept-alive connection. It goes through an adapter, not a session, so it follows no redirect."""

    def __init__(self, endpoint: Endpoint, max_size: int) -> None:
        self._endpoint, self._max_size = endpoint, max_size
        self._adapter = _OneHostAdapter()
        self._last: tuple[object, requests.PreparedRequest] | None = None
        key_file = endpoint.key_file or endpoint.cert_file
        cert = (str(endpoint.cert_file), str(key_file)) if endpoint.cert_file else None
        verify = str(endpoint.ca_file) if endpoint.ca_file else None
        self._options: Any = requests.Session().merge_environment_settings(
            endpoint.address, {}, True, verify, cert
        )
        if is_loopback(urlsplit(endpoint.address).hostname):
            self._options["proxies"] = {}

    def get(
        self, path: str, headers: Mapping[str, str], timeout: float, read_errors: bool = False
    ) -> tuple[int, bytes]:
        return self._send(path, headers, None, timeout, read_errors)

    def post(self, path: str, headers: Mapping[str, str], body: bytes, timeout: float) -> tuple[int, bytes]:
        """For a daemon. Ray is only ever sent GET."""
        return self._send(path, headers, body, timeout, read_errors=True)

    def _send(
        self, path: str, headers: Mapping[str, str], body: bytes | None, timeout: float, read_errors: bool
    ) -> tuple[int, bytes]:
        try:
            limit: Any = urllib3.Timeout(total=max(timeout, 0.001))
            reply = self._adapter.send(self._request(path, headers, body), timeout=limit, **self._options)
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            raise _explain(error, "unreachable") from None
        with reply:
            wanted = reply.status_code == 200 or read_errors
            return reply.status_code, self._body(reply.raw) if wanted else b""

    def close(self) -> None:
        self._adapter.close()

    def _request(self, path: str, headers: Mapping[str, str], body: bytes | None) -> requests.PreparedRequest:
        if self._last is None or self._last[0] != (path, headers, body):
            ours = {"User-Agent": f"ray-serve-exporter/{__version__}", "Accept-Encoding": "gzip", **headers}
            request = requests.Request(
                "GET" if body is None else "POST",
                self._endpoint.address + path,
                {**ours, **self._endpoint.headers},
                data=body,
            )
            self._last = (path, headers, body), request.prepare()
        return self._last[1]

    def _body(self, raw: urllib3.HTTPResponse) -> bytes:
        if (raw.length_remaining or 0) <= self._max_size:
            try:
                body = raw.read(self._max_size + 1, decode_content=True)
            except (OSError, urllib3.exceptions.HTTPError) as error:
                raise _explain(error, "bad_response") from None
            if len(body) <= self._max_size:
                return body
        raise FetchError(
            "too_large", f"the answer is over {self._max_size:,} bytes", "Raise --poll.max-size."
        )


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _explain(error: BaseException, reason: Reason) -> FetchError:
    """Never quotes the libraries' own texts: they can hold a URL's password, or what the peer sent."""
    chain = list(_chain(error))
    if any(isinstance(link, TimeoutError) for link in chain):
        return FetchError("timeout", "no whole answer came in time")
    for link in chain:
        if isinstance(link, ssl.SSLCertVerificationError):
            return FetchError("tls", f"its certificate is not trusted ({link.verify_message.rstrip('.')})")
        if isinstance(link, ssl.SSLError):
            return FetchError("tls", f"TLS failed ({link.reason or 'no reason given'})")
    if reason == "bad_response":
        return FetchError(reason, "the answer was cut off or damaged")
    through = "its proxy failed: " if isinstance(error, requests.exceptions.ProxyError) else ""
    for link in reversed(chain):
        if isinstance(link, http.client.RemoteDisconnected):
            return FetchError(reason, f"{through}the connection closed without an answer")
        if isinstance(link, http.client.HTTPException):
            return FetchError("bad_response", f"{through}the answer is not HTTP")
        if isinstance(link, OSError) and link.strerror:
            return FetchError(reason, through + link.strerror.lower())
    return FetchError(reason, f"{through}the request failed ({type(error).__name__})")


def check_header(name: str, value: str) -> None:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise UserError("a header's name must be one word, as in 'X-Scope: value'")
    if not (value.isascii() and value.isprintable()) or value != value.strip():
        raise UserError(f"the value of the header {name} must be one line of ASCII")


def load_tls_files(ca_file: Path | None, cert_file: Path | None, key_file: Path | None) -> None:
    """Finds a wrong file now, rather than at every connection."""
    if key_file and not cert_file:
        raise UserError("a key file needs a certificate file")
    if not (ca_file or cert_file):
        return
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    what = f"the CA file {ca_file}"
    try:
        if ca_file:
            context.load_verify_locations(ca_file)
        what = f"the certificate {cert_file} with the key {key_file or cert_file}"
        if cert_file:
            context.load_cert_chain(cert_file, key_file, password="")
    except ssl.SSLError as error:
        raise UserError(f"cannot use {what}: expected unencrypted PEM ({error.reason or 'PEM'})") from None
    except OSError as error:
        raise UserError(f"cannot read {what}: {error.strerror}") from None
