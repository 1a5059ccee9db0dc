import gzip
import os
import random
import re
import resource
import socket
import subprocess

import psutil
import pytest

from tests.support import fake_ray
from tests.support.answers import NO_CONTROLLER, answer, app, deployment
from tests.support.daemon import Metrics
from tests.support.programs import require, running

FULL = bool(os.environ.get("ENDURANCE"))
FAULTS = [fake_ray.reset, fake_ray.cut_body, fake_ray.hang, fake_ray.drip_body, fake_ray.drip_headers]
FAULTS += [lambda handler, code=code: handler.reply(code, "no") for code in (500, 501, 503)]
FAULTS += [lambda handler, body=body: handler.reply(200, body) for body in ("", "{}", NO_CONTROLLER)]


class World:
    """A cluster that knows what was done to it."""

    def __init__(self):
        self.replicas, self.made, self.worker, self.sick = ["r0"], 0, 0, False
        self.truth = {}

    def count(self, owner, *events):
        counts = self.truth.setdefault(owner, {})
        counts.update({event: counts.get(event, 0) + 1 for event in events})

    def add_replica(self):
        self.made += 1
        self.replicas.append(f"r{self.made}")
        self.count("shop/Model", "replica_started")

    def act(self, action):
        if self.sick:
            self.sick = False
            self.add_replica()
            self.count("shop", "recovered"), self.count("shop/Model", "recovered")
        elif action == "restart":
            self.worker += 1
            self.count("", "controller_restarted")
        elif action == "up" or len(self.replicas) == 1:
            self.add_replica()
            self.count("shop/Model", "scaled_up")
        elif action == "down":
            self.replicas.pop()
            self.count("shop/Model", "scaled_down", "replica_stopped")
        else:
            self.replicas.pop()
            self.sick = True
            self.count("shop", "unhealthy"), self.count("shop/Model", "unhealthy", "replica_failed")

    def answer(self):
        target = len(self.replicas) + self.sick
        model = deployment("Model", self.replicas, "UNHEALTHY" if self.sick else "HEALTHY", target=target)
        return answer(
            app("shop", model, status="UNHEALTHY" if self.sick else "RUNNING"), worker=str(self.worker)
        )


def test_faults_mixed_into_a_story_count_nothing_and_the_next_poll_is_right(ray, start_daemon, tmp_path):
    chance, world, token = random.Random(7), World(), tmp_path / "token"
    token.write_text("first")
    ray.token, ray.answer = "first", world.answer()
    # A short stale-after keeps short the rest that a run of timeouts earns.
    flags = "--poll.interval=0.01s", "--poll.timeout=0.3s", "--poll.stale-after=0.3s"
    daemon = start_daemon("-a", ray.address, "--ray.token-file", token, *flags)
    daemon.wait_for("up", 1)
    for turn in range(1000 if FULL else 40):
        ray.answer = chance.choice(FAULTS)
        if chance.random() < 0.2:
            ray.token = f"token{turn}"
        world.act(chance.choice(["up", "down", "crash", "restart"]))
        daemon.wait_polls()
        token.write_text(ray.token)
        ray.answer = world.answer()
        metrics = daemon.wait_for("controller_up", 1)
        assert metrics.events() == world.truth
        assert metrics.value("deployment_replicas", state="RUNNING") == len(world.replicas)
    assert "Traceback" not in daemon.log()


