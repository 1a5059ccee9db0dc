"""Which label names a cluster may bring."""

import re

from exporter.errors import UserError

_OURS = {"ray_cluster", "ray_namespace", "ray_service", "ray_version", "role", "application", "deployment"}
_OURS |= {"status", "state", "event", "reason", "route_prefix", "source"}
_OURS |= {"shard", "severity", "condition", "exception", "cause", "replicas", "url", "availability"}
_OURS |= {"level", "result", "controller"}
_PROMETHEUS = {"job", "instance", "alertname", "alertstate", "le", "quantile"}
_PROMETHEUS |= {"namespace", "service", "pod", "container", "endpoint", "node"}  # from a ServiceMonitor


def check_label_name(name: str) -> str:
    """Gives the name back, or raises UserError if it is malformed or would replace another label."""
    if not re.fullmatch(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*", name):
        raise UserError(f"{name!r} is not a label name: use letters, digits and _, and start with a letter")
    if name in _OURS | _PROMETHEUS:
        owner = "the exporter" if name in _OURS else "Prometheus"
        raise UserError(f"the label {name!r} clashes with one that {owner} sets; choose another name")
    return name
