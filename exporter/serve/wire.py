"""The fields of Ray's answer that we use. Plain dicts, because two of them compare in no time."""

import json
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import Required, TypedDict

from exporter.errors import FetchError

Count = Annotated[int, Field(ge=0, lt=2**53)]


class Replica(TypedDict, total=False):
    replica_id: Required[str]
    state: Required[str]
    start_time_s: float | None


class DeadReplica(TypedDict):
    replica_id: str


class ActorOptions(TypedDict, total=False):
    runtime_env: Any


class DeploymentConfig(TypedDict, total=False):
    num_replicas: Count | str | None
    autoscaling_config: dict[str, Any] | None
    user_config: Any
    ray_actor_options: ActorOptions | None


class Deployment(TypedDict, total=False):
    status: Required[str]
    status_trigger: str | None
    message: str | None
    target_num_replicas: Count | None
    deployment_config: DeploymentConfig | None
    replicas: list[Replica] | None
    recent_dead_replicas: list[DeadReplica] | None


class Application(TypedDict, total=False):
    status: Required[str]
    message: str | None
    route_prefix: str | None
    source: str | None
    last_deployed_time_s: float | None
    external_scaler_enabled: bool | None
    deployed_app_config: dict[str, Any] | None
    deployments: dict[str, Deployment] | None


class Controller(TypedDict, total=False):
    actor_id: str | None
    worker_id: str | None


class Proxy(TypedDict, total=False):
    status: str | None


class HttpOptions(TypedDict, total=False):
    ssl_keyfile_password: Any


class Answer(TypedDict, total=False):
    controller_info: Required[Controller | None]
    applications: dict[str, Application | None] | None  # None for an application that cannot be read
    proxies: dict[str, Proxy | None] | None
    target_capacity: Annotated[float, Field(ge=0, le=100)] | None
    http_options: HttpOptions | None


_ANSWER = TypeAdapter(Answer)


def parse_answer(body: bytes) -> Answer:
    try:
        return _ANSWER.validate_json(body)
    except ValidationError:
        pass
    try:
        return _parse_piecewise(body)
    except (ValueError, RecursionError):
        raise not_serve_details() from None


def not_serve_details() -> FetchError:
    return FetchError("bad_response", "the answer is not Serve's details")


def _parse_piecewise(body: bytes) -> Answer:
    """Slow, but takes lone surrogates, and lets a bad application spoil no other."""
    whole = json.loads(body)
    if not isinstance(whole, dict) or not isinstance(whole.get("applications"), dict):
        raise not_serve_details()
    answer = _validate({**whole, "applications": None})
    applications: dict[str, Application | None] = {}
    for name, application in whole["applications"].items():
        try:
            alone = _validate({"controller_info": None, "applications": {name: application}})
            applications.update(alone["applications"] or {})
        except (ValidationError, RecursionError):
            applications[name.encode(errors="replace").decode()] = None
    answer["applications"] = applications
    return answer


def _validate(part: dict[str, Any]) -> Answer:
    return _ANSWER.validate_json(json.dumps(part, ensure_ascii=False).encode(errors="replace"))


def parse_version(body: bytes) -> str | None:
    try:
        return str(json.loads(body)["ray_version"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
