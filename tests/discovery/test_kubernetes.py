"""Discovery against a real API server."""

import time

import pytest
import trustme

from exporter.discovery.kubernetes.api import RAY_SERVICES, Api, Expired
from exporter.discovery.kubernetes.credentials import api_client
from exporter.discovery.kubernetes.problems import Problems
from exporter.discovery.kubernetes.tokens import SecretToken
from exporter.discovery.sharding import Shard
from exporter.discovery.source import DiscoveryHealth
from tests.support.kubernetes import (
    cluster_spec,
    cluster_status,
    service_spec,
    write_kubeconfig,
)
from tests.support.programs import free_port, wait_until


def add_running(namespace, name, labels=None, **spec):
    namespace.add_service(
        name, service_spec("shop", **spec), labels, active=cluster_status(f"{name}-a", "shop")
    )


def targets(source):
    return {target.name: target for target in source.found().targets}


def token_of(source, cluster):
    return wait_until(lambda: targets(source).get(cluster)).endpoint.token


def test_a_rayservice_becomes_a_target(namespace, discover):
    add_running(namespace, "web", {"app.kubernetes.io/team": "search", "private": "yes"})
    namespace.add_head_service("web-a", 9000)
    add_running(namespace, "asleep", suspend=True)
    source = discover(labels=["app.kubernetes.io/team", "tier"], api_type="all")

    found = source.found()
    [target] = found.targets
    assert target.series_labels == {
        "ray_cluster": "web-a",
        "ray_namespace": namespace.name,
        "ray_service": "web",
        "app_kubernetes_io_team": "search",
    }
    assert target.endpoint.address == f"http://web-a-head-svc.{namespace.name}.svc:9000"
    assert (target.role, target.expected, target.endpoint.api_type) == ("active", {"shop"}, "all")
    assert found.health == DiscoveryHealth(up=True, services=1, unreadable_services=0)
    assert source.found() is found


def test_a_port_is_looked_up_until_the_head_service_exists(namespace, discover, caplog):
    namespace.add_service("web", service_spec("shop"), pending=cluster_status("new", exists=False))
    add_running(namespace, "odd")
    namespace.add_head_service("odd-a", 9000, port_name="ui")
    source = discover(address_template="https://127.0.0.1:{port}/{cluster}/")
    assert targets(source)["new"].endpoint.address == "https://127.0.0.1:8265/new"

    namespace.add_head_service("new", 9000)
    wait_until(lambda: targets(source)["new"].endpoint.address == "https://127.0.0.1:9000/new")
    assert targets(source)["odd-a"].endpoint.address == "https://127.0.0.1:8265/odd-a"
    assert caplog.text.count("odd-a-head-svc has no port named dashboard") == 1


@pytest.mark.parametrize(
    "selector",
    ["tier=prod", "tier == prod", "tier in (prod, x),!a.io/b", "tier,tier notin (test)", "tier!=test"],
)
def test_a_selector_picks_services(namespace, discover, selector):
    add_running(namespace, "prod", {"tier": "prod"})
    add_running(namespace, "test", {"tier": "test"})
    assert set(targets(discover(selector=selector))) == {"prod-a"}


def test_all_namespaces_are_followed_as_services_enter_and_leave_the_selector(server, namespace, discover):
    other = server.namespace()
    source = discover(namespaces=[], selector=f"run={namespace.name}")
    for place in (namespace, other):
        add_running(place, "web", {"run": namespace.name})

    def keys():
        return {target.key for target in source.found().targets}

    wait_until(lambda: keys() == {f"{namespace.name}/web-a", f"{other.name}/web-a"})
    other.request("PATCH", "rayservices/web", {"metadata": {"labels": {"run": None}}})
    wait_until(lambda: keys() == {f"{namespace.name}/web-a"})


def test_a_malformed_service_hides_no_other(namespace, discover, caplog):
    add_running(namespace, "good")
    add_running(namespace, "spoiled")
    add_running(namespace, "typo", serveConfigV2="applications: [CANARY")
    namespace.create("rayservices", "junk", spec="CANARY")
    source = discover()
    namespace.set_status("spoiled", active=["CANARY"])

    wait_until(lambda: source.found().health == DiscoveryHealth(up=True, services=4, unreadable_services=3))
    assert set(targets(source)) == {"good-a", "spoiled-a", "typo-a"}
    assert f"RayService {namespace.name}/junk: spec is not valid" in caplog.text
    assert "CANARY" not in caplog.text


def test_a_cluster_that_two_services_name_is_one_target(namespace, discover):
    add_running(namespace, "web")
    namespace.add_service("zcopy", service_spec("shop"), active=cluster_status("web-a"))
    assert [target.service for target in discover().found().targets] == ["web"]


