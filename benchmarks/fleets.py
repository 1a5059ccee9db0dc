"""Many clusters in one daemon, on a quiet day and on bad ones."""

import contextlib
import gzip
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import requests
import trustme

from benchmarks import processes
from benchmarks.load import Shape
from benchmarks.measuring import POLL_INTERVAL, SCRAPE_INTERVAL, Cost, row, scrape, settle, table, watching
from benchmarks.processes import Server

CLUSTER = Shape(1, 10)
FLEETS = {
    "100 clusters": (100, CLUSTER),
    "1,000 clusters": (1000, CLUSTER),
    "1,000 that take 50 ms to answer": (1000, CLUSTER._replace(seconds=0.05)),
    "1,000, with ten times the churn": (1000, CLUSTER._replace(churn=0.5)),
    "1,000, all failing, each with a new traceback in every answer": (
        1000,
        CLUSTER._replace(churn=0.1, tracebacks=1),
    ),
}


def fleet() -> None:
    """Default flags, and two scrapes."""
    table("Clusters of 10 deployments", "Polls made", "CPU", "Scrape", "Series", "Peak memory")
    for name, (count, shape) in FLEETS.items():
        with processes.ray(shape) as ray, watching(ray.address, count) as exporter:
            settle(exporter, 4 * count)
            cost, memory = scrape(exporter, 2, SCRAPE_INTERVAL), exporter.peak_megabytes()
            series = len(re.findall(rb"(?m)^rayserve_", gzip.decompress(_page(exporter))))
        made = _polls_made(cost, count)
        cpu = f"{cost.cpu / cost.seconds:.0%} of a core"
        row(name, made, cpu, f"{cost.scrape * 1000:.0f} ms", f"{series:,}", f"{memory:.0f} MB")


def https() -> None:
    """The memory that TLS adds."""
    table("Clusters", "Peak memory on HTTPS", "On HTTP")
    for count in (100, 600):
        cells = []
        for fleet_of in (_on_https, _on_http):
            with fleet_of(CLUSTER, count) as exporter:
                settle(exporter, 4 * count)
                cells.append(f"{exporter.peak_megabytes():.0f} MB")
        row(str(count), *cells)


def ingress() -> None:
    """The cost of a poll that an ingress refuses."""
    table("100 clusters on HTTPS answer", "CPU for a poll")
    for status in (200, 503):
        with _on_https(CLUSTER._replace(status=status), 100) as exporter:
            time.sleep(2 * POLL_INTERVAL)
            polls, cpu = _total(_page(exporter), "polls_total"), exporter.cpu()
            time.sleep(10)
            cpu, polls = exporter.cpu() - cpu, _total(_page(exporter), "polls_total") - polls
        row(str(status), f"{cpu / polls * 1000:.2f} ms")


def hung() -> None:
    """Every cluster holds back its answer, and then all answer in the same instant."""
    table("1,000 hung clusters return together", "Slowest scrape", "All up after", "Peak memory")
    for name, shape in {"Healthy": CLUSTER, "All failing": CLUSTER._replace(churn=1, tracebacks=1)}.items():
        with processes.ray(shape) as ray:
            ray.get("/hang")  # before the first poll, which is the dearest
            with watching(ray.address, 1000, "--poll.timeout=30s") as exporter:
                time.sleep(10)
                exporter.get("/metrics")  # Prometheus goes on scraping while they hang
                ray.get("/resume")
                scrapes, began = [], time.monotonic()
                while True:
                    seconds, page = exporter.get("/metrics")
                    scrapes.append(seconds)
                    if _total(page, "up") == 1000:
                        break
                    if time.monotonic() - began > 60:
                        raise TimeoutError("some clusters did not come back")
                    time.sleep(0.25)
                back = f"{time.monotonic() - began:.1f} s"
                row(name, f"{max(scrapes):.2f} s", back, f"{exporter.peak_megabytes():.0f} MB")


def scraped() -> None:
    """Each scrape begins as soon as the one before has ended."""
    table("1,000 clusters, scraped without pause", "Polls made", "Scrape")
    with processes.ray(CLUSTER) as ray, watching(ray.address, 1000) as exporter:
        settle(exporter, 4000)
        cost = scrape(exporter, 150, 0)
    row("Healthy", _polls_made(cost, 1000), f"{cost.scrape * 1000:.0f} ms")


def _polls_made(cost: Cost, clusters: int) -> str:
    return f"{cost.polls / (clusters * cost.seconds / POLL_INTERVAL):.0%}"


def _page(exporter: Server) -> bytes:
    return exporter.get("/metrics")[1]


def _total(packed_page: bytes, name: str) -> float:
    head = gzip.decompress(packed_page).partition(b"rayserve_unreadable_applications")[0]
    return sum(map(float, re.findall(rb"(?m)^rayserve_%b\{.* (\S+)$" % name.encode(), head)))


@contextlib.contextmanager
def _on_http(shape: Shape, clusters: int) -> Iterator[Server]:
    with processes.ray(shape) as ray, watching(ray.address, clusters) as exporter:
        yield exporter


@contextlib.contextmanager
def _on_https(shape: Shape, clusters: int) -> Iterator[Server]:
    """The exporter trusts the public CAs, and one more that signed the stand-in's certificate."""
    authority = trustme.CA()
    with tempfile.TemporaryDirectory() as folder:
        certificate, bundle = Path(folder, "server.pem"), Path(folder, "cas.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(str(certificate))
        bundle.write_bytes(
            Path(requests.utils.DEFAULT_CA_BUNDLE_PATH).read_bytes() + authority.cert_pem.bytes()
        )
        with (
            processes.ray(shape._replace(certificate=str(certificate))) as ray,
            watching(ray.address.replace("http:", "https:"), clusters, ca_file=str(bundle)) as exporter,
        ):
            yield exporter
