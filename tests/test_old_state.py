"""Old state must never pass for current."""

import json
import os
import signal
import subprocess
import sys

import pytest

from exporter.status.verbose import render_text
from tests.support.answers import answer, app, deployment
from tests.support.daemon import EXPORTER, Daemon, clean_env
from tests.support.fake_ray import hang
from tests.support.programs import free_port, wait_until
from tests.support.story import Story

SHOP = app("shop", deployment())
NOTEBOOK = app("notebook", deployment(), source="imperative", deployed_app_config=None)


def start_with_pipe(stack, tmp_path, *flags):
    """Nothing ever reads its log."""
    port = free_port()
    command = [EXPORTER, "run", f"--web.listen-address=127.0.0.1:{port}", *flags]
    process = stack.enter_context(
        subprocess.Popen(command, stderr=subprocess.PIPE, env=clean_env(XDG_STATE_HOME=str(tmp_path)))
    )
    stack.callback(process.kill)
    (tmp_path / "no.log").touch()
    return Daemon(process, f"http://127.0.0.1:{port}", tmp_path / "no.log")


def test_a_full_stderr_pipe_stops_neither_polls_nor_sigterm(ray, stack, tmp_path):
    def noisy(handler):
        handler.reply(
            200, answer(*(app(f"{len(ray.requests)}-{number}-{'x' * 200}") for number in range(20)))
        )

    ray.answer = noisy
    daemon = start_with_pipe(stack, tmp_path, "-a", ray.address, "--poll.interval=0.01s")
    wait_until(lambda: len(ray.requests) > 40)  # many times what a pipe holds
    ray.answer = answer(SHOP)
    wait_until(lambda: daemon.get("/api/v1/status?application=shop").ok)
    daemon.process.send_signal(signal.SIGTERM)
    assert daemon.process.wait(timeout=10) == 0


def test_sighup_during_start_up_does_not_end_the_daemon(ray, stack, tmp_path):
    config = tmp_path / "clusters.yaml"
    os.mkfifo(config)  # holds the daemon in its start, until the config is written
    daemon = start_with_pipe(stack, tmp_path, f"--config.file={config}")
    text = json.dumps({"clusters": [{"name": "main", "address": ray.address}]})
    with config.open("w") as fifo:
        daemon.process.send_signal(signal.SIGHUP)
        (tmp_path / "next").write_text(text)
        (tmp_path / "next").replace(config)
        fifo.write(text)
    daemon.wait_for("up", 1)


@pytest.mark.parametrize("first", [answer(SHOP), hang], ids=["later", "first"])
def test_a_poll_that_hangs_past_stale_after_is_not_up(ray, start_daemon, first):
    ray.answer = first
    daemon = start_daemon(
        "-a", ray.address, "--poll.interval=0.05s", "--poll.timeout=1h", "--poll.stale-after=1s"
    )
    if first is not hang:
        daemon.wait_for("up", 1)
    ray.answer = hang
    metrics = daemon.wait_for("up", 0)
    assert metrics.find("application_status") == []
    assert metrics.nonzero("condition_duration_seconds", "reason", condition="unreachable").keys() == {
        "stalled"
    }


def hurried(*statements):
    return sys.executable, "-c", ";".join([*statements, "import exporter.cli; exporter.cli.main()"])


def test_nor_is_one_whose_name_look_up_hangs(start_daemon):
    command = hurried(
        "import socket, threading", "socket.getaddrinfo = lambda *_, **__: threading.Event().wait()"
    )
    daemon = start_daemon(
        "-a", "localhost:1", "--poll.interval=0.05s", "--poll.stale-after=1s", command=command
    )
    daemon.wait_for("up", 0)


def test_a_scheduler_that_has_stopped_fails_the_health_check_and_shows_in_a_metric(ray, start_daemon):
    command = hurried(
        "import exporter.polling.fleet as fleet, exporter.polling.scheduler as scheduler",
        "fleet._STALLED_AFTER = 0.1",
        "scheduler.Scheduler.start = lambda _: None",
    )
    daemon = start_daemon("-a", ray.address, command=command)
    daemon.wait_for("exporter_stalled", 1)
    assert daemon.get("/-/healthy").status_code == 503


def test_a_reload_that_changes_the_api_type_counts_nothing(ray, start_daemon, tmp_path):
    def watch(api_type):
        (tmp_path / "next").write_text(
            json.dumps({"clusters": [{"name": "c", "address": ray.address, "api_type": api_type}]})
        )
        (tmp_path / "next").replace(tmp_path / "c.yaml")

    ray.answer = answer(SHOP, NOTEBOOK)
    watch("all")
    daemon = start_daemon("--config.file", tmp_path / "c.yaml", "--poll.interval=0.05s")
    for api_type, running in (("all", 1), ("declarative", None), ("all", 1)):
        watch(api_type)
        metrics = daemon.wait_for("application_status", running, application="notebook", status="RUNNING")
        assert metrics.events() == {}


def test_running_for_does_not_span_the_loss_of_a_head():
    story = Story(answer(SHOP), *[None] * 100).see(answer(SHOP, actor="another"))
    assert story.metrics.value("application_status_since_timestamp_seconds") == story.time


def test_a_deployment_without_its_replicas_is_not_called_stable():
    story = Story(
        answer(app("shop", deployment(replicas="", target=2, status="UNHEALTHY"), status="UNHEALTHY"))
    )
    assert "0/2 running, below target" in render_text(story.status(), has_history=True)


def test_an_application_that_is_being_deleted_is_not_said_to_serve():
    story = Story(answer(SHOP), answer(app(status="DELETING", deployed_app_config=None)))
    assert "serv" not in render_text(story.status(), has_history=True).partition("shop")[2].lower()
