"""Sample applications, which Ray imports. A file named by OUTAGE_FILE stands for a database that is down."""

import asyncio
import os
from pathlib import Path
from typing import Any

from grpc.aio._server import Server
from ray import serve

_LIGHT = {
    "ray_actor_options": {"num_cpus": 0},
    "health_check_period_s": 1,
    "graceful_shutdown_wait_loop_s": 0.5,
}


# Each replica opens a gRPC port on every address, and Ray has no setting for it. The demo stays on loopback.
_add_port = Server.add_insecure_port
Server.add_insecure_port = lambda server, address: _add_port(server, address.replace("[::]", "127.0.0.1"))


class Ranker:
    """Always answers: the healthy deployment behind Gateway."""

    def __call__(self) -> str:
        return "ranked"


class Gateway:
    """Calls Ranker by handle, which makes an application of two deployments."""

    def __init__(self, ranker: Any) -> None:
        self._ranker = ranker

    async def __call__(self) -> Any:
        return await self._ranker.remote()


class Worker:
    """Takes half a second for each request, so that a few clients make the autoscaler act."""

    async def __call__(self) -> str:
        await asyncio.sleep(0.5)
        return "done"


class Store:
    """Fails its health check, and cannot start, while the outage file exists."""

    def __init__(self) -> None:
        self.check_health()

    def check_health(self) -> None:
        if Path(os.environ["OUTAGE_FILE"]).exists():
            raise ConnectionError(f"the database at {os.environ.get('DATABASE_URL')} is unreachable")

    def __call__(self) -> str:
        return "stored"


def _bind(deployment: type, *arguments: Any) -> Any:
    return serve.deployment(**_LIGHT)(deployment).bind(*arguments)


shop = _bind(Gateway, _bind(Ranker))
worker = _bind(Worker)
store = _bind(Store)
