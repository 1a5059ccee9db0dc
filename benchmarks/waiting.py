"""How long `wait` takes when there is nothing to wait for, and how soon it tells of a change."""

import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import requests
import yaml

from benchmarks import processes
from benchmarks.load import Shape
from benchmarks.processes import EXPORTER, good_polls
from exporter.demo.local_ray import local_ray

_SHAPES = {
    "5 deployments": Shape(1, 5, churn=0),
    "1,000 deployments": Shape(100, 10, churn=0),
    "1,000 applications of 1 deployment": Shape(1000, 1, churn=0),
    "10,000 deployments": Shape(1000, 10, churn=0),
}
_RUNS = 3


def waiting() -> None:
    """Prints two tables."""
    _finished_releases()
    _failures()


def _row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def _table(*headings: str) -> None:
    print()
    _row(*headings)
    print("|" + "---|" * len(headings))


def _run(*arguments: str) -> tuple[float, float]:
    """Wall and CPU seconds."""

    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, used = time.perf_counter(), cpu()
    subprocess.run([EXPORTER, *arguments], stdout=subprocess.DEVNULL, check=True, timeout=60)
    return time.perf_counter() - began, cpu() - used


def _finished_releases() -> None:
    _table(
        "A release that runs: wall (CPU)",
        "`status -v -a`",
        "`wait -a`",
        "with `--config`",
        "and `--exporter`",
    )
    for name, shape in _SHAPES.items():
        with (
            processes.ray(shape) as ray,
            processes.exporter("-a", ray.address) as exporter,
            tempfile.NamedTemporaryFile("w") as config,
        ):
            details = requests.get(f"{ray.address}/api/serve/applications/", timeout=60).json()
            listed = [
                each["deployed_app_config"] | {"name": key} for key, each in details["applications"].items()
            ]
            print(yaml.safe_dump({"applications": listed}), file=config, flush=True)
            while not good_polls(exporter.get("/metrics")[1]):
                time.sleep(0.2)
            commands = [
                ("status", "-v", "-a", ray.address),
                ("wait", "-a", ray.address),
                ("wait", "-a", ray.address, "--config", config.name),
                ("wait", "--exporter", exporter.address, "--config", config.name),
            ]
            cells = []
            for command in commands:
                wall, cpu = map(median, zip(*(_run(*command) for _ in range(_RUNS)), strict=True))
                cells.append(f"{wall:.2f} s ({cpu:.2f} s)")
        _row(name, *cells)


def _failures() -> None:
    _table("From DEPLOY_FAILED in a real Ray's answer to exit 1", "Median", "At most")
    with local_ray() as ray, processes.exporter("-a", ray.address) as exporter:
        config, url = Path(ray.folder, "serve.yaml"), f"{ray.address}/api/serve/applications/"
        for flag, address in (("-a", ray.address), ("--exporter", exporter.address)):
            delays = []
            for turn in range(10):
                (ray.folder / f"slow{turn}.py").write_text(f"import time; time.sleep({0.5 + turn * 0.07})")
                application = {"import_path": f"slow{turn}:absent"}
                config.write_text(json.dumps({"applications": [application]}))
                ray.deploy(application)
                command = [EXPORTER, "wait", flag, address, "--config", str(config)]
                with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                    while "DEPLOY_FAILED" not in ray.http.get(url, timeout=60).text:
                        time.sleep(0.05)
                    known = time.monotonic()
                    if process.wait() != 1:
                        raise RuntimeError(f"wait exited with {process.returncode}")
                delays.append(time.monotonic() - known)
            _row(f"`wait {flag}`", f"{median(delays):.1f} s", f"{max(delays):.1f} s")
