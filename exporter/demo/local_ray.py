"""A private Ray on loopback, which calls nothing outside and disturbs no other Ray."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import click
import psutil
import requests

from exporter.errors import UserError

_START_TIMEOUT = 120
_OTHER_PORTS = (
    "port",
    "ray-client-server-port",
    "dashboard-agent-listen-port",
    "dashboard-agent-grpc-port",
    "metrics-export-port",
)


def free_ports(count: int) -> list[int]:
    """Loopback ports that are unused just now. All are held at once, so that they differ."""
    with contextlib.ExitStack() as held:
        return [
            held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def wait_for(ready: Callable[[], object], what: str, process: "subprocess.Popen[bytes]") -> None:
    """Asks until `ready` holds. Raises UserError if the process ends or time runs out first."""
    deadline = time.monotonic() + _START_TIMEOUT
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(requests.RequestException):
            if ready():
                return
        time.sleep(0.2)
    raise UserError(f"Gave up waiting for {what}.")


class LocalRay:
    """One head node, with ports and a home folder of its own, and a session for its dashboard."""

    def __init__(self, folder: Path, python: str, token: str | None, port: int | None) -> None:
        self.folder, self._python = folder, python
        dashboard, self.serve_port, *self._ports = free_ports(4 + len(_OTHER_PORTS))
        self.port = port or dashboard
        self.address = f"http://127.0.0.1:{self.port}"
        self.gcs_address = f"127.0.0.1:{self._ports[0]}"
        self.http = requests.Session()
        self.http.trust_env = False
        self.token_file = folder / "token"
        if token:
            self.token_file.write_text(token)
            self.http.headers["Authorization"] = f"Bearer {token}"

        # Without this file in its home, Ray probes the cloud metadata addresses at every start.
        (folder / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        # A copy, so that Ray can import it from an environment that lacks the exporter.
        (folder / "sample_apps.py").write_text(Path(__file__).with_name("applications.py").read_text())
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not (name.startswith("RAY_") or name.lower().endswith("_proxy"))
        }
        self.env = {
            **inherited,
            "HOME": str(folder),
            "PYTHONPATH": str(folder),
            "RAY_TMPDIR": str(folder),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "AUTOSCALER_METRIC_PORT": str(self._ports.pop()),
            "DASHBOARD_METRIC_PORT": str(self._ports.pop()),
            "RAY_AUTH_MODE": "token" if token else "disabled",
            **({"RAY_AUTH_TOKEN_PATH": str(self.token_file)} if token else {}),
        }

    def deploy(self, *applications: Mapping[str, Any]) -> None:
        config = {
            "http_options": {"host": "127.0.0.1", "port": self.serve_port},
            "applications": applications,
        }
        reply = self.http.put(f"{self.address}/api/serve/applications/", json=config, timeout=_START_TIMEOUT)
        if not reply.ok:
            raise UserError(f"Ray refused the sample applications: {reply.text[-500:]}")

    def start(self) -> "subprocess.Popen[bytes]":
        command = [
            self._python,
            "-m",
            "ray.scripts.scripts",
            "start",
            "--head",
            "--block",
            "--disable-usage-stats",
        ]
        command += [
            "--node-ip-address=127.0.0.1",
            "--dashboard-host=127.0.0.1",
            f"--dashboard-port={self.port}",
        ]
        command += ["--num-cpus=2", "--num-gpus=0", "--object-store-memory=100000000"]
        command += ["--min-worker-port=0", "--max-worker-port=0"]
        command += [f"--{name}={port}" for name, port in zip(_OTHER_PORTS, self._ports, strict=True)]
        with (self.folder / "start.log").open("wb") as log:
            return subprocess.Popen(
                command,
                env=self.env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def is_ready(self) -> bool:
        return self.http.get(f"{self.address}/api/serve/applications/", timeout=30).ok


@contextlib.contextmanager
def local_ray(
    python: str = sys.executable, token: str | None = None, port: int | None = None
) -> Iterator[LocalRay]:
    """Gives a Ray that is ready, and afterwards ends its processes and removes its files."""
    # Directly in /tmp, since the path of a Unix socket must be short.
    with tempfile.TemporaryDirectory(prefix="rse", dir="/tmp", ignore_cleanup_errors=True) as folder:
        ray = LocalRay(Path(folder), python, token, port)
        head = ray.start()
        try:
            try:
                wait_for(ray.is_ready, "Ray", head)
            except UserError:
                last_words = click.unstyle((ray.folder / "start.log").read_text()).strip().rpartition("\n")[2]
                raise UserError(f"Ray did not start: {last_words}") from None
            yield ray
        finally:
            _end_session(head.pid)
            head.wait()


def _end_session(leader: int) -> None:
    """Ray's workers leave its process group and outlive their parent, but they keep its session."""
    while members := [process for process in psutil.process_iter() if _runs_in(process, leader)]:
        for process in members:
            with contextlib.suppress(psutil.Error):
                process.kill()


def _runs_in(process: psutil.Process, session: int) -> bool:
    try:
        return os.getsid(process.pid) == session and process.status() != psutil.STATUS_ZOMBIE
    except (OSError, psutil.Error):
        return False
