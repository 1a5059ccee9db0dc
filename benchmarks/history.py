"""The history: reading a large store, starting on it, and what keeping it costs."""

import contextlib
import json
import random
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks import processes
from benchmarks.load import Shape
from benchmarks.measuring import SCRAPE_INTERVAL
from benchmarks.processes import Server, good_polls
from exporter.history.database import Database
from exporter.history.folder import DATABASE
from exporter.history.records import (
    BODIES,
    Body,
    Cluster,
    IncidentRecord,
    Row,
    StoredEvent,
    StoredExit,
    StoredSpan,
    Table,
    microseconds,
)
from exporter.history.settings import StorageSettings
from exporter.verdict.stored import StoredDiagnosis, StoredIncident, StoredRelease

CLUSTERS = 1000
EVENTS = 1_000_000
_EVENTS_IN_AN_INCIDENT, _AGE = 20, 29 * 86_400
_ERROR = "ConnectionError: the database at postgres://db.internal:5432/orders is unreachable"


def history() -> None:
    """Prints its tables."""
    with tempfile.TemporaryDirectory() as scratch, processes.ray(Shape(1, 10)) as ray:
        config, store = Path(scratch, "clusters.yaml"), Path(scratch, "store")
        clusters = [
            Cluster(f"c{number}", None, None, f"{ray.address}/{number}") for number in range(CLUSTERS)
        ]
        # Clusters of its own for the other exporter: each answer moves one on, so sharing doubles the churn.
        other_config = Path(scratch, "others.yaml")
        for path, suffix in ((config, ""), (other_config, "-other")):
            entries = [{"name": each.name, "address": each.address + suffix} for each in clusters]
            path.write_text(json.dumps({"clusters": entries}))
        store.mkdir()
        fill(store / DATABASE, clusters)
        size = (store / DATABASE).stat().st_size / 1e6
        watch, keep = f"--config.file={config}", f"--storage.path={store}"

        print(f"\n| {CLUSTERS:,} clusters, {EVENTS:,} stored events ({size:.0f} MB) | Result |\n|---|---|")
        _cost("the store has room", [watch, keep], other_config)
        starts = [(_start(watch, keep), _start(watch, "--storage.path=")) for _ in range(3)]
        ours, theirs = map(median, zip(*starts, strict=True))
        print(f"| A start after SIGKILL, against one with no store | {ours:.2f} s against {theirs:.2f} s |")
        with processes.exporter(watch, keep) as exporter:
            _settle(exporter)
            _read(exporter)
        _cost("the store is full", [watch, keep, f"--storage.max-size={size:.0f}MB"], other_config)


def _cost(state: str, flags: list[str], other_config: Path) -> None:
    with (
        processes.exporter(*flags) as keeping,
        processes.exporter_without_history(f"--config.file={other_config}") as without,
    ):
        ours, theirs = _cpu_for_a_poll(keeping, without)
        memory = f"{keeping.peak_megabytes():.0f} MB against {without.peak_megabytes():.0f} MB"
    figures = f"{ours * 1000:.3f} ms against {theirs * 1000:.3f} ms: {ours / theirs - 1:+.1%}"
    print(f"| CPU for a poll while {state}, against no history at all | {figures} |")
    print(f"| Peak memory, likewise | {memory} |", flush=True)


def fill(path: Path, clusters: list[Cluster]) -> None:
    """A month of events, of which one cluster has a tenth, with their incidents, spans and releases."""
    pick, now = random.Random(1), time.time()
    with contextlib.closing(Database(path, StorageSettings.max_size)) as database:
        rows: dict[Table, list[Row[Body]]] = {table: [] for table in BODIES}
        for first in range(0, EVENTS, _EVENTS_IN_AN_INCIDENT):
            cluster = clusters[0] if pick.random() < 0.1 else pick.choice(clusters)
            began = now - _AGE * (1 - first / EVENTS) - 60
            _add_incident(rows, cluster, pick.choice(["app0", "app0", "app1"]), began, first)
            if first % 100_000 == 0:
                database.write(rows, {}, microseconds(now), afresh=False)
                rows = {table: [] for table in BODIES}
        watched = microseconds(now - _AGE - 60), microseconds(now)
        rows["spans"] += [
            Row(watched[0], f"{number:08x}", cluster, None, watched[1], StoredSpan("serving"))
            for number, cluster in enumerate(clusters)
        ]
        database.write(rows, {}, microseconds(now), afresh=False)


def _add_incident(
    rows: dict[Table, list[Row[Body]]], cluster: Cluster, application: str, began: float, first: int
) -> None:
    def add(table: Table, number: int, seconds: float, body: Body) -> None:
        start, end = microseconds(began + number), microseconds(began + number + seconds)
        rows[table].append(Row(start, f"{first + number:012x}", cluster, application, end, body))

    diagnosis = StoredDiagnosis("Model0", "health_check_failed", _ERROR, "ConnectionError", "health_check")
    incident = StoredIncident(
        f"{first:012x}", application, began, began + 30, "down", "critical", ("down", "unhealthy"), diagnosis
    )
    exit = StoredExit(
        "o9drj8m7", "health_check", _ERROR, "ConnectionError", "a" * 32, "b" * 56, "10.0.3.7", 881
    )
    add("incidents", 0, 30, IncidentRecord(incident))
    add("releases", 0, 10, StoredRelease(began, "succeeded", began + 10))
    add("spans", 0, 30, StoredSpan("down"))
    add("spans", 30, 20, StoredSpan("serving"))
    add("events", 0, 0, StoredEvent("replica_failed", 1, "Model0", (exit,)))
    for number in range(1, _EVENTS_IN_AN_INCIDENT):
        add(
            "events" if number < 5 else "routine_events",
            number,
            0,
            StoredEvent("replica_started", 1, "Model0"),
        )


def _polls(exporter: Server) -> float:
    return good_polls(exporter.get("/metrics")[1])


def _settle(exporter: Server) -> None:
    while _polls(exporter) < 4 * CLUSTERS:
        time.sleep(2)


def _cpu_for_a_poll(*exporters: Server) -> list[float]:
    """Side by side, so that whatever else the machine does hits them alike. Two minutes, with scrapes."""
    for exporter in exporters:
        _settle(exporter)
    readings = []
    for _ in range(9):
        time.sleep(SCRAPE_INTERVAL)
        readings.append([(_polls(each), each.cpu()) for each in exporters])
    return [
        (last_cpu - first_cpu) / (last_polls - first_polls)
        for (first_polls, first_cpu), (last_polls, last_cpu) in zip(readings[0], readings[-1], strict=True)
    ]


def _start(*flags: str) -> float:
    began = time.perf_counter()
    with processes.exporter(*flags) as exporter:
        exporter.get("/-/ready")
        return time.perf_counter() - began


def _read(exporter: Server) -> None:
    """While it polls."""
    old = int(time.time() - _AGE / 2)
    for query in (
        "incidents",
        "incidents?application=app1",
        f"incidents?cluster=c0&until={old}",
        f"incidents?since={int(time.time() - 600)}",
        f"incidents/{EVENTS // 2:012x}",
        "events",
        "events?application=app1",
        "events?cluster=c7&application=app1",
        f"events?cluster=c0&application=app0&until={old}",
        "history?cluster=c0",
        f"history?since={int(time.time() - 86_400)}",
    ):
        turns = 3 if query.startswith("history") else 21
        times = [exporter.get(f"/api/v1/{query}")[0] * 1000 for _ in range(turns)]
        print(f"| `/api/v1/{query}` | {median(times):.0f} ms; at most {max(times):.0f} ms |", flush=True)