def endless(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
    while True:
        handler.wfile.write(b"100000\r\n" + b" " * 0x100000 + b"\r\n")


def test_oversized_and_deeply_nested_answers_are_refused_under_a_memory_cap(ray, start_daemon):
    daemon = start_daemon("-a", ray.address, "--poll.interval=0.1s")
    daemon.wait_for("up", 1)
    process = psutil.Process(daemon.process.pid)
    cap = process.memory_info().data + 300 * 2**20
    process.rlimit(resource.RLIMIT_DATA, (cap, cap))
    packed = (200, gzip.compress(b" " * 2**26) * 64, {"Content-Encoding": "gzip"})  # 4 GiB
    announced = (200, "", {"Content-Length": 2**40})
    nested = '{"controller_info": {}, "applications": ' + "[" * 10_000_000
    for said, reason in [
        (announced, "too_large"),
        (endless, "too_large"),
        (packed, "too_large"),
        (nested, "bad_response"),
    ]:
        before = daemon.wait_for("up", 1).value("poll_failures_total", reason=reason)
        ray.answer = said
        assert daemon.wait_polls().value("poll_failures_total", reason=reason) > before
        ray.answer = answer()
    assert daemon.wait_for("up", 1).nonzero("poll_failures_total", "reason").keys() == {
        "too_large",
        "bad_response",
    }
    assert "could not handle" not in daemon.log()


def test_under_fifty_scrapers_and_stalled_clients_pages_are_whole_and_polls_go_on(
    ray, start_daemon, stack, tmp_path
):
    def growing(handler):
        replicas = [str(number) for number in range(len(ray.requests) % 5 + 1)]
        handler.reply(
            200, answer(*(app(f"a{number}", deployment(replicas=replicas)) for number in range(100)))
        )

    ray.answer = growing
    daemon = start_daemon("-a", ray.address, "--poll.interval=0.25s", "--log.level=error")
    daemon.wait_for("up", 1)
    for request in (b"", b"GET /met", b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n" * 50) * 5:
        stalled = stack.enter_context(
            socket.create_connection(("127.0.0.1", int(daemon.url.rpartition(":")[2])))
        )
        stalled.sendall(request)
    seconds = 60 if FULL else 4
    command = [
        require("wrk", "Debian's wrk package"),
        "-t1",
        "-c50",
        f"-d{seconds}s",
        "--timeout=30s",
        "-H",
        "Accept-Encoding: gzip",
    ]
    polls = len(ray.requests)
    with running([*command, f"{daemon.url}/metrics"], tmp_path / "wrk") as wrk:
        while wrk.poll() is None:
            metrics = Metrics(daemon.get("/metrics", headers={"Accept-Encoding": "identity"}).text)
            counts = metrics.find("deployment_replicas", state="RUNNING") + metrics.find(
                "deployment_target_replicas"
            )
            assert (len(counts), len({sample.value for sample in counts})) == (200, 1)
            assert "process_open_fds" in metrics.text
    report = (tmp_path / "wrk").read_text()
    print(f"\n{report}{len(ray.requests) - polls} polls, where {seconds * 4} were due")
    assert re.search(r"[1-9]\d* requests in", report)
    assert not re.search("Non-2xx|Socket errors", report)
    assert len(ray.requests) > polls
    assert daemon.metrics().nonzero("poll_failures_total", "reason") == {}


@pytest.mark.parametrize("jump", ["+400d", "-400d"])
def test_a_jump_of_the_wall_clock_stops_no_polling_and_expires_nothing(ray, start_daemon, tmp_path, jump):
    faketime = require("faketime", "Debian's faketime package")
    library = subprocess.check_output(
        [faketime, "-m", "-f", "+0", "printenv", "LD_PRELOAD"], text=True
    ).strip()
    clock = tmp_path / "clock"
    clock.write_text("+0\n")
    env = {
        "LD_PRELOAD": library,
        "FAKETIME_TIMESTAMP_FILE": str(clock),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",  # that workaround deadlocks Python's threads
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    ray.answer = answer(app("shop"), app("deleted"))
    daemon = start_daemon("-a", ray.address, "--poll.interval=0.05s", env=env)
    before = daemon.wait_for("up", 1).value("last_success_timestamp_seconds")
    ray.answer = answer(app("shop"))
    daemon.wait_for("application_events_total", 1, application="deleted", event="deleted")
    ray.answer = (503, "")
    daemon.wait_for("up", 0)

    (tmp_path / "next").write_text(f"{jump}\n")
    (tmp_path / "next").replace(clock)
    metrics = daemon.wait_polls(30)
    assert metrics.value("application_status", application="shop", status="RUNNING") == 1
    assert metrics.events() == {"deleted": {"deleted": 1}}
    ray.answer = answer(app("shop"))
    after = daemon.wait_for("up", 1).value("last_success_timestamp_seconds")
    assert round((after - before) / 86_400) == int(jump[:-1])
