"""What Ray answers in the stories, and the alerts that they expect."""

import json

from exporter.errors import FetchError
from tests.alerts.on_call import Alert
from tests.support.answers import answer, app, deployment

DOWN = Alert("ApplicationDown", "critical")
MISSING = Alert("ApplicationMissing", "critical")
DEPLOY_FAILED = Alert("ApplicationDeployFailed", "warning")
UNHEALTHY = Alert("ApplicationUnhealthy", "warning")
UNREACHABLE = Alert("ClusterUnreachable", "critical", None)
CONTROLLER_GONE = Alert("ControllerGone", "critical", None)
NO_PROXY = Alert("ProxyUnhealthy", "critical", None)
REPLICAS_FAILING = Alert("ReplicasFailing", "warning", deployment="Model")
NOT_SCHEDULED = Alert("ReplicasNotScheduled", "warning", deployment="Model")

START_FAILED = (
    "The deployment failed to start 3 times in a row. See controller logs for details. Error:\n"
    'Traceback (most recent call last):\n  File "model.py", line 3, in __init__\nRuntimeError: no weights'
)
SICK = {
    "status": "UNHEALTHY",
    "trigger": "HEALTH_CHECK_FAILED",
    "message": "A replica's health check failed.",
}


def model(replicas, name="Model", waiting="", **fields):
    """Its replicas have actors, and all but those in `waiting` have a node."""
    built = deployment(name, replicas, **fields)
    for replica in built["replicas"]:
        if replica["replica_id"] not in waiting:
            replica |= {"node_id": "node0", "actor_id": f"actor-{replica['replica_id']}"}
    return built


def shop(*deployments, status="RUNNING", release=1, **fields):
    return answer(app("shop", *deployments, status=status, release=release), **fields)


def failed_release(replicas):
    failed = model(
        replicas, target=2, status="DEPLOY_FAILED", trigger="REPLICA_STARTUP_FAILED", message=START_FAILED
    )
    return shop(failed, status="DEPLOY_FAILED", release=2)


def deploying(replicas, release=2, **fields):
    return shop(
        model(replicas, status="UPDATING", trigger="CONFIG_UPDATE_STARTED", **fields),
        status="DEPLOYING",
        release=release,
    )


BUILD_FAILED = answer(
    app(status="DEPLOY_FAILED", release=2, message="Deploying app 'shop' failed with exception:")
)
ALL_DEAD = shop(model({"c": "STARTING", "d": "STARTING"}, **SICK), status="UNHEALTHY")


def crashing(every, down_for, name="Model"):
    """A deployment whose only replica crashes, as a function of the seconds."""

    def at(second):
        replica = f"r{second // every}"
        if second % every < down_for:
            return model({replica: "STARTING"}, name, **SICK)
        return model([replica], name, trigger="UNSPECIFIED")

    return at


def running_or_not(*deployments):
    sick = any(each["status"] == "UNHEALTHY" for each in deployments)
    return shop(*deployments, status="UNHEALTHY" if sick else "RUNNING")


def with_proxies(*proxies, location="EveryNode"):
    """Each is a status and an actor."""
    listed = {
        f"node{number}": {"status": status, "actor_id": actor}
        for number, (status, actor) in enumerate(proxies)
    }
    return {**shop(model("ab")), "proxies": listed, "proxy_location": location}


class ActorTable:
    """Stands for Ray's look-ups: every actor is in this state."""

    state = "ALIVE"

    def __call__(self, path):
        if "/actors?" not in path:
            raise FetchError("http_error", "it answered HTTP 404")
        actor = path.split("filter_values=")[1].partition("&")[0]
        death = {"actor_died_error_context": {"reason": "WORKER_DIED"}} if self.state == "DEAD" else None
        row = {"actor_id": actor, "state": self.state, "death_cause": death}
        return json.dumps({"data": {"result": {"result": [row]}}}).encode()
