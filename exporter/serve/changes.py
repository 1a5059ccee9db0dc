"""What differs between two configs of an application."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Change(NamedTuple):
    path: str  # such as import_path, or deployments.Model.num_replicas
    before: Any  # a JSON value that holds no secret; None if the path was absent
    after: Any


def config_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> tuple[Change, ...]:
    paths = sorted(key for key in {*before, *after} if before.get(key) != after.get(key))
    return tuple(Change(path, "[redacted]", "[redacted]") for path in paths)
