"""Reads serveConfigV2 into the JSON that KubeRay sends to Ray.

KubeRay's YAML library and PyYAML disagree on some bare words, such as `1e-3`, `n`, `12:30` and dates. Read
PyYAML's way, a config with one of those would never match Ray's echo of it.
"""

import itertools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml

from exporter.serve.echo import applications_of

Applications = Mapping[str, Mapping[str, Any]]

_MOST_VALUES = 200_000  # a few lines of aliases can stand for billions


@dataclass(frozen=True)
class ServeConfig:
    """A serveConfigV2, parsed."""

    text_hash: int
    applications: Applications | None = field(repr=False)  # by name; None if it is not a Serve config


def read_serve_config(text: Any, before: ServeConfig | None = None) -> ServeConfig:
    """Parsing is the costly part of an event, and most events leave the text as it was `before`."""
    text_hash = hash(repr(text))
    if before and before.text_hash == text_hash:
        return before
    try:
        document = as_json(yaml.load(text + "\n", _KubeRayLoader))
        applications = {} if document is None else applications_of(document)
        named = all(name.isprintable() and name for name in applications)
    except Exception:  # any text can be here, and PyYAML raises more than YAMLError
        return ServeConfig(text_hash, None)
    return ServeConfig(text_hash, applications if named else None)


def as_json(value: Any) -> Any:
    """Parsed YAML as plain JSON, with its aliases written out. ValueError if it is too large, or not JSON."""
    return _as_json(value, itertools.count())


def _as_json(value: Any, counted: Iterator[int]) -> Any:
    if next(counted) > _MOST_VALUES:
        raise ValueError("too many values")
    if isinstance(value, dict):
        return {_as_key(key): _as_json(each, counted) for key, each in value.items()}
    if isinstance(value, list):
        return [_as_json(each, counted) for each in value]
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e21:
        return int(value)  # Go writes 2.0 as 2
    if isinstance(value, str | int | float | None):
        return value
    raise ValueError("JSON has no such value")


def _as_key(key: Any) -> str:
    return key if isinstance(key, str) else json.dumps(key)


_TRUE = "y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON"
_FALSE = "n|N|no|No|NO|false|False|FALSE|off|Off|OFF"
_BARE_WORDS = {
    "null": "~|null|Null|NULL|",
    "merge": "<<",
    "bool": f"{_TRUE}|{_FALSE}",
    "int": r"[-+]?(?:0[xX][0-9a-fA-F_]+|0[bB][01_]+|0[oO][0-7_]+|0[0-7_]*|[1-9][0-9_]*)",
    "float": r"[-+]?(?:\.[0-9][0-9_]*|[0-9][0-9_]*(?:\.[0-9_]*)?)(?:[eE][-+]?[0-9]{1,2})?",
}


class _KubeRayLoader(yaml.SafeLoader):
    yaml_implicit_resolvers = {  # noqa: RUF012
        None: [
            (f"tag:yaml.org,2002:{kind}", re.compile(rf"(?:{form})\Z")) for kind, form in _BARE_WORDS.items()
        ]
    }


def _construct_int(_: yaml.SafeLoader, node: yaml.ScalarNode) -> int:
    digits = node.value.replace("_", "")
    return int(digits, 8 if re.fullmatch(r"[-+]?0[0-7]+", digits) else 0)


_KubeRayLoader.add_constructor("tag:yaml.org,2002:int", _construct_int)
_KubeRayLoader.add_constructor("tag:yaml.org,2002:bool", lambda _, node: node.value in _TRUE.split("|"))
