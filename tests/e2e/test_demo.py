import contextlib
import ipaddress
import os
import signal

import psutil

from tests.support.daemon import EXPORTER, Daemon, clean_env
from tests.support.programs import free_port, running, wait_until


def test_the_demo_shows_true_states_on_loopback_and_leaves_nothing_running(tmp_path):
    address, log = f"127.0.0.1:{free_port()}", tmp_path / "demo.log"
    with running([EXPORTER, "demo", "--web.listen-address", address], log, env=clean_env()) as demo:
        try:
            wait_until(lambda: "Ctrl-C ends it" in log.read_text() or demo.poll() is not None, 180)
            assert f"http://{address}/metrics" in log.read_text()
            daemon = Daemon(demo, f"http://{address}", log)
            metrics = daemon.metrics()
            assert metrics.nonzero("application_status", "application", status="RUNNING").keys() == {
                "shop",
                "elastic",
                "orders",
            }
            assert metrics.nonzero("application_problem", "application", reason="build_failed") == {
                "bad-import": 1
            }
            wait_until(lambda: "The release runs after" in log.read_text(), 120)
            wait_until(lambda: daemon.metrics().events()["shop"].get("redeployed") == 1)
            assert "ranker-v2" in daemon.get("/api/v1/events?application=shop").text
            daemon.wait_for("deployment_target_replicas", 3, 60, application="elastic")

            started = psutil.Process(demo.pid).children(recursive=True)
            listeners = set()
            for process in started:
                with contextlib.suppress(psutil.NoSuchProcess):
                    listeners |= {
                        each.laddr.ip for each in process.net_connections() if each.status == "LISTEN"
                    }
            assert listeners
            assert all(
                ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback for host in listeners
            ), listeners
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(demo.pid, signal.SIGINT)
            code = demo.wait(30)
    assert code == 0
    wait_until(lambda: not any(map(still_runs, started)), 5)


def still_runs(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
