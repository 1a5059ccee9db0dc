"""One failure in a real Ray, through the daemon, Prometheus and Alertmanager, to a webhook."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from tests.alerts.alertmanager import alertmanager_running
from tests.alerts.rules import PROMETHEUS, sped_up, write_rules
from tests.support.daemon import cli
from tests.support.programs import free_port, http, require, running, wait_until
from tests.support.real_ray import real_ray

SPEED = 25


@pytest.fixture
def webhook():
    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            server.notifications.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.notifications = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def alertmanager(stack, tmp_path, webhook):
    config = yaml.safe_load(sped_up((PROMETHEUS / "alertmanager.yml").read_text(), SPEED))
    config["receivers"][0]["webhook_configs"] = [{"url": f"http://127.0.0.1:{webhook.server_port}/"}]
    path = tmp_path / "alertmanager.yml"
    path.write_text(yaml.safe_dump(config))
    return stack.enter_context(alertmanager_running(tmp_path, path))


class Prometheus:
    """The sample config and the shipped rules, with time sped up."""

    def __init__(self, stack, directory, alertmanager, daemons):
        self.address, self._targets = f"127.0.0.1:{free_port()}", directory / "targets.json"
        self.scrape(*daemons)
        write_rules(directory / "rules", lambda rules: sped_up(rules, SPEED))
        config = yaml.safe_load(sped_up((PROMETHEUS / "prometheus.yml").read_text(), SPEED))
        config["alerting"]["alertmanagers"][0]["static_configs"] = [{"targets": [alertmanager]}]
        (job,) = config["scrape_configs"]
        del job["static_configs"]
        job["file_sd_configs"] = [{"files": [str(self._targets)], "refresh_interval": "1s"}]
        (directory / "prometheus.yml").write_text(yaml.safe_dump(config))
        command = [
            require("prometheus", "Debian's prometheus"),
            f"--config.file={directory / 'prometheus.yml'}",
            f"--storage.tsdb.path={directory / 'data'}",
            f"--web.listen-address={self.address}",
        ]
        stack.enter_context(running(command, directory / "prometheus.log"))

    def scrape(self, *daemons):
        targets = [
            {
                "targets": [daemon.url.removeprefix("http://")],
                "labels": {"pod": f"exporter-{daemon.process.pid}"},
            }
            for daemon in daemons
        ]
        self._targets.write_text(json.dumps(targets))

    def get(self, path, **parameters):
        answer = http.get(f"http://{self.address}/api/v1/{path}", params=parameters, timeout=10)
        answer.raise_for_status()
        return answer.json()["data"]

    def query(self, query):
        return self.get("query", query=query)["result"]


def test_a_broken_application_is_one_notification_and_then_its_resolution(
    stack, tmp_path, start_daemon, alertmanager, webhook
):
    outage = tmp_path / "outage"
    orders = {
        "name": "orders",
        "import_path": "sample_apps:store",
        "runtime_env": {"env_vars": {"OUTAGE_FILE": str(outage)}},
    }
    ray = stack.enter_context(real_ray())
    ray.deploy(orders)
    config = tmp_path / "clusters.yaml"
    cluster = {
        "name": "main",
        "address": ray.address,
        "labels": {"team": "ml"},
        "expected_applications": ["orders"],
    }
    config.write_text(yaml.safe_dump({"clusters": [cluster]}))

    def start_exporter():
        return start_daemon(f"--config.file={config}", "--poll.interval=0.5s")

    replicas = [start_exporter(), start_exporter()]
    for replica in replicas:
        replica.wait_for("application_status", 1, timeout=90, status="RUNNING")
    prometheus = Prometheus(stack, tmp_path, alertmanager, replicas)
    wait_until(lambda: len(prometheus.query("rayserve_up == 1")) == 2)

    outage.touch()
    (alert,) = wait_until(lambda: webhook.notifications, timeout=60)[0]["alerts"]
    assert alert["labels"] == {
        "alertname": "RayServeApplicationUnhealthy",
        "severity": "critical",
        "ray_cluster": "main",
        "application": "orders",
        "team": "ml",
    }
    assert alert["annotations"]["summary"] == "orders is unhealthy on main"
    assert alert["annotations"]["reason"] in ("health_check_failed", "startup_failed")

    # The runbook's command reaches the cause.
    status = cli("status", "-v", "--exporter", replicas[0].url, "--cluster", "main", "-n", "orders")
    assert "ConnectionError: the database" in " ".join(status.stdout.split()), status

    # Both exporters are lost, one of another name takes over, and the config is submitted again.
    successor = start_exporter()
    for replica in replicas:
        replica.process.kill()
    wait_until(lambda: not prometheus.query("rayserve_up"))
    prometheus.scrape(successor)
    ray.deploy(orders)

    def inhibited():
        alerts = http.get(f"http://{alertmanager}/api/v2/alerts", timeout=10).json()
        return [alert["labels"]["alertname"] for alert in alerts if alert["status"]["inhibitedBy"]]

    assert wait_until(inhibited, timeout=90) == ["RayServeDeploymentDown"]
    assert len(webhook.notifications) == 1

    outage.unlink()
    ray.deploy(orders | {"deployments": [{"name": "Store", "ray_actor_options": {"num_cpus": 0.1}}]})
    wait_until(lambda: len(webhook.notifications) > 1, timeout=90)
    assert prometheus.query("ALERTS") == []  # not even pending, so no notification is still to come
    assert [
        (each["status"], each["labels"])
        for notification in webhook.notifications
        for each in notification["alerts"]
    ] == [("firing", alert["labels"]), ("resolved", alert["labels"])]
    rules = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
    assert {rule["health"] for rule in rules} == {"ok"}
