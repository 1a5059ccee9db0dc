"""The status, from a daemon and from Ray."""

import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import requests

from benchmarks import processes
from benchmarks.measuring import against, row, settle, table
from benchmarks.one_cluster import THOUSAND
from benchmarks.processes import EXPORTER
from exporter.demo.local_ray import local_ray


def run_time(command: Sequence[str], env: dict[str, str] | None = None) -> float:
    began = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True, env=env)
    return time.perf_counter() - began


def views() -> None:
    """Each way to the status of a large cluster."""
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
    """Against Ray's own command, and the delay of a change."""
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
