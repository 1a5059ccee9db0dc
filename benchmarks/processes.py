"""Starts the programs under measurement, and reads their cost."""

import contextlib
import gzip
import http.client
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

from benchmarks.load import Shape
from exporter.demo.local_ray import free_ports, wait_for

EXPORTER = str(Path(sys.executable).parent / "ray-serve-exporter")


class Server:
    def __init__(self, pid: int, port: int) -> None:
        self._process = psutil.Process(pid)
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self.address = f"http://127.0.0.1:{port}"

    def cpu(self) -> float:
        return sum(self._process.cpu_times()[:2])

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6

    def get(self, path: str) -> tuple[float, bytes]:
        """Seconds to the last byte, and the body. With gzip and keep-alive, as Prometheus asks."""
        began = time.perf_counter()
        self._connection.request("GET", path, headers={"Accept-Encoding": "gzip"})
        reply = self._connection.getresponse()
        body = reply.read()
        if reply.status != 200:
            raise RuntimeError(f"{path} answered {reply.status}")
        return time.perf_counter() - began, body


def good_polls(packed_page: bytes) -> float:
    head = gzip.decompress(packed_page).partition(b"rayserve_unreadable_applications")[0]
    made, failed = (
        sum(map(float, re.findall(rb"(?m)^rayserve_%b_total\{.* (\S+)$" % name, head)))
        for name in (b"polls", b"poll_failures")
    )
    return made - failed


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def _server(command: Sequence[str]) -> Iterator[Server]:
    (port,) = free_ports(1)
    with tempfile.TemporaryFile() as log, tempfile.TemporaryDirectory() as state:
        process = subprocess.Popen(
            [part.replace("PORT", str(port)) for part in command],
            stderr=log,
            env={**os.environ, "XDG_STATE_HOME": state},
        )
        try:
            wait_for(lambda: _listens(port), command[1], process)
            yield Server(process.pid, port)
        finally:
            process.kill()
            process.wait()


def ray(shape: Shape) -> contextlib.AbstractContextManager[Server]:
    return _server([sys.executable, "-m", "benchmarks.load", "PORT", json.dumps(shape)])


def baseline(address: str) -> contextlib.AbstractContextManager[Server]:
    return _server([sys.executable, "-m", "benchmarks.baseline", "PORT", address])


def exporter(*flags: str) -> contextlib.AbstractContextManager[Server]:
    return _server([sys.executable, "-m", "exporter", "run", "--web.listen-address=127.0.0.1:PORT", *flags])


def exporter_without_history(*flags: str) -> contextlib.AbstractContextManager[Server]:
    """No flag gives this: an empty --storage.path still keeps history, in memory."""
    code = (
        "import runpy, exporter.history.recorder as module; module.Recorder.__call__ = lambda *_: None; "
        "runpy.run_module('exporter', run_name='__main__')"
    )
    return _server(
        [sys.executable, "-c", code, "run", "--web.listen-address=127.0.0.1:PORT", "--storage.path=", *flags]
    )
