"""`make bench` runs every part; `make bench ARGS="shapes fleet"` runs some. Needs Linux."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import requests

from benchmarks import processes
from benchmarks.load import Shape
from benchmarks.processes import EXPORTER, Server, good_polls
from exporter.demo.local_ray import local_ray

THOUSAND = Shape(100, 10)
# With the seconds between polls, which leave each the time to end.
SHAPES = {
    "1,000 deployments": (THOUSAND, 0.25),
    "10,000 deployments": (Shape(1000, 10), 3),
    "1 application of 8,000 replicas": (Shape(1, 1, 8000, churn=1), 0.25),
    "1,000 applications of 1 deployment": (Shape(1000, 1), 0.25),
    "1,000 deployments, all changing": (THOUSAND._replace(churn=1), 1),
    "1,000 deployments, 15 kB tracebacks": (THOUSAND._replace(tracebacks=10), 1),
    "5 deployments": (Shape(1, 5), 0.05),
}
SCRAPE_INTERVAL = 15


class Cost(NamedTuple):
    cpu: float
    scrape: float
    polls: float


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
    return Cost(server.cpu() - cpu, median(scrapes), good_polls(last) - good_polls(first))


def settle(exporter: Server, polls: int) -> None:
    while good_polls(exporter.get("/metrics")[1]) < polls:
        time.sleep(0.5)


def shapes() -> None:
    table("Load", "CPU for a poll and a scrape", "Scrape time, median", "Peak memory")
    for name, (shape, every) in SHAPES.items():
        times = max(8, round(10 / every))
        # A short stale-after caps the rest that slow answers earn, so that each scrape has its poll.
        flags = f"--poll.interval={every}s", f"--poll.stale-after={every}s"
        with processes.ray(shape) as ray:
            with processes.baseline(ray.address) as baseline:
                theirs, their_memory = scrape(baseline, times, 0), baseline.peak_megabytes()
            with processes.exporter("-a", ray.address, *flags) as exporter:
                settle(exporter, 2)
                ours, memory = scrape(exporter, times, every), exporter.peak_megabytes()
        cpu = against(ours.cpu / ours.polls, theirs.cpu / times)
        row(name, cpu, against(ours.scrape, theirs.scrape), f"{memory:.0f} MB against {their_memory:.0f} MB")


def defaults() -> None:
    table("Load, default flags", "Polls a minute", "CPU a minute", "The baseline's", "Scrape", "Peak memory")
    for name in ("5 deployments", "1,000 deployments", "10,000 deployments"):
        with processes.ray(SHAPES[name][0]) as ray:
            with processes.baseline(ray.address) as baseline:
                theirs = scrape(baseline, 4, 0)  # idle, it costs nothing
            with processes.exporter("-a", ray.address) as exporter:
                settle(exporter, 2)
                ours, memory = scrape(exporter, 4, SCRAPE_INTERVAL), exporter.peak_megabytes()
        cells = f"{ours.cpu:.2f} s", f"{theirs.cpu:.2f} s", f"{ours.scrape * 1000:.0f} ms", f"{memory:.0f} MB"
        row(name, f"{ours.polls:.0f}", *cells)


def fleet() -> None:
    table(
        "Clusters of 10 deployments, default flags",
        "Polls made",
        "CPU",
        "Scrape",
        "`/api/v1/status`",
        "`/`",
        "Peak memory",
    )
    for count in (100, 1000):
        with processes.ray(Shape(1, 10)) as ray, tempfile.NamedTemporaryFile("w") as config:
            clusters = [
                {"name": f"c{number}", "address": f"{ray.address}/{number}"} for number in range(count)
            ]
            print(json.dumps({"clusters": clusters}), file=config, flush=True)
            with processes.exporter("--config.file", config.name) as exporter:
                settle(exporter, 4 * count)
                cost = scrape(exporter, 4, SCRAPE_INTERVAL)
                pages = [f"{exporter.get(path)[0] * 1000:.0f} ms" for path in ("/api/v1/status", "/")]
                memory = exporter.peak_megabytes()
        cells = f"{cost.cpu / 60:.0%} of a core", f"{cost.scrape * 1000:.0f} ms", *pages, f"{memory:.0f} MB"
        row(f"{count:,}", f"{cost.polls / (30 * count):.1%}", *cells)


def run_time(command: Sequence[str], env: dict[str, str] | None = None) -> float:
    began = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True, env=env)
    return time.perf_counter() - began


def views() -> None:
    table("1,000 deployments, all with history", "Median time")
    with processes.ray(THOUSAND._replace(churn=1)) as ray, processes.exporter("-a", ray.address) as exporter:
        settle(exporter, 7)
        for path in ("/api/v1/status", "/api/v1/events", "/"):
            row(f"`{path}`", f"{median(exporter.get(path)[0] for _ in range(21)) * 1000:.0f} ms")
        for flags, address in (
            ("-v --exporter", exporter.address),
            ("-v -a", ray.address),
            ("-a", ray.address),
        ):
            seconds = median(run_time([EXPORTER, "status", *flags.split(), address]) for _ in range(7))
            row(f"`status {flags}`", f"{seconds * 1000:.0f} ms")


def wait_for_text(http: requests.Session, url: str, text: str) -> float:
    began = time.monotonic()
    while text not in http.get(url, timeout=60).text:
        if time.monotonic() - began > 120:
            raise TimeoutError(f"{url} never showed {text}")
        time.sleep(0.02)
    return time.monotonic() - began


def real_ray() -> None:
    table("On a real Ray", "Median time")
    with local_ray() as ray:
        ray.deploy({"name": "shop", "import_path": "sample_apps:shop"})
        details = f"{ray.address}/api/serve/applications/"
        wait_for_text(ray.http, details, '"status": "RUNNING"')
        commands = [
            [program, "status", "-a", ray.address]
            for program in (EXPORTER, str(Path(EXPORTER).with_name("serve")))
        ]
        turns = [[run_time(command, ray.env) for command in commands] for _ in range(15)]
        row("`status`, against `serve status`", against(*map(median, zip(*turns, strict=True))))

        with processes.exporter("-a", ray.address) as exporter:
            delays = []
            for turn in range(12):
                time.sleep(turn * 0.17)  # so that changes fall all over the interval
                ray.deploy({"name": "shop", "import_path": "sample_apps:shop", "route_prefix": f"/r{turn}"})
                wait_for_text(ray.http, details, f'"route_prefix": "/r{turn}", "docs_path"')
                delays.append(
                    wait_for_text(ray.http, f"{exporter.address}/metrics", f'route_prefix="/r{turn}"')
                )
        row(
            "From a change in Ray's answer to `/metrics`",
            f"{median(delays):.1f} s; at most {max(delays):.1f} s",
        )


PARTS: dict[str, Callable[[], None]] = {
    part.__name__: part for part in (shapes, defaults, fleet, views, real_ray)
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"There is no part {', '.join(unknown)}; the parts are {', '.join(PARTS)}.")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    for chosen in sys.argv[1:] or PARTS:
        PARTS[chosen]()
