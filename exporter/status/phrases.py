"""Wording that the terminal and the status page share."""

from datetime import datetime

from exporter.status import document as doc
from exporter.text import duration, lasted

HIDDEN = "Ray lists no deployments. An earlier release may still be serving."
_DEFAULT_POLICY = "default_autoscaling_policy"


def _for(since: doc.Since, now: datetime) -> str:
    time = lasted((now - since.time).total_seconds(), since.at_least)
    return time and f"for {time}"


def ago(time: datetime, now: datetime) -> str:
    return f"{duration((now - time).total_seconds())} ago"


def cluster_facts(cluster: doc.Cluster, now: datetime) -> list[str]:
    if cluster.removed:
        return ["no longer watched"]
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
    if cluster.proxies:
        facts.append("proxies " + _by_state(cluster.proxies))
    if cluster.target_capacity is not None:
        facts.append(f"target capacity {cluster.target_capacity:g}%")
    if cluster.up is False and cluster.last_success:
        facts.append(f"last answer {ago(cluster.last_success, now)}")
    return facts


def application_facts(application: doc.Application, now: datetime) -> list[str]:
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


def replicas(deployment: doc.Deployment) -> str:
    target = "" if deployment.target_replicas is None else f"/{deployment.target_replicas}"
    others = {state: count for state, count in deployment.replica_states.items() if state != "RUNNING"}
    return f"{deployment.running_replicas}{target} running" + (f" ({_by_state(others)})" if others else "")


def policy(autoscaling: doc.Autoscaling) -> str:
    name = autoscaling.policy
    named = [] if name is None else ["default policy" if name.endswith(_DEFAULT_POLICY) else f"policy {name}"]
    return ", ".join([*named, *(f"{key}={value:g}" for key, value in autoscaling.settings.items())])


def decision(each: doc.Decision, now: datetime) -> str:
    cause = each.cause.replace("_", " ")
    return (
        f"{each.time:%H:%M:%S}Z ({ago(each.time, now)})  {each.from_replicas} -> {each.to_replicas}  {cause}"
    )


def problem(each: doc.Problem, now: datetime) -> str:
    where = "" if each.deployment is None else f" in {each.deployment}"
    return f"{each.reason}{where} {_for(each.since, now)}".rstrip()


def _by_state(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {state}" for state, count in counts.items())
