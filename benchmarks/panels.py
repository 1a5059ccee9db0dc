"""Times each dashboard panel on a real Prometheus that holds a fleet's history.

Each cluster has two applications of five deployments, under the same names, and every tenth lacks an expected
one. Its series are those of a real exporter's page, and those that Ray has for such applications.
"""

import contextlib
import gzip
import json
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil
import requests
from prometheus_client.parser import text_string_to_metric_families

from benchmarks import processes, remote_write
from benchmarks.load import Shape
from exporter.demo.local_ray import free_ports, wait_for
from grafana.view import ANNOTATION_SIZE, Json, View

FLEETS = ((100, 24), (1000, 1))  # clusters and hours
SHAPE = Shape(2, 5)
CHOSEN = "app0"
SCRAPE_INTERVAL = 15
SLICE = 1800  # Prometheus takes no sample that is an hour older than its newest
BUCKETS = (1, 2, 5, 10, 20, 50, 100, 200, 300, 400, 500, 1e3, 2e3, 5e3, 1e4, 6e4, 12e4, 3e5, 6e5, "+Inf")

_FOLDER = Path(__file__).parent.parent / "grafana/dashboards"
BOARDS = {
    name: json.loads((_FOLDER / f"{name}.json").read_text()) for name in ("fleet", "application", "events")
}


class Series(NamedTuple):
    labels: Mapping[str, str]
    value: float  # a counter that is not 0 rises by this much each minute


def exporter_series() -> list[Series]:
    """A page about the clusters `well` and `broken`."""
    with processes.ray(SHAPE) as ray, tempfile.NamedTemporaryFile("w") as config:
        clusters = [
            {"name": "well", "address": f"{ray.address}/well"},
            {"name": "broken", "address": f"{ray.address}/broken", "expected_applications": ["gone"]},
        ]
        print(json.dumps({"clusters": clusters}), file=config, flush=True)
        with processes.exporter("--config.file", config.name, "--poll.interval=0.05s") as exporter:
            while processes.good_polls(page := exporter.get("/metrics")[1]) < 100:
                time.sleep(0.1)
    target = {"job": "ray-serve-exporter", "instance": "exporter:9265"}
    return [
        Series({"__name__": sample.name, **sample.labels, **target}, sample.value)
        for family in text_string_to_metric_families(gzip.decompress(page).decode())
        for sample in family.samples
    ]


def ray_series(application: str) -> Iterator[Series]:
    """Those that the panels read, of one proxy and one route."""

    def series(name: str, value: float, **labels: str) -> Series:
        own = {
            "__name__": f"ray_serve_{name}",
            "application": application,
            "job": "ray",
            "instance": "head:8080",
        }
        return Series({**own, **labels}, value)

    for status, count in {"200": 600, "499": 8, "500": 4}.items():
        yield series("http_request_latency_ms_count", count, status_code=status)
        for index, bound in enumerate(BUCKETS):
            below = count * min(index, 8) // 8
            yield series("http_request_latency_ms_bucket", below, status_code=status, le=str(bound))
    for deployment in (f"Model{number}" for number in range(SHAPE.deployments)):
        for name in (
            "deployment_queued_queries",
            "autoscaling_total_requests",
            "autoscaling_desired_replicas",
        ):
            yield series(name, 5, deployment=deployment)
        yield series("deployment_error_counter_total", 1, deployment=deployment, exception_type="ValueError")
        for replica in range(SHAPE.replicas):
            yield series("replica_processing_queries", 2, deployment=deployment, replica=str(replica))


def fleet_series(page: Sequence[Series], clusters: int) -> Iterator[Series]:
    """The page's clusters copied many times, each with Ray's series."""
    yield from (series for series in page if "ray_cluster" not in series.labels)
    of_ray = [series for number in range(SHAPE.applications) for series in ray_series(f"app{number}")]
    for number in range(clusters):
        model = "well" if number % 10 else "broken"
        for labels, value in (*(each for each in page if each.labels.get("ray_cluster") == model), *of_ray):
            yield Series({**labels, "ray_cluster": f"c{number}"}, value)


