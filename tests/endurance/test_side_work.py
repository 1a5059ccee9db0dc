"""The store, the look-ups and the log must never cost a poll. `make endurance` runs the long forms."""

import json
import os
import random
import select
from urllib.parse import parse_qs, urlsplit

import psutil

from tests.support import fake_ray
from tests.support.answers import answer, app, deployment
from tests.support.daemon import EXPORTER, Daemon, clean_env, daemon_running
from tests.support.programs import free_port, running, wait_until

FULL = bool(os.environ.get("ENDURANCE"))
FAST = "--poll.interval=0.01s"


def scaling(ray, deployments):
    """With each answer, every deployment gains or loses a replica: two events, and two lines."""
    answers = [
        json.dumps(answer(app("shop", *(deployment(f"M{n}", replicas) for n in range(deployments)))))
        for replicas in ("a", "ab")
    ]
    return lambda handler: handler.reply(200, answers[len(ray.requests) % 2])


def wait_for_polls(ray, count):
    wanted = len(ray.requests) + count
    wait_until(lambda: len(ray.requests) >= wanted, timeout=30 + count)


def test_a_store_that_is_always_full_levels_off_and_keeps_the_incident_over_a_kill(ray, tmp_path):
    store = tmp_path / "store"
    flags = "-a", ray.address, FAST, f"--storage.path={store}", "--storage.max-size=1MiB", "--log.level=error"
    with daemon_running(tmp_path, *flags) as daemon:
        for ray.answer in (
            answer(app("shop", deployment("M0"))),
            answer(app("shop", deployment("M0", "", "UNHEALTHY", target=1), status="UNHEALTHY")),
        ):
            daemon.wait_polls()
        ray.answer = scaling(ray, 25)
        process, readings = psutil.Process(daemon.process.pid), []
        for _ in range(120 if FULL else 3):
            wait_for_polls(ray, 100)
            on_disk = sum(file.stat().st_size for file in store.iterdir())
            readings.append((process.memory_info().rss / 1e6, on_disk / 1e6))
        assert daemon.metrics().value("exporter_history_up") == 1
        (incident,) = daemon.get("/api/v1/incidents").json()["incidents"]
        assert daemon.log() == ""

    third = len(readings) // 3
    middle, last = (
        list(map(max, zip(*part, strict=True))) for part in (readings[third:-third], readings[-third:])
    )
    print(f"\nMB in memory and on disk at most: {middle} in the middle third, {last} in the last")
    assert last[0] <= middle[0] + 15  # the rows of one second wait in memory
    assert last[1] < 25  # 20 MB of that is for SQLite's write-ahead log
    with daemon_running(tmp_path, *flags) as daemon:
        assert [each["id"] for each in daemon.get("/api/v1/incidents").json()["incidents"]] == [
            incident["id"]
        ]


def test_look_ups_that_fail_in_every_way_lose_no_count_and_leak_nothing(ray, start_daemon):
    def crashed(handler):
        query = parse_qs(urlsplit(handler.path).query)
        row = {query["filter_keys"][0]: query["filter_values"][0], "death_cause": "worker process has died"}
        handler.reply(200, {"data": {"result": {"result": [row]}}})

    def with_replica(number):
        replica = {"replica_id": f"r{number}", "state": "RUNNING", "actor_id": f"actor{number}"}
        return answer(app("shop", deployment(trigger="UNSPECIFIED") | {"replicas": [replica]}))

    faults = [fake_ray.reset, fake_ray.cut_body, lambda handler: handler.reply(503, "no")]
    faults += [lambda handler, body=body: handler.reply(200, body) for body in ("", "[]", '{"data": null}')]
    faults += [fake_ray.hang, fake_ray.drip_body] if FULL else []  # each takes 3 s
    ray.answer = with_replica(0)
    daemon = start_daemon("-a", ray.address, FAST)
    daemon.wait_for("up", 1)
    chance, process, most = random.Random(7), psutil.Process(daemon.process.pid), (0, 0)
    for crashes in range(1, 201 if FULL else 11):
        ray.look_up = chance.choice(faults) if crashes % 2 else crashed
        ray.answer = with_replica(crashes)
        metrics = daemon.wait_for("deployment_events_total", crashes, event="replica_failed")
        cause = "crashed" if ray.look_up is crashed else "unknown"
        assert metrics.nonzero("deployment_last_failure", "cause") == {cause: 1}
        assert metrics.nonzero("poll_failures_total", "reason") == {}
        most = max(most[0], process.num_threads()), max(most[1], process.num_fds())
        if FULL:
            daemon.wait_polls(25)  # keeps within the allowance of look-ups
    print(f"\nThreads and files at most: {most}")
    assert max(most) <= 30
    assert "Traceback" not in daemon.log()


def test_a_log_that_nobody_reads_stops_nothing_and_says_what_it_dropped(ray, tmp_path):
    os.mkfifo(tmp_path / "exporter-fifo")
    pipe = os.open(tmp_path / "exporter-fifo", os.O_RDONLY | os.O_NONBLOCK)
    port = free_port()
    ray.answer = scaling(ray, 200)
    command = [EXPORTER, "run", f"--web.listen-address=127.0.0.1:{port}", "-a", ray.address, FAST]
    with (
        os.fdopen(pipe, "rb", buffering=0) as log,
        running(
            [*command, "--log.format=json"], tmp_path / "exporter-fifo", env=clean_env()
        ) as running_daemon,
    ):
        daemon, process = (
            Daemon(running_daemon, f"http://127.0.0.1:{port}", None),
            psutil.Process(running_daemon.pid),
        )
        wait_for_polls(ray, 500 if FULL else 60)
        full = process.memory_info().rss / 1e6
        wait_for_polls(ray, 2000 if FULL else 10)
        later = process.memory_info().rss / 1e6
        print(f"\nMB once the log's backlog is full, and later: {full:.1f}, {later:.1f}")
        assert later <= full + 30  # the store's rows of one second wait in memory
        assert daemon.get("/-/healthy").ok
        assert daemon.metrics().nonzero("poll_failures_total", "reason") == {}

        read = b""
        while b"because nothing read the log" not in read[-(2**17) :]:
            assert select.select([log], [], [], 30)[0]
            read += log.read(2**16)
        assert all(json.loads(line)["message"] for line in read.splitlines()[:-1])

        wait_for_polls(ray, 5)  # the pipe is full again
        running_daemon.terminate()
        assert running_daemon.wait(10) == 0
