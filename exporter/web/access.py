"""Who may read the status, and who may read Ray's messages in it."""

import base64
import contextlib
import secrets
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from exporter.net.address import is_loopback
from exporter.net.tokens import TokenFile

WITHHELD = (
    "Ray's messages are left out, because they can quote secrets. To see them here, start the exporter "
    "with --web.token-file; or ask Ray with `ray-serve-exporter status -v -a ADDRESS`."
)
_BEARER = HTTPBearer(
    auto_error=False,
    scheme_name="token",
    description="The content of `--web.token-file`. Not needed when the exporter has none.",
)


@dataclass(frozen=True)
class Access:
    """The two facts that decide who is admitted, and who sees Ray's messages."""

    token: TokenFile | None
    listens_on_loopback: bool


async def _admit(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
) -> str | None:
    access: Access = request.app.state.access
    if access.token is None:
        # A web page can rebind its own name to loopback, but its requests then carry that name.
        return None if access.listens_on_loopback and is_loopback(_host(request)) else WITHHELD
    given = bearer.credentials.strip().encode() if bearer else _basic_password(request)
    if given and secrets.compare_digest(given, (access.token.get() or "").encode()):
        return None
    # Basic makes a browser ask for the token. Swagger UI does that better itself, and a refresh must not.
    by_script = "/api/" in request.scope["path"] or "x-page-refresh" in request.headers
    challenge = "Bearer" if by_script else 'Basic realm="ray-serve-exporter"'
    detail = "This needs the exporter's token: as a bearer token, or as the password with any user name."
    raise HTTPException(401, detail, {"WWW-Authenticate": challenge})


def _host(request: Request) -> str:
    host = request.headers.get("host", "").lower()
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _basic_password(request: Request) -> bytes | None:
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    with contextlib.suppress(ValueError):
        if scheme.lower() == "basic":
            return base64.b64decode(encoded).partition(b":")[2].strip()
    return None


# Admits the caller, and gives the reason why Ray's messages are withheld, if they are.
Withheld = Annotated[str | None, Depends(_admit)]
