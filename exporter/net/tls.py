"""TLS contexts. One that holds the public CAs takes 30 ms to load and 1 MB, so connections share them."""

import functools
import ssl
import threading
from pathlib import Path

from urllib3.util import create_urllib3_context

_CONTEXTS_KEPT = 4096  # each cluster may have a client certificate of its own
_loading = threading.Lock()


def tls_context(
    ca: Path | None, cert_file: Path | None = None, key_file: Path | None = None
) -> ssl.SSLContext:
    """The same object until one of the files changes. `ca` may be a folder."""
    files = ca, cert_file, key_file
    stamp = tuple([_stamp(file) for file in files if file])
    latest = _latest(files)
    if context := latest.get(stamp):
        return context
    with _loading:
        if stamp not in latest:
            latest.clear()
            latest[stamp] = _load(*files)
        return latest[stamp]


@functools.lru_cache(_CONTEXTS_KEPT)
def _latest(files: object) -> dict[object, ssl.SSLContext]:
    """Holds one context at a time, so that renewed certificates do not pile up."""
    return {}


def _stamp(file: Path) -> tuple[int, int, int]:
    status = file.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


def _load(ca: Path | None, cert_file: Path | None, key_file: Path | None) -> ssl.SSLContext:
    context = create_urllib3_context()
    if cert_file:
        context.load_cert_chain(cert_file, key_file, password="")
    if ca and ca.is_dir():
        context.load_verify_locations(capath=ca)
    elif ca:
        context.load_verify_locations(ca)
    return context
