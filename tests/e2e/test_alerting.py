"""From Ray, through the daemon, a real ruler and Alertmanager, to a webhook.

`make endurance` runs the story on real Ray at the shipped durations.
"""

import contextlib
import os
import socket
import time

import psutil
import pytest

from tests.alerts.answers import deploying, failed_release, model, shop
from tests.alerts.pager import Pager
from tests.support.daemon import cli
from tests.support.programs import http, wait_until
from tests.support.real_ray import real_ray

SLOW = 120


@pytest.mark.parametrize("ruler", ["prometheus", "vmalert"])
def test_an_outage_is_one_page_and_then_its_resolution(ruler, ray, stack, tmp_path, start_daemon):
    def start_exporter():
        return start_daemon("-a", ray.address, "--ray.name=main", "--poll.interval=0.2s")

    ray.answer = shop(model("ab"))
    replicas = [start_exporter(), start_exporter()]
    pager = Pager(stack, tmp_path, ruler, 15, replicas)
    ray.answer = failed_release("")
    alert = pager.wait_for("firing", "ApplicationDown")
    assert alert["labels"] == {
        "alertname": "RayServeApplicationDown",
        "severity": "critical",
        "ray_cluster": "main",
        "application": "shop",
        "job": "ray-serve-exporter",
        **({"alertgroup": "rayserve-outages"} if ruler == "vmalert" else {}),
    }
    assert alert["annotations"]["summary"] == "shop is down on main"
    assert alert["annotations"]["description"].startswith(
        "Live replicas of Model: 0/2. Reason: startup_failed. Exception: RuntimeError."
    )
    assert "RuntimeError: no weights" in http.get(alert["annotations"]["runbook_url"], timeout=30).text

    # The details change, and a replica goes. Neither is news.
    ray.answer = deploying({"c": "STARTING"}, release=3)
    replicas[0].process.kill()
    pager.scrape(replicas[1])
    wait_until(
        lambda: pager.query('rayserve_condition_duration_seconds{replicas="0/1"} > 30'), SLOW, every=0.5
    )

    ray.answer = shop(model("c"), release=3)
    assert pager.wait_for("resolved", "ApplicationDown")["labels"] == alert["labels"]
    assert [told for told in pager.told() if told[2] == "critical"] == [
        ("firing", "ApplicationDown", "critical"),
        ("resolved", "ApplicationDown", "critical"),
    ]
    assert pager.rule_errors() == {}


def test_on_real_ray_a_bad_release_warns_and_only_an_outage_pages(stack, tmp_path, start_daemon):
    speed = 1 if os.environ.get("ENDURANCE") else 15
    outage = tmp_path / "outage"
    outage.touch()

    def deploy(outage_file):
        env = {"env_vars": {"OUTAGE_FILE": str(outage_file)}}
        store = {"name": "Store", "num_replicas": 2, "max_constructor_retry_count": 2}
        ray.deploy(
            {"name": "orders", "import_path": "sample_apps:store", "runtime_env": env, "deployments": [store]}
        )

    def details():
        return ray.http.get(f"{ray.address}/api/serve/applications/", timeout=30).json()

    @contextlib.contextmanager
    def timed(what):
        began = time.monotonic()
        yield
        print(f"\n{what} after {time.monotonic() - began:.0f} s")

    ray = stack.enter_context(real_ray())
    deploy(tmp_path / "never")
    daemon = start_daemon("-a", ray.address, "--ray.name=main", f"--poll.interval={2 / speed**0.5:.1f}s")
    daemon.wait_for("application_status", 1, SLOW, status="RUNNING")
    pager = Pager(stack, tmp_path, "prometheus", speed, [daemon])

    with timed("A bad release warned"):
        deploy(outage)
        pager.wait_for("firing", "ApplicationDeployFailed")
    assert http.get(f"http://127.0.0.1:{ray.serve_port}/", timeout=30).text == "stored"
    assert pager.told() == [("firing", "ApplicationDeployFailed", "warning")]

    with timed("Killing its old replicas paged"):
        for replica in details()["applications"]["orders"]["deployments"]["Store"]["replicas"]:
            psutil.Process(replica["pid"]).kill()
        page = pager.wait_for("firing", "ApplicationDown")
    assert (
        "0/2. Reason: startup_failed. Exception: ConnectionError. The last replica to fail: crashed."
        in page["annotations"]["description"]
    )
    status = cli("status", "-v", "--exporter", daemon.url, "--cluster", "main", "-n", "orders")
    assert "ConnectionError: the database" in " ".join(status.stdout.split()), status

    deploy(tmp_path / "never")
    pager.wait_for("resolved", "ApplicationDown")

    with timed("A proxy that cannot start paged"):
        (proxy,) = details()["proxies"].values()
        rows = ray.http.get(f"{ray.address}/api/v0/actors", timeout=30).json()["data"]["result"]["result"]
        (pid,) = [row["pid"] for row in rows if row["actor_id"] == proxy["actor_id"]]
        psutil.Process(pid).kill()
        stack.enter_context(wait_until(lambda: take_port(ray.serve_port), every=0.01))
        pager.wait_for("firing", "ProxyUnhealthy")
    assert daemon.metrics().events()[""]["proxy_restarted"] >= 1
    assert [told for told in pager.told() if told[2] == "critical"] == [
        ("firing", "ApplicationDown", "critical"),
        ("resolved", "ApplicationDown", "critical"),
        ("firing", "ProxyUnhealthy", "critical"),
    ]


def take_port(port):
    with contextlib.suppress(OSError):
        return socket.create_server(("127.0.0.1", port))
