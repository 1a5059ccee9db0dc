"""What KubeRay's status does not show while it is frozen: endpoints, and a cluster that Kueue suspends."""

from exporter.discovery.kubernetes.api import Api
from exporter.discovery.kubernetes.credentials import api_client
from exporter.discovery.kubernetes.problems import Problems
from exporter.discovery.kubernetes.suspensions import Suspensions
from tests.support.kubernetes import cluster_spec, cluster_status, ready, serve_labels, service_spec
from tests.support.programs import wait_until


def add(namespace, name, reason, **clusters):
    clusters = {"active": cluster_status(f"{name}-a")} | clusters
    namespace.add_service(name, service_spec(), conditions=ready(reason, 1) if reason else [], **clusters)


def cut_off(source):
    return {target.service for target in source.found().targets if target.service_state.no_endpoints}


def suspended(source):
    return {target.name for target in source.found().targets if target.suspended}


def test_the_slices_overrule_a_frozen_status_from_the_start(namespace, discover):
    services = {
        "config-rejected": ("NonZeroServeEndpoints", [False, False]),
        "invalid": ("ValidationFailed", []),
        "invalid-but-serving": ("ValidationFailed", [False, True]),
        "back-again": ("ZeroServeEndpoints", [True]),
        "readiness-unsaid": ("ZeroServeEndpoints", [None]),
        "just-promoted": ("Initializing", []),
        "two-slices": ("NonZeroServeEndpoints", [False]),
    }
    for name, (reason, readiness) in services.items():
        add(namespace, name, reason)
        namespace.set_endpoints(name, *readiness)
    namespace.set_endpoints("two-slices", True, name="another")
    add(namespace, "unlabelled", "NonZeroServeEndpoints")
    assert cut_off(discover()) == {"config-rejected", "invalid"}


def test_the_slices_that_kubernetes_itself_writes_are_followed(server, namespace, discover):
    def set_pod(is_ready):
        status = {"podIPs": [{"ip": "10.1.0.1"}], "conditions": [{"type": "Ready", "status": str(is_ready)}]}
        namespace.request("PATCH", "pods/head/status", {"status": status | {"podIP": "10.1.0.1"}})

    add(namespace, "web", "ZeroServeEndpoints")
    selector = {"ray.io/cluster": "web-a", "ray.io/serve": "true"}
    namespace.create("serviceaccounts", "default")
    namespace.create("pods", "head", selector, **cluster_spec()["headGroupSpec"]["template"])
    server.request("POST", "/api/v1/nodes", {"metadata": {"name": namespace.name}})
    namespace.request(
        "POST", "pods/head/binding", {"metadata": {"name": "head"}, "target": {"name": namespace.name}}
    )
    set_pod(True)
    spec = {"selector": selector, "ports": [{"name": "serve", "port": 8000}]}
    namespace.create("services", "a-name-of-its-own", serve_labels("web"), spec=spec)
    source = discover()
    with server.controllers("endpointslice"):
        wait_until(lambda: not cut_off(source))
        namespace.set_status("web", active=cluster_status("web-a"), conditions=ready("ValidationFailed", 1))
        set_pod(False)
        wait_until(lambda: cut_off(source) and source.found().targets[0].service_state.invalid)


def test_a_loss_is_seen_without_conditions_and_when_the_service_is_deleted(namespace, discover):
    for name, reason in (("old-kuberay", None), ("deleted", "NonZeroServeEndpoints")):
        add(namespace, name, reason)
        namespace.set_endpoints(name, True)
    source = discover()
    assert not cut_off(source)
    namespace.set_endpoints("old-kuberay")
    namespace.request("DELETE", "endpointslices/deleted")
    wait_until(lambda: cut_off(source) == {"old-kuberay", "deleted"})


def test_in_an_incremental_upgrade_only_clusters_with_traffic_count(namespace, discover):
    for name, percent in (("begun", 0), ("moved", 100)):
        pending = cluster_status(f"{name}-b", trafficRoutedPercent=percent)
        add(namespace, name, "NonZeroServeEndpoints", pending=pending)
        namespace.set_endpoints(f"{name}-a", False)
        namespace.set_endpoints(f"{name}-b", True)
    assert cut_off(discover()) == {"begun"}


def test_with_the_permissions_of_the_first_release_kuberays_word_stands(namespace, discover, account, caplog):
    add(namespace, "web", "ZeroServeEndpoints")
    namespace.set_endpoints("web", True)
    namespace.create("rayclusters", "web-a", spec=cluster_spec() | {"suspend": True})
    namespace.grant("reader", "rayservices", "list", "watch")
    namespace.grant("reader", "services", "get")
    source = discover(kubeconfig=account)
    wait_until(lambda: source.found().health.up)
    assert (cut_off(source), suspended(source)) == ({"web"}, set())

    namespace.grant("reader", "endpointslices", "list", "watch")
    wait_until(lambda: not cut_off(source))
    for refused in ("list endpointslices.discovery.k8s.io", "get rayclusters.ray.io"):
        assert caplog.text.count(f"does not let the exporter {refused}") == 1


def test_a_cluster_that_is_preempted_or_queued_is_known_to_be_suspended(namespace, discover):
    add(namespace, "web", "NonZeroServeEndpoints", pending=cluster_status("queued"))
    namespace.set_endpoints("web", True)
    namespace.create("rayclusters", "web-a", spec=cluster_spec())
    namespace.create("rayclusters", "queued", spec=cluster_spec() | {"suspend": True})
    source = discover()
    assert suspended(source) == {"queued"}

    namespace.request("PATCH", "rayclusters/web-a", {"spec": {"suspend": True}})
    namespace.set_endpoints("web")
    wait_until(lambda: suspended(source) == {"queued", "web-a"})
    namespace.set_endpoints("web", True)
    wait_until(lambda: suspended(source) == {"queued"})


def test_many_suspects_are_asked_about_in_turn_and_again(server, namespace):
    now = 0
    suspensions = Suspensions(Api(api_client(server.kubeconfig, None)), Problems(), lambda: now)
    clusters = [(namespace.name, f"web-{number}") for number in range(7)]
    for _, name in clusters:
        namespace.create("rayclusters", name, spec={"suspend": True})
    suspensions.keep(clusters)

    def count():
        suspensions.look_up()
        return len(suspensions.suspended)

    assert [count(), count()] == [5, 7]
    namespace.request("PATCH", "rayclusters/web-0", {"spec": {"suspend": False}})
    namespace.request("DELETE", "rayclusters/web-1")
    assert count() == 7
    now = 15
    assert count() == 5
