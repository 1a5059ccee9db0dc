"""Real requests to a real Ray, through the sample scrape, the shipped rules and Alertmanager, to a webhook.

Time is sped up. With ENDURANCE set, the test runs at the shipped durations, for about 25 minutes.
"""

import contextlib
import itertools
import json
import os
import re
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

import pytest
import requests
import yaml

from exporter.demo.local_ray import LocalRay
from tests.alerts.alertmanager import alertmanager_running
from tests.grafana.boards import OF_RAY, PANELS
from tests.grafana.history import prometheus_running
from tests.grafana.viewer import Viewer
from tests.support.daemon import daemon_running
from tests.support.programs import ROOT, http, wait_until
from tests.support.real_ray import real_ray

SAMPLES = ROOT / "deploy/prometheus"
SPEED = 1 if os.environ.get("ENDURANCE") else 15
SCRAPE_INTERVAL = 15 // SPEED
# The quick form also cuts the `for` of RayServeRequestsUnanswered, which still comes after the other alerts.
SLOWEST_MINUTES = 20 if SPEED == 1 else 7

# For each application: how many clients it has, and what each does in turn. "hang up" gives up after a while.
CLIENTS = {
    "raises": (1, ["raise"]),
    "given-up": (3, ["hang up"]),
    "hangs": (12, ["hang"]),
    "breaks": (1, ["break"]),
    "healthy": (1, ["raise", "hang up", *["answer"] * 18]),
    "streams": (8, ["stream"]),
    "quiet": (1, ["hang up", "pause"]),
}


def sped_up(text):
    def shorter(duration):
        return f"{int(duration[1]) * {'s': 1, 'm': 60, 'h': 3600}[duration[2]] * 1000 // SPEED}ms"

    return re.sub(r"\b(\d+)([smh])\b", shorter, text)


