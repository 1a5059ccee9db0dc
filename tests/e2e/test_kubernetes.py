"""The chart on a real API server. The tests stand in for the kubelet and for KubeRay's operator."""

import json
import re

import pytest
import trustme

from tests.support.answers import answer, app, deployment
from tests.support.daemon import cli
from tests.support.fake_ray import FakeRay, reset
from tests.support.helm_release import Release
from tests.support.kubernetes import api_server_running, cluster_spec, cluster_status, ready, service_spec
from tests.support.programs import http, wait_until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with api_server_running(tmp_path_factory.mktemp("kubernetes")) as server:
        yield server


@pytest.fixture
def release(server, tmp_path):
    return Release(server, tmp_path)


def serving(*applications, status="RUNNING"):
    return answer(*(app(name, deployment(), status=status) for name in applications))


def reaching(ray, team):
    return {"namespaces": [team.name], "addressTemplate": ray.address + "/{cluster}"}


def tokens_sent_to(ray):
    names = ("authorization", "x-ray-authorization")
    sent = [value for _, headers in ray.requests for name, value in headers.items() if name.lower() in names]
    return {value.removeprefix("Bearer ") for value in sent}


def counts(metrics, cluster):
    """The cluster's application events that are not 0."""
    samples = metrics.find("application_events_total", ray_cluster=cluster)
    return {(s.labels["application"], s.labels["event"]): s.value for s in samples if s.value}


def expected(metrics, cluster):
    return set(metrics.nonzero("application_expected", "application", ray_cluster=cluster))


def test_a_rayservice_is_followed_from_creation_to_deletion(server, release, stack):
    team = server.namespace()
    discovery = {"namespaces": [team.name], "labels": ["team"], "readTokens": True}
    # Ray's stand-ins take any path. The head Service's port is what tells them apart.
    discovery["addressTemplate"] = "http://127.0.0.1:{port}/{namespace}/{service}"
    notes = release.install({"discovery": discovery, "poll": {"interval": "0.1s"}})
    daemon = release.start_pod(stack)
    daemon.wait_for("exporter_discovery_up", 1)

    def make_cluster(name, first_answer):
        ray = stack.enter_context(FakeRay())
        ray.token, ray.answer = f"CANARY-{name}", first_answer
        team.create("rayclusters", name, spec=cluster_spec(auth=True))
        team.set_token(name, ray.token)
        team.add_head_service(name, ray.port)
        return ray

    def change(ray, name, new_answer):
        ray.answer = new_answer
        return daemon.wait_polls(ray_cluster=name)

    # Creation: the first cluster is pending until it serves.
    first = make_cluster("web-1", serving())
    team.add_service(
        "web", service_spec("shop", auth=True), {"team": "search"}, pending=cluster_status("web-1")
    )
    own_labels = {"ray_namespace": team.name, "ray_service": "web", "team": "search"}
    metrics = daemon.wait_for("up", 1, ray_cluster="web-1", **own_labels)
    assert metrics.value("cluster_info", role="pending") == 1
    assert metrics.value("cluster_traffic_ratio") == 0
    change(first, "web-1", serving("shop"))
    team.set_status("web", active=cluster_status("web-1", "shop"))
    metrics = daemon.wait_for("cluster_info", 1, role="active")
    assert metrics.value("cluster_traffic_ratio") == 1
    assert counts(metrics, "web-1") == {("shop", "created"): 1}

    # An upgrade that renames the application, and fails.
    second = make_cluster("web-2", serving("store", status="DEPLOYING"))
    team.set_spec("web", service_spec("store", auth=True))
    team.set_status("web", active=cluster_status("web-1"), pending=cluster_status("web-2"))
    daemon.wait_for("up", 1, ray_cluster="web-2")
    metrics = change(second, "web-2", serving("store", status="DEPLOY_FAILED"))
    assert counts(metrics, "web-2") == {("store", "deploy_failed"): 1}
    assert metrics.value("cluster_info", ray_cluster="web-2", role="pending") == 1

    # An exporter that starts in the middle of it expects the same of each cluster.
    restarted = release.start_pod(stack)
    for cluster in ("web-1", "web-2"):
        restarted.wait_for("up", 1, ray_cluster=cluster)
    for scrape in (metrics, restarted.metrics()):
        assert (expected(scrape, "web-1"), expected(scrape, "web-2")) == ({"shop"}, {"store"})
    restarted.process.kill()

    # While the API server is away, what happens in Ray still counts, once.
    server.stop()
    daemon.wait_for("exporter_discovery_up", 0)
    change(first, "web-1", serving("shop", status="UNHEALTHY"))
    during = change(first, "web-1", serving("shop"))
    history = {("shop", "created"): 1, ("shop", "unhealthy"): 1, ("shop", "recovered"): 1}
    assert counts(during, "web-1") == history
    server.start()
    daemon.wait_for("exporter_discovery_up", 1)
    after = daemon.wait_polls(ray_cluster="web-2")
    for level in ("cluster", "application", "deployment"):
        assert after.find(f"{level}_events_total") == during.find(f"{level}_events_total")

    # A good upgrade, with a token of its own. Its cluster keeps its history when it is promoted.
    third = make_cluster("web-3", serving())
    team.set_status("web", active=cluster_status("web-1"), pending=cluster_status("web-3"))
    assert daemon.wait_for("up", 1, ray_cluster="web-3").value("up", ray_cluster="web-2") is None
    change(third, "web-3", serving("store"))
    team.set_status("web", active=cluster_status("web-3", "store"))
    metrics = daemon.wait_for("cluster_info", 1, ray_cluster="web-3", role="active")
    assert counts(metrics, "web-3") == {("store", "created"): 1}
    assert expected(metrics, "web-3") == {"store"}
    daemon.wait_for("up", None, ray_cluster="web-1")

    # Deletion takes the gauges and leaves the counters.
    team.request("DELETE", "rayservices/web")
    daemon.wait_for("up", None)
    metrics = daemon.wait_for("exporter_discovered_services", 0)
    assert not metrics.find("application_status")
    assert (counts(metrics, "web-1"), counts(metrics, "web-3")) == (history, {("store", "created"): 1})
    assert not metrics.nonzero("poll_failures_total", "ray_cluster")

    for ray in (first, second, third):
        assert tokens_sent_to(ray) == {ray.token}
    status = daemon.get("/api/v1/status", auth=("", release.token(notes)))
    assert status.ok
    assert "CANARY" not in daemon.log() + metrics.text + status.text


