"""The config file's format."""

from collections.abc import Collection, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, ClassVar

import yaml
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from exporter.discovery.labels import check_label_name
from exporter.discovery.target import Target
from exporter.errors import UserError
from exporter.net.address import parse_address
from exporter.net.endpoint import ApiType, Endpoint, NoToken
from exporter.net.tokens import TokenFile
from exporter.net.transport import check_header, load_tls_files

LARGEST = 4 * 2**20
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\x00]*$")]
_NO_TOKEN = NoToken("Give this cluster a token_file in the config.")


class ConfigError(UserError):
    """A config file that cannot be used. `problem` is the `reason` label of its metric."""

    def __init__(self, problem: str, text: str) -> None:
        super().__init__(text)
        self.problem = problem


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _empty_is_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}


class _Cluster(_Strict):
    name: _Text
    address: _Text
    api_type: ApiType | None = None
    token_file: _Text | None = None
    ca_file: _Text | None = None
    cert_file: _Text | None = None
    key_file: _Text | None = None
    headers: dict[str, _Text] = Field(default_factory=dict)
    labels: dict[str, _Text] = Field(default_factory=dict)
    expected_applications: list[_Text] = Field(default_factory=list)


class _Config(_Strict):
    clusters: list[_Cluster]


class _Loader(yaml.SafeLoader):
    """Keeps `no`, `007` and `1.10` as they were typed, and refuses a key that is given twice."""

    yaml_implicit_resolvers: ClassVar[Any] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key.value, Hashable):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        None, None, f"the key {key.value} is given twice", key.start_mark
                    )
                seen.add(key.value)
        return node


def read_config(path: Path) -> bytes:
    """The file's bytes, unparsed. One that is over the size limit is refused without reading it all."""
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST + 1)
    except OSError as error:
        raise ConfigError("unreadable", f"cannot read {path}: {error.strerror}") from None
    if len(content) > LARGEST:
        raise ConfigError("unreadable", f"{path} is over {LARGEST // 2**20} MiB")
    return content


def parse_config(
    content: bytes, path: Path, api_type: ApiType = "declarative", taken: Collection[str] = ()
) -> list[Target]:
    """Errors name the key and never quote a value, which could be a secret."""
    try:
        config = _Config.model_validate(_load_yaml(content, path) or {})
    except ValidationError as error:
        # A misspelt key is also a missing one, and the spelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(
            "."
        )
        raise ConfigError("invalid", f"{path}: {key or 'the file'}: {_complaint(first, key)}") from None

    targets: dict[str, Target] = {}
    for index, cluster in enumerate(config.clusters):
        where = f"{path}: clusters[{index}]"
        if cluster.name in targets or cluster.name in taken:
            raise ConfigError("invalid", f"{where}.name: another cluster is already named {cluster.name!r}")
        targets[cluster.name] = _target(cluster, where, path.parent, api_type)
    return list(targets.values())


def _load_yaml(content: bytes, path: Path) -> Any:
    try:
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f" line {error.problem_mark.line + 1}:" if error.problem_mark else ""
        pasted = "; replace the file's no-break spaces" if "\xa0".encode() in content else ""
        raise ConfigError("bad_yaml", f"{path}:{line} {error.problem}{pasted}") from None
    except yaml.YAMLError:
        raise ConfigError("bad_yaml", f"{path}: it is not plain text; save it as UTF-8") from None
    except (RecursionError, ValueError):
        raise ConfigError(
            "bad_yaml", f"{path}: it nests too deeply, or has a tag that does not fit"
        ) from None


def _complaint(error: Any, key: str) -> str:
    known = _Cluster.model_fields if key.startswith("clusters[") else _Config.model_fields
    return {
        "extra_forbidden": f"unknown key; the keys here are {', '.join(known)}",
        "missing": "this key is required",
        "model_type": f"must be a mapping, with the keys {', '.join(known)}",
        "dict_type": "must be a mapping",
        "list_type": "must be a list",
        "string_type": "must not be empty" if error["input"] is None else "must be text",
        "string_too_short": "must not be empty",
        "string_pattern_mismatch": "must be text",
    }.get(error["type"], str(error["msg"]).replace("Input should", "must"))


@contextmanager
def _at(key: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise ConfigError("invalid", f"{key}: {error}") from None


def _target(cluster: _Cluster, where: str, folder: Path, api_type: ApiType) -> Target:
    token, ca, cert, key = (
        folder / name if name else None
        for name in (cluster.token_file, cluster.ca_file, cluster.cert_file, cluster.key_file)
    )
    with _at(f"{where}.address"):
        address = parse_address(cluster.address)
    with _at(f"{where}.token_file"):
        source = TokenFile.open(token) if token else _NO_TOKEN
    with _at(f"{where}.ca_file"):
        load_tls_files(ca, None, None)
    with _at(f"{where}.cert_file"):
        load_tls_files(None, cert, key)
    with _at(f"{where}.headers"):
        for name, value in cluster.headers.items():
            check_header(name, value)
    with _at(f"{where}.labels"):
        for name in cluster.labels:
            check_label_name(name)
    endpoint = Endpoint(address, source, cluster.api_type or api_type, ca, cert, key, cluster.headers)
    return Target(cluster.name, endpoint, cluster.labels, expected=frozenset(cluster.expected_applications))
