"""Finding, starting and waiting for real programs."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import requests

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
SEARCH_PATH = os.pathsep.join(
    [str(Path(sys.executable).parent), str(TOOLS / "conda/bin"), os.environ["PATH"]]
)

http = requests.Session()
http.trust_env = False


def require(program, install):
    """The program's path; without it, the test skips and says what to install."""
    return shutil.which(program, path=SEARCH_PATH) or pytest.skip(f"{program} is missing: install {install}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, timeout=30, every=0.05):
    """The condition's first true value. A failed assertion or request inside it means "not yet"."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if value := condition():
                return value
            error = None
        except (AssertionError, requests.RequestException) as caught:
            error = caught
        if time.monotonic() > deadline:
            raise AssertionError(f"not so after {timeout} s: {error or condition}") from error
        threading.Event().wait(every)


@contextlib.contextmanager
def running(command, log, **options):
    """Runs a program with its output in the file `log`, and ends its process group afterwards."""
    with Path(log).open("ab") as output:
        process = subprocess.Popen(
            [str(part) for part in command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            **options,
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