def test_missing_rbac_names_each_verb_and_resource_once(namespace, discover, account, caplog):
    add_running(namespace, "web")
    namespace.add_head_service("web-a", 9000)
    source = discover(kubeconfig=account)

    for verb, resource in [
        ("list", "rayservices.ray.io"),
        ("watch", "rayservices.ray.io"),
        ("get", "services"),
    ]:
        sentence = f"does not let the exporter {verb} {resource} in namespace {namespace.name}"
        wait_until(lambda sentence=sentence: source.found() and sentence in caplog.text)
        assert not source.found().health.up
        namespace.grant("reader", resource.removesuffix(".ray.io"), verb)

    wait_until(lambda: source.found().health.up)
    assert targets(source)["web-a"].endpoint.address.endswith(":9000")
    assert caplog.text.count("does not let") == 4  # one is of endpointslices, which it can do without


def test_what_changed_while_there_was_no_watch_is_found_by_the_next_list(namespace, discover, account):
    add_running(namespace, "gone")
    namespace.grant("reader", "rayservices", "list")
    source = discover(kubeconfig=account)
    wait_until(lambda: set(targets(source)) == {"gone-a"})
    namespace.request("DELETE", "rayservices/gone")
    add_running(namespace, "come")
    wait_until(lambda: set(targets(source)) == {"come-a"})


def test_a_refused_namespace_hides_no_other(server, namespace, discover, account):
    add_running(namespace, "web")
    namespace.grant("reader", "rayservices", "list", "watch")
    namespace.grant("reader", "services", "get")
    source = discover(kubeconfig=account, namespaces=[server.namespace().name, namespace.name])
    wait_until(lambda: set(targets(source)) == {"web-a"})
    assert not source.found().health.up


@pytest.mark.parametrize("fault", ["is not answering", "failed the certificate check", "does not accept"])
def test_an_api_server_that_cannot_be_used_is_not_fatal(server, discover, tmp_path, caplog, fault):
    url = f"https://127.0.0.1:{free_port()}" if "answering" in fault else server.url
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    ca_file = tmp_path / "other.pem" if "certificate" in fault else server.ca_file
    found = discover(kubeconfig=write_kubeconfig(tmp_path / "config", url, "CANARY", ca_file)).found()
    assert (found.targets, found.health.up) == ((), False)
    assert fault in caplog.text
    assert "CANARY" not in caplog.text


