"""What the daemon's benchmarks share: scraping, fleets, and printing tables."""

import contextlib
import json
import tempfile
import time
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from benchmarks import processes
from benchmarks.processes import Server, good_polls

SCRAPE_INTERVAL = 15
POLL_INTERVAL = 2  # the default


class Cost(NamedTuple):
    """Of a run of scrapes."""

    cpu: float
    scrape: float  # the median
    polls: float  # that got an answer
    seconds: float


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def table(*headings: str) -> None:
    print()
    row(*headings)
    print("|" + "---|" * len(headings))


def against(ours: float, theirs: float) -> str:
    return f"{ours * 1000:.1f} ms against {theirs * 1000:.1f} ms: {theirs / ours:.1f}x"


def scrape(server: Server, times: int, every: float) -> Cost:
    """The cost of that many periods, each ending in a scrape."""
    _, first = server.get("/metrics")
    began, cpu, scrapes = time.monotonic(), server.cpu(), []
    for turn in range(1, times + 1):
        time.sleep(max(0, began + turn * every - time.monotonic()))
        seconds, last = server.get("/metrics")
        scrapes.append(seconds)
    cpu, seconds = server.cpu() - cpu, time.monotonic() - began
    return Cost(cpu, median(scrapes), good_polls(last) - good_polls(first), seconds)


def settle(exporter: Server, polls: int) -> None:
    """Waits until that many polls have had an answer."""
    while good_polls(exporter.get("/metrics")[1]) < polls:
        time.sleep(1)


@contextlib.contextmanager
def watching(address: str, clusters: int, *flags: str, **settings: str) -> Iterator[Server]:
    """An exporter of that many of a stand-in's clusters, each with those settings."""
    entries = [{"name": f"c{n}", "address": f"{address}/{n}", **settings} for n in range(clusters)]
    with tempfile.NamedTemporaryFile("w") as config:
        print(json.dumps({"clusters": entries}), file=config, flush=True)
        with processes.exporter("--config.file", config.name, *flags) as exporter:
            yield exporter
