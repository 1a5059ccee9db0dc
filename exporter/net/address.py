"""Addresses as people write them."""

import ipaddress
from urllib.parse import urlsplit

from exporter.errors import UserError

_WANTED = "pass the dashboard's address, such as http://HEAD:8265"


def parse_address(text: str, default_port: int = 8265) -> str:
    """A base URL without a last slash. Errors do not quote the text, which may hold a password."""
    text = text.strip()
    if text == "auto" or text.startswith("ray://"):
        raise UserError(f"ray:// and auto are addresses for Ray's own client; {_WANTED}")
    bare = "://" not in text
    try:
        url = urlsplit(f"http://{text}" if bare else text)
        port = url.port
        (url.hostname or "").encode("idna")
    except ValueError:
        raise UserError(
            "the host or port is not valid (IPv6 goes in brackets, and a password is percent-encoded)"
        ) from None
    if url.scheme not in ("http", "https"):
        raise UserError("the address must begin with http:// or https://")
    if not url.hostname or port == 0 or " " in text or not text.isprintable():
        raise UserError(f"the address needs a host and no spaces, as in http://HOST:{default_port}")
    if url.query or url.fragment or "@" in url.path:
        raise UserError("the address must have no ? or # part, and a password in it must be percent-encoded")
    netloc = f"{url.netloc.rstrip(':')}:{default_port}" if bare and port is None else url.netloc
    path = url.path.rstrip("/").removesuffix("/api/serve/applications")
    return f"{url.scheme}://{netloc}{path}"


def parse_external_url(text: str) -> str:
    """The base of links that go to other people, so it may hold no password."""
    if not text.strip().startswith(("http://", "https://")):
        raise UserError("it must begin with http:// or https://, as in https://ray-status.example.com")
    url = parse_address(text)
    if url != without_credentials(url):
        raise UserError("it must hold no user name or password, since it goes into every notification")
    return url


def without_credentials(address: str) -> str:
    """The address less its `user:password@`, so that it may be shown."""
    url = urlsplit(address)
    return url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()


def parse_listen_address(text: str) -> tuple[str, int]:
    """Host and port. An empty host means every address."""
    host, colon, port = text.strip().rpartition(":")
    if not (colon and port.isdecimal() and int(port) < 65536) or "/" in host:
        raise UserError(f"{text!r} is not HOST:PORT, such as 127.0.0.1:9265, [::1]:9265 or :9265")
    return host.removeprefix("[").removesuffix("]"), int(port)


def is_loopback(host: str | None) -> bool:
    """Goes by the text alone: no name but `localhost` counts, and none is resolved."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False