def queries(board: Json) -> dict[str, list[tuple[Json, Json]]]:
    """Each panel's targets, by its title. Each comes with its panel."""
    found = {panel["title"]: [(target, panel) for target in panel["targets"]] for panel in board["panels"]}
    markers = [(marker, ANNOTATION_SIZE) for marker in board.get("annotations", {}).get("list", [])]
    return found | {f"{marker['name']} (annotation)": [(marker, size)] for marker, size in markers}


def fill(http: requests.Session, address: str, fleet: Iterator[Series], start: int, end: int) -> None:
    """To save time, a series that no graph reads has only its last half hour."""
    graphed = {
        name
        for board in BOARDS.values()
        for targets in queries(board).values()
        for target, _ in targets
        if not target.get("instant")
        for name in re.findall(r"(\w+)\{", target["expr"])
    }
    long: list[tuple[bytes, tuple[float, bool]]] = []
    short: list[tuple[bytes, tuple[float, bool]]] = []
    for labels, value in fleet:
        name = labels["__name__"]
        of_fleet = name in ("rayserve_application_status", "rayserve_application_availability")
        is_read = name in graphed and (of_fleet or labels.get("application", CHOSEN) == CHOSEN)
        is_counter = name.endswith(("_total", "_count", "_bucket"))
        (long if is_read else short).append((remote_write.encoded_labels(labels), (value, is_counter)))
    for first in range(start, end, SLICE):
        seconds = range(first + SCRAPE_INTERVAL, first + SLICE + 1, SCRAPE_INTERVAL)
        series = long + short if first + SLICE == end else long
        samples = {
            (value, is_counter): remote_write.encoded_samples(
                (second, value * (second - start) // 60 if is_counter else value) for second in seconds
            )
            for value, is_counter in {kind for _, kind in series}
        }
        for offset in range(0, len(series), 500):
            batch = series[offset : offset + 500]
            remote_write.send(http, address, [(labels, samples[kind]) for labels, kind in batch])


@contextlib.contextmanager
def prometheus(http: requests.Session) -> Iterator[tuple[str, psutil.Process]]:
    """An empty Prometheus with its default limits."""
    address = f"127.0.0.1:{free_ports(1)[0]}"
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "prometheus.yml").write_text("{}")
        command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        command += [f"--web.listen-address={address}", "--web.enable-remote-write-receiver"]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
            try:
                wait_for(lambda: http.get(f"http://{address}/-/ready", timeout=5).ok, "Prometheus", process)
                yield f"http://{address}", psutil.Process(process.pid)
            finally:
                process.kill()


def load_time(
    http: requests.Session, address: str, view: View, targets: Sequence[tuple[Json, Json]]
) -> float:
    """Seconds for all of a panel's queries, one after another."""
    began, has_data = time.perf_counter(), False
    for target, panel in targets:
        path, form = view.request(target, panel)
        reply = http.post(address + path, form, timeout=300)
        reply.raise_for_status()
        has_data |= b'"result":[]' not in reply.content[:100]
    if not has_data and "targets" in targets[0][1]:
        raise RuntimeError(f"{targets[0][1]['title']} has no data")
    return time.perf_counter() - began


def measure(page: Sequence[Series], clusters: int, hours: int) -> dict[str, float]:
    """Each panel's median time, with every cluster chosen."""
    end = int(time.time()) // SLICE * SLICE
    start, times = end - hours * 3600, {}
    http = requests.Session()
    http.trust_env = False
    with http, prometheus(http) as (address, process):
        fill(http, address, fleet_series(page, clusters), start, end)
        while process.cpu_percent(interval=2) > 5:  # it is still compacting
            pass
        for name, board in BOARDS.items():
            for title, targets in queries(board).items():
                chosen = {"application": CHOSEN, "latency_cluster": "c0"} if name == "application" else {}
                if "$deployment" in title:  # repeated for each
                    chosen["deployment"] = "Model0"
                view = View(board, start, end, chosen)
                times[f"{name}: {title}"] = median(load_time(http, address, view, targets) for _ in range(3))
    return times


def panels() -> None:
    """Prints a table of each panel's time in each fleet."""
    page = exporter_series()
    columns = [measure(page, clusters, hours) for clusters, hours in FLEETS]
    print("\n| Panel |", " | ".join(f"{clusters:,} clusters, {hours} h" for clusters, hours in FLEETS), "|")
    print("|---" * (1 + len(FLEETS)) + "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{times[name]:.2f} s" for times in columns), "|", flush=True)
