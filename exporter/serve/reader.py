"""Turns answers into snapshots, doing work only for what changed since the answer before."""

import hashlib
import json
import math
from typing import NamedTuple

from msgspec import Raw
from xxhash import xxh3_128_digest

from exporter.errors import FetchError
from exporter.net.endpoint import ApiType
from exporter.serve import wire
from exporter.serve.problems import problem_reason, start_failures
from exporter.serve.scaling import policy_name, read_autoscaling, read_target
from exporter.serve.scrub import scrub, secrets_in, spellings
from exporter.serve.snapshot import Application, Controller, Deployment, Snapshot

_RELEASES_REMEMBERED = 5

Secrets = frozenset[str]


class _Known(NamedTuple):
    fingerprint: bytes
    capacity: float | None
    read: Application
    config: object
    deployment_fingerprints: dict[str, bytes]
    deployment_secrets: dict[str, Secrets]
    # Newest first: an error can outlive the config whose secret it quotes.
    secrets: tuple[Secrets, ...]


class SnapshotReader:
    def __init__(self, api_type: ApiType) -> None:
        self.api_type = api_type
        self._known: dict[str, _Known] = {}

    def read(self, body: bytes, token: str | None = None) -> Snapshot:
        try:
            answer, pieces = wire.parse_answer(body)
        except wire.MALFORMED:
            raise _not_details() from None
        info = answer["controller_info"] or {}
        proxies = {
            node: (proxy or {}).get("status") or "UNKNOWN"
            for node, proxy in (answer.get("proxies") or {}).items()
        }
        capacity = answer.get("target_capacity")
        if not (actor := info.get("actor_id")):
            return Snapshot(None, proxies, capacity, {}, frozenset())
        if pieces is None:
            raise _not_details()

        password = (answer.get("http_options") or {}).get("ssl_keyfile_password")
        cluster_secrets = frozenset(str(secret) for secret in (token, password) if secret)
        known, unreadable = {}, set()
        for name, piece in pieces.items():
            entry = self._known.get(name)
            if not (entry and entry.fingerprint == _fingerprint(piece) and entry.capacity == capacity):
                try:
                    entry = _read_application(piece, capacity, entry, cluster_secrets)
                except wire.MALFORMED:
                    unreadable.add(name)
            if entry:
                known[name] = entry
        self._known = known

        others = {name for name, entry in known.items() if self.api_type not in ("all", entry.read.source)}
        left_out = others | unreadable
        applications = {name: entry.read for name, entry in known.items() if name not in left_out}
        controller = Controller(actor, info.get("worker_id"))
        return Snapshot(controller, proxies, capacity, applications, frozenset(unreadable - others))


def _fingerprint(piece: Raw) -> bytes:
    return xxh3_128_digest(memoryview(piece))


def _not_details() -> FetchError:
    return FetchError("bad_response", "the answer is not Serve's details")


def _read_application(
    piece: Raw, capacity: float | None, before: _Known | None, cluster_secrets: Secrets
) -> _Known:
    sent, pieces = wire.parse_application(piece)
    fingerprints = {name: _fingerprint(part) for name, part in pieces.items()}
    old = before.deployment_fingerprints if before and before.capacity == capacity else {}
    changed = {
        name: wire.parse_deployment(part)
        for name, part in pieces.items()
        if fingerprints[name] != old.get(name)
    }

    config = sent.get("deployed_app_config")
    deployment_secrets = {
        name: before.deployment_secrets[name]
        if before and name not in changed
        else frozenset(secrets_in(changed[name].get("deployment_config")))
        for name in pieces
    }
    same_config = before is not None and before.config == config
    secrets = before.secrets if before else ()
    if not (before and same_config and before.deployment_secrets == deployment_secrets):
        current = frozenset(secrets_in(config)).union(*deployment_secrets.values())
        secrets = tuple(dict.fromkeys([current, *secrets]))[:_RELEASES_REMEMBERED]

    def clean(message: str | None) -> str:
        return scrub(message, spellings(cluster_secrets.union(*secrets))) if message else ""

    deployed = sent.get("last_deployed_time_s")
    application = Application(
        status=sent["status"],
        message=clean(sent.get("message")),
        problem=problem_reason(sent["status"], sent.get("message") or ""),
        route_prefix=sent.get("route_prefix"),
        source=_source(sent, before),
        last_deployed=deployed if deployed is not None and 0 <= deployed < 2**35 else None,
        config=before.read.config if before and same_config else _digest(config),
        policy=policy_name((config or {}).get("autoscaling_policy")),
        external_scaler=bool(sent.get("external_scaler_enabled")),
        deployments={
            name: before.read.deployments[name]
            if before and name not in changed
            else _read_deployment(changed[name], capacity, clean(changed[name].get("message")))
            for name in pieces
        },
    )
    return _Known(
        _fingerprint(piece), capacity, application, config, fingerprints, deployment_secrets, secrets
    )


def _read_deployment(sent: wire.Deployment, capacity: float | None, message: str) -> Deployment:
    replicas: dict[str, str] = {}
    counts: dict[str, int] = {}
    oldest = math.inf
    for replica in sent.get("replicas") or ():
        state = replicas[replica["replica_id"]] = replica["state"]
        counts[state] = counts.get(state, 0) + 1
        if (started := replica.get("start_time_s")) and started < oldest:
            oldest = started
    said = sent.get("message") or ""
    trigger = sent.get("status_trigger")
    return Deployment(
        status=sent["status"],
        trigger=trigger,
        message=message,
        problem=problem_reason(sent["status"], said),
        says_start_failed=trigger == "REPLICA_STARTUP_FAILED" or "failed to start" in said,
        start_failures=start_failures(said),
        target=read_target(sent, counts, capacity),
        target_capacity=capacity,
        autoscaling=read_autoscaling(
            (sent.get("deployment_config") or {}).get("autoscaling_config"), capacity
        ),
        replicas=replicas,
        replica_counts=counts,
        dead_replicas=tuple(dead["replica_id"] for dead in sent.get("recent_dead_replicas") or ()),
        oldest_start=oldest,
    )


def _source(sent: wire.Application, before: _Known | None) -> str:
    if (source := sent.get("source")) in ("declarative", "imperative"):
        return str(source)
    # The config is null for serve.run, but also while a declarative application is DELETING.
    had_config = before is not None and before.read.source == "declarative"
    return "declarative" if sent.get("deployed_app_config") is not None or had_config else "imperative"


def _digest(config: object) -> str | None:
    return None if config is None else hashlib.sha256(json.dumps(config, sort_keys=True).encode()).hexdigest()
