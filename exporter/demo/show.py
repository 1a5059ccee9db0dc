"""The demo's story: what is deployed, and what happens to it."""

import contextlib
import itertools
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import click
import requests
import yaml

from exporter.demo.local_ray import LocalRay, free_ports, local_ray, wait_for
from exporter.errors import UserError

_USUAL_PORT = 9265
_PAUSE, _SHORT_PAUSE = 30, 3  # seconds after an act
_CLIENTS = 6
_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _applications(ray: LocalRay, release: int = 1) -> list[dict[str, Any]]:
    autoscaling = {
        "min_replicas": 1,
        "max_replicas": 3,
        "target_ongoing_requests": 1,
        "upscale_delay_s": 1,
        "downscale_delay_s": 10,
        "metrics_interval_s": 1,
        "look_back_period_s": 3,
    }
    database = {
        "OUTAGE_FILE": str(ray.folder / "outage"),
        "DATABASE_URL": "postgres://shop:not-shown@db/orders",
    }
    # Only Ranker's replicas are replaced, one at a time, so shop serves throughout a release.
    ranker = {"num_cpus": 0, "runtime_env": {"env_vars": {"MODEL_NAME": f"ranker-v{release}"}}}
    applications: dict[str, dict[str, Any]] = {
        "shop": {
            "import_path": "sample_apps:shop",
            "deployments": [{"name": "Ranker", "num_replicas": 2, "ray_actor_options": ranker}],
        },
        "elastic": {
            "import_path": "sample_apps:worker",
            "deployments": [{"name": "Worker", "autoscaling_config": autoscaling}],
        },
        "orders": {"import_path": "sample_apps:store", "runtime_env": {"env_vars": database}},
        "bad-import": {"import_path": "no_such_module:app"},
    }
    return [{"name": name, "route_prefix": f"/{name}", **rest} for name, rest in applications.items()]


def run_demo(listen: tuple[str, int] | None) -> None:
    """Starts Ray and the daemon, deploys the samples, and plays the story until it is interrupted."""
    host, port = listen or ("127.0.0.1", _usual_or_free_port())
    where = f"[{host}]:{port}" if ":" in host else f"{host or '127.0.0.1'}:{port}"
    for ending in _ENDINGS:
        signal.signal(ending, _interrupt_once)
    _say("Starting a private Ray on loopback ...")
    # Without a token, anyone on this machine could run code through Ray.
    token = secrets.token_hex()
    with contextlib.suppress(KeyboardInterrupt), local_ray(token=token) as ray, _daemon(ray, where) as daemon:
        url = f"http://{where}"
        wait_for(lambda: ray.http.get(f"{url}/-/ready", timeout=5).ok, "the exporter", daemon)
        _say("Deploying shop, elastic, orders and bad-import. The daemon's log follows.")
        ray.deploy(*_applications(ray))
        wait_for(lambda: _settled(ray, url), "the applications", daemon)
        command = f"{sys.argv[0]} status -v --exporter {url}"
        _say(
            "\nThe demo is running. Ctrl-C ends it.\n\n"
            f"  Status page     {url}/\n"
            f"  Metrics         {url}/metrics\n"
            f"  Swagger UI      {url}/swagger-ui/\n"
            f"  Ray dashboard   {ray.address}/#/serve (its token is in {ray.token_file})\n"
            f"  In a terminal   {command}\n"
        )
        _play(ray, daemon)
    _say("Stopped Ray and the daemon.")


def _say(text: str) -> None:
    with contextlib.suppress(OSError):  # the terminal may have closed
        click.secho(text, bold=not os.environ.get("NO_COLOR"))


def _interrupt_once(*_: object) -> None:
    """A second Ctrl-C must not cut the clean-up short."""
    for ending in _ENDINGS:
        signal.signal(ending, signal.SIG_IGN)
    raise KeyboardInterrupt


def _usual_or_free_port() -> int:
    with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", _USUAL_PORT)):
        return _USUAL_PORT
    return free_ports(1)[0]


@contextlib.contextmanager
def _daemon(ray: LocalRay, listen: str) -> Iterator["subprocess.Popen[bytes]"]:
    ray.deploy()  # starts Serve, or the demo would open with an incident for its missing controller
    command = [sys.executable, "-m", "exporter", "run", "--ray.address", ray.address, "--ray.name=demo"]
    process = subprocess.Popen(
        [*command, "--web.listen-address", listen, f"--storage.path={ray.folder / 'history'}"],
        env=ray.env,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def _settled(ray: LocalRay, url: str) -> bool:
    applications = ray.http.get(f"{url}/api/v1/status", timeout=5).json()["clusters"][0]["applications"]
    return bool(applications) and all(each["status"] != "DEPLOYING" for each in applications)


def _play(ray: LocalRay, daemon: "subprocess.Popen[bytes]") -> None:
    loaded = threading.Event()
    for _ in range(_CLIENTS):
        threading.Thread(target=_send_load, args=(ray, loaded), daemon=True).start()
    outage = ray.folder / "outage"
    releases = itertools.count(2)
    acts: list[tuple[str, Callable[[], None], int]] = [
        ("Releasing a new model in shop.", lambda: _release(ray, next(releases)), _SHORT_PAUSE),
        ("Sending load to elastic: it scales up.", loaded.set, _PAUSE),
        ("Taking orders' database away: it turns unhealthy.", outage.touch, _PAUSE),
        ("Giving the database back: orders recovers.", outage.unlink, _PAUSE),
        ("Stopping the load: elastic scales down.", loaded.clear, _PAUSE),
    ]
    for words, act, pause in itertools.cycle(acts):
        _say(words)
        act()
        with contextlib.suppress(subprocess.TimeoutExpired):
            raise UserError(f"The daemon ended with code {daemon.wait(pause)}.")


def _release(ray: LocalRay, release: int) -> None:
    """Deploys, and follows the release as a pipeline would."""
    applications, config = _applications(ray, release), ray.folder / "serve.yaml"
    config.write_text(yaml.safe_dump({"applications": applications}))
    ray.deploy(*applications)
    flags = ["wait", "-a", ray.address, "--config", str(config), "-n", "shop"]
    _say(f"$ ray-serve-exporter {' '.join(flags)}")
    # TERM: the daemon's log shares the terminal, and would break up a live line.
    subprocess.run([sys.executable, "-m", "exporter", *flags], env={**ray.env, "TERM": "dumb"}, check=False)


def _send_load(ray: LocalRay, loaded: threading.Event) -> None:
    http = requests.Session()
    http.trust_env = False
    while loaded.wait():
        with contextlib.suppress(requests.RequestException):
            http.get(f"http://127.0.0.1:{ray.serve_port}/elastic", timeout=10)
        time.sleep(0.05)
