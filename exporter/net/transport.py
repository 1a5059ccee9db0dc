"""GET with a deadline and a size limit on the whole answer, and failures in plain words."""

import contextlib
import functools
import http.client
import io
import os
import re
import socket
import ssl
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from exporter import __version__
from exporter.errors import FetchError, Reason, UserError
from exporter.net.address import is_loopback
from exporter.net.endpoint import Endpoint
from exporter.net.tls import tls_context

_LEEWAY = 0.05  # seconds that a deadline may slip, so that a prompt answer costs no extra system calls
_READ_AT_ONCE = 2**16
_LONGEST_REFUSAL = 2**16  # bytes that are worth reading to keep the connection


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
        self.fp = io.BufferedReader(_DeadlineReader(sock, self.fp.detach()), _READ_AT_ONCE)


@functools.cache
def _with_deadline(connection: type) -> type:
    return type(connection.__name__, (connection,), {"response_class": _DeadlineResponse})


class _OneHostAdapter(HTTPAdapter):
    """Looks up its pool and a request's target once, shares TLS contexts, and gives answers a deadline."""

    _pool: Any = None
    _target: tuple[requests.PreparedRequest, str] | None = None
    _tls: ssl.SSLContext | None = None
    _ca: Path | None = None

    def use_tls(self, ca: Path, cert_file: Path | None, key_file: Path | None) -> None:
        """Connects anew if one of the files has changed."""
        try:
            context = tls_context(ca, cert_file, key_file)
        except OSError:
            if self._tls:  # files are missing, or do not match, for a moment while they are replaced
                return
            raise FetchError("tls", "its CA file or client certificate cannot be loaded") from None
        if context is not self._tls:
            self.close()
            self.proxy_manager.clear()
            self._tls, self._ca = context, ca

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, _ = super().build_connection_pool_key_attributes(request, verify, cert)
        return host, {"ssl_context": self._tls, "cert_reqs": "CERT_REQUIRED"} if self._tls else {}

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """With a context, this would have its files loaded again for each connection."""
        if not self._tls:
            super().cert_verify(conn, url, verify, cert)  # type: ignore[no-untyped-call]

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        if self._tls and proxy.lower().startswith("https:"):
            options["proxy_ssl_context"] = tls_context(self._ca)
        return super().proxy_manager_for(proxy, **options)

    def request_url(self, request: requests.PreparedRequest, proxies: Any) -> str:
        target = self._target
        if target is None or target[0] is not request:
            target = self._target = request, super().request_url(request, proxies)
        return target[1]

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        pool: Any = self._pool
        if pool is None:
            pool = super().get_connection_with_tls_context(*args, **kwargs)
            pool.ConnectionCls = _with_deadline(pool.ConnectionCls)
            self._pool = pool
        return pool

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


class Limits(NamedTuple):
    """For one whole answer."""

    seconds: float
    size: int


class _Sent(NamedTuple):
    path: str
    headers: Mapping[str, str]
    body: bytes | None
    request: requests.PreparedRequest


class Transport:
    """One kept-alive connection. A thread that finds it in use opens another for the time.

    It goes through an adapter, not a session, so it follows no redirect.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._adapter = _OneHostAdapter(pool_connections=1, pool_maxsize=1)
        self._last: _Sent | None = None
        url = urlsplit(endpoint.address)
        self._proxies = (
            {} if is_loopback(url.hostname) else requests.utils.get_environ_proxies(endpoint.address)
        )
        self._ca = (endpoint.ca_file or _default_ca()) if url.scheme == "https" else None

    def get(
        self, path: str, headers: Mapping[str, str], limits: Limits, read_errors: bool = False
    ) -> tuple[int, bytes]:
        return self._send(path, headers, None, limits, read_errors)

    def post(self, path: str, headers: Mapping[str, str], body: bytes, limits: Limits) -> tuple[int, bytes]:
        """For a daemon. Ray is only ever sent GET."""
        return self._send(path, headers, body, limits, read_errors=True)

    def _send(
        self, path: str, headers: Mapping[str, str], body: bytes | None, limits: Limits, read_errors: bool
    ) -> tuple[int, bytes]:
        try:
            timeout: Any = urllib3.Timeout(total=max(limits.seconds, 0.001))
            if self._ca:
                self._adapter.use_tls(self._ca, self._endpoint.cert_file, self._endpoint.key_file)
            request = self._request(path, headers, body)
            reply = self._adapter.send(request, stream=True, timeout=timeout, proxies=self._proxies)
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            raise _explain(error, "unreachable") from None
        with reply:
            if reply.status_code == 200 or read_errors:
                return reply.status_code, _body(reply.raw, limits.size)
            with contextlib.suppress(OSError, urllib3.exceptions.HTTPError):
                reply.raw.read(_LONGEST_REFUSAL, decode_content=False)
            return reply.status_code, b""

    def close(self) -> None:
        self._adapter.close()

    def _request(self, path: str, headers: Mapping[str, str], body: bytes | None) -> requests.PreparedRequest:
        """Prepares only what differs from the last request."""
        last, url = self._last, self._endpoint.address + path
        if last is None or (last.headers, last.body) != (headers, body):
            ours = {"User-Agent": f"ray-serve-exporter/{__version__}", "Accept-Encoding": "gzip", **headers}
            method = "GET" if body is None else "POST"
            request = requests.Request(method, url, {**ours, **self._endpoint.headers}, data=body).prepare()
        elif last.path != path:
            request = last.request.copy()
            request.prepare_url(url, None)
        else:
            return last.request
        self._last = _Sent(path, headers, body, request)
        return request


def _body(raw: urllib3.HTTPResponse, max_size: int) -> bytes:
    if (raw.length_remaining or 0) <= max_size:
        # A limit costs a copy, and an answer whose size is known needs none.
        size_known = raw.length_remaining is not None and "Content-Encoding" not in raw.headers
        try:
            body = raw.read(None if size_known else max_size + 1, decode_content=True)
        except (OSError, urllib3.exceptions.HTTPError) as error:
            raise _explain(error, "bad_response") from None
        if len(body) <= max_size:
            return body
    raise FetchError("too_large", f"the answer is over {max_size:,} bytes", "Raise --poll.max-size.")


def _default_ca() -> Path:
    """Where requests looks."""
    named = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    return Path(named or requests.utils.DEFAULT_CA_BUNDLE_PATH)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        wrapped = next((each for each in error.args if isinstance(each, BaseException)), None)
        error = error.__cause__ or error.__context__ or wrapped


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
    """Raises UserError for a header that HTTP cannot carry, without quoting its value."""
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise UserError("a header's name must be one word, as in 'X-Scope: value'")
    if not (value.isascii() and value.isprintable()) or value != value.strip():
        raise UserError(f"the value of the header {name} must be one line of ASCII")


def load_tls_files(ca_file: Path | None, cert_file: Path | None, key_file: Path | None) -> None:
    """Finds a wrong file now, rather than at every connection."""
    if key_file and not cert_file:
        raise UserError("a key file needs a certificate file")
    what = f"the CA file {ca_file}"
    try:
        if ca_file:
            ca_file.open().close()  # a folder would pass, whatever is in it
            tls_context(ca_file)
        what = f"the certificate {cert_file} with the key {key_file or cert_file}"
        if cert_file:
            tls_context(None, cert_file, key_file)
    except ssl.SSLError as error:
        raise UserError(f"cannot use {what}: expected unencrypted PEM ({error.reason or 'PEM'})") from None
    except OSError as error:
        raise UserError(f"cannot read {what}: {error.strerror}") from None
