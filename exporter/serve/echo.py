"""Compares a config that was submitted with its echo: the `deployed_app_config` that Ray shows.

Ray echoes what it was given, and adds no default. But it drops the settings that its version does not know,
converts values to the type of their setting, and respells a few. Both sides are brought to one form here.
Settings are compared by their digests, so that `wait` can ask a daemon without sending it a secret.
"""

import contextlib
import hashlib
import json
import logging
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

Config = Mapping[str, Any]


class Schema(IntEnum):
    """How new a Ray is at least, going by a field that its answer has."""

    OLDEST = 0
    WITH_SOURCE = 1
    WITH_EXTERNAL_SCALER = 2
    WITH_CONFIG_ID = 3
    UNKNOWN = 99  # of a setting that any Ray may drop


class Setting(NamedTuple):
    """One setting of an application, without its value."""

    digest: str
    kept_from: int  # the first Schema that surely echoes it


Settings = Mapping[str, Setting]  # by path, such as deployments.Model.num_replicas


def _since(*names: str) -> dict[str, Schema]:
    return {name: Schema(schema) for schema, group in enumerate(names) for name in group.split()}


# Each argument has the settings that the next Schema added.
_OF_APPLICATION = _since(
    "route_prefix import_path runtime_env args logging_config",
    "",
    "autoscaling_policy external_scaler_enabled",
)
_OF_DEPLOYMENT = _since(
    "name num_replicas user_config autoscaling_config graceful_shutdown_wait_loop_s "
    "graceful_shutdown_timeout_s health_check_period_s health_check_timeout_s placement_group_bundles "
    "placement_group_strategy max_replicas_per_node logging_config",
    "max_ongoing_requests max_queued_requests",
    "request_router_config",
    "backpressure_config deployment_actors max_surge_percent placement_group_bundle_label_selector "
    "rolling_update_percentage",
)
_SECTIONS = {
    "ray_actor_options": _since(
        "runtime_env num_cpus num_gpus memory resources accelerator_type",
        "",
        "",
        "label_selector fallback_strategy",
    ),
    "gang_scheduling_config": _since("", "", "", "gang_size gang_placement_strategy runtime_failure_policy"),
}
# Ray leaves the values under these as they are.
_FREE_FORM = ("args", "user_config", "runtime_env", "autoscaling_config", "autoscaling_policy", "resources")
_APPLICATION_DEFAULTS = {"route_prefix": "/", "runtime_env": {}, "args": {}}
_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on"), 1),
    **dict.fromkeys(("false", "f", "no", "n", "off"), 0),
}


@dataclass(frozen=True)
class Echo:
    """An application's config as Ray shows it. It holds secrets, and tells only where another one differs."""

    _config: Config = field(repr=False)
    schema: Schema

    def differences(self, submitted: Settings) -> list[str]:
        """The paths of the settings that were added, changed or removed. Empty if this is their echo."""
        echoed = settings_of(self._config)
        changed = [
            path
            for path, setting in submitted.items()
            if (setting.digest != echoed[path].digest if path in echoed else setting.kept_from <= self.schema)
        ]
        return sorted([*changed, *(echoed.keys() - submitted.keys())])


def is_echo_of(submitted: Config, echo: Echo | None) -> bool:
    """Whether Ray has that very config of an application."""
    return echo is not None and not echo.differences(settings_of(submitted))


def applications_of(config: Any) -> dict[str, dict[str, Any]]:
    """A Serve config's applications by name. Like Ray, gives them its `logging_config` if they have none."""
    applications = {}
    for application in config["applications"]:
        if application.get("logging_config") is None and config.get("logging_config") is not None:
            application = {**application, "logging_config": config["logging_config"]}
        applications[application.get("name", "default")] = application
    return applications


def settings_of(application: Config) -> dict[str, Setting]:
    """Takes any JSON object, since a config that Ray would refuse must merely differ."""
    own = {
        key: value
        for key, value in application.items()
        if key not in _APPLICATION_DEFAULTS or value != _APPLICATION_DEFAULTS[key]
    }
    if own.get("route_prefix", "/") is None:
        own["route_prefix"] = "no route"  # the one null that differs from an absent setting
    own.pop("name", None)  # applications are paired by it
    deployments = own.pop("deployments", None)
    settings = dict(_settings("", own, _OF_APPLICATION))
    for deployment in deployments if isinstance(deployments, list) else ():
        if isinstance(deployment, dict):
            settings.update(_settings(f"deployments.{deployment.get('name')}.", deployment, _OF_DEPLOYMENT))
    return settings


def _settings(prefix: str, section: Config, known: Mapping[str, Schema]) -> Iterator[tuple[str, Setting]]:
    for key, value in section.items():
        if key in _SECTIONS and isinstance(value, dict):
            yield from _settings(f"{prefix}{key}.", value, _SECTIONS[key])
        elif value is not None:
            text = json.dumps(_one_form(_respelled(key, value), key not in _FREE_FORM), sort_keys=True)
            digest = hashlib.sha256(text.encode()).hexdigest()
            yield prefix + key, Setting(digest, known.get(key, Schema.UNKNOWN))


def _respelled(key: str, value: Any) -> Any:
    if key == "runtime_env" and isinstance(value, dict) and isinstance(value.get("py_modules"), list):
        # Ray 2.9 appends the one to the other.
        modules = [uri for uri in value["py_modules"] if uri != value.get("working_dir")]
        return {**value, "py_modules": modules}
    if key == "logging_config" and isinstance(value, dict):
        value = dict(value)
        if isinstance(level := value.get("log_level"), int):
            value["log_level"] = logging.getLevelName(level)
        if isinstance(names := value.get("additional_log_standard_attrs"), list):
            value["additional_log_standard_attrs"] = sorted(set(map(str, names)))
    return value


def _one_form(value: Any, typed: bool) -> Any:
    """For a setting that has a type, Ray takes "2" for 2, and "no" or 0 for false."""
    if isinstance(value, dict):
        return {key: _one_form(each, typed) for key, each in value.items()}
    if isinstance(value, list):
        return [_one_form(each, typed) for each in value]
    if typed and isinstance(value, str):
        value = _BOOLEANS.get(value.lower(), value)
        with contextlib.suppress(ValueError):
            value = float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None  # as we read it in an answer
    whole = isinstance(value, float) and value.is_integer()
    return int(value) if whole or (typed and isinstance(value, bool)) else value
