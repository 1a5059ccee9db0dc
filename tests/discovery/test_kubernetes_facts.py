"""KubeRay's word on a service, and RayClusters that stand alone, from a real API server."""

import logging
import time

import pytest

from exporter.discovery.sharding import Shard
from exporter.discovery.source import DiscoveryHealth
from exporter.discovery.target import ServiceState
from exporter.errors import UserError
from tests.support.kubernetes import cluster_spec, cluster_status, condition, ready, service_spec
from tests.support.programs import wait_until

IMAGES = frozenset({"rayproject/ray"})
SERVES = {"serves": "yes"}


def targets(source):
    return {target.name: target for target in source.found().targets}


def test_both_clusters_of_a_service_carry_its_state(namespace, discover):
    clusters = {"active": cluster_status("old"), "pending": cluster_status("new")}
    namespace.add_service("web", service_spec("shop"), **clusters, conditions=ready("ZeroServeEndpoints"))
    state = ServiceState(upgrade="upgrading", has_served=True, no_endpoints=True, images=IMAGES)
    assert [target.service_state for target in discover().found().targets] == [state, state]


def test_wanted_configs_show_nowhere_and_a_change_that_means_nothing_changes_nothing(
    namespace, discover, caplog
):
    caplog.set_level(logging.DEBUG)
    config = "applications: [{import_path: a:app, runtime_env: {env_vars: {KEY: CANARY}}}]"
    namespace.add_service("web", {"serveConfigV2": config}, active=cluster_status("web-a"))
    source = discover()
    before = targets(source)["web-a"]
    assert before.wanted_configs["default"]["runtime_env"] == {"env_vars": {"KEY": "CANARY"}}

    namespace.set_status("web", active=cluster_status("web-a"), numServeEndpoints=3)
    namespace.add_service("later", service_spec(), active=cluster_status("later-a"))
    wait_until(lambda: "later-a" in targets(source))
    assert targets(source)["web-a"] == before
    assert "CANARY" not in repr(source.found()) + repr(vars(source)) + caplog.text


def test_a_service_that_names_no_cluster_is_told_of_by_one_shard(namespace, discover):
    refused = {"observed": None, "conditions": ready("ValidationFailed")}
    namespace.add_service("refused", service_spec("shop"), {"team": "search"}, **refused)
    namespace.create("rayservices", "untouched", spec=service_spec("shop"))
    namespace.add_service("asleep", service_spec("shop", suspend=True))
    namespace.create("rayservices", "junk", spec="junk")
    sources = [discover(labels=["team"], shard=Shard(index, 2)) for index in range(2)]

    def clusterless():
        found = [service for source in sources for service in source.found().clusterless]
        return sorted(found, key=lambda service: service.name)

    assert [(each.namespace, each.name, each.labels, each.state) for each in clusterless()] == [
        (namespace.name, "refused", {"team": "search"}, ServiceState(invalid=True, images=IMAGES)),
        (namespace.name, "untouched", {}, ServiceState(images=IMAGES)),
    ]
    assert clusterless()[0].created == pytest.approx(time.time(), abs=120)

    namespace.set_status("untouched", pending=cluster_status("first", exists=False))
    wait_until(lambda: [service.name for service in clusterless()] == ["refused"])


def test_rayclusters_are_found_only_by_their_own_selector(namespace, discover):
    namespace.create("rayclusters", "solo", SERVES | {"team": "search"}, spec=cluster_spec("solo-token"))
    namespace.create("rayclusters", "training", spec=cluster_spec())
    namespace.set_token("solo-token", "its token")
    namespace.add_head_service("solo", 9000)
    assert not discover(selector="serves").found().targets

    source = discover(cluster_selector="serves", selector="other", labels=["team"], read_tokens=True)
    [target] = source.found().targets
    assert target.series_labels == {"ray_cluster": "solo", "ray_namespace": namespace.name, "team": "search"}
    assert (target.role, target.traffic_ratio, target.service_state) == ("standalone", 1, None)
    assert target.endpoint.address == f"http://solo-head-svc.{namespace.name}.svc:9000"
    assert target.endpoint.token.get() == "its token"
    assert source.found().health == DiscoveryHealth(up=True, services=1, unreadable_services=0)

    namespace.set_cluster_status("solo", head={"serviceName": "renamed"})
    wait_until(lambda: targets(source)["solo"].endpoint.address.startswith("http://renamed."))
    namespace.request("PATCH", "rayclusters/solo", {"spec": {"suspend": True}})
    wait_until(lambda: not targets(source))


def test_a_raycluster_of_a_service_is_never_standalone_on_any_shard(namespace, discover):
    alone = [f"solo-{number}" for number in range(6)]
    for name in ("web-a", "web-retired", *alone):
        namespace.create("rayclusters", name, SERVES, spec=cluster_spec())
    owner = {"apiVersion": "ray.io/v1", "kind": "RayService", "name": "web", "uid": "1"}
    namespace.request("PATCH", "rayclusters/web-retired", {"metadata": {"ownerReferences": [owner]}})
    namespace.add_service("web", service_spec(), active=cluster_status("web-a"))

    shards = [discover(cluster_selector="serves", shard=Shard(i, 3)).found().targets for i in range(3)]
    roles = sorted((target.name, target.role) for shard in shards for target in shard)
    assert roles == [*((name, "standalone") for name in alone), ("web-a", "active")]


def test_a_raycluster_takes_no_traffic_until_its_head_is_first_ready(namespace, discover):
    def set_head(is_ready, service):
        conditions = [
            condition("RayClusterProvisioned", False, "-"),
            condition("HeadPodReady", is_ready, "-"),
        ]
        namespace.set_cluster_status("solo", conditions=conditions, head={"serviceName": service})
        wait_until(lambda: f"//{service}." in targets(source)["solo"].endpoint.address)
        return targets(source)["solo"].traffic_ratio

    namespace.create("rayclusters", "solo", SERVES, spec=cluster_spec())
    source = discover(cluster_selector="serves")
    assert [set_head(False, "starting"), set_head(True, "ready"), set_head(False, "lost")] == [0, 1, 1]


def test_rayclusters_that_may_not_be_listed_hide_no_service(namespace, discover, account, caplog):
    namespace.add_service("web", service_spec(), active=cluster_status("web-a"))
    namespace.grant("reader", "rayservices", "list", "watch")
    source = discover(kubeconfig=account, cluster_selector="serves")
    wait_until(lambda: set(targets(source)) == {"web-a"})
    assert not source.found().health.up
    assert "does not let the exporter list rayclusters.ray.io" in caplog.text


def test_a_bad_cluster_selector_names_its_flag(discover):
    with pytest.raises(UserError, match=r"^--kubernetes.cluster-selector: 'a: b' is not a label selector"):
        discover(cluster_selector="a: b")
