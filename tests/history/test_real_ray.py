"""An outage on real Ray, with the exporter killed in the middle of it and after it."""

import json
import os
import time

from tests.alerts.pager import Pager
from tests.history.past import unix_time
from tests.support.daemon import cli
from tests.support.programs import free_port, wait_until
from tests.support.real_ray import real_ray

SLOW = 120
SPEED = 1 if os.environ.get("ENDURANCE") else 15
PASSWORD = "CANARY-9d1c7e"


def test_an_incident_outlives_sigkill_and_its_alert_does_not_notify_again(stack, tmp_path, start_daemon):
    outage, port, state = tmp_path / "outage", free_port(), tmp_path / "state"

    def deploy(release):
        url = f"postgres://orders:{PASSWORD}@db.internal/orders"
        variables = {"OUTAGE_FILE": str(outage), "DATABASE_URL": url, "RELEASE": release}
        ray.deploy(
            {"name": "orders", "import_path": "sample_apps:store", "runtime_env": {"env_vars": variables}}
        )

    def start_exporter():
        return start_daemon(
            "-a", ray.address, "--poll.interval=0.5s", port=port, env={"XDG_STATE_HOME": str(state)}
        )

    def kill_and_start(daemon):
        daemon.wait_polls(5)  # a kill may lose the last 2 s
        daemon.process.kill()
        daemon.process.wait()
        return start_exporter()

    def incidents():
        return daemon.get("/api/v1/incidents?application=orders").json()["incidents"]

    ray = stack.enter_context(real_ray())
    ray.deploy()
    daemon = start_exporter()
    daemon.wait_for("controller_up", 1)
    deploy("1")
    pager = Pager(stack, tmp_path, "prometheus", SPEED, [daemon])
    daemon.wait_for("application_status", 1, SLOW, status="RUNNING")

    broke = time.time()
    outage.touch()
    pager.wait_for("firing", "ApplicationDown")
    (before,) = incidents()
    daemon = kill_and_start(daemon)
    daemon.wait_for("application_availability", 1, availability="down")
    assert [(each["id"], each["started"], each["ended"]) for each in incidents()] == [
        (before["id"], before["started"], None)
    ]

    # Long enough for an alert that had begun anew to resolve, or to fire again.
    later = time.time() + 150 / SPEED
    wait_until(lambda: pager.query(f"timestamp(rayserve_up) > {later}"), 300)
    assert [told for told in pager.told() if told[2] == "critical"] == [
        ("firing", "ApplicationDown", "critical")
    ]
    assert pager.query('ALERTS{alertname="RayServeApplicationDown", alertstate="firing"}')

    outage.unlink()
    mended = time.time()
    deploy("2")
    pager.wait_for("resolved", "ApplicationDown")
    assert [told for told in pager.told() if told[2] == "critical"] == [
        ("firing", "ApplicationDown", "critical"),
        ("resolved", "ApplicationDown", "critical"),
    ]
    wait_until(lambda: incidents()[0]["ended"], SLOW)
    daemon = kill_and_start(daemon)

    report = json.loads(cli("history", "--exporter", daemon.url, "-o", "json").stdout)
    (incident,) = report["incidents"]
    assert (incident["id"], incident["availability"], incident["outcome"]) == (
        before["id"],
        "down",
        "recovered",
    )
    assert broke < unix_time(incident["started"]) < mended < unix_time(incident["ended"])
    assert [each["result"] for each in report["releases"]] == ["succeeded", "succeeded"]
    text = cli("history", "--exporter", daemon.url).stdout
    timeline = cli("history", "--exporter", daemon.url, "--incident", incident["id"]).stdout
    print(text, timeline, sep="\n")
    assert "ConnectionError: the database at postgres://" in " ".join(text.split())
    assert "1 replica of orders/Store failed (health_check)." in timeline
    assert "Not watched for" in timeline
    assert not [file for file in state.rglob("history.db*") if PASSWORD.encode() in file.read_bytes()]
