"""An API server in trouble is not pressed. A relay in front of the real one adds the trouble."""

import email.utils
import itertools
import json
import time

import pytest

from exporter.discovery.kubernetes.api import SERVICES, Api, ApiError
from exporter.discovery.kubernetes.credentials import api_client
from tests.support.kubernetes import cluster_status, service_spec, write_kubeconfig
from tests.support.programs import wait_until


@pytest.fixture
def relay(server, ray, tmp_path):
    """`on_watch` answers watches of RayServices, and `lists` has the time of each list of them."""

    def forward(handler):
        if "/endpointslices" in handler.path:
            return handler.reply(403, "")
        if "watch=true" in handler.path:
            return ray.on_watch(handler)
        if "limit=" in handler.path:
            ray.lists.append(time.monotonic())
        return handler.reply(200, server.request("GET", handler.path).content)

    ray.answer, ray.lists = forward, []
    ray.kubeconfig = write_kubeconfig(tmp_path / "relay.yaml", ray.address, "token")
    return ray


def error_event(code, **fields):
    return json.dumps({"type": "ERROR", "object": {"kind": "Status", "code": code, **fields}}) + "\n"


@pytest.mark.parametrize("code", [410, 500])
def test_lists_grow_rarer_while_each_watch_is_accepted_and_then_fails(
    namespace, discover, relay, monkeypatch, code
):
    monkeypatch.setattr("exporter.discovery.kubernetes.watch._FIRST_RETRY_SECONDS", 0.04)
    namespace.add_service("web", service_spec(), active=cluster_status("web-a"))
    namespace.add_head_service("web-a", 9000)
    relay.on_watch = lambda handler: handler.reply(200, error_event(code))
    source = discover(kubeconfig=relay.kubeconfig)

    wait_until(lambda: len(relay.lists) > 5)
    pauses = [later - earlier for earlier, later in itertools.pairwise(relay.lists[:6])]
    assert all(pause >= 0.02 * 2**number for number, pause in enumerate(pauses)), pauses
    assert [target.name for target in source.found().targets] == ["web-a"]


@pytest.mark.parametrize(
    "refusal",
    [(429, "", {"Retry-After": 1}), (200, error_event(504, details={"retryAfterSeconds": 1}))],
    ids=["header", "event"],
)
def test_the_next_list_waits_as_long_as_the_server_asks(discover, relay, monkeypatch, refusal):
    monkeypatch.setattr("exporter.discovery.kubernetes.watch._FIRST_RETRY_SECONDS", 0.01)
    relay.on_watch = lambda handler: handler.reply(*refusal)
    discover(kubeconfig=relay.kubeconfig)
    wait_until(lambda: len(relay.lists) > 1)
    assert relay.lists[1] - relay.lists[0] >= 1


@pytest.mark.parametrize(
    ("retry_after", "pause"), [("120", 120), ("date", 120), ("86400", 300), ("soon", 0), ("-5", 0)]
)
def test_retry_after_holds_back_every_request_for_that_resource(relay, retry_after, pause):
    date = email.utils.formatdate(time.time() + 120, usegmt=True)
    relay.answer = (429, "", {"Retry-After": date if retry_after == "date" else retry_after})
    api = Api(api_client(relay.kubeconfig, None))
    for name in ("first", "second"):
        with pytest.raises(ApiError):
            api.get(SERVICES, "default", name)
    assert len(relay.requests) == (1 if pause else 2)
    assert api.pause_left(SERVICES) == pytest.approx(pause, abs=30)