def test_in_a_pod_the_service_account_is_used(server, namespace, discover, account, monkeypatch, tmp_path):
    namespace.grant("reader", "rayservices", "list", "watch")
    (tmp_path / "token").write_text(namespace.token_of("reader"))
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(server.port))
    monkeypatch.setattr("kubernetes.config.incluster_config.SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr("kubernetes.config.incluster_config.SERVICE_CERT_FILENAME", str(server.ca_file))
    source = discover(kubeconfig=None)
    wait_until(lambda: source.found().health.up)


def test_a_watch_from_a_forgotten_version_has_expired(server, namespace):
    api = Api(api_client(server.kubeconfig, None))
    with api.watch(RAY_SERVICES, namespace.name, "", "1") as events, pytest.raises(Expired):
        next(events)


def test_watches_that_end_are_continued_without_another_list(namespace, discover, monkeypatch):
    monkeypatch.setattr("exporter.discovery.kubernetes.api._WATCH_SECONDS", 1)
    verbs, request = [], Api._request
    monkeypatch.setattr(Api, "_request", lambda api, *what: verbs.append(what[:3]) or request(api, *what))
    source = discover()
    wait_until(lambda: verbs.count(("watch", RAY_SERVICES, namespace.name)) > 1)
    add_running(namespace, "web")
    wait_until(lambda: targets(source))
    assert verbs.count(("list", RAY_SERVICES, namespace.name)) == 1


def test_three_shards_cover_300_services_once_and_a_fourth_moves_a_quarter(server, discover):
    fleet = server.namespace("fleet")
    for name in (f"service-{number}" for number in range(300)):
        clusters = {"active": cluster_status(f"{name}-a"), "pending": cluster_status(f"{name}-b")}
        fleet.add_service(name, service_spec("shop"), **clusters)

    def owners(count):
        shards = [discover(namespaces=["fleet"], shard=Shard(i, count)).found() for i in range(count)]
        assert {found.health.services for found in shards} == {300}
        names = [target.name for found in shards for target in found.targets]
        assert len(names) == len(set(names)) == 600
        pairs = {(target.service, i) for i, found in enumerate(shards) for target in found.targets}
        assert len(pairs) == 300  # both clusters of a service are on one shard
        return pairs

    moved = owners(4) - owners(3)
    assert {shard for _, shard in moved} == {3}
    assert 60 <= len(moved) <= 90


def test_no_token_is_read_unless_that_is_switched_on(namespace, discover):
    add_running(namespace, "web", auth=True)
    namespace.set_token("web-a", "CANARY")
    token = token_of(discover(), "web-a")
    assert token.get() is None
    assert "--kubernetes.read-tokens" in token.rejected()


def test_a_cluster_without_auth_is_sent_no_token(namespace, discover):
    add_running(namespace, "web")
    namespace.set_token("web-a", "CANARY")
    assert token_of(discover(read_tokens=True), "web-a").get() is None


@pytest.mark.parametrize(
    ("raycluster_exists", "restarted", "old_token"),
    [(True, False, "old"), (True, True, "old"), (False, False, "old"), (False, True, None)],
)
def test_the_active_cluster_never_gets_the_token_of_an_upgrade(
    namespace, discover, raycluster_exists, restarted, old_token
):
    for name in ("old", "new"):
        namespace.set_token(name, name)
    if raycluster_exists:
        namespace.create("rayclusters", "web-a", spec=cluster_spec("old"))
    add_running(namespace, "web", secret_name="old")
    source = discover(read_tokens=True)
    before = token_of(source, "web-a")

    namespace.set_spec("web", service_spec("shop", secret_name="new"))
    assert token_of(discover(read_tokens=True), "web-a").get() != "new"
    namespace.set_status("web", active=cluster_status("web-a"), pending=cluster_status("web-b"))
    assert token_of(source, "web-b").get() == "new"
    assert token_of(source, "web-a") == before
    assert token_of(discover(read_tokens=True) if restarted else source, "web-a").get() == old_token


class Reader:
    """A cluster's token source on a clock that the test moves."""

    def __init__(self, kubeconfig, namespace):
        self.now = 0
        self.api = Api(api_client(kubeconfig, None))
        self.token = SecretToken(self.api, namespace.name, "web-a", Problems(), lambda: self.now)

    def after(self, seconds):
        self.now += seconds
        self.token.get()
        self.token._reader.join()
        return self.token.get()


def test_a_token_is_read_again_only_after_a_refusal_and_a_pause(server, namespace):
    namespace.set_token("web-a", "first\n")
    reader = Reader(server.kubeconfig, namespace)
    assert reader.token.get() == "first"
    namespace.set_token("web-a", "second")
    assert reader.after(3600) == "first"
    assert f"Secret {namespace.name}/web-a" in reader.token.rejected()
    assert reader.after(0) == "second"

    namespace.set_token("web-a", "third")
    reader.token.rejected()
    assert reader.after(9) == "second"
    assert reader.after(1) == "third"


def test_a_token_that_cannot_be_had_says_why(namespace, account):
    reader = Reader(account, namespace)
    assert reader.token.get() is None
    assert f"does not let the exporter get secrets in namespace {namespace.name}" in reader.token.rejected()

    namespace.grant("reader", "secrets", "get")
    wait_until(lambda: reader.after(10) or f"no Secret {namespace.name}/web-a" in reader.token.rejected())

    namespace.set_token("web-a", "CANARY\nsecond line")
    assert reader.after(10) is None
    assert reader.token.rejected().startswith("Put its token, as one line of ASCII, under the key auth_token")


def test_a_silent_api_server_neither_holds_up_a_poll_nor_costs_the_token(server, namespace, monkeypatch):
    namespace.set_token("web-a", "kept")
    reader = Reader(server.kubeconfig, namespace)
    assert reader.token.get() == "kept"
    reader.token.rejected()
    reader.now += 60
    monkeypatch.setattr("exporter.discovery.kubernetes.api._GET_SECONDS", 1)
    monkeypatch.setattr("exporter.discovery.kubernetes.api._CONNECT_SECONDS", 1)
    with server.frozen():
        began = time.monotonic()
        assert reader.token.get() == "kept"
        assert time.monotonic() - began < 0.9
        assert reader.after(0) == "kept"
    assert "is not answering" in reader.token.rejected()


def test_a_watch_that_goes_silent_is_noticed_and_keeps_its_clusters(server, namespace, discover, monkeypatch):
    monkeypatch.setattr("exporter.discovery.kubernetes.api._WATCH_SECONDS", 1)
    monkeypatch.setattr("exporter.discovery.kubernetes.api._GET_SECONDS", 1)
    add_running(namespace, "web")
    namespace.add_head_service("web-a", 9000)
    source = discover()
    before = source.found()
    with server.frozen():
        wait_until(lambda: not source.found().health.up)
        assert source.found().targets == before.targets
    wait_until(lambda: source.found() == before)
