"""The listening socket and the HTTP server on it."""

import contextlib
import socket
from dataclasses import dataclass
from pathlib import Path

import uvicorn

from exporter.errors import UserError
from exporter.net.address import is_loopback
from exporter.net.tokens import TokenFile
from exporter.net.transport import load_tls_files
from exporter.polling.fleet import Fleet
from exporter.web.access import Access
from exporter.web.app import create_app


@dataclass(frozen=True)
class WebSettings:
    """The --web. flags of `run`."""

    host: str  # empty for every address
    port: int
    token_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    external_url: str | None = None


class WebServer:
    """Takes its port when it is made, so that a port in use shows before anything else starts."""

    def __init__(self, settings: WebSettings) -> None:
        self._token = TokenFile.open(settings.token_file) if settings.token_file else None
        load_tls_files(None, settings.cert_file, settings.key_file)
        self._settings, self._certificate = settings, b""
        self._socket = _listen(settings.host, settings.port)
        host, port = self._socket.getsockname()[:2]
        self.url = self._url(host, port)
        # As Prometheus does, a server that listens everywhere goes by its machine's name.
        reachable_as = socket.gethostname() if host in ("0.0.0.0", "::") else host
        self.external_url = settings.external_url or self._url(reachable_as, port)

    def attach(self, fleet: Fleet) -> None:
        """Gives it what to show. Call it before the rest."""
        settings = self._settings
        config = uvicorn.Config(
            create_app(fleet, Access(self._token, is_loopback(self._socket.getsockname()[0]))),
            loop="asyncio",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,  # longer than a scrape interval
            timeout_graceful_shutdown=1,
            ssl_certfile=settings.cert_file,
            ssl_keyfile=settings.key_file,
        )
        self._server = uvicorn.Server(config)

    def renew_certificate(self) -> None:
        """Certificates are replaced more often than a daemon restarts."""
        config, cert, key = self._server.config, self._settings.cert_file, self._settings.key_file
        if not (cert and config.loaded and config.ssl):
            return
        with contextlib.suppress(OSError, UserError):  # such as one file being new and the other not yet
            if (content := cert.read_bytes()) != self._certificate:
                load_tls_files(None, cert, key)
                config.ssl.load_cert_chain(cert, key)
                self._certificate = content

    def run(self) -> None:
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

    def _url(self, host: str, port: int) -> str:
        scheme = "https" if self._settings.cert_file else "http"
        return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


def _listen(host: str, port: int) -> socket.socket:
    both = host in ("", "::") and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both or ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, dualstack_ipv6=both)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0].lower()
        raise UserError(
            f"cannot listen on {host}:{port}: {cause}; choose another --web.listen-address"
        ) from None
    # Connections inherit this. Without it, an answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
