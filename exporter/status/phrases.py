"""Wording that the terminal and the status page share."""

import json
from datetime import datetime

from exporter.status import document as doc
from exporter.text import duration, lasted
from exporter.verdict.notices import resources

_HIDDEN = {
    "serving": "Ray lists no deployments. The earlier release still serves.",
    "degraded": "Ray lists no deployments. The earlier release still serves, but has lost replicas.",
    "unknown": "Ray lists no deployments. An earlier release may still be serving.",
    "starting": "Ray lists no deployments yet.",
    "down": "Ray lists no deployments, and nothing serves.",
}
_UPGRADES = {"upgrading": "upgrading", "rolling_back": "rolling back"}
_DEFAULT_POLICY = "default_autoscaling_policy"


def _for(since: doc.Since, now: datetime) -> str:
    time = lasted((now - since.time).total_seconds(), since.at_least)
    return time and f"for {time}"


def ago(time: datetime, now: datetime) -> str:
    """Such as "46s ago"."""
    return f"{duration((now - time).total_seconds())} ago"


def elapsed(seconds: float) -> str:
    """How long something took. Unlike an age, it keeps its seconds: 1m59s."""
    rest = int(seconds) % 60
    return duration(seconds) + (f"{rest}s" if rest and 60 < seconds < 3600 else "")


def cluster_facts(cluster: doc.Cluster, now: datetime) -> list[str]:
    """Short phrases for a cluster's heading, beginning with whether it answers."""
    if cluster.removed:
        return ["no longer watched"]
    if not cluster.address:
        return ["a RayService that names no cluster"]
    states = {True: "controller up", False: "no controller", None: "no answer"}
    facts = ["not polled yet" if cluster.up is None else states[cluster.controller_up]]
    if cluster.applications and not cluster.controller_up:
        facts.append("showing the last known state")
    if cluster.ray_version:
        facts.append(f"Ray {cluster.ray_version}")
    if cluster.service:
        facts.append(
            f"{cluster.role} cluster of {cluster.service} with {cluster.traffic_ratio:.0%} of traffic"
        )
    if cluster.upgrade:
        facts.append(_UPGRADES[cluster.upgrade])
    if cluster.applied_config_id:
        facts.append(f"config {cluster.applied_config_id}")
    if cluster.proxies:
        facts.append("proxies " + _by_state(cluster.proxies))
    if cluster.target_capacity is not None:
        facts.append(f"target capacity {cluster.target_capacity:g}%")
    if cluster.up is False and cluster.last_success:
        facts.append(f"last answer {ago(cluster.last_success, now)}")
    return facts


def application_facts(application: doc.Application, now: datetime) -> list[str]:
    """Short phrases to follow an application's status, such as for how long and on which route."""
    retrying = application.failing and application.status == "DEPLOYING"
    facts = [
        _for(application.status_since, now),
        f"retrying after {' and '.join(application.failing)}" if retrying else "",
        f"route {application.route_prefix}" if application.route_prefix else "",
        "from serve.run" if application.source == "imperative" else "",
        f"scaled by the policy {application.policy}" if application.policy else "",
        "scaled by an external scaler" if application.external_scaler else "",
    ]
    return list(filter(None, facts))


def hidden(application: doc.Application) -> str:
    """What it means that Ray lists none of its deployments."""
    return "It is being deleted." if application.status == "DELETING" else _HIDDEN[application.availability]


def rollout(deployment: doc.Deployment) -> str:
    """How far a release is. Empty if it is done, or Ray does not show it."""
    updated, target = deployment.updated_replicas, deployment.target_replicas
    old = deployment.running_replicas - (updated or 0)
    if updated is None or target is None or not (old > 0 or deployment.scaling == "rolling out"):
        return ""
    if "RECOVERING" in deployment.replica_states:  # a new controller does not know their versions yet
        return ""
    return f"{updated} of {target} on the new release" + ("; the old one still serves" if old > 0 else "")


def release(each: doc.Release, now: datetime) -> str:
    """Such as `Release 9f2c1ab at 09:30:00Z (4m ago) succeeded after 42s`."""
    name = "First release" if each.first else "Release"
    result = "is under way" if each.seconds is None else f"{each.result} after {elapsed(each.seconds)}"
    words = [name, each.config_id, f"at {each.started:%H:%M:%S}Z ({ago(each.started, now)})", result]
    return " ".join(filter(None, words))


def change(each: doc.Change) -> str:
    """Only the path, if the values are withheld."""
    if each.before is None and each.after is None:
        return each.path
    return f"{each.path}: {_value(each.before)} -> {_value(each.after)}"


def _value(value: object) -> str:
    if value is None:
        return "(unset)"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def whereabouts(replica: doc.Replica) -> list[str]:
    """Where a replica ran, as far as Ray said."""
    node = " ".join(filter(None, [replica.node_ip, replica.node_id and f"({replica.node_id[:8]})"]))
    named = {"node": node, "pid": replica.pid, "log": replica.log_file}
    return [f"{name} {value}" for name, value in named.items() if value]


def replicas(deployment: doc.Deployment) -> str:
    """Such as "2/3 running (1 STARTING)"."""
    target = "" if deployment.target_replicas is None else f"/{deployment.target_replicas}"
    others = {state: count for state, count in deployment.replica_states.items() if state != "RUNNING"}
    return f"{deployment.running_replicas}{target} running" + (f" ({_by_state(others)})" if others else "")


def policy(autoscaling: doc.Autoscaling) -> str:
    """Such as "default policy, target_ongoing_requests=1"."""
    name = autoscaling.policy
    named = [] if name is None else ["default policy" if name.endswith(_DEFAULT_POLICY) else f"policy {name}"]
    return ", ".join([*named, *(f"{key}={value:g}" for key, value in autoscaling.settings.items())])


def decision(each: doc.Decision, now: datetime) -> str:
    """Such as "15:07:12Z (46s ago)  1 -> 3  autoscaler"."""
    cause = each.cause.replace("_", " ")
    return (
        f"{each.time:%H:%M:%S}Z ({ago(each.time, now)})  {each.from_replicas} -> {each.to_replicas}  {cause}"
    )


def problem(each: doc.Problem, now: datetime) -> str:
    """Such as "startup_failed in Store for 10s; last replica: health_check". It has no free text."""
    where = "" if each.deployment is None else f" in {each.deployment}"
    facts = [f"{each.reason}{where} {_for(each.since, now)}".rstrip()]
    if each.cause and each.cause != "unknown":
        facts.append(f"last replica: {each.cause}")
    if each.required_resources:
        facts.append(f"a replica needs {resources(each.required_resources)}")
    return "; ".join(facts)


def condition(each: doc.Condition, now: datetime) -> str:
    """Such as `shop is down for 4m`."""
    if each.kind == "deploy_failed":
        time = lasted((now - each.since.time).total_seconds(), each.since.at_least)
        return f"{each.summary} {time} ago" if time else each.summary
    return f"{each.summary} {_for(each.since, now)}".rstrip()


def _by_state(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {state}" for state, count in counts.items())
