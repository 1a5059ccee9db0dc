"""Scrapes of the exporter's real page under a clock of our own, and a real Prometheus that holds them."""

import contextlib
import subprocess
from dataclasses import dataclass, field

from exporter.discovery.sharding import Shard
from exporter.metrics.catalog import Process
from exporter.metrics.page import page_chunks
from tests.support.programs import free_port, http, require, running, wait_until
from tests.support.recordings import tell
from tests.support.story import Story

EPOCH = 1_800_000_000  # scripts count their seconds from here
SCRAPE_INTERVAL = 15
POLL_INTERVAL = 5


@dataclass
class Cluster:
    answers: dict  # Ray's answer from each second on; None while it is unreachable
    target: dict = field(default_factory=dict)

    def answer_at(self, second):
        return self.answers[max(start for start in self.answers if start <= second)]


def scrape(job, instance, time, stories, process):
    """One scrape as OpenMetrics lines."""
    page = b"".join(page_chunks([story.samples.rows() for story in stories], process)).decode()
    for line in page.split("\n"):
        if line and not line.startswith("#"):
            series, value = line.rsplit(" ", 1)
            name, _, labels = series.removesuffix("}").partition("{")
            labels = ",".join(filter(None, [f'job="{job}",instance="{instance}"', labels]))
            yield f"{name}{{{labels}}} {value} {time:.3f}\n"


def scripted(job, *clusters, instance="a", start=0, stop=600, missed=(), shard=None, **health):
    """The life of one exporter process. It is scraped a second after its first poll, and so on."""
    stories = [Story(**cluster.target) for cluster in clusters]
    process = Process(shard or Shard(), EPOCH + start, len(clusters), **health)
    for second in range(start, stop, POLL_INTERVAL):
        for story, cluster in zip(stories, clusters, strict=True):
            story.time = EPOCH + second
            story.see(cluster.answer_at(second), after=0)
        if (second - start) % SCRAPE_INTERVAL == 0 and second not in missed:
            yield from scrape(job, instance, EPOCH + second + 1, stories, process)


@dataclass
class Lifecycle:
    lines: list
    start: float
    end: float
    story: Story


def recorded(version, instances, **health):
    """A whole recording under the job `version`, polled ten times for each scrape."""
    lines, process = [], None
    for poll, story in enumerate(tell(version, every=SCRAPE_INTERVAL / 10)):
        process = process or Process(Shard(), story.time, 1, **health)
        if poll % 10 == 0:
            for instance in instances:
                lines += scrape(version, instance, story.time, [story], process)
    return Lifecycle(lines, process.started, story.time, story)


@contextlib.contextmanager
def prometheus_running(folder, config, *flags):
    (folder / "prometheus.yml").write_text(config)
    address = f"127.0.0.1:{free_port()}"
    command = [
        require("prometheus", "Debian's prometheus package"),
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'data'}",
        f"--web.listen-address={address}",
        *flags,
    ]
    with running(command, folder / "prometheus.log"):
        wait_until(lambda: http.get(f"http://{address}/-/ready").ok)
        yield f"http://{address}"


def backfilled(folder, lines):
    with (folder / "history").open("w", encoding="utf-8") as history:
        history.writelines(lines)
        history.write("# EOF\n")
    promtool = require("promtool", "Debian's prometheus package")
    backfill = [promtool, "tsdb", "create-blocks-from", "openmetrics", "--quiet", "history", "data"]
    subprocess.run(backfill, cwd=folder, check=True)
    # A backfill cannot mark the end of a series. This look-back ends one at the next scrape all the same.
    lookback = f"--query.lookback-delta={SCRAPE_INTERVAL * 1000 - 1}ms"
    return prometheus_running(folder, "{}", lookback, "--storage.tsdb.retention.time=100y")
