"""The fields of Ray's answer that we use.

Little changes from one answer to the next. So msgspec only cuts the bytes into applications and
deployments, which is several times faster than reading them, and pydantic reads the pieces that differ.
"""

import json
import typing
from typing import Annotated, Any

import msgspec
from msgspec import Raw
from pydantic import Field, TypeAdapter
from typing_extensions import Required, TypedDict

Count = Annotated[int, Field(ge=0, lt=2**53)]


class Replica(msgspec.Struct, gc=False, kw_only=True):
    """There can be thousands in one deployment, so msgspec reads them as it cuts.

    Its first fields are those of a Placement.
    """

    replica_id: str
    actor_id: str | None = None
    node_id: str | None = None
    node_ip: str | None = None
    pid: Annotated[int, msgspec.Meta(ge=-1, lt=2**53)] | None = None
    log_file_path: str | None = None
    state: str
    start_time_s: float | None = None


class DeadReplica(TypedDict):
    """An entry of `recent_dead_replicas`, which can show a start that failed between two polls."""

    replica_id: str


class ActorOptions(TypedDict, total=False):
    """`ray_actor_options`: the resources that a replica needs, and an environment that may hold secrets."""

    runtime_env: Any
    num_cpus: float | None
    num_gpus: float | None
    memory: float | None
    resources: dict[str, float | None] | None


class DeploymentConfig(TypedDict, total=False):
    """The settings that give a deployment's size, or may hold secrets."""

    num_replicas: Count | str | None
    autoscaling_config: dict[str, Any] | None
    user_config: Any
    ray_actor_options: ActorOptions | None


class Deployment(TypedDict, total=False):
    """A deployment without its replicas. Old Ray lacks several of these fields."""

    status: Required[str]
    status_trigger: str | None
    message: str | None
    target_num_replicas: Count | None
    deployment_config: DeploymentConfig | None  # left out by parse_deployment
    target_version: str | None
    num_running_replicas_at_target_version: Count | None
    required_resources: dict[str, float | None] | None
    recent_dead_replicas: list[DeadReplica] | None


class Application(TypedDict, total=False):
    """An application without its config and deployments, which are read apart."""

    status: Required[str]
    message: str | None
    route_prefix: str | None
    source: str | None
    last_deployed_time_s: float | None
    external_scaler_enabled: bool | None


class Controller(TypedDict, total=False):
    """`controller_info`: ids that tell a restart from a replacement, and where its log is."""

    actor_id: str | None
    worker_id: str | None
    node_id: str | None
    log_file_path: str | None


class Proxy(TypedDict, total=False):
    """One node's proxy. A new actor id shows that it was restarted."""

    status: str | None
    actor_id: str | None


class HttpOptions(TypedDict, total=False):
    """Read only for the password, so that it can be redacted."""

    ssl_keyfile_password: Any


class Answer(TypedDict, total=False):
    """The top level of /api/serve/applications/, without the applications."""

    controller_info: Required[Controller | None]
    proxies: dict[str, Proxy | None] | None
    target_capacity: Annotated[float, Field(ge=0, le=100)] | None
    http_options: HttpOptions | None
    proxy_location: str | None
    applied_config_id: str | None


Pieces = dict[str, Raw]  # JSON that is not yet read, by name


def _lazy_decoder(model: type, **members: object) -> msgspec.json.Decoder[dict[str, Any]]:
    fields = dict.fromkeys(model.__annotations__, Raw) | members
    return msgspec.json.Decoder(typing.TypedDict("Cut", fields, total=False))  # type: ignore[operator]


_LAZY_ANSWER = _lazy_decoder(Answer, applications=Pieces | None)
_LAZY_APPLICATION = _lazy_decoder(Application, deployments=Pieces | None, deployed_app_config=Raw)
_LAZY_DEPLOYMENT = _lazy_decoder(Deployment, replicas=list[Replica] | None)
_ANSWER, _APPLICATION, _DEPLOYMENT = TypeAdapter(Answer), TypeAdapter(Application), TypeAdapter(Deployment)
_APPLICATION_CONFIG: TypeAdapter[dict[str, Any] | None] = TypeAdapter(dict[str, Any] | None)
_DEPLOYMENT_CONFIG: TypeAdapter[DeploymentConfig | None] = TypeAdapter(DeploymentConfig | None)
_NULL = Raw(b"null")
MALFORMED = (ValueError, RecursionError, msgspec.MsgspecError)


def parse_answer(body: bytes) -> tuple[Answer, Pieces | None]:
    """Checks the top level, and leaves each application as bytes, to be read only if it changed."""
    try:
        fields = _LAZY_ANSWER.decode(body)
    except msgspec.DecodeError:
        # Python's json writes NaN and lone surrogates, which strict parsers refuse.
        lenient = json.loads(body, parse_constant=lambda _: None)
        fields = _LAZY_ANSWER.decode(json.dumps(lenient, ensure_ascii=False).encode(errors="replace"))
    applications = fields.pop("applications", None)
    return _ANSWER.validate_json(msgspec.json.encode(fields)), applications


def parse_application(piece: Raw) -> tuple[Application, Raw, Pieces]:
    """Its own fields, its config and its deployments."""
    fields = _LAZY_APPLICATION.decode(piece)
    config, deployments = fields.pop("deployed_app_config", _NULL), fields.pop("deployments", None)
    return _APPLICATION.validate_json(msgspec.json.encode(fields)), config, deployments or {}


def parse_application_config(piece: Raw) -> dict[str, Any] | None:
    """None for serve.run, and may be while DELETING."""
    return _APPLICATION_CONFIG.validate_json(bytes(piece))


def parse_deployment(piece: Raw) -> tuple[Deployment, Raw, list[Replica]]:
    """Its own fields, its config and its replicas."""
    fields = _LAZY_DEPLOYMENT.decode(piece)
    config, replicas = fields.pop("deployment_config", _NULL), fields.pop("replicas", None)
    return _DEPLOYMENT.validate_json(msgspec.json.encode(fields)), config, replicas or []


def parse_deployment_config(piece: Raw) -> DeploymentConfig | None:
    """The few settings that we use."""
    return _DEPLOYMENT_CONFIG.validate_json(bytes(piece))


def parse_version(body: bytes) -> str | None:
    """Ray's version from /api/ray/version, or None if something else answered."""
    try:
        return str(json.loads(body)["ray_version"])
    except (*MALFORMED, LookupError, TypeError):
        return None
