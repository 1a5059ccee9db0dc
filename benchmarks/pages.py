"""The status pages on the worst day: each one's time, size and added memory."""

import asyncio
import contextlib
import gzip
import json
import multiprocessing
import re
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import processes
from benchmarks.processes import Server
from exporter.demo.local_ray import free_ports

_RECORDING = Path(__file__).parent.parent / "tests/recordings/ray-2.61.0.serve-status.json"
# Clusters, applications on each, and deployments in each of those.
_FLEETS = {
    "1 failing cluster": (1, 2, 5),
    "1,000 failing clusters": (1000, 2, 5),
    "1 cluster, 1,000 failing applications of 10 deployments": (1, 1000, 10),
    "1 cluster, 1 failing application of 10,000 deployments": (1, 1, 10_000),
}
_PATHS = ("/", "/?q=model", "/?cluster=c0", "/?cluster=c0&application=app0", "/incidents", "/incidents/ID")
_READERS = 3


def _answer(applications: int, deployments: int, failing: bool) -> bytes:
    """Made of a recorded Ray's objects. Failing, every deployment is down with a traceback."""
    real = json.loads(_RECORDING.read_text())["before"]
    application = real["applications"]["orders" if failing else "shop"]
    deployment = next(iter(application["deployments"].values()))
    members = {f"Model{number}": {**deployment, "name": f"Model{number}"} for number in range(deployments)}
    listed: dict[str, Any] = {
        f"app{number}": {**application, "name": f"app{number}", "deployments": members}
        for number in range(applications)
    }
    return json.dumps({**real, "applications": listed}).encode()


async def _serve(port: int, applications: int, deployments: int, outage: Path) -> None:
    answers = {failing: _answer(applications, deployments, failing) for failing in (False, True)}

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while request := await reader.readuntil(b"\r\n\r\n"):
                body = answers[outage.exists()] if b"/applications/" in request else b"{}"
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
                await writer.drain()

    await (await asyncio.start_server(converse, "127.0.0.1", port, backlog=2048)).serve_forever()


def _run_ray(port: int, applications: int, deployments: int, outage: Path) -> None:
    asyncio.run(_serve(port, applications, deployments, outage))


@contextlib.contextmanager
def failing_fleet(clusters: int, applications: int, deployments: int) -> Iterator[Server]:
    """An exporter with default flags that has seen every application serve, and then go down."""
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory() as folder:
        outage, config = Path(folder, "outage"), Path(folder, "clusters.yaml")
        listed = [{"name": f"c{n}", "address": f"http://127.0.0.1:{port}/{n}"} for n in range(clusters)]
        config.write_text(json.dumps({"clusters": listed}))
        ray = multiprocessing.Process(target=_run_ray, args=(port, applications, deployments, outage))
        ray.start()
        try:
            with processes.exporter(
                f"--config.file={config}", f"--storage.path={folder}/history"
            ) as exporter:
                _wait_until_all(exporter, "serving", clusters * applications)
                outage.touch()
                _wait_until_all(exporter, "down", clusters * applications)
                yield exporter
        finally:
            ray.kill()


def _wait_until_all(exporter: Server, availability: str, count: int) -> None:
    series = re.compile(rb'(?m)^rayserve_application_availability\{.*"%b".* 1' % availability.encode())
    deadline = time.monotonic() + 180
    while len(series.findall(gzip.decompress(exporter.get("/metrics")[1]))) < count:
        if time.monotonic() > deadline:
            raise TimeoutError(f"not all applications became {availability}")
        time.sleep(2)


def _read(url: str) -> bytes:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
        page: bytes = reply.read()
        return page


def pages() -> None:
    """Memory is the growth of the daemon's peak while three people load the page at once, five times."""
    print("\n| Fleet | Page | First time | Median | Size | Added memory |\n|---|---|---|---|---|---|")
    for name, shape in _FLEETS.items():
        with failing_fleet(*shape) as exporter, ThreadPoolExecutor(_READERS) as readers:
            time.sleep(10)  # the failed replicas are still being asked about, and stored
            (incident,) = json.loads(_read(f"{exporter.address}/api/v1/incidents?limit=1"))["incidents"]
            for shown in _PATHS:
                path, peak = shown.replace("ID", incident["id"]), exporter.peak_megabytes()
                first, page = exporter.get(path)
                usual = median(exporter.get(path)[0] for _ in range(11))
                list(readers.map(_read, [exporter.address + path] * 5 * _READERS))
                times = f"{first * 1000:.0f} ms | {usual * 1000:.0f} ms"
                size, added = len(gzip.decompress(page)) / 1000, exporter.peak_megabytes() - peak
                print(f"| {name} | `{shown}` | {times} | {size:.0f} kB | {added:.0f} MB |", flush=True)