@contextlib.contextmanager
def ray_serving():
    """With a token. Ray's own reports, 10 s apart by default, are sped up too."""
    start = LocalRay.start

    def start_reporting_often(ray):
        ray.env["RAY_metrics_report_interval_ms"] = str(10_000 // SPEED)
        return start(ray)

    with mock.patch.object(LocalRay, "start", start_reporting_often), real_ray(token="a-token") as ray:
        shutil.copy(Path(__file__).with_name("applications.py"), ray.folder)
        applications = {
            name: {"name": name, "route_prefix": f"/{name}", "import_path": "applications:model"}
            for name in CLIENTS
        }
        bounds = {"min_replicas": 1, "max_replicas": 1}
        applications["hangs"]["deployments"] = [{"name": "Model", "autoscaling_config": bounds}]
        ray.deploy(*applications.values())
        yield ray


@contextlib.contextmanager
def clients_running(ray):
    stop = threading.Event()

    def client(application, turns):
        session = requests.Session()
        session.trust_env = False
        for turn in itertools.cycle(turns):
            if turn == "pause":
                stop.wait(45 / SPEED)
                continue
            query = {"do": turn.split()[0], "seconds": 90 / SPEED if turn == "stream" else 0}
            with contextlib.suppress(requests.RequestException):
                patience = 5 / SPEED if turn == "hang up" else None
                session.get(
                    f"http://127.0.0.1:{ray.serve_port}/{application}", params=query, timeout=patience
                )
            if stop.wait(0.3):
                return

    for application, (count, turns) in CLIENTS.items():
        for _ in range(count):
            threading.Thread(target=client, args=(application, turns), daemon=True).start()
    try:
        yield
    finally:
        stop.set()


@contextlib.contextmanager
def alerting(folder):
    """Yields the address of an Alertmanager with the sample config, and the alerts that it has sent."""
    sent = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            sent.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"])
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as webhook:
        threading.Thread(target=webhook.serve_forever, daemon=True).start()
        config = yaml.safe_load(sped_up((SAMPLES / "alertmanager.yml").read_text()))
        # Each application apart, so that a second notification cannot pass for news of another.
        config["route"]["group_by"].append("application")
        config["receivers"][0]["webhook_configs"] = [{"url": f"http://127.0.0.1:{webhook.server_port}/"}]
        (folder / "alertmanager.yml").write_text(yaml.safe_dump(config))
        try:
            with alertmanager_running(folder, folder / "alertmanager.yml") as address:
                yield address, sent
        finally:
            webhook.shutdown()


def sample_config(folder, ray, exporter, alertmanager):
    """As a user with a token edits it, and with our addresses."""
    (folder / "rules").mkdir()
    for rules in SAMPLES.glob("rules/*.yaml"):
        text = rules.read_text()
        if rules.name == "requests.yaml":
            text = text.replace("for: 20m", f"for: {SLOWEST_MINUTES}m")
        (folder / "rules" / rules.name).write_text(sped_up(text))
    text = sped_up((SAMPLES / "prometheus.yml").read_text())
    for sample, ours in {
        "# authorization:": "authorization:",
        "/etc/prometheus/ray-token": str(ray.token_file),
        "http://127.0.0.1:8265": ray.address,
        "127.0.0.1:9265": exporter.url.removeprefix("http://"),
        "127.0.0.1:9093": alertmanager,
    }.items():
        assert sample in text
        text = text.replace(sample, ours)
    return text


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Lasts until the slowest alert has come. Yields the alerts that were sent, and a viewer of that time."""
    folder = tmp_path_factory.mktemp("requests")
    with contextlib.ExitStack() as stack:
        ray = stack.enter_context(ray_serving())
        flags = "--ray.address", ray.address, "--poll.interval=1s"
        exporter = stack.enter_context(daemon_running(folder, *flags, env={"RAY_AUTH_TOKEN": "a-token"}))
        alertmanager, sent = stack.enter_context(alerting(folder))
        for name in CLIENTS:
            exporter.wait_for("application_status", 1, timeout=180, application=name, status="RUNNING")
        prometheus = stack.enter_context(
            prometheus_running(folder, sample_config(folder, ray, exporter, alertmanager))
        )

        def ask(query):
            return http.get(f"{prometheus}/api/v1/query", params={"query": query}).json()["data"]["result"]

        wait_until(lambda: ask("ray_serve_replica_processing_queries"), timeout=120)
        start = time.time()
        with clients_running(ray):
            wait_until(lambda: len(sent) >= 5, timeout=60 + (SLOWEST_MINUTES + 4) * 60 / SPEED)
            wait_until(lambda: not ask('ALERTS{alertstate="pending"}'), timeout=120 / SPEED)
            viewer = Viewer(prometheus, start, time.time(), {"latency_cluster": "default"}, SCRAPE_INTERVAL)
            yield list(sent), viewer


def test_each_outage_pages_once_and_a_healthy_application_does_not(run):
    sent, _ = run
    assert sorted((alert["labels"]["application"], alert["labels"]["alertname"]) for alert in sent) == [
        ("breaks", "RayServeRequestsAborted"),
        ("given-up", "RayServeRequestsHanging"),
        ("hangs", "RayServeRequestsHanging"),
        ("quiet", "RayServeRequestsUnanswered"),
        ("raises", "RayServeRequestsFailing"),
    ]
    for alert in sent:
        assert alert["status"] == "firing"
        assert {"severity": "critical", "ray_cluster": "default"}.items() <= alert["labels"].items()
        assert not alert["annotations"].get("runbook_url")


def latest(viewer, name, index=0, label="deployment"):
    return {each["metric"].get(label): float(each["values"][-1][1]) for each in viewer.panel(name, index)}


@pytest.mark.parametrize("name", OF_RAY)
def test_each_request_panel_has_data(run, name):
    views = [run[1].choosing(application=application) for application in CLIENTS]
    for index, target in enumerate(PANELS[name]["targets"]):
        has_data = any(view.panel(name, index) for view in views)
        assert has_data != target["legendFormat"].startswith("gRPC"), target["legendFormat"]


def test_the_application_dashboard_tells_the_outages_apart(run):
    raises, given_up, hangs, breaks = (run[1].choosing(application=name) for name in list(CLIENTS)[:4])
    assert latest(raises, "application/Requests", label="status_code").keys() == {"500"}
    assert latest(raises, "application/Error share") == {None: 1}
    assert latest(given_up, "application/Error share") == {None: 0}
    assert latest(given_up, "application/Error share", 1) == {None: 1}
    assert latest(given_up, "application/Latency on $latency_cluster")[None] == pytest.approx(
        5000 / SPEED, rel=0.6
    )
    assert [latest(hangs, "application/Queue", index) for index in (0, 1)] == [{"Model": 4}, {"Model": 8}]
    assert latest(hangs, "application/Autoscaler load")["Model"] > 0
    assert latest(breaks, "application/Exceptions", label="exception_type").keys() == {"RuntimeError"}
    assert raises.choosing(service="another").panel("application/Requests") == []


def test_the_fleet_dashboard_shows_each_applications_error_share(run):
    viewer, table = run[1], "fleet/Applications"

    def column(title):
        rows = viewer.rows(table, "application", index=viewer.column(table, title))
        return {application: value for (application,), value in rows.items()}

    errors = column("Error share")
    assert (errors["raises"], errors["given-up"], errors["streams"]) == (1, 0, 0)
    assert 0 < errors["healthy"] < 0.15
    assert column("Given up")["given-up"] == 1
    assert column("Requests")["healthy"] > 0
    assert column("Queued")["hangs"] == 4
    assert column("Availability") == dict.fromkeys(CLIENTS, 1)  # all are `serving`
