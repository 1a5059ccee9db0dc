"""A stand-in for Ray's dashboard at any size. Each path prefix is a cluster of its own.

Its objects are those of a recorded Ray 2.61, so they weigh what real ones do. After GET /hang it holds
back every answer until GET /resume.
"""

import asyncio
import functools
import gzip
import json
import random
import ssl
import sys
import time
import zlib
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qs

_RECORDINGS = Path(__file__).parent.parent / "tests/recordings"
_CHANGES_TO_A_CRASH = 20
_PHASES = 400  # clusters start at different turns, so that their replicas do not all crash at once


class Shape(NamedTuple):
    """One cluster, and how its dashboard behaves."""

    applications: int
    deployments: int  # in each application
    replicas: int = 5  # in each deployment
    churn: float = 0.05  # the share of deployments that gain, lose or replace a replica with each answer
    tracebacks: int = 0  # if set, deployments fail, with a message this many tracebacks long
    strings: int = 0  # in each application's args
    seconds: float = 0  # that each answer takes
    status: int = 200  # of every answer
    certificate: str | None = None  # a PEM file with its key, for HTTPS
    crashes: bool = True  # if not, every change is a scaling


class Answers:
    """The details of one shape, turn by turn."""

    def __init__(self, shape: Shape) -> None:
        self._shape, self._total = shape, shape.applications * shape.deployments
        self._real = json.loads((_RECORDINGS / "ray-2.61.0.serve-status.json").read_text())["before"]
        self._head = _up_to({**self._real, "controller_health_metrics": {"timestamp": "NOW"}}, "applications")
        kept = 2 * self._total + 10_000 // (shape.replicas + 1)
        self._deployment = functools.lru_cache(kept)(self._make_deployment)
        self._application = functools.cache(self._make_application)

    def body(self, turn: int) -> bytes:
        changes, per = int(turn * self._shape.churn * self._total), self._shape.deployments
        pieces = [self._head.replace(b'"NOW"', b"%f" % time.time())]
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
        real = self._real["applications"]["elastic"]
        fields = {**real, "name": f"app{number}", "route_prefix": f"/app{number}"}
        if self._shape.tracebacks:
            fields |= {"status": "UNHEALTHY", "message": self._real["applications"]["orders"]["message"]}
        if self._shape.strings:
            chance = random.Random(number)
            args = {f"entry{index}": chance.randbytes(12).hex() for index in range(self._shape.strings)}
            fields["deployed_app_config"] = {**real["deployed_app_config"], "args": args}
        return f'"app{number}": '.encode() + _up_to(fields, "deployments")

    def _make_deployment(self, number: int, version: int) -> bytes:
        real, shape = self._real["applications"], self._shape
        replica = real["shop"]["deployments"]["Gateway"]["replicas"][0]
        # Each version scales by one replica, or has a new first replica in the place of one that crashed.
        crashes, since_crash = divmod(number % _CHANGES_TO_A_CRASH + version, _CHANGES_TO_A_CRASH)
        crashes *= shape.crashes
        scaled_up = (version - crashes) % 2
        trigger = "UPSCALE_COMPLETED" if scaled_up else "DOWNSCALE_COMPLETED"
        ids = [f"{number:04x}{index:04x}" for index in range(shape.replicas)]
        if ids:
            ids[0] = f"{number:04x}c{crashes}"
        if scaled_up:
            ids.append(f"v{version - crashes}")
        name, worker = f"Model{number % shape.deployments}", real["elastic"]["deployments"]["Worker"]
        config = worker["deployment_config"]
        autoscaling = {**config["autoscaling_config"], "max_replicas": 2 * shape.replicas}
        fields = worker | {
            "name": name,
            "deployment_config": config | {"autoscaling_config": autoscaling},
            "status_trigger": "UNSPECIFIED" if crashes and not since_crash else trigger,
            "target_num_replicas": len(ids),
            "num_running_replicas_at_target_version": len(ids),
            "replicas": [{**replica, "replica_id": each, "actor_id": f"{each:0>32}"} for each in ids],
            "recent_dead_replicas": [],
        }
        if shape.tracebacks:
            traceback = real["orders"]["deployments"]["Store"]["message"]
            traceback = traceback.replace("pid=1625", f"pid={1000 * version + number}")
            fields |= {
                "status": "UNHEALTHY",
                "message": f"{traceback * shape.tracebacks} (attempt {version})",
            }
        return f'"{name}": {json.dumps(fields)}'.encode()


def _up_to(fields: dict[str, Any], last: str) -> bytes:
    others = {key: value for key, value in fields.items() if key != last}
    return f'{json.dumps(others)[:-1]}, "{last}": {{'.encode()


class Lookups:
    """Says of every replica what Ray said of one that exited by itself."""

    def __init__(self) -> None:
        entries = json.loads(
            gzip.decompress((_RECORDINGS / "deaths/ray-2.61.0.lookups.json.gz").read_bytes())
        )
        answers = next(each["answers"] for each in entries if each["action"] == "a replica exits by itself")
        self._recorded = {_subject(each["path"])[0]: each for each in reversed(answers)}

    def body(self, target: str) -> bytes:
        endpoint, subject = _subject(target)
        recorded = self._recorded[endpoint]
        return str(recorded["body"]).replace(_subject(recorded["path"])[1], subject).encode()


def _subject(target: str) -> tuple[str, str]:
    """A look-up's endpoint, and the id that it asks about."""
    endpoint, _, query = target.partition("/api/v0/")[2].partition("?")
    return endpoint, parse_qs(query).get("filter_values", [""])[0]


async def serve(port: int, shape: Shape) -> None:
    """Answers for ever, on loopback."""
    answers, lookups, answering = Answers(shape), Lookups(), asyncio.Event()
    turns: Counter[str] = Counter()

    async def body_for(target: str) -> bytes:
        if target == "/hang":
            answering.clear()
            return b""
        if target == "/resume":
            answering.set()
        await answering.wait()
        if shape.seconds:
            await asyncio.sleep(shape.seconds)
        if shape.status != 200:
            return b"no healthy upstream"
        if "/api/v0/" in target:
            return lookups.body(target)
        cluster, details, _ = target.partition("/api/serve/applications/")
        if not details:
            return b'{"ray_version": "2.61.0"}'
        turns[cluster] += 1
        return answers.body(turns[cluster] + zlib.crc32(cluster.encode()) % _PHASES)

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                body = await body_for((await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
                head = b"HTTP/1.1 %d -\r\nContent-Length: %d\r\n\r\n" % (shape.status, len(body))
                writer.write(head + body[: 2**16])
                # In slices, because asyncio copies whatever the socket does not take at once.
                for start in range(2**16, len(body), 2**20):
                    writer.write(memoryview(body)[start : start + 2**20])
                    await writer.drain()
        except (asyncio.IncompleteReadError, OSError):
            writer.close()

    tls = None
    if shape.certificate:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(shape.certificate)
    answering.set()
    answers.body(0)
    await (await asyncio.start_server(converse, "127.0.0.1", port, backlog=2048, ssl=tls)).serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), Shape(*json.loads(sys.argv[2]))))
