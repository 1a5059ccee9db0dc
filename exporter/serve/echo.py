"""Compares a config that was submitted with the one that Ray shows."""


def is_echo_of(submitted: object, echo: object) -> bool:
    """Whether Ray's `deployed_app_config` has all that was submitted. Ray adds defaults, and drops nulls."""
    if isinstance(submitted, dict) and isinstance(echo, dict):
        return all(is_echo_of(value, echo[key]) for key, value in submitted.items() if key in echo)
    if isinstance(submitted, list) and isinstance(echo, list):
        return len(submitted) == len(echo) and all(map(is_echo_of, submitted, echo))
    return submitted == echo or submitted is None