def test_pods_take_their_shard_from_their_name(server, release, stack):
    team = server.namespace("sharded")
    ray = stack.enter_context(FakeRay())
    names = {f"web-{number}" for number in range(12)}
    for name in names:
        team.add_service(name, service_spec(), {"suite": "shards"}, active=cluster_status(f"{name}-a"))
    discovery = {"selector": "suite in (shards)", "addressTemplate": ray.address + "/{cluster}"}
    release.install({"shards": 2, "replicas": 2, "discovery": discovery})

    def services(daemon):
        daemon.wait_for("exporter_discovered_services", len(names))
        return wait_until(lambda: set(daemon.metrics().nonzero("cluster_info", "ray_service")))

    first, second, spare = map(services, [release.start_pod(stack, ordinal) for ordinal in range(3)])
    assert first | second == names
    assert not first & second
    assert spare == first


def test_with_every_option_on_the_pod_is_admitted_and_its_probes_pass(release, stack, tmp_path):
    ray = stack.enter_context(FakeRay())
    ray.token = "ray-token"
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    pems = {"tls.crt": issued.cert_chain_pems[0], "tls.key": issued.private_key_pem}
    namespace = release.namespace
    namespace.create("secrets", "tls", stringData={name: pem.bytes().decode() for name, pem in pems.items()})
    namespace.create("secrets", "web", stringData={"token": "web-token"})
    namespace.set_token("ray.prod", ray.token)

    token_file = "/etc/ray-serve-exporter/secrets/ray.prod/auth_token"
    notes = release.install(
        {
            "replicas": 2,
            "discovery": {"namespaces": [namespace.name]},
            "clusters": [{"name": "fixed", "address": ray.address, "token_file": token_file}],
            "secrets": ["ray.prod"],
            "web": {"tlsSecretName": "tls", "tokenSecret": {"name": "web"}},
            "serviceMonitor": {"enabled": True, "tlsConfig": {"serverName": "exporter"}},
            "prometheusRule": {"enabled": True, "labels": {"release": "stack"}},
            "rayPodMonitor": {"enabled": True, "tokenSecret": {"name": "ray.prod"}},
            "dashboards": {"enabled": True},
            "networkPolicy": {"enabled": True, "egress": [{"ports": [{"port": 8265}]}]},
            "nodeSelector": {"pool": "monitoring"},
            "tolerations": [{"operator": "Exists"}],
        }
    )
    assert "serviceMonitor.labels.release is not set" in notes
    assert "prometheusRule.labels.release is not set" not in notes
    pod = release.pod()
    claim = {"name": "state", "persistentVolumeClaim": {"claimName": "state"}}
    namespace.create("pods", "admitted-as-restricted", spec=pod | {"volumes": [claim, *pod["volumes"]]})

    probes = [
        pod["containers"][0][f"{kind}Probe"]["httpGet"] for kind in ("startup", "liveness", "readiness")
    ]
    [scheme] = {probe["scheme"].lower() for probe in probes}
    daemon = release.start_pod(stack, scheme=scheme)

    def get(path, **headers):
        return http.get(daemon.url + path, verify=str(tmp_path / "ca.pem"), headers=headers, timeout=30)

    for probe in probes:
        wait_until(lambda path=probe["path"]: get(path).ok)
    wait_until(lambda: 'rayserve_up{ray_cluster="fixed"} 1' in get("/metrics").text)
    assert get("/api/v1/status").status_code == 401
    assert get("/api/v1/status", Authorization="Bearer web-token").ok


