"""More nodes for a real Ray, on loopback."""

import contextlib
import json
import os
import signal
import sys

import psutil

from tests.support.programs import running, wait_until
from tests.support.real_ray import OLD_PYTHON

# `ray start --address` refuses to join a head on loopback, so this does as ray.cluster_utils does.
_WORKER = """
import json, signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams
params = RayParams(
    gcs_address=sys.argv[1], resources=json.loads(sys.argv[2]),
    node_ip_address="127.0.0.1", num_cpus=1, num_gpus=0,
    object_store_memory=80_000_000, min_worker_port=0, max_worker_port=0, dashboard_agent_listen_port=0,
)
node = Node(params, head=False)
signal.pause()
"""


class Node:
    def __init__(self, leader, node_id):
        self._leader, self.id = leader, node_id

    def kill(self):
        """All its processes at once, as when a machine is lost. They share their leader's session."""
        for process in psutil.process_iter():
            with contextlib.suppress(OSError):
                if os.getsid(process.pid) == self._leader:
                    os.kill(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def worker_node(ray, name, resources, old=False, env=None):
    command = [
        OLD_PYTHON if old else sys.executable,
        "-c",
        _WORKER,
        ray.gcs_address,
        json.dumps({name: 1, **resources}),
    ]
    with running(command, ray.folder / f"{name}.log", env=ray.env | (env or {}), cwd=ray.folder) as process:

        def joined():
            rows = ray.http.get(f"{ray.address}/api/v0/nodes", timeout=30).json()["data"]["result"]["result"]
            return next((row["node_id"] for row in rows if name in row["resources_total"]), None)

        node = Node(process.pid, None)
        try:
            node.id = wait_until(joined, 90, every=0.3)
            yield node
        finally:
            node.kill()
