"""A cluster to watch: what discovery hands to polling."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from exporter.address import without_credentials

ApiType = Literal["declarative", "imperative", "all"]
Role = Literal["standalone", "active", "pending"]


class TokenSource(Protocol):
    """Sources compare equal when they stand for the same token, so a connection outlives a rediscovery."""

    def get(self) -> str | None:
        """The token to send now, if there is one. Called before every poll."""

    def rejected(self) -> str:
        """Hears that Ray refused the request, and returns a sentence on what to do about it."""


@dataclass(frozen=True)
class NoToken:
    cure: str

    def get(self) -> None:
        return None

    def rejected(self) -> str:
        return self.cure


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

    @property
    def shown_address(self) -> str:
        return without_credentials(self.address)


@dataclass(frozen=True)
class PollSettings:
    interval: float
    timeout: float
    stale_after: float
    max_size: int


@dataclass(frozen=True)
class Target:
    name: str
    endpoint: Endpoint
    labels: Mapping[str, str] = field(default_factory=dict)
    namespace: str | None = None
    service: str | None = None
    role: Role = "standalone"
    traffic_ratio: float = 1.0
    # None: nothing names this cluster's applications just now, so it should keep those that it has.
    expected: frozenset[str] | None = frozenset()

    @property
    def key(self) -> str:
        """Unique among clusters, and the cluster's name in sentences."""
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def series_labels(self) -> dict[str, str]:
        discovered = {"ray_namespace": self.namespace, "ray_service": self.service}
        return {"ray_cluster": self.name, **{k: v for k, v in discovered.items() if v}, **self.labels}