def test_the_documented_install_shows_errors_to_its_installer_alone(server, release, stack, ray):
    team = server.namespace()
    failed = app("shop", status="DEPLOY_FAILED", message="ModuleNotFoundError: No module named 'torch'")
    ray.answer = answer(failed)
    team.add_service("web", service_spec("shop"), active=cluster_status("web-1"))
    notes = release.install({"discovery": reaching(ray, team), "poll": {"interval": "0.1s"}})
    daemon = release.start_pod(stack)
    metrics = daemon.wait_for("application_status", 1, status="DEPLOY_FAILED")

    assert "torch" in daemon.get("/", auth=("anyone", release.token(notes))).text
    for path in ("/", "/api/v1/status"):
        for stranger in (None, ("anyone", "a guess")):
            assert daemon.get(path, auth=stranger).status_code == 401
    assert "torch" not in metrics.text
    assert release.token(notes) not in notes + daemon.log()


@pytest.mark.parametrize("persistent", [True, False])
def test_an_incident_and_its_link_outlive_the_pod_on_a_claim(server, release, stack, ray, persistent):
    team = server.namespace()
    lost = {"active": cluster_status("web-1"), "conditions": ready("ZeroServeEndpoints")}
    team.add_service("web", service_spec(), **lost)
    values = {"discovery": reaching(ray, team), "poll": {"interval": "0.1s"}, "retention": "7d"}
    notes = release.install(values | {"persistence": {"enabled": persistent}})
    installer = ("anyone", release.token(notes))

    def incidents(daemon):
        return [each["id"] for each in daemon.get("/api/v1/incidents", auth=installer).json()["incidents"]]

    first = release.start_pod(stack)
    [incident] = wait_until(lambda: incidents(first))
    metrics = first.metrics()
    assert metrics.value("exporter_history_up") == 1
    [link] = metrics.nonzero("condition_duration_seconds", "url")
    forwarded = re.search(r"open (\S+)/", notes)[1]
    assert link.startswith(f"{forwarded}/incidents/{incident}")
    first.process.terminate()
    first.process.wait()

    team.set_status("web", active=cluster_status("web-1"), conditions=ready("NonZeroServeEndpoints"))
    second = release.start_pod(stack)
    second.wait_for("up", 1)
    assert (incident in incidents(second)) == persistent
    assert not persistent or second.get(link.removeprefix(forwarded), auth=installer).ok


