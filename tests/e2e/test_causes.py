"""Replicas end in every way on a real Ray of several nodes. `make endurance` adds the old Ray."""

import os
import subprocess
import sys
from collections import Counter

import psutil
import pytest

from tests.support.daemon import cli
from tests.support.nodes import worker_node
from tests.support.programs import wait_until
from tests.support.real_ray import real_ray

SLOW = 120
# A file named after a replica's pid tells it how to end.
FRAGILE = """
import asyncio, os, pathlib, sample_apps
from ray import serve

@serve.deployment(
    ray_actor_options={"num_cpus": 0, "resources": {"slot": 1}},
    health_check_period_s=0.5,
    health_check_timeout_s=3,
    graceful_shutdown_wait_loop_s=0.2,
    graceful_shutdown_timeout_s=2,
)
class Fragile:
    def reconfigure(self, config):
        if config.get("refuse") == os.getpid():
            raise ValueError("this config is refused")

    async def check_health(self):
        order = pathlib.Path(os.environ["HOME"], str(os.getpid()))
        order = order.read_text() if order.exists() else None
        if order == "exit":
            os._exit(1)
        if order == "raise":
            raise ConnectionError(f"the store refuses {os.environ['API_KEY']}")
        if order == "hang":
            await asyncio.Event().wait()
        if order == "grow" and not hasattr(self, "growing"):
            self.growing = asyncio.create_task(self.grow())

    async def grow(self):
        held = []
        for _ in range(60):
            held.append(b"x" * 100_000_000)
            await asyncio.sleep(0.05)
        await asyncio.Event().wait()

app = Fragile.bind()
"""


class Cluster:
    def __init__(self, ray, daemon):
        self.ray, self.daemon = ray, daemon
        self.counts, self.causes = Counter(), Counter()

    def deploy(self, replicas, release="1", **options):
        env = {"API_KEY": "CANARY-4f9a1c7e", "RELEASE": release}
        deployments = [{"name": "Fragile", "num_replicas": replicas, "user_config": {}, **options}]
        self.ray.deploy(
            {
                "name": "shop",
                "import_path": "fragile:app",
                "runtime_env": {"env_vars": env},
                "deployments": deployments,
            }
        )

    def replica(self):
        details = self.ray.http.get(f"{self.ray.address}/api/serve/applications/", timeout=30).json()
        return details["applications"]["shop"]["deployments"]["Fragile"]["replicas"][0]

    def order(self, words):
        replica = self.replica()
        (self.ray.folder / str(replica["pid"])).write_text(words)
        return replica

    def named(self):
        events = self.daemon.get("/api/v1/events?limit=1000").json()["events"]
        return {replica["id"]: replica for event in events for replica in event["replicas"]}

    def expect(self, running, causes=(), **happened):
        """Waits for exactly these further counts and causes."""
        self.counts.update({f"replica_{kind}": number for kind, number in happened.items()})
        self.causes.update(causes)

        def settled():
            metrics = self.daemon.metrics()
            counts = metrics.events().get("shop/Fragile", {})
            assert {
                kind: counts[kind] for kind in self.counts.keys() | {"replica_failed"} if kind in counts
            } == self.counts
            assert metrics.value("deployment_replicas", state="RUNNING") == running
            assert metrics.value("deployment_replicas", state="STOPPING") == 0
            assert Counter(replica["cause"] for replica in self.named().values()) == self.causes
            return metrics

        return wait_until(settled, SLOW, every=0.2)


def a_daemon_without_history_tells_a_stuck_rollout_from_a_first_deploy(ray, start_daemon, env):
    waits = [{"name": "Fragile", "ray_actor_options": {"num_gpus": 1}}]
    ray.deploy(
        *(
            {"name": name, "route_prefix": f"/{name}", "import_path": "fragile:app", "deployments": waits}
            for name in ("shop", "fresh")
        )
    )

    def only_new_replicas():
        details = ray.http.get(f"{ray.address}/api/serve/applications/", timeout=30).json()
        members = [
            each["deployments"]["Fragile"] for each in details["applications"].values() if each["deployments"]
        ]
        return [replica["state"] for each in members for replica in each["replicas"]] == ["STARTING"] * 2

    wait_until(only_new_replicas, SLOW, every=0.2)
    daemon = start_daemon("-a", ray.address, "--poll.interval=0.3s", "--storage.path=", env=env)
    daemon.wait_for("application_availability", 1, application="shop", availability="down")
    assert daemon.metrics().value("application_availability", application="fresh", availability="starting")


