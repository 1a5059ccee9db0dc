import contextlib

import pytest

from exporter.discovery.kubernetes import KubernetesSource
from exporter.discovery.sharding import Shard
from tests.support.kubernetes import api_server_running
from tests.support.programs import wait_until


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with api_server_running(tmp_path_factory.mktemp("kubernetes")) as server:
        yield server


@pytest.fixture
def namespace(server):
    return server.namespace()


@pytest.fixture
def discover(stack, server, namespace):
    """Starts a source, and waits for its first list to end."""

    def discover(**changes):
        options = dict.fromkeys(["selector", "context", "address_template"])
        options |= {"namespaces": [namespace.name], "kubeconfig": server.kubeconfig, "labels": []}
        options |= {"read_tokens": False, "api_type": "declarative", "shard": Shard()}
        source = stack.enter_context(contextlib.closing(KubernetesSource(**options | changes)))
        wait_until(lambda: source.found().health)
        return source

    return discover


@pytest.fixture
def account(namespace):
    """The kubeconfig of "reader", who may do nothing yet."""
    namespace.create("serviceaccounts", "reader")
    return namespace.kubeconfig_of("reader")
