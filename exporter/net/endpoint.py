"""How to reach one server: its address, token and TLS files."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from exporter.net.address import without_credentials

ApiType = Literal["declarative", "imperative", "all"]


class TokenSource(Protocol):
    """Sources compare equal when they stand for the same token, so a connection outlives a rediscovery."""

    def get(self) -> str | None:
        """The token to send now, if there is one. Called before every poll."""

    def rejected(self) -> str:
        """Hears that Ray refused the request, and returns a sentence on what to do about it."""


@dataclass(frozen=True)
class NoToken:
    """Stands in where no token was given. Its hint says how to give one if the server asks."""

    hint: str

    def get(self) -> None:
        return None

    def rejected(self) -> str:
        return self.hint


@dataclass(frozen=True)
class Endpoint:
    """How to reach one Ray dashboard."""

    address: str = field(repr=False)  # from parse_address; it may hold a password
    token: TokenSource = field(repr=False)
    api_type: ApiType = "declarative"
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    @functools.cached_property
    def shown_address(self) -> str:
        return without_credentials(self.address)
