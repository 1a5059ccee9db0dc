"""The usual way to write an exporter: ask Ray at each scrape, and format everything. It counts no events."""

import sys
from collections import Counter
from collections.abc import Iterable

import requests
from prometheus_client import REGISTRY, Metric, start_http_server

APPLICATION_STATUSES = ["NOT_STARTED", "DEPLOYING", "DEPLOY_FAILED", "RUNNING", "UNHEALTHY", "DELETING"]
DEPLOYMENT_STATUSES = ["UPDATING", "HEALTHY", "UNHEALTHY", "DEPLOY_FAILED", "UPSCALING", "DOWNSCALING"]
STATES = ["STARTING", "UPDATING", "RECOVERING", "RUNNING", "STOPPING", "PENDING_MIGRATION"]
HEALTH_EVENTS = ["deploy_failed", "unhealthy", "recovered"]
APPLICATION_EVENTS = ["created", "redeployed", "deleted", *HEALTH_EVENTS]
DEPLOYMENT_EVENTS = [*HEALTH_EVENTS, "scaled_up", "scaled_down"]
DEPLOYMENT_EVENTS += ["replica_started", "replica_stopped", "replica_failed", "replica_start_failed"]


class Collector:
    def __init__(self, address: str) -> None:
        self._url = f"{address}/api/serve/applications/?api_type=declarative"
        self._http = requests.Session()
        self._http.trust_env = False

    def describe(self) -> Iterable[Metric]:
        return ()

    def collect(self) -> Iterable[Metric]:
        families: dict[str, Metric] = {}

        def add(name: str, labels: dict[str, str], value: float) -> None:
            if name not in families:
                families[name] = Metric(name, "", "gauge")
            families[name].add_sample(name, labels, value)

        for name, application in self._http.get(self._url, timeout=60).json()["applications"].items():
            owner = {"ray_cluster": "default", "application": name}
            for status in APPLICATION_STATUSES:
                add(
                    "rayserve_application_status",
                    {**owner, "status": status},
                    application["status"] == status,
                )
            for event in APPLICATION_EVENTS:
                add("rayserve_application_events_total", {**owner, "event": event}, 0)
            for member, deployment in application["deployments"].items():
                own = {**owner, "deployment": member}
                states = Counter(replica["state"] for replica in deployment["replicas"])
                for status in DEPLOYMENT_STATUSES:
                    add(
                        "rayserve_deployment_status",
                        {**own, "status": status},
                        deployment["status"] == status,
                    )
                for state in STATES:
                    add("rayserve_deployment_replicas", {**own, "state": state}, states[state])
                for event in DEPLOYMENT_EVENTS:
                    add("rayserve_deployment_events_total", {**own, "event": event}, 0)
                add("rayserve_deployment_target_replicas", own, deployment["target_num_replicas"])
                for bound in ("min_replicas", "max_replicas"):
                    add(
                        f"rayserve_deployment_{bound}",
                        own,
                        deployment["deployment_config"]["autoscaling_config"][bound],
                    )
        return families.values()


if __name__ == "__main__":
    REGISTRY.register(Collector(sys.argv[2]))
    _, thread = start_http_server(int(sys.argv[1]), addr="127.0.0.1")
    thread.join()
