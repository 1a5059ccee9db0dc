"""Asks Ray's node table, actor table and controller log what became of a replica.

Those answers hold secrets: a whole runtime_env, and other processes' command lines. Only a cause and a
redacted error leave this module.
"""

import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple
from urllib.parse import urlencode

import msgspec

from exporter.errors import FetchError
from exporter.serve.controller_log import ControllerLog
from exporter.serve.placements import Placement
from exporter.serve.redactor import Redactor
from exporter.serve.snapshot import Controller
from exporter.serve.tracebacks import Error, find_error

FAILURE_CAUSES = ("crashed", "out_of_memory", "node_lost", "health_check", "unknown")
PLANNED_CAUSES = ("stopped", "drained")

_LOG_LINES = 2000  # Ray 2.9 writes ten a second while an application is UNHEALTHY
_MEMORY_USE = re.compile(r"was ([\d.]+GB)(?: used)? / ([\d.]+GB)")
_EXIT_TYPE = re.compile(r"Worker exit type: ([A-Z_]{1,40})\b")


class Question(NamedTuple):
    """What the tracker wants to know about one replica, or about a deployment's past."""

    # Why it left, whether it lives, whether its node died since, or whether any replica ran before.
    topic: Literal["left", "hidden", "node", "past"]
    application: str
    deployment: str
    placement: Placement = Placement("")


class Finding(NamedTuple):
    """The answer to a Question."""

    cause: str = "unknown"  # one of FAILURE_CAUSES or PLANNED_CAUSES; or alive, ran or never_ran
    error: Error | None = None
    suspects_node: bool = False  # Serve can give up on a replica before Ray declares its node dead


class Inquiry:
    """One round of questions. It asks for each node, and for the log, at most once."""

    def __init__(self, get: Callable[[str], bytes], controller: Controller, redactor: Redactor) -> None:
        self._get, self._controller, self._redactor = get, controller, redactor
        self._nodes: dict[str | None, dict[str, Any]] = {}
        self._log: ControllerLog | None = None

    def answer(self, question: Question) -> Finding:
        placement = question.placement
        if question.topic == "past":
            return self._by_dead_actors(question)
        if question.topic == "node":
            return self._by_node(question) or Finding()
        # One dead node explains all its replicas, so it comes before their actors.
        if question.topic == "left" and (finding := self._by_node(question)):
            return finding
        actor = self._row("actors", "actor_id", placement.actor)
        if question.topic == "hidden":
            if actor.get("state") != "DEAD":
                return Finding("alive" if actor.get("state") == "ALIVE" else "unknown")
            if finding := self._by_node(question):
                return finding
        if finding := _by_actor(actor):
            return finding
        finding = self._by_log(question) if placement.actor else Finding()
        # Serve killed it, and nothing says that it was at fault.
        return Finding("stopped") if question.topic == "hidden" and finding.cause == "unknown" else finding

    def _by_node(self, question: Question) -> Finding | None:
        node_id = question.placement.node
        if node_id not in self._nodes:
            self._nodes[node_id] = self._row("nodes", "node_id", node_id)
        node = self._nodes[node_id]
        if node.get("state") != "DEAD":
            return None
        why = self._redactor.redact(question.application, str(node.get("state_message") or ""))
        cause = "drained" if why.startswith("Terminated due to") else "node_lost"
        return Finding(cause, Error(f"The replica's node died. {why[:200]}".strip(), None))

    def _by_dead_actors(self, question: Question) -> Finding:
        name = f"ServeReplica:{question.application}:{question.deployment}"
        rows = self._rows("actors", "class_name", name)
        if rows is None:
            return Finding()
        ran = any(row.get("state") == "DEAD" and row.get("pid") for row in rows)
        return Finding("ran" if ran else "never_ran")

    def _by_log(self, question: Question) -> Finding:
        if self._log is None:
            self._log = ControllerLog(self._read_log())
        cause, traceback = self._log.why_stopped(question.placement.replica)
        if traceback:
            return Finding(cause, find_error(self._redactor.redact(question.application, traceback)))
        if cause == "health_check":
            return Finding(
                cause, Error("The replica's health check did not answer in time.", None), suspects_node=True
            )
        return Finding(cause, suspects_node=cause in FAILURE_CAUSES)

    def _read_log(self) -> str:
        node, file = self._controller.node, self._controller.log_file
        if not (node and file):
            return ""
        query = urlencode({"node_id": node, "filename": file.lstrip("/"), "lines": _LOG_LINES})
        try:
            return self._get(f"/api/v0/logs/file?{query}").decode(errors="replace")
        except FetchError:
            return ""

    def _row(self, table: str, key: str, value: str | None) -> dict[str, Any]:
        """Empty if Ray will not say."""
        rows = self._rows(table, key, value, detail=1) if value else None
        return rows[0] if rows else {}

    def _rows(self, table: str, key: str, value: str, **options: int) -> list[dict[str, Any]] | None:
        """None if Ray will not say."""
        query = urlencode({"filter_keys": key, "filter_predicates": "=", "filter_values": value, **options})
        try:
            rows = msgspec.json.decode(self._get(f"/api/v0/{table}?{query}"))["data"]["result"]["result"]
            return [row for row in rows if row[key] == value]
        except (FetchError, ValueError, RecursionError, LookupError, TypeError):
            return None


def _by_actor(actor: dict[str, Any]) -> Finding | None:
    """None for one that lives, or that Serve killed."""
    death = str(actor.get("death_cause"))
    if "oom_context" in death or "NODE_OUT_OF_MEMORY" in death:
        use = _MEMORY_USE.search(death)
        detail = f": its node used {use[1]} of {use[2]}" if use else ""
        return Finding("out_of_memory", Error(f"Ray's memory monitor killed the replica{detail}.", None))
    if "node has died" in death or "'NODE_DIED'" in death:
        return Finding(
            "drained" if "AUTOSCALER_DRAIN" in death else "node_lost", Error("The replica's node died.", None)
        )
    if "worker process has died" in death or "'WORKER_DIED'" in death:
        exit_type = _EXIT_TYPE.search(death)
        detail = f" ({exit_type[1]})" if exit_type else ""
        return Finding("crashed", Error(f"The replica's process exited or was killed{detail}.", None))
    return None
