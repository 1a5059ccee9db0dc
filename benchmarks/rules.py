"""How long a real Prometheus takes to evaluate the shipped rules for 1,000 clusters."""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import requests

from benchmarks import processes, remote_write
from benchmarks.load import Shape
from exporter.demo.local_ray import free_ports

_RULES = Path(__file__).parent.parent / "deploy/prometheus/rules"
_CLUSTERS, _INTERVAL, _ROUNDS = 1000, 10, 5


def rules() -> None:
    """Prints the time for one evaluation of every group."""
    print("\n| 1,000 clusters of 10 deployments | Alerts | All rules, median |\n|---|---|---|")
    for name, shape in {"Healthy": Shape(1, 10), "All failing": Shape(1, 10, churn=0, tracebacks=1)}.items():
        with tempfile.TemporaryDirectory() as folder, processes.ray(shape) as ray:
            clusters = [
                {"name": f"c{number}", "address": f"{ray.address}/{number}"} for number in range(_CLUSTERS)
            ]
            config = Path(folder, "clusters.yaml")
            config.write_text(json.dumps({"clusters": clusters}))
            with processes.exporter("--config.file", str(config), "--poll.interval=10s") as exporter:
                alerts, seconds = _evaluate(Path(folder), exporter.address)
        print(f"| {name} | {alerts:,} | {seconds * 1000:.0f} ms |", flush=True)


def _write_past_hour(http: requests.Session, prometheus: str, instance: str) -> None:
    """RayServeExporterLost reads an hour of two series for each cluster."""
    now = int(time.time())
    samples = remote_write.encoded_samples((second, 1) for second in range(now - 3540, now - 360, 15))
    for name in ("rayserve_watched", "rayserve_controller_info"):
        shared = {"__name__": name, "job": "ray-serve-exporter", "instance": instance}
        clusters = [
            {"ray_cluster": f"c{number}", "controller": f"{number:08}"} for number in range(_CLUSTERS)
        ]
        series = [(remote_write.encoded_labels(shared | own), samples) for own in clusters]
        remote_write.send(http, prometheus, series)


def _evaluate(folder: Path, exporter: str) -> tuple[int, float]:
    job = {
        "job_name": "ray-serve-exporter",
        "static_configs": [{"targets": [exporter.removeprefix("http://")]}],
    }
    intervals = dict.fromkeys(("scrape_interval", "evaluation_interval"), f"{_INTERVAL}s")
    config = {"global": intervals, "rule_files": [f"{_RULES}/*.yaml"], "scrape_configs": [job]}
    (folder / "prometheus.yml").write_text(json.dumps(config))
    address = f"127.0.0.1:{free_ports(1)[0]}"
    http = requests.Session()
    http.trust_env = False
    command = [
        "prometheus",
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address={address}",
        "--web.enable-remote-write-receiver",
    ]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as prometheus:
        try:
            time.sleep(4 * _INTERVAL)
            _write_past_hour(http, f"http://{address}", exporter.removeprefix("http://"))
            time.sleep(_INTERVAL)
            times = []
            for _ in range(_ROUNDS):
                time.sleep(_INTERVAL)
                groups = http.get(f"http://{address}/api/v1/rules", timeout=60).json()["data"]["groups"]
                times.append(sum(group["evaluationTime"] for group in groups))
        finally:
            prometheus.kill()
    return sum(len(rule.get("alerts", ())) for group in groups for rule in group["rules"]), median(times)