@pytest.mark.parametrize(
    "old",
    [False, True] if os.environ.get("ENDURANCE") else [False],
    ids=lambda old: "old" if old else "newest",
)
def test_each_end_gets_its_cause_and_counts_once(old, stack, start_daemon):
    ray = stack.enter_context(real_ray(old=old, token=None if old else "CANARY-token"))
    (ray.folder / "fragile.py").write_text(FRAGILE)
    first = stack.enter_context(worker_node(ray, "first", {"slot": 4}, old))
    ray.deploy()
    env = {} if old else {"RAY_AUTH_TOKEN": "CANARY-token"}
    daemon = start_daemon("-a", ray.address, "--poll.interval=0.3s", env=env)
    daemon.wait_for("controller_up", 1)
    cluster = Cluster(ray, daemon)

    cluster.deploy(2)
    cluster.expect(2, started=2)
    cluster.deploy(1)
    cluster.expect(1, stopped=1)
    cluster.deploy(1, release="2")
    cluster.expect(1, started=1, stopped=1)

    replica = cluster.order("exit")
    cluster.expect(1, ["crashed"], started=1, failed=1)
    told = cluster.named()[replica["replica_id"]]
    assert (told["pid"], told["node_id"], told["log_file"]) == (
        replica["pid"],
        first.id,
        replica["log_file_path"],
    )
    assert told["dashboard_url"] == f"{ray.address}/#/actors/{replica['actor_id']}"

    psutil.Process(cluster.replica()["pid"]).kill()
    cluster.expect(1, ["crashed"], started=1, failed=1)

    replica = cluster.order("raise")
    metrics = cluster.expect(1, ["health_check"], started=1, failed=1)
    assert metrics.nonzero("deployment_last_failure", "cause") == {"health_check": 1}
    assert cluster.named()[replica["replica_id"]]["error"].startswith(
        "ConnectionError: the store refuses [redacted"
    )
    text = cli("status", "-v", "--exporter", daemon.url).stdout
    assert all(part in text for part in ("health_check", "ConnectionError", f"pid {replica['pid']}"))

    replica = cluster.order("hang")
    cluster.expect(1, ["health_check"], started=1, failed=1)
    assert "did not answer" in cluster.named()[replica["replica_id"]]["error"]

    first.kill()
    cluster.expect(0, ["node_lost"], failed=1)
    if os.environ.get("ENDURANCE"):  # it takes 30 s
        daemon.wait_for("deployment_problem", 1, SLOW, reason="not_scheduled")
        (shop,) = daemon.get("/api/v1/status").json()["clusters"][0]["applications"]
        assert (shop["availability"], shop["problem"]["required_resources"]) == ("down", {"slot": 1})

    # Only this node's memory monitor is strict, so it kills no bystander on the head.
    memory = psutil.virtual_memory()
    threshold = (memory.total - memory.available + 2.5e9) / memory.total
    second = stack.enter_context(
        worker_node(ray, "second", {"slot": 4}, old, {"RAY_memory_usage_threshold": f"{threshold:.3f}"})
    )
    cluster.expect(1, started=1)
    cluster.order("grow")
    cluster.expect(1, ["out_of_memory"], started=1, failed=1)

    if not old:
        stack.enter_context(worker_node(ray, "third", {"slot": 4}))
        drain = [
            "drain-node",
            f"--address={ray.gcs_address}",
            f"--node-id={second.id}",
            "--reason=DRAIN_NODE_REASON_PREEMPTION",
            "--reason-message=spot",
            "--deadline-remaining-seconds=60",
        ]
        subprocess.run(
            [sys.executable, "-m", "ray.scripts.scripts", *drain], env=ray.env, check=True, timeout=SLOW
        )
        cluster.expect(1, ["drained"], started=1, stopped=1)

    cluster.deploy(1, release="2", user_config={"refuse": cluster.replica()["pid"]})
    cluster.expect(1, ["crashed"], started=1, failed=1)
    assert "ValueError: this config is refused" in {replica["error"] for replica in cluster.named().values()}

    a_daemon_without_history_tells_a_stuck_rollout_from_a_first_deploy(ray, start_daemon, env)

    outputs = [daemon.get(path).text for path in ("/", "/metrics", "/api/v1/status", "/api/v1/events")]
    assert "CANARY" not in "".join([*outputs, daemon.log()])
