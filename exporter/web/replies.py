"""Compression for large answers."""

import re
from collections.abc import Iterable

from fastapi import Request, Response
from isal import isal_zlib

_GZIP = re.compile(r"\bgzip\b(?!\s*;\s*q=0(?:\.0*)?\s*(?:,|$))", re.IGNORECASE)


def wants_gzip(request: Request) -> bool:
    """Goes by the request's Accept-Encoding."""
    return bool(_GZIP.search(request.headers.get("accept-encoding", "")))


def reply(request: Request, chunks: Iterable[bytes], media_type: str) -> Response:
    """One response that no cache keeps, compressed if the client takes gzip."""
    headers = {"Vary": "Accept-Encoding", "Cache-Control": "no-store"}
    if wants_gzip(request):
        # Starlette's middleware takes several times as long as ISA-L.
        packer = isal_zlib.compressobj(level=1, wbits=31)
        chunks = [*map(packer.compress, chunks), packer.flush()]
        headers["Content-Encoding"] = "gzip"
    return Response(b"".join(chunks), media_type=media_type, headers=headers)
