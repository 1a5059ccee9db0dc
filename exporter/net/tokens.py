"""Tokens from files and from the environment."""

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from exporter.errors import UserError
from exporter.net.endpoint import TokenSource

_LONGEST = 16_384


def clean_token(text: str, origin: str) -> str:
    """Strips it, and refuses what could not go in a header. The error names `origin`, not the text."""
    token = text.strip()
    if not token:
        raise UserError(f"{origin} is empty")
    if not (token.isascii() and token.isprintable()) or " " in token or len(token) > _LONGEST:
        raise UserError(
            f"{origin} must hold the token alone: one word of at most {_LONGEST} ASCII characters"
        )
    return token


def read_token(path: Path) -> str:
    """The one word in a file, which may have a BOM and a line end. Raises UserError otherwise."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return clean_token(file.read(2 * _LONGEST), f"the token file {path}")
    except OSError as error:
        raise UserError(f"cannot read the token file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"the token file {path} is not UTF-8 text") from None


@dataclass
class TokenFile:
    """A token that is read again at each use, so that it can be replaced without a restart."""

    path: Path
    _token: str | None = field(default=None, compare=False, repr=False)

    @classmethod
    def open(cls, path: Path) -> "TokenFile":
        return cls(path, read_token(path))

    def get(self) -> str | None:
        # A file is missing or empty for a moment while it is replaced.
        with contextlib.suppress(UserError):
            self._token = read_token(self.path)
        return self._token

    def rejected(self) -> str:
        if self._token is None:
            return f"Pass its token with --ray.token-file, or put it in {self.path}."
        return f"Put the right token in {self.path}."


@dataclass(frozen=True)
class _TokenVariable:
    token: str = field(repr=False)

    def get(self) -> str:
        return self.token

    def rejected(self) -> str:
        return "Set RAY_AUTH_TOKEN to this cluster's token, or pass --ray.token-file."


def ray_token(path: Path | None) -> TokenSource:
    """The given file, or else the places where Ray's own commands look."""
    if path:
        return TokenFile.open(path)
    if token := os.environ.get("RAY_AUTH_TOKEN", "").strip():
        return _TokenVariable(clean_token(token, "RAY_AUTH_TOKEN"))
    if named := os.environ.get("RAY_AUTH_TOKEN_PATH"):
        return TokenFile.open(Path(named))
    # Path.expanduser raises for a user without a home, which is usual in a container.
    return TokenFile(Path(os.path.expanduser("~/.ray/auth_token")))  # noqa: PTH111
