"""Each kind of condition, declared once with its alert. docs/alerts.md says when each holds."""

from typing import Literal, NamedTuple

from exporter.tracking.clock import NEVER

Severity = Literal["critical", "warning"]

STUCK_AFTER = 10 * 60  # Kubernetes' default progress deadline

OUTAGES = ("down", "missing")  # the kinds that say that an application does not serve


class Kind(NamedTuple):
    """A kind of condition."""

    alert: str
    level: Literal["cluster", "application", "deployment"]
    severity: Severity  # the highest. On a cluster that takes no traffic, every condition is a warning.
    alert_after: int  # minutes: the rule's `for`
    summary: str  # with {owner}
    advice: str
    incident_after: float = 0  # seconds


KINDS = {
    "down": Kind(
        "RayServeApplicationDown",
        "application",
        "critical",
        2,
        "{owner} is down",
        "Requests fail or queue. Roll back if a release came just before; otherwise mend the error.",
    ),
    "missing": Kind(
        "RayServeApplicationMissing",
        "application",
        "critical",
        2,
        "{owner} is missing",
        "Submit the whole Serve config again. If it is meant to be gone, stop expecting it.",
    ),
    "cold_start_stuck": Kind(
        "RayServeDeploymentDown",
        "deployment",
        "critical",
        1,
        "{owner} does not wake from zero",
        "Requests are queueing. See what its replica waits for: most often a node.",
    ),
    "proxies_failing": Kind(
        "RayServeProxyUnhealthy",
        "cluster",
        "critical",
        2,
        "Serve's proxies fail",
        "Requests to those nodes fail. Read the proxy's log, and free its port or the node's CPU.",
    ),
    "no_controller": Kind(
        "RayServeControllerGone",
        "cluster",
        "critical",
        3,
        "There is no Serve controller",
        "Nothing deploys, scales or recovers. Keep the head up, then submit the Serve config again.",
    ),
    "unreachable": Kind(
        "RayServeClusterUnreachable",
        "cluster",
        "critical",
        3,
        "Ray's dashboard is unreachable",
        "Nothing is known of its applications. Check the head, the address and the token.",
    ),
    "no_endpoints": Kind(
        "RayServeServiceNoEndpoints",
        "cluster",
        "critical",
        2,
        "The RayService has no endpoints",
        "Clients reach nothing. Check the readiness of the Ray pods, and the selector of the serve Service.",
    ),
    "deploy_failed": Kind(
        "RayServeApplicationDeployFailed",
        "application",
        "warning",
        2,
        "{owner} failed to deploy",
        "Roll back, or mend the error and deploy again. Until then Ray may not replace replicas that die.",
    ),
    "unhealthy": Kind(
        "RayServeApplicationUnhealthy",
        "application",
        "warning",
        3,
        "{owner} is unhealthy",
        "It lost a replica that Ray has not replaced. See why the replacement does not start.",
    ),
    "deploy_stuck": Kind(
        "RayServeDeployStuck",
        "application",
        "warning",
        10,
        "{owner} is stuck deploying",
        "Free whatever its import or constructor waits for, or roll back.",
    ),
    "delete_stuck": Kind(
        "RayServeDeleteStuck",
        "application",
        "warning",
        5,
        "{owner} is stuck deleting",
        "A replica has not stopped. End its requests, or its process.",
    ),
    "not_scheduled": Kind(
        "RayServeReplicasNotScheduled",
        "deployment",
        "warning",
        15,
        "{owner} waits for a node",
        "Add a node with the resources that it needs, or ask for fewer.",
        incident_after=STUCK_AFTER,
    ),
    "replicas_failing": Kind(
        "RayServeReplicasFailing",
        "deployment",
        "warning",
        7,
        "Replicas of {owner} keep failing",
        "Look at the causes of its failed replicas: often memory, lost nodes or a strict health check.",
        incident_after=NEVER,
    ),
    "flapping": Kind(
        "RayServeApplicationFlapping",
        "application",
        "warning",
        5,
        "{owner} keeps turning unhealthy",
        "Look at the causes of its failed replicas.",
        incident_after=NEVER,
    ),
    "at_maximum": Kind(
        "RayServeDeploymentAtMaximum",
        "deployment",
        "warning",
        20,
        "{owner} is at its maximum",
        "More load will queue. Raise max_replicas, or find what made requests slower.",
        incident_after=NEVER,
    ),
    "controller_restarting": Kind(
        "RayServeControllerRestarting",
        "cluster",
        "warning",
        5,
        "The Serve controller keeps restarting",
        "Give the head more memory, and keep replicas off it.",
        incident_after=NEVER,
    ),
    "upgrade_stuck": Kind(
        "RayServeUpgradeStuck",
        "cluster",
        "warning",
        50,
        "The RayService's upgrade is stuck",
        "Read `kubectl describe rayservice` and the operator's log.",
    ),
    "unreadable": Kind(
        "RayServeApplicationUnreadable",
        "application",
        "warning",
        5,
        "Ray's description of {owner} cannot be read",
        "That application is not watched. Upgrade the exporter, or report it with the Ray version.",
    ),
    "config_not_applied": Kind(
        "RayServeConfigNotApplied",
        "application",
        "warning",
        5,
        "The RayService's config of {owner} has not reached Ray",
        "Ray may have refused it. Read `kubectl describe rayservice` and the operator's log.",
        incident_after=STUCK_AFTER,
    ),
    "service_invalid": Kind(
        "RayServeServiceInvalid",
        "cluster",
        "warning",
        2,
        "KubeRay refuses the RayService",
        "The operator has stopped acting on it. `kubectl describe rayservice` names the field to mend.",
    ),
    "no_cluster": Kind(
        "RayServeServiceWithoutCluster",
        "cluster",
        "warning",
        5,
        "The RayService has no cluster",
        "Check that the KubeRay operator runs and watches this namespace.",
        incident_after=STUCK_AFTER,
    ),
}
