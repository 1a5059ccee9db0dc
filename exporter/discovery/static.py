"""Clusters that the user names: in flags, or in a file that may change."""

import logging
import time
from collections.abc import Collection, Sequence
from pathlib import Path

from exporter.discovery.config import ConfigError, parse_config, read_config
from exporter.discovery.sharding import Shard
from exporter.discovery.source import DiscoveryResult, ReloadHealth
from exporter.discovery.target import Target
from exporter.net.endpoint import ApiType

_RETRY_AFTER = 10  # a refused config can come right unchanged, when a token file that it names appears

log = logging.getLogger(__name__)


def _owned(targets: Sequence[Target], shard: Shard) -> list[Target]:
    return [target for target in targets if shard.owns(target.name)]


class FixedSource:
    """Clusters that never change, such as the one of --ray.address."""

    def __init__(self, targets: Sequence[Target], shard: Shard) -> None:
        self._found = DiscoveryResult(_owned(targets, shard))

    def found(self) -> DiscoveryResult:
        return self._found


class FileSource:
    """Compares the file's content, so it also sees a ConfigMap swap a symlink."""

    def __init__(self, path: Path, api_type: ApiType, taken: Collection[str], shard: Shard) -> None:
        self._path, self._api_type, self._taken, self._shard = path, api_type, taken, shard
        self._asked = False
        self._complaint: str | None = None
        self._content: bytes | None = None
        self._tried_at = self._loaded_at = 0.0
        self._found = DiscoveryResult([])
        self._load(read_config(path))

    def ask_reload(self) -> None:
        self._asked = True

    def found(self) -> DiscoveryResult:
        asked, self._asked = self._asked, False
        try:
            retry = self._complaint is not None and time.monotonic() - self._tried_at >= _RETRY_AFTER
            content, self._content = self._content, None
            if (now := read_config(self._path)) == content and not (asked or retry):
                self._content = content
            else:
                self._load(now)
                log.info("Reloaded %s.", self._path)
        except ConfigError as error:
            if asked or str(error) != self._complaint:
                log.error("The old config stays in use: %s", error)
                self._complaint = str(error)
                self._found = DiscoveryResult(
                    self._found.targets, ReloadHealth(self._loaded_at, error.problem)
                )
        return self._found

    def _load(self, content: bytes) -> None:
        self._content = content
        self._tried_at = time.monotonic()
        targets = parse_config(content, self._path, self._api_type, self._taken)
        self._complaint, self._loaded_at = None, time.time()
        self._found = DiscoveryResult(_owned(targets, self._shard), ReloadHealth(self._loaded_at))