def test_a_rayservices_history_follows_it_from_cluster_to_cluster(server, start_daemon, stack, tmp_path):
    team = server.namespace()
    flags = [
        "--kubernetes.discovery",
        f"--kubernetes.kubeconfig={server.kubeconfig}",
        f"--kubernetes.namespace={team.name}",
        "--kubernetes.address-template=http://127.0.0.1:{port}",
        f"--storage.path={tmp_path / 'history'}",
        "--poll.interval=0.1s",
    ]
    rays = {name: stack.enter_context(FakeRay(serving("shop"))) for name in ("web-1", "web-2", "other-1")}
    for name, ray in rays.items():
        team.add_head_service(name, ray.port)
    for service in ("web", "other"):
        team.add_service(service, service_spec("shop"), active=cluster_status(f"{service}-1"))

    def crash(daemon, cluster, error):
        daemon.wait_for("cluster_info", 1, ray_cluster=cluster, role="active")
        daemon.wait_for("application_availability", 1, ray_cluster=cluster, availability="serving")
        message = f"A replica failed to start with exception. Retrying. Error:\n{error}"
        model = deployment(replicas={"b": "STARTING"}, status="UNHEALTHY", message=message)
        rays[cluster].answer = answer(app("shop", model, status="UNHEALTHY"))
        daemon.wait_for("application_availability", 1, ray_cluster=cluster, availability="down")

    def incidents(daemon, name):
        found = daemon.get("/api/v1/incidents", params={"cluster": name}).json()["incidents"]
        return [(each["cluster"], each["error"], each["outcome"]) for each in found]

    # The first cluster breaks, and an upgrade is what mends the service.
    first = start_daemon(*flags)
    crash(first, "web-1", "OSError: the first")
    crash(first, "other-1", "OSError: not ours")
    team.set_status("web", active=cluster_status("web-1"), pending=cluster_status("web-2"))
    first.wait_for("up", 1, ray_cluster="web-2")
    team.set_status("web", active=cluster_status("web-2"))
    wait_until(lambda: incidents(first, "web") == [("web-1", "OSError: the first", "replaced")])
    first.process.terminate()
    first.process.wait()

    second = start_daemon(*flags)
    crash(second, "web-2", "OSError: the second")
    both = [("web-2", "OSError: the second", None), ("web-1", "OSError: the first", "replaced")]
    wait_until(lambda: incidents(second, "web") == both)
    assert incidents(second, f"{team.name}/web") == both
    assert incidents(second, "web-1") == both[1:]
    told = cli("history", "--exporter", second.url, "--cluster", "web").stdout
    assert re.findall("OSError: (.*)", told) == ["the first", "the second"]


def test_a_raycluster_without_a_service_is_watched_with_its_token(server, release, stack, ray):
    team = server.namespace()
    ray.token, ray.answer = "CANARY-solo", serving("shop")
    team.create("rayclusters", "solo", {"runs-serve": "true"}, spec=cluster_spec(auth=True))
    team.set_token("solo", ray.token)
    release.install(
        {"discovery": reaching(ray, team) | {"clusterSelector": "runs-serve", "readTokens": True}}
    )
    daemon = release.start_pod(stack)

    [up] = daemon.wait_for("up", 1).find("up")
    assert up.labels == {"ray_cluster": "solo", "ray_namespace": team.name}
    assert daemon.wait_for("exporter_discovery_up", 1).value("cluster_info", role="standalone") == 1


class Watched:
    """A namespace, and the daemon that watches it. All of its clusters are one stand-in for Ray."""

    def __init__(self, team, ray, start_daemon):
        self.team, self.ray, self._start_daemon = team, ray, start_daemon

    def start(self):
        self.daemon = self._start_daemon(
            "--kubernetes.discovery",
            f"--kubernetes.kubeconfig={self.team.server.kubeconfig}",
            f"--kubernetes.namespace={self.team.name}",
            f"--kubernetes.address-template={self.ray.address}/{{cluster}}",
            "--poll.interval=0.1s",
        )

    def expect(self, *conditions):
        """Waits until exactly these hold, each as (service, condition, severity)."""

        def holding():
            samples = self.daemon.metrics().find("condition_duration_seconds")
            held = [sample.labels for sample in samples if sample.value > 0]
            found = {(each["ray_service"], each["condition"], each["severity"]) for each in held}
            assert found == set(conditions)
            return True

        wait_until(holding)


@pytest.fixture
def watched(server, ray, start_daemon):
    ray.answer = answer(
        app("shop", deployment(), deployed_app_config={"name": "shop", "import_path": "shop:app"})
    )
    return Watched(server.namespace(), ray, start_daemon)


def test_a_service_that_loses_its_endpoints_is_an_outage_though_ray_says_running(watched):
    team, active = watched.team, cluster_status("web-1", "shop")
    shop = service_spec("shop")
    team.add_service("web", shop, active=active, conditions=ready("ZeroServeEndpoints"))
    team.add_service("new", shop, pending=cluster_status("new-1"), conditions=ready("Initializing"))
    team.add_service("promoted", shop, active=cluster_status("promoted-1"), conditions=ready("Initializing"))
    asleep = {"active": cluster_status("asleep-1"), "conditions": ready("ZeroServeEndpoints")}
    team.add_service("asleep", shop | {"suspend": True}, **asleep)

    watched.start()  # during the outage
    for cluster in ("web-1", "new-1", "promoted-1"):
        watched.daemon.wait_for("up", 1, ray_cluster=cluster)
    watched.expect(("web", "no_endpoints", "critical"))
    assert "no_endpoints" in watched.daemon.get("/api/v1/status?cluster=web").text

    team.set_status("web", active=active, conditions=ready("NonZeroServeEndpoints"))
    watched.expect()
    team.set_status(
        "web", active=active, pending=cluster_status("web-2"), conditions=ready("ZeroServeEndpoints")
    )
    watched.daemon.wait_for("up", 1, ray_cluster="web-2")
    watched.expect(("web", "no_endpoints", "critical"))
    [held] = watched.daemon.metrics().find("condition_duration_seconds", condition="no_endpoints")
    assert held.labels["ray_cluster"] == "web-1"


