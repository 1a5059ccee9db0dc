"""Turns answers into snapshots, doing work only for what changed since the answer before."""

import functools
import hashlib
import json
from collections import Counter
from collections.abc import Callable, Mapping
from sys import intern

from msgspec import Raw, Struct
from msgspec.structs import astuple, replace
from xxhash import xxh3_128_digest

from exporter.errors import FetchError
from exporter.net.endpoint import ApiType
from exporter.serve import problems, wire
from exporter.serve.changes import config_changes
from exporter.serve.echo import Config, Echo, Schema, is_echo_of
from exporter.serve.placements import Placements
from exporter.serve.redactor import Redactor
from exporter.serve.scaling import policy_name, read_autoscaling, read_target
from exporter.serve.snapshot import Application, Controller, Deployment, Message, Proxy, Snapshot
from exporter.serve.tracebacks import find_error

_UNREAD = Deployment("UNKNOWN")
_SLOW_TO_INSTALL = {"pip", "uv", "conda", "container", "image_uri", "working_dir", "py_modules"}


class _Entry(Struct, frozen=True, gc=False):
    fingerprint: bytes
    capacity: float | None
    application: Application
    config: Config | None  # the last that Ray showed
    config_fingerprint: bytes
    deployment_fingerprints: dict[str, bytes]
    deployment_config_fingerprints: dict[str, bytes]


class _Comparison(Struct, frozen=True, gc=False):
    wanted: Config
    echo: Echo | None
    applied: bool


