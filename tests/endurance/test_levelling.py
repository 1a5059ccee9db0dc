"""Applications, replicas and clusters come and go for many polls. `make endurance` runs the long form."""

import json
import os
import sys
from collections import Counter

import psutil

from tests.support.answers import answer, app, deployment
from tests.support.programs import wait_until

POLLS = 100_000 if os.environ.get("ENDURANCE") else 8_000
CLUSTERS = 20
# The daemon as it is, except that its 15 minutes pass in one second.
HURRIED = (
    "import exporter.tracking.state as state; state.COUNTER_RETENTION = 1;"
    "import exporter.log.throttle as throttle; throttle.REPEAT_AFTER = 1;"
    "import exporter.cli; exporter.cli.main()"
)


def test_memory_series_threads_and_files_level_off_and_no_count_drops(ray, start_daemon, tmp_path):
    turns = Counter()

    def churning(handler):
        turns[handler.path] += 1
        turn = turns[handler.path]
        stays = app("stays", deployment(replicas=[f"r{turn}", f"r{turn + 1}"]))
        passes = app(f"app{turn // 10}", deployment(f"M{turn // 5}"), status="UNHEALTHY", message=str(turn))
        handler.reply(200, answer(stays, passes))

    def configure(generation):
        names = ["stays", *(f"c{number}" for number in range(generation, generation + CLUSTERS - 1))]
        (tmp_path / "next").write_text(
            json.dumps({"clusters": [{"name": n, "address": f"{ray.address}/{n}"} for n in names]})
        )
        (tmp_path / "next").replace(tmp_path / "c.yaml")

    ray.answer = churning
    configure(0)
    flags = f"--config.file={tmp_path}/c.yaml", "--poll.interval=0.05s", "--log.level=error"
    flags += ("--storage.max-size=1MiB",)  # SQLite's cache grows with the file, up to 8 MB
    daemon = start_daemon(*flags, command=(sys.executable, "-c", HURRIED))
    process, readings, started = psutil.Process(daemon.process.pid), [], []
    for generation in range(1, POLLS // 400 + 1):
        wait_until(lambda generation=generation: sum(list(turns.values())) >= 400 * generation)
        ray.requests.clear()
        configure(2 * generation)
        page = daemon.get("/metrics").text
        own = 'application="stays",deployment="Model",event="replica_started",ray_cluster="stays"} '
        started.append(float(page.partition(own)[2].partition("\n")[0]))
        readings.append(
            (process.memory_info().rss / 1e6, page.count("\n"), process.num_threads(), process.num_fds())
        )

    third = len(readings) // 3
    middle, last = (
        [max(column) for column in zip(*part, strict=True)]
        for part in (readings[third:-third], readings[-third:])
    )
    print(f"\nMB, lines, threads and files at most: {middle} in the middle third, {last} in the last")
    assert last[0] <= middle[0] + 3
    assert last[1] <= middle[1] * 1.3
    assert max(last[2:]) <= 3 * CLUSTERS
    assert started == sorted(started)
    assert started[-1] > 0
    assert daemon.log() == ""
