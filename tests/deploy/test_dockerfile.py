"""Performs the Dockerfile's own steps, with a directory for each stage in place of a container."""

import json
import os
import re
import shlex
import shutil
import subprocess
import venv
from pathlib import Path
from urllib.parse import urljoin

import pytest

from tests.support.daemon import Daemon
from tests.support.fake_ray import FakeRay
from tests.support.kubernetes import write_kubeconfig
from tests.support.programs import ROOT, free_port, http, running, wait_until

LINES = (ROOT / "deploy/Dockerfile").read_text().splitlines()
STEPS = [line.split(maxsplit=1) for line in LINES if line and not line.startswith("#")]


def arguments(instruction):
    return [argument for name, argument in STEPS if name == instruction]


def copy_from_context(sources, destination):
    allowed = (ROOT / ".dockerignore").read_text().split()
    for source in sources:
        assert f"!{source}" in allowed
        if (ROOT / source).is_dir():
            shutil.copytree(ROOT / source, destination, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / source, destination)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The final stage's command and environment. Nothing of the build stage is left but what it copies."""
    root = tmp_path_factory.mktemp("image")
    [copied] = [argument.split()[1:] for argument in arguments("COPY") if argument.startswith("--from=")]
    assert copied == ["/opt/exporter", "/opt/exporter"]  # a virtual environment cannot be moved

    def rooted(text):
        text = text.replace("--owner=65532 --group=65532", f"--owner={os.getuid()} --group={os.getgid()}")
        return re.sub("/opt/|/state", lambda found: f"{root}{found[0]}", text)

    venv.create(root / "base", with_pip=True, symlinks=True)
    build_env = os.environ | {"PATH": f"{root}/base/bin:{os.environ['PATH']}", "PYTHONPATH": ""}
    work = root / "src"
    work.mkdir()
    env = {"PATH": os.defpath}
    for instruction, argument in STEPS:
        if instruction == "COPY" and not argument.startswith("--from="):
            *sources, destination = argument.split()
            copy_from_context(sources, work / destination)
        elif instruction == "RUN":
            subprocess.run(shlex.split(rooted(argument)), cwd=work, env=build_env, check=True, timeout=600)
        elif instruction == "ENV":
            name, _, value = rooted(argument).partition("=")
            env[name] = value.replace("$PATH", env["PATH"])
    shutil.rmtree(work)
    shutil.rmtree(root / "base")
    return json.loads(*arguments("ENTRYPOINT")) + json.loads(*arguments("CMD")), env


@pytest.fixture
def container(image, stack, tmp_path):
    def container(**variables):
        command, env = image
        port = free_port()
        listen = "RAY_SERVE_EXPORTER_WEB_LISTEN_ADDRESS"
        assert env[listen] == f":{arguments('EXPOSE')[0]}"
        env = env | {listen: f"127.0.0.1:{port}"} | variables
        process = stack.enter_context(running(command, tmp_path / "log", env=env, cwd=tmp_path))
        daemon = Daemon(process, f"http://127.0.0.1:{port}", tmp_path / "log")
        wait_until(lambda: process.poll() is not None or daemon.get("/-/healthy").ok)
        assert process.poll() is None, daemon.log()
        return daemon

    return container


def test_the_image_polls_ray_serves_its_pages_and_stops_when_told(container):
    with FakeRay() as ray:
        daemon = container(RAY_DASHBOARD_ADDRESS=ray.address)
        daemon.wait_for("up", 1)
        assert daemon.get("/").ok
        assert "/api/v1/status" in daemon.get("/openapi.json").json()["paths"]

        page = daemon.get("/swagger-ui/")
        files = [
            urljoin(page.url, link) for link in re.findall(r'(?:src|href)="([^"]+\.(?:js|css))"', page.text)
        ]
        assert any(url.endswith("swagger-ui-bundle.js") for url in files)
        for url in files:
            assert url.startswith(daemon.url)
            assert http.get(url, timeout=30).ok

        daemon.process.terminate()
        assert daemon.process.wait(timeout=10) == 0


def test_the_image_has_the_kubernetes_extra(container, tmp_path):
    kubeconfig = write_kubeconfig(tmp_path / "config", f"https://127.0.0.1:{free_port()}", "token")
    daemon = container(RAY_SERVE_EXPORTER_KUBERNETES_DISCOVERY="true", KUBECONFIG=str(kubeconfig))
    daemon.wait_for("exporter_discovery_up", 0)


def test_the_image_runs_as_a_numbered_user_that_is_not_root():
    assert re.fullmatch(r"[1-9]\d*:[1-9]\d*", *arguments("USER"))


def test_history_is_on_the_volume_and_links_lead_to_the_documented_port(image, container):
    [volume] = arguments("VOLUME")
    assert f"XDG_STATE_HOME={volume}" in arguments("ENV")
    daemon = container(RAY_DASHBOARD_ADDRESS=f"127.0.0.1:{free_port()}")
    [link] = wait_until(lambda: daemon.metrics().nonzero("condition_duration_seconds", "url"))
    assert link.startswith("http://127.0.0.1:9265/")
    daemon.wait_for("exporter_history_up", 1)
    assert wait_until(lambda: list(Path(image[1]["XDG_STATE_HOME"]).rglob("*.db")))


def test_a_volume_that_cannot_be_written_costs_only_the_history(container, ray, tmp_path):
    (tmp_path / "not a folder").touch()
    daemon = container(RAY_DASHBOARD_ADDRESS=ray.address, XDG_STATE_HOME=str(tmp_path / "not a folder"))
    daemon.wait_for("up", 1)
    daemon.wait_for("exporter_history_up", 0)
