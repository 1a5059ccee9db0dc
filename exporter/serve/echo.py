"""Compares a config that was submitted with the one that Ray shows."""

from typing import Any


def is_echo_of(submitted: object, echo: object) -> bool:
    """Whether Ray's `deployed_app_config` has all that was submitted. Ray adds defaults, and drops nulls."""
    if isinstance(submitted, dict) and isinstance(echo, dict):
        return all(is_echo_of(value, echo[key]) for key, value in submitted.items() if key in echo)
    if isinstance(submitted, list) and isinstance(echo, list):
        return len(submitted) == len(echo) and all(map(is_echo_of, submitted, echo))
    return submitted == echo or submitted is None


def applications_of(config: Any) -> dict[str, dict[str, Any]]:
    """A Serve config's applications by name. Like Ray, gives them its `logging_config` if they have none."""
    applications = {}
    for application in config["applications"]:
        if application.get("logging_config") is None and config.get("logging_config") is not None:
            application = {**application, "logging_config": config["logging_config"]}
        applications[application.get("name", "default")] = application
    return applications
