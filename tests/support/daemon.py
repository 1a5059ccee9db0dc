"""The exporter as users run it: a process with flags."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.support.programs import free_port, http, running, wait_until

EXPORTER = str(Path(sys.executable).parent / "ray-serve-exporter")
_STATES = tempfile.TemporaryDirectory(prefix="exporter-state-")  # removed when the tests end


def clean_env(**extra):
    """The environment without the developer's own Ray address, token and history."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    return {**kept, "HOME": "/nonexistent", "XDG_STATE_HOME": tempfile.mkdtemp(dir=_STATES.name), **extra}


def cli(*arguments, env=None, **options):
    command = [EXPORTER, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=60, env=clean_env(**env or {}), **options
    )


class Metrics:
    """One scrape. Names are given without `rayserve_`."""

    def __init__(self, text):
        self.text = text
        self.samples = [s for family in text_string_to_metric_families(text) for s in family.samples]

    def find(self, name, **labels):
        return [
            sample
            for sample in self.samples
            if sample.name == f"rayserve_{name}" and labels.items() <= sample.labels.items()
        ]

    def value(self, name, **labels):
        """The value of the one matching series, or None if there is none."""
        found = self.find(name, **labels)
        assert len(found) <= 1, found
        return found[0].value if found else None

    def nonzero(self, name, by, **labels):
        return {sample.labels[by]: sample.value for sample in self.find(name, **labels) if sample.value}

    def events(self):
        """Every event counter that is not 0, as {"" | "app" | "app/Deployment": {event: count}}."""
        counts = {}
        for sample in self.samples:
            if sample.name.endswith("_events_total") and sample.value:
                owner = "/".join(filter(None, map(sample.labels.get, ("application", "deployment"))))
                counts.setdefault(owner, {})[sample.labels["event"]] = int(sample.value)
        return counts


class Daemon:
    def __init__(self, process, url, log_file):
        self.process, self.url, self.log_file = process, url, log_file

    def get(self, path, **options):
        return http.get(self.url + path, timeout=30, **options)

    def metrics(self):
        return Metrics(self.get("/metrics").text)

    def log(self):
        return self.log_file.read_text()

    def log_with(self, text):
        """The log, once it has that text. A thread of its own writes it, so it can lag behind /metrics."""
        wait_until(lambda: text in self.log())
        return self.log()

    def wait_for(self, name, value, timeout=30, **labels):
        """The first scrape in which the series has the value."""

        def scrape():
            metrics = self.metrics()
            found = metrics.value(name, **labels)
            assert found == value, f"{name}{labels} is {found}, not {value}\n{self.log()[-3000:]}"
            return metrics

        return wait_until(scrape, timeout)

    def wait_polls(self, count=2, **labels):
        """Two more polls make sure that one began after this call."""

        def polls():
            return self.metrics().value("polls_total", **labels) or 0

        wanted = polls() + count
        wait_until(lambda: polls() >= wanted)
        return self.metrics()


@contextlib.contextmanager
def daemon_running(directory, *flags, host="127.0.0.1", port=None, env=None, command=(EXPORTER,), **options):
    port = port or free_port()
    log = directory / f"exporter-{port}.log"
    arguments = [*command, "run", f"--web.listen-address={host}:{port}", *flags]
    with running(arguments, log, env=clean_env(**env or {}), **options) as process:
        daemon = Daemon(process, f"http://{'127.0.0.1' if host in ('', '0.0.0.0') else host}:{port}", log)
        wait_until(lambda: process.poll() is not None or daemon.get("/-/ready").ok)
        assert process.poll() is None, daemon.log()
        yield daemon
