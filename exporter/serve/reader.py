"""Turns answers into snapshots, doing work only for what changed since the answer before."""

import hashlib
import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from exporter.serve import wire
from exporter.serve.problems import problem_reason, start_failures
from exporter.serve.scaling import policy_name, read_autoscaling, read_target
from exporter.serve.scrub import scrub, secrets_in, spellings
from exporter.serve.snapshot import Application, Controller, Deployment, Snapshot
from exporter.target import ApiType

_RELEASES_REMEMBERED = 4


@dataclass(frozen=True, slots=True)
class _Known:
    sent: wire.Application
    read: Application
    capacity: float | None
    # An error can outlive the config whose secret it quotes.
    earlier_secrets: tuple[frozenset[str], ...]


class SnapshotReader:
    def __init__(self, api_type: ApiType) -> None:
        self.api_type = api_type
        self._known: dict[str, _Known] = {}

    def read(self, body: bytes, token: str | None = None) -> Snapshot:
        answer = wire.parse_answer(body)
        info = answer["controller_info"] or {}
        proxies = {
            node: (proxy or {}).get("status") or "UNKNOWN"
            for node, proxy in (answer.get("proxies") or {}).items()
        }
        capacity = answer.get("target_capacity")
        if not (actor := info.get("actor_id")):
            return Snapshot(None, proxies, capacity, {}, frozenset())
        if (listed := answer.get("applications")) is None:
            raise wire.not_serve_details()

        password = (answer.get("http_options") or {}).get("ssl_keyfile_password")
        cluster_secrets = [str(secret) for secret in (token, password) if secret]
        known, applications, unreadable = {}, {}, set()
        for name, sent in listed.items():
            now = self._known.get(name)
            if sent and not (now and now.sent == sent and now.capacity == capacity):
                now = _read_application(sent, capacity, now, cluster_secrets)
            if now:
                known[name] = now
            if now and self.api_type not in ("all", now.read.source):
                continue
            if now and sent:
                applications[name] = now.read
            else:
                unreadable.add(name)
        self._known = known
        return Snapshot(
            Controller(actor, info.get("worker_id")), proxies, capacity, applications, frozenset(unreadable)
        )


def _read_application(
    sent: wire.Application, capacity: float | None, before: _Known | None, cluster_secrets: list[str]
) -> _Known:
    config = sent.get("deployed_app_config")
    deployments = sent.get("deployments") or {}
    old_deployments = (before.sent.get("deployments") or {}) if before else {}
    same_config = before is not None and before.sent.get("deployed_app_config") == config
    earlier = before.earlier_secrets if before else ()
    if before and (not same_config or (old_deployments and not deployments)):
        earlier = tuple(dict.fromkeys([_secrets(before.sent), *earlier]))[:_RELEASES_REMEMBERED]

    secrets = cache(lambda: spellings(_secrets(sent).union(cluster_secrets, *earlier)))
    read = {}
    for name, deployment in deployments.items():
        old = old_deployments.get(name)
        if before and old == deployment and before.capacity == capacity:
            read[name] = before.read.deployments[name]
        elif before and old and old.get("message") == deployment.get("message"):
            read[name] = _read_deployment(deployment, capacity, before.read.deployments[name].message)
        else:
            read[name] = _read_deployment(deployment, capacity, _message(deployment, secrets))

    same_message = before is not None and before.sent.get("message") == sent.get("message")
    deployed = sent.get("last_deployed_time_s")
    application = Application(
        status=sent["status"],
        message=before.read.message if before and same_message else _message(sent, secrets),
        problem=problem_reason(sent["status"], sent.get("message") or ""),
        route_prefix=sent.get("route_prefix"),
        source=_source(sent, before),
        last_deployed=deployed if deployed is not None and 0 <= deployed < 2**35 else None,
        config=before.read.config if before and same_config else _digest(config),
        policy=policy_name((config or {}).get("autoscaling_policy")),
        external_scaler=bool(sent.get("external_scaler_enabled")),
        deployments=read,
    )
    return _Known(sent, application, capacity, earlier)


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


def _message(owner: wire.Application | wire.Deployment, secrets: Callable[[], list[str]]) -> str:
    message = owner.get("message")
    return scrub(message, secrets()) if message else ""


def _secrets(sent: wire.Application) -> frozenset[str]:
    configs = [deployment.get("deployment_config") for deployment in (sent.get("deployments") or {}).values()]
    return frozenset(secrets_in([sent.get("deployed_app_config"), *configs]))


def _digest(config: object) -> str | None:
    return None if config is None else hashlib.sha256(json.dumps(config, sort_keys=True).encode()).hexdigest()
