"""The YAML that Ray's own `serve status` prints."""

import re
from typing import Any

import yaml

from exporter.errors import NotFoundError
from exporter.serve.snapshot import Application, Snapshot

_FIRST_SPACED_VERSION = (2, 53)


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar(
            "tag:yaml.org,2002:str", text, style="|" if len(text.splitlines()) > 1 else None
        )

    def ignore_aliases(self, data: Any) -> bool:
        return True


class _SpacedDumper(_Dumper):
    def write_line_break(self, data: str | None = None) -> None:
        between_top_level_keys = len(self.indents) == 1
        for _ in range(2 if between_top_level_keys else 1):
            super().write_line_break(data)


_Dumper.add_representer(str, _Dumper.represent_text)


def render_yaml(snapshot: Snapshot, ray_version: str | None, name: str | None) -> str:
    """For all applications or the named one, laid out as that version of Ray does it."""
    if name is None:
        status = {
            "proxies": {node: proxy.status for node, proxy in snapshot.proxies.items()},
            "applications": {key: _application(each) for key, each in snapshot.applications.items()},
            "target_capacity": snapshot.target_capacity,
        }
    elif name in snapshot.applications:
        status = _application(snapshot.applications[name])
    else:
        raise NotFoundError("application", name, snapshot.api_type)
    version = tuple(map(int, re.findall(r"\d+", ray_version or "")[:2])) or _FIRST_SPACED_VERSION
    dumper = _SpacedDumper if version >= _FIRST_SPACED_VERSION else _Dumper
    return yaml.dump(status, Dumper=dumper, sort_keys=False)


def _application(application: Application) -> dict[str, Any]:
    return {
        "status": application.status,
        "message": application.message.text,
        "last_deployed_time_s": application.last_deployed,
        "deployments": {
            name: {
                "status": deployment.status,
                "status_trigger": deployment.trigger,
                "replica_states": deployment.replica_counts,
                "message": deployment.message.text,
            }
            for name, deployment in application.deployments.items()
        },
    }
