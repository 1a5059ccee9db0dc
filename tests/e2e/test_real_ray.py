"""One cluster's whole life, on the newest Ray with token auth and on one that ignores api_type."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.daemon import cli
from tests.support.programs import wait_until
from tests.support.real_ray import OLD_PYTHON, real_ray, run_driver

SLOW = 120


def shop(release, import_path="sample_apps:worker"):
    runtime_env = {"env_vars": {"RELEASE": release}}
    deployments = [{"name": "Worker", "num_replicas": 2}]
    return {
        "name": "shop",
        "import_path": import_path,
        "runtime_env": runtime_env,
        "deployments": deployments,
    }


class Life:
    def __init__(self, ray, daemon):
        self.ray, self.daemon, self.counts = ray, daemon, {}

    def details(self):
        return self.ray.http.get(f"{self.ray.address}/api/serve/applications/", timeout=30).json()

    def expect(self, status, running, **happened):
        """Waits for these gauges and exactly these further events, then makes sure that they last."""
        for owner, events in happened.items():
            counts = self.counts.setdefault(
                {"cluster": "", "app": "shop", "worker": "shop/Worker"}[owner], {}
            )
            for event, number in events.items():
                counts[event] = counts.get(event, 0) + number

        def settled():
            metrics = self.daemon.metrics()
            assert metrics.events() == self.counts
            assert metrics.nonzero("application_status", "status") == ({status: 1} if status else {})
            assert metrics.nonzero("deployment_replicas", "state") == (
                {"RUNNING": running} if running else {}
            )
            return metrics

        wait_until(settled, SLOW)
        self.daemon.wait_polls(3)
        return settled()


@pytest.mark.parametrize("old", [False, True], ids=["newest", "old"])
def test_gauges_and_counts_are_exact_through_a_clusters_life(old, stack, start_daemon, tmp_path):
    token = None if old else "CANARY-token"
    (tmp_path / "token").write_text("CANARY-token\n")
    first_head = stack.enter_context(contextlib.ExitStack())
    ray = first_head.enter_context(real_ray(old=old, token=token))
    ray.deploy()
    daemon = start_daemon("-a", ray.address, "--poll.interval=0.2s", "--ray.token-file", tmp_path / "token")
    daemon.wait_for("controller_up", 1)
    life = Life(ray, daemon)

    ray.deploy(shop("1"))
    metrics = life.expect("RUNNING", 2, app={"created": 1}, worker={"replica_started": 2})
    assert metrics.value("deployment_target_replicas") == 2
    assert metrics.find("cluster_info")[0].labels["ray_version"].startswith("2.")

    # A release that fails at import hides the deployment, and going back finds its replicas as they were.
    ray.deploy(shop("1", "no_such_module:app"))
    metrics = life.expect("DEPLOY_FAILED", 0, app={"redeployed": 1, "deploy_failed": 1})
    assert metrics.nonzero("application_problem", "reason") == {"build_failed": 1}
    assert metrics.value("application_deployments_hidden") == 1
    # Ray's actor table shows that the old replicas serve on, so it is only a warning.
    assert metrics.nonzero("application_availability", "availability") == {"serving": 1}
    assert metrics.nonzero("condition_duration_seconds", "condition").keys() == {"deploy_failed"}
    serve = Path(OLD_PYTHON if old else sys.executable).with_name("serve")
    for flags in ([], ["-n", "shop"]):
        rays = subprocess.check_output([serve, "status", "-a", ray.address, *flags], env=ray.env, text=True)
        assert cli("status", "-a", ray.address, *flags, env={"RAY_AUTH_TOKEN": "CANARY-token"}).stdout == rays

    ray.deploy(shop("1"))
    life.expect("RUNNING", 2, app={"redeployed": 1, "recovered": 1})

    psutil.Process(
        life.details()["applications"]["shop"]["deployments"]["Worker"]["replicas"][0]["pid"]
    ).kill()
    sick = {"unhealthy": 1, "recovered": 1}
    life.expect("RUNNING", 2, app=sick, worker={"replica_failed": 1, "replica_started": 1, **sick})

    for release in ("2", "1"):  # out, and back
        ray.deploy(shop(release))
        life.expect("RUNNING", 2, app={"redeployed": 1}, worker={"replica_started": 2, "replica_stopped": 2})

    run_driver(
        ray, "import sample_apps; serve.run(sample_apps.worker, name='notebook', route_prefix='/n')", old
    )
    assert "notebook" in life.details()["applications"]
    assert "notebook" not in life.expect("RUNNING", 2).text

    run_driver(ray, "ray.kill(ray.get_actor('SERVE_CONTROLLER_ACTOR'), no_restart=False)", old)
    life.expect("RUNNING", 2, cluster={"controller_restarted": 1})

    first_head.close()
    daemon.wait_for("up", 0)
    life.expect("RUNNING", 2)
    life.ray = stack.enter_context(real_ray(old=old, token=token, port=ray.port))
    daemon.wait_for("controller_up", 0)
    life.ray.deploy()
    metrics = life.expect(None, 0, cluster={"controller_replaced": 1}, worker={"replica_failed": 2})
    assert metrics.nonzero("condition_duration_seconds", "reason", condition="missing").keys() == {"lost"}
    assert "CANARY" not in daemon.log()


def test_no_output_shows_a_secret_that_a_real_constructor_quotes(stack, start_daemon):
    ray = stack.enter_context(real_ray())
    (ray.folder / "leaky.py").write_text(
        "import os, sample_apps\n"
        "from ray import serve\n"
        "@serve.deployment(ray_actor_options={'num_cpus': 0})\n"
        "class Leaky:\n"
        "    def __init__(self, args):\n"
        "        key = os.environ['KEY']\n"
        "        raise ValueError(f'bad {key!r} {args} https://u:CANARY@h/p?sig=CANARY end')\n"
        "def build(args):\n"
        "    return Leaky.bind(args)\n"
    )
    secrets = {"runtime_env": {"env_vars": {"KEY": "CANARY\\env"}}, "args": {"key": "CANARY-arg"}}
    ray.deploy({"name": "leaky", "import_path": "leaky:build", **secrets})
    # This Ray has auth off, and refuses a request with a token.
    daemon = start_daemon("-a", ray.address, "--poll.interval=0.2s", env={"RAY_AUTH_TOKEN": "CANARY-token"})
    daemon.wait_for("application_problem", 1, SLOW, reason="startup_failed")

    outputs = [daemon.get(path).text for path in ("/?application=leaky", "/api/v1/status")]
    outputs += [
        cli("status", *flags).stdout
        for flags in (["-a", ray.address], ["-v", "-a", ray.address], ["--exporter", daemon.url])
    ]
    assert all("ValueError: bad" in output for output in outputs)
    assert "CANARY" not in "".join(
        [*outputs, daemon.log(), daemon.metrics().text, daemon.get("/api/v1/events").text]
    )
    problem = json.loads(outputs[1])["clusters"][0]["applications"][0]["problem"]
    assert (
        problem["error"] == "ValueError: bad '[redacted: env_vars.KEY]' {'key': '[redacted: args.key]'} "
        "https://[redacted]@h/p?[redacted] end"
    )

    wrong_port = cli("status", "-a", f"127.0.0.1:{ray.serve_port}", "--poll.timeout=1s")
    assert "not Serve's (8000)" in wrong_port.stderr
