"""A stand-in for Ray's dashboard at any size. Each path prefix is a cluster of its own.

Its objects are those of a recorded Ray 2.61 answer, so they weigh what real ones do.
"""

import asyncio
import functools
import json
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

_RECORDING = Path(__file__).parent.parent / "tests/recordings/ray-2.61.0.serve-status.json"


class Shape(NamedTuple):
    applications: int
    deployments: int  # in each application
    replicas: int = 5  # in each deployment
    churn: float = 0.05  # the share of deployments that gain or lose a replica with each answer
    tracebacks: int = 0  # if set, deployments fail, with a message this many tracebacks long


class Answers:
    def __init__(self, shape: Shape) -> None:
        self._shape, self._total = shape, shape.applications * shape.deployments
        self._real = json.loads(_RECORDING.read_text())["before"]
        self._deployment = functools.lru_cache(2 * self._total)(self._make_deployment)
        self._application = functools.cache(self._make_application)

    def body(self, turn: int) -> bytes:
        changes, per = int(turn * self._shape.churn * self._total), self._shape.deployments
        pieces = [
            _up_to({**self._real, "controller_health_metrics": {"timestamp": time.time()}}, "applications")
        ]
        for application in range(self._shape.applications):
            pieces.append(self._application(application))
            for number in range(application * per, (application + 1) * per):
                # Multiplying by a prime spreads each turn's changes over the applications.
                version = (changes + number * 104_729 % self._total) // self._total
                pieces += [self._deployment(number, version), b","]
            pieces[-1] = b"}},"
        pieces[-1] = b"}}}}"
        return b"".join(pieces)

    def _make_application(self, number: int) -> bytes:
        fields = {
            **self._real["applications"]["elastic"],
            "name": f"app{number}",
            "route_prefix": f"/app{number}",
        }
        return f'"app{number}": '.encode() + _up_to(fields, "deployments")

    def _make_deployment(self, number: int, version: int) -> bytes:
        real, shape = self._real["applications"], self._shape
        replica = real["shop"]["deployments"]["Gateway"]["replicas"][0]
        ids = [f"{number:04x}{index:04x}" for index in range(shape.replicas)] + [f"v{version}"] * (
            version % 2
        )
        name = f"Model{number % shape.deployments}"
        fields = json.loads(json.dumps(real["elastic"]["deployments"]["Worker"]))
        fields["deployment_config"]["autoscaling_config"]["max_replicas"] = 2 * shape.replicas
        fields |= {
            "name": name,
            "status_trigger": "UPSCALE_COMPLETED" if version % 2 else "DOWNSCALE_COMPLETED",
            "target_num_replicas": len(ids),
            "replicas": [{**replica, "replica_id": each} for each in ids],
            "recent_dead_replicas": [],
        }
        if shape.tracebacks:
            traceback = real["orders"]["deployments"]["Store"]["message"]
            fields |= {
                "status": "UNHEALTHY",
                "message": f"{traceback * shape.tracebacks} (attempt {version})",
            }
        return f'"{name}": {json.dumps(fields)}'.encode()


def _up_to(fields: dict[str, Any], last: str) -> bytes:
    others = {key: value for key, value in fields.items() if key != last}
    return f'{json.dumps(others)[:-1]}, "{last}": {{'.encode()


async def serve(port: int, shape: Shape) -> None:
    answers = Answers(shape)
    turns: Counter[bytes] = Counter()

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                path = (await reader.readuntil(b"\r\n\r\n")).split()[1].partition(b"?")[0]
                if path.endswith(b"/applications/"):
                    turns[path] += 1
                    body = answers.body(turns[path])
                else:
                    body = b'{"ray_version": "2.61.0"}'
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(body))
                # In slices, because asyncio copies whatever the socket does not take at once.
                for start in range(0, len(body), 2**20):
                    writer.write(memoryview(body)[start : start + 2**20])
                    await writer.drain()
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    answers.body(0)
    await (await asyncio.start_server(converse, "127.0.0.1", port, backlog=2048)).serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), Shape(*json.loads(sys.argv[2]))))