class SnapshotReader:
    """Reads one cluster's answers. It keeps their configs, which hold secrets, to itself."""

    def __init__(self, api_type: ApiType) -> None:
        self.api_type = api_type
        self.wanted_configs: Mapping[str, Config] = {}
        self.redactor = Redactor()
        self._entries: dict[str, _Entry] = {}
        self._compared: dict[str, _Comparison] = {}

    def read(self, body: bytes, token: str | None = None) -> Snapshot:
        try:
            answer, pieces = wire.parse_answer(body)
        except wire.MALFORMED:
            raise _not_details() from None
        snapshot = _read_cluster(answer, self.api_type)
        if snapshot.controller is None:
            return snapshot
        if pieces is None:
            raise _not_details()

        self.redactor.learn_credentials(token, (answer.get("http_options") or {}).get("ssl_keyfile_password"))
        capacity = snapshot.target_capacity
        entries, unreadable = {}, set()
        for name, piece in pieces.items():
            entry, fingerprint = self._entries.get(name), _fingerprint(piece)
            if not (entry and entry.fingerprint == fingerprint and entry.capacity == capacity):
                try:
                    entry = self._read_application(name, piece, fingerprint, capacity, answer)
                except wire.MALFORMED:
                    unreadable.add(name)
            if entry:
                entries[name] = entry
        self._entries = entries
        self.redactor.keep_only(pieces.keys())

        unwatched = {
            name for name, entry in entries.items() if self.api_type not in ("all", entry.application.source)
        }
        left_out = unwatched | unreadable
        return replace(
            snapshot,
            applications={name: entry.application for name, entry in entries.items() if name not in left_out},
            unreadable=frozenset(unreadable - unwatched),
            unapplied=self._unapplied() - unreadable,
        )

    def _unapplied(self) -> frozenset[str]:
        """Compares only the configs that are other objects than at the last answer."""
        compared = {}
        for name, wanted in self.wanted_configs.items():
            entry, last = self._entries.get(name), self._compared.get(name)
            echo = entry.application.echo if entry else None
            if not (last and last.wanted is wanted and last.echo is echo):
                last = _Comparison(wanted, echo, is_echo_of(wanted, echo))
            compared[name] = last
        self._compared = compared
        return frozenset(name for name, each in compared.items() if not each.applied)

    def _read_application(
        self, name: str, piece: Raw, fingerprint: bytes, capacity: float | None, answer: wire.Answer
    ) -> _Entry:
        before = self._entries.get(name)
        sent, config_piece, pieces = wire.parse_application(piece)
        fingerprints = {member: _fingerprint(part) for member, part in pieces.items()}
        old = before.deployment_fingerprints if before and before.capacity == capacity else {}
        changed = {
            member: wire.parse_deployment(part)
            for member, part in pieces.items()
            if fingerprints[member] != old.get(member)
        }

        config_fingerprint = _fingerprint(config_piece)
        same_config = before and before.config_fingerprint == config_fingerprint
        config = before.config if before and same_config else wire.parse_application_config(config_piece)
        old_config = before.config if before else None
        version = before.application.version if before else None
        changes = before.application.changes if before else ()
        if config is not None and config != old_config:
            self.redactor.learn(name, None, config)
            version = _digest(config)
            changes = () if old_config is None else config_changes(old_config, config)
        config_fingerprints = dict(before.deployment_config_fingerprints) if before and old else {}
        for member, (fields, part, _) in changed.items():
            known, config_fingerprints[member] = config_fingerprints.get(member), _fingerprint(part)
            if known != config_fingerprints[member] or _needs_its_config(fields):
                fields["deployment_config"] = wire.parse_deployment_config(part)
                self.redactor.learn(name, member, fields["deployment_config"])
        self.redactor.keep_deployments(name, pieces.keys())

        def redact(text: str) -> str:
            return self.redactor.redact(name, text)

        earlier = before.application.deployments if before else {}
        deployments = {member: earlier.get(member, _UNREAD) for member in pieces}
        for member, (fields, _, replicas) in changed.items():
            deployments[member] = _read_deployment(fields, replicas, deployments[member], capacity, redact)
        source = _source(sent, config, before)
        if source == "imperative":
            versions = {member: each.target_version for member, each in deployments.items()}
            version, changes = _digest(versions) if any(versions.values()) else version, ()
        echo = Echo(config, _schema(answer, sent)) if config is not None and source == "declarative" else None
        if before and echo == before.application.echo:
            echo = before.application.echo
        deployed = sent.get("last_deployed_time_s")
        application = Application(
            status=sent["status"],
            message=_read_message(sent["status"], None, sent.get("message") or "", redact),
            route_prefix=sent.get("route_prefix"),
            source=source,
            last_deployed=deployed if deployed is not None and 0 <= deployed < 2**35 else None,
            version=version,
            changes=changes,
            policy=policy_name((config or {}).get("autoscaling_policy")),
            external_scaler=bool(sent.get("external_scaler_enabled")),
            deployments=deployments,
            echo=echo,
        )
        if before and config is None and source == "declarative":
            config, config_fingerprint = before.config, before.config_fingerprint
        config_fingerprints = {member: config_fingerprints[member] for member in pieces}
        return _Entry(
            fingerprint, capacity, application, config, config_fingerprint, fingerprints, config_fingerprints
        )


def _fingerprint(piece: Raw) -> bytes:
    return xxh3_128_digest(memoryview(piece))


def _not_details() -> FetchError:
    return FetchError("bad_response", "the answer is not Serve's details")


def _read_cluster(answer: wire.Answer, api_type: ApiType) -> Snapshot:
    controller = None
    info = answer["controller_info"] or {}
    if actor := info.get("actor_id"):
        controller = Controller(actor, info.get("worker_id"), info.get("node_id"), info.get("log_file_path"))
    proxies = {
        node: Proxy((proxy or {}).get("status") or "UNKNOWN", (proxy or {}).get("actor_id"))
        for node, proxy in (answer.get("proxies") or {}).items()
    }
    location = answer.get("proxy_location")
    wants_proxies = location not in ("Disabled", "NoServer") if location else bool(proxies)
    capacity, config_id = answer.get("target_capacity"), answer.get("applied_config_id")
    return Snapshot(controller, proxies, wants_proxies, capacity, api_type, config_id)


def _read_message(status: str, trigger: str | None, said: str, redact: Callable[[str], str]) -> Message:
    return _message(status, trigger, said, redact(said)) if said else _empty_message(status, trigger)


@functools.lru_cache(256)
def _empty_message(status: str, trigger: str | None) -> Message:
    return _message(status, trigger, "", "")


