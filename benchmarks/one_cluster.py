"""One cluster of each shape, against the baseline."""

from benchmarks import processes
from benchmarks.load import Shape
from benchmarks.measuring import SCRAPE_INTERVAL, against, row, scrape, settle, table

THOUSAND = Shape(100, 10, crashes=False)
# With the seconds between polls, which leave each the time to end.
SHAPES = {
    "1,000 deployments": (THOUSAND, 0.25),
    "1,000 deployments, with crashes": (THOUSAND._replace(crashes=True), 0.25),
    "10,000 deployments": (THOUSAND._replace(applications=1000), 3),
    "1 application of 8,000 replicas": (Shape(1, 1, 8000, churn=1, crashes=False), 0.25),
    "1,000 applications of 1 deployment": (THOUSAND._replace(applications=1000, deployments=1), 0.25),
    "1,000 deployments, all changing": (THOUSAND._replace(churn=1), 1),
    "1,000 deployments, all changing, with crashes": (THOUSAND._replace(churn=1, crashes=True), 1),
    "1,000 deployments, 15 kB tracebacks": (THOUSAND._replace(tracebacks=10), 1),
    "5 deployments": (Shape(1, 5, crashes=False), 0.05),
}


def shapes() -> None:
    """One poll for each scrape, on each shape."""
    table("Load", "CPU for a poll and a scrape", "Scrape time, median", "Peak memory")
    for name, (shape, every) in SHAPES.items():
        times, their_times = max(8, round(10 / every)), max(3, round(4 / every))
        # A short stale-after caps the rest that slow answers earn, so that each scrape has its poll.
        flags = f"--poll.interval={every}s", f"--poll.stale-after={every}s"
        with processes.ray(shape) as ray:
            with processes.baseline(ray.address) as baseline:
                theirs, their_memory = scrape(baseline, their_times, 0), baseline.peak_megabytes()
            with processes.exporter("-a", ray.address, *flags) as exporter:
                settle(exporter, 2)
                ours, memory = scrape(exporter, times, every), exporter.peak_megabytes()
        cpu = against(ours.cpu / ours.polls, theirs.cpu / their_times)
        row(name, cpu, against(ours.scrape, theirs.scrape), f"{memory:.0f} MB against {their_memory:.0f} MB")


def defaults() -> None:
    """Half a minute with default flags."""
    table("Load, default flags", "Polls a minute", "CPU a minute", "The baseline's", "Scrape", "Peak memory")
    for name in ("5 deployments", "1,000 deployments", "10,000 deployments"):
        with processes.ray(SHAPES[name][0]) as ray:
            with processes.baseline(ray.address) as baseline:
                theirs = scrape(baseline, 4, 0)  # idle, it costs nothing
            with processes.exporter("-a", ray.address) as exporter:
                settle(exporter, 2)
                ours, memory = scrape(exporter, 2, SCRAPE_INTERVAL), exporter.peak_megabytes()
        cells = (
            f"{2 * ours.cpu:.2f} s",
            f"{theirs.cpu:.2f} s",
            f"{ours.scrape * 1000:.0f} ms",
            f"{memory:.0f} MB",
        )
        row(name, f"{2 * ours.polls:.0f}", *cells)


def secrets() -> None:
    """What a config full of strings adds to the cost of redacting tracebacks that all change."""
    table(
        "Failing deployments",
        "Strings in each `args`",
        "CPU for a poll and a scrape, against none",
        "Peak memory",
    )
    for applications, deployments, strings in ((1, 20, 5000), (50, 1, 200), (200, 1, 200)):
        costs = []
        for count in (0, strings):
            shape = Shape(applications, deployments, churn=1, tracebacks=1, strings=count)
            flags = "--poll.interval=0.25s", "--poll.stale-after=0.25s"
            with processes.ray(shape) as ray, processes.exporter("-a", ray.address, *flags) as exporter:
                settle(exporter, 2)
                cost, memory = scrape(exporter, 24, 0.25), exporter.peak_megabytes()
            costs.append(cost.cpu / cost.polls * 1000)
        none, many = costs
        cpu = f"{many:.1f} ms against {none:.1f} ms: {many / none:.1f} times"
        row(f"{deployments} in each of {applications} applications", f"{strings:,}", cpu, f"{memory:.0f} MB")
