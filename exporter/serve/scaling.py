"""A deployment's target and bounds, on every Ray version."""

import math
import re
from collections.abc import Mapping
from typing import Any

from exporter.serve import wire
from exporter.serve.snapshot import STOPPED_STATES, Autoscaling

_SCALING_MESSAGE = re.compile(r"(?:Up|Down)scaling from \d+ to (\d{1,9}) replicas")


def at_capacity(replicas: int, capacity: float | None) -> int:
    """Scales a count by `target_capacity`, a percentage, and rounds it as Serve does."""
    if capacity is None:
        return replicas
    if replicas == 0 or capacity == 0:
        return 0
    return max(1, math.floor(replicas * capacity / 100 + 0.5))


def policy_name(policy: object) -> str | None:
    """The import path of an autoscaling policy, in whichever form this Ray gives it."""
    name = policy.get("policy_function") or policy.get("name") if isinstance(policy, dict) else policy
    return name if isinstance(name, str) else None


def read_autoscaling(config: Mapping[str, Any] | None, capacity: float | None) -> Autoscaling | None:
    """The bounds after `target_capacity`, the policy and the numeric settings. None if fixed."""
    if not config:
        return None
    settings = {
        key: value for key, value in config.items() if type(value) in (int, float) and abs(value) < 2**53
    }
    # Old Ray leaves out what was not set, and both bounds default to 1.
    low, high = int(settings.pop("min_replicas", 1)), int(settings.pop("max_replicas", 1))
    policy = policy_name(config.get("policy"))
    return Autoscaling(at_capacity(low, capacity), at_capacity(high, capacity), policy, settings)


def read_target(deployment: wire.Deployment, counts: Mapping[str, int], capacity: float | None) -> int | None:
    """How many replicas Serve aims for. On old Ray it is inferred, and None if nothing shows it."""
    if (target := deployment.get("target_num_replicas")) is not None:
        return target
    # Ray 2.9 has no such field.
    config = deployment.get("deployment_config") or {}
    if isinstance(fixed := config.get("num_replicas"), int) and not config.get("autoscaling_config"):
        return at_capacity(fixed, capacity)
    if deployment["status"] == "HEALTHY":
        return sum(count for state, count in counts.items() if state not in STOPPED_STATES)
    scaling = _SCALING_MESSAGE.match(deployment.get("message") or "")
    return int(scaling[1]) if scaling else None