def _message(status: str, trigger: str | None, said: str, text: str) -> Message:
    """`text` is what Ray said, redacted."""
    reason = problems.problem_reason(status, said)
    return Message(
        text=text,
        reason=reason,
        error=find_error(text) if reason else None,
        says_start_failed=problems.says_start_failed(trigger, said),
        start_failures=problems.start_failures(said),
        has_room=problems.has_room(said),
    )


def _needs_its_config(sent: wire.Deployment) -> bool:
    """Ray 2.9 gives neither of these, so they are worked out from the config each time."""
    return sent.get("target_num_replicas") is None or sent.get("required_resources") is None


def _read_deployment(
    sent: wire.Deployment,
    replicas: list[wire.Replica],
    before: Deployment,
    capacity: float | None,
    redact: Callable[[str], str],
) -> Deployment:
    """`sent` has no config if that is the same as in `before`."""
    states = {replica.replica_id: intern(replica.state) for replica in replicas}
    counts = _count_states(list(states.values()))
    start_times = [replica.start_time_s for replica in replicas if replica.start_time_s]
    autoscaling, installs_runtime_env = before.autoscaling, before.installs_runtime_env
    if "deployment_config" in sent:
        config = sent["deployment_config"] or {}
        autoscaling = read_autoscaling(config.get("autoscaling_config"), capacity)
        runtime_env = (config.get("ray_actor_options") or {}).get("runtime_env")
        installs_runtime_env = isinstance(runtime_env, dict) and any(map(runtime_env.get, _SLOW_TO_INSTALL))
    unplaced = []
    if "STARTING" in counts:
        unplaced = [each.replica_id for each in replicas if not each.node_id and each.state == "STARTING"]
    dead = sent.get("recent_dead_replicas")
    trigger = sent.get("status_trigger")
    return Deployment(
        status=intern(sent["status"]),
        trigger=trigger,
        message=_read_message(sent["status"], trigger, sent.get("message") or "", redact),
        target=read_target(sent, counts, capacity),
        target_capacity=capacity,
        autoscaling=autoscaling,
        replicas=states,
        replica_counts=counts,
        placements=Placements.pack(map(astuple, replicas)),
        unplaced=tuple(unplaced),
        dead_replicas=tuple([each["replica_id"] for each in dead]) if dead else (),
        lists_dead_replicas=dead is not None,
        start_times=(min(start_times), max(start_times)) if start_times else None,
        target_version=sent.get("target_version"),
        updated_replicas=sent.get("num_running_replicas_at_target_version"),
        required_resources=_required_resources(sent),
        installs_runtime_env=installs_runtime_env,
    )


def _count_states(states: list[str]) -> dict[str, int]:
    all_running = states and states.count("RUNNING") == len(states)
    return {"RUNNING": len(states)} if all_running else dict(Counter(states))


def _required_resources(sent: wire.Deployment) -> dict[str, float]:
    resources = sent.get("required_resources")
    if resources is None:  # Ray 2.9 has only the options that they come from
        options = (sent.get("deployment_config") or {}).get("ray_actor_options") or {}
        resources = {
            "CPU": options.get("num_cpus"),
            "GPU": options.get("num_gpus"),
            "memory": options.get("memory"),
            **(options.get("resources") or {}),
        }
    return {name: amount for name, amount in resources.items() if amount}


def _schema(answer: wire.Answer, sent: wire.Application) -> Schema:
    if "applied_config_id" in answer:
        return Schema.WITH_CONFIG_ID
    if "external_scaler_enabled" in sent:
        return Schema.WITH_EXTERNAL_SCALER
    return Schema.WITH_SOURCE if "source" in sent else Schema.OLDEST


def _source(sent: wire.Application, config: Config | None, before: _Entry | None) -> str:
    if (source := sent.get("source")) in ("declarative", "imperative"):
        return str(source)
    # The config is null for serve.run, but also while a declarative application is DELETING.
    had_config = before is not None and before.application.source == "declarative"
    return "declarative" if config is not None or had_config else "imperative"


def _digest(config: object) -> str:
    return hashlib.sha256(json.dumps(config, sort_keys=True).encode()).hexdigest()