def test_with_the_charts_role_an_outage_is_seen_while_the_status_is_frozen(watched, release, stack):
    team, frozen = watched.team, ready("NonZeroServeEndpoints")
    team.add_service("web", service_spec("shop"), active=cluster_status("web-1", "shop"), conditions=frozen)
    team.create("rayclusters", "web-1", spec=cluster_spec())
    team.set_endpoints("web", False)
    release.install({"discovery": reaching(watched.ray, team), "poll": {"interval": "0.1s"}})
    daemon = watched.daemon = release.start_pod(stack)
    watched.expect(("web", "no_endpoints", "critical"))
    team.set_endpoints("web", True)
    watched.expect()

    # Kueue preempts the cluster, and KubeRay deletes its pods.
    team.request("PATCH", "rayclusters/web-1", {"spec": {"suspend": True}})
    team.set_endpoints("web")
    watched.ray.answer = reset
    watched.expect(("web", "unreachable", "critical"))
    wait_until(lambda: daemon.metrics().find("condition_duration_seconds", reason="suspended"))
    assert "does not let" not in daemon.log()


def test_an_outage_that_ray_shows_too_is_one_critical_condition(watched):
    watched.ray.answer = (503, "")
    lost = {"active": cluster_status("web-1"), "conditions": ready("ZeroServeEndpoints")}
    watched.team.add_service("web", service_spec("shop"), **lost)
    watched.start()
    watched.daemon.wait_polls()
    watched.expect(("web", "unreachable", "critical"))


def test_a_service_that_kuberay_refuses_or_gives_no_cluster_is_a_warning(watched):
    team, shop = watched.team, service_spec("shop")
    team.add_service("refused", shop, observed=None, conditions=ready("ValidationFailed"))
    team.add_service(
        "edited", shop, active=cluster_status("edited-1"), conditions=ready("ValidationFailed", 1)
    )
    team.add_service("timed-out", shop, conditions=ready("InitializingTimeout"))
    team.create("rayservices", "ignored", spec=shop)
    watched.start()
    watched.expect(
        ("refused", "service_invalid", "warning"),
        ("edited", "service_invalid", "warning"),
        ("timed-out", "no_cluster", "warning"),
        ("ignored", "no_cluster", "warning"),
    )

    team.set_status("refused", pending=cluster_status("refused-1"), conditions=ready("ValidationFailed"))
    team.set_status("edited", active=cluster_status("edited-1"), conditions=ready("NonZeroServeEndpoints"))
    team.request("DELETE", "rayservices/timed-out")
    team.set_status("ignored", pending=cluster_status("ignored-1"), conditions=ready("Initializing"))
    watched.expect()


SHOP = {"name": "shop", "import_path": "shop:app", "runtime_env": {"env_vars": {"KEY": "CANARY-1"}}}
CHANGES = {
    "changed-value": [SHOP | {"runtime_env": {"env_vars": {"KEY": "CANARY-2"}}}],
    "added-key": [SHOP | {"deployments": [{"name": "Model", "num_replicas": 2, "autoscaling_config": {}}]}],
    "removed-key": [SHOP | {"runtime_env": {"env_vars": {}}}],
    "added-application": [SHOP, {"name": "added", "import_path": "added:app"}],
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_config_that_never_reaches_ray_is_a_warning(watched, change):
    def spec(applications):
        return service_spec() | {"serveConfigV2": json.dumps({"applications": applications})}

    def run(applications):
        apps = [app(config["name"], deployment(), deployed_app_config=config) for config in applications]
        watched.ray.answer = answer(*apps)

    serves = {"active": cluster_status("web-1", "shop"), "conditions": ready("NonZeroServeEndpoints")}
    watched.team.add_service("web", spec([SHOP]), **serves)
    run([SHOP])
    watched.start()
    daemon = watched.daemon
    daemon.wait_for("up", 1)
    watched.expect()

    # When Ray rejects a config, KubeRay leaves the status as it was.
    watched.team.set_spec("web", spec(CHANGES[change]))
    watched.expect(("web", "config_not_applied", "warning"))
    assert "CANARY" not in daemon.log() + daemon.metrics().text + daemon.get("/api/v1/status").text

    run(CHANGES[change])
    watched.expect()
