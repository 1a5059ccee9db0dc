import pytest

from exporter.discovery.kubernetes.rayservice import read_service
from exporter.discovery.kubernetes.tokens import generated_secret_name
from tests.support.kubernetes import cluster_status, condition, ready, service_spec, service_status

OLD = cluster_status("old", "shop")
OLD_IN_UPGRADE = cluster_status("old")  # KubeRay empties its applicationStatuses
NEW = cluster_status("new", exists=False)
ALIAS_BOMB = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
ALIAS_BOMB += "applications: [{args: *a60}]"


def rayservice(spec, generation=1, metadata=None, **status):
    metadata = {"generation": generation, **(metadata or {})}
    return {"metadata": metadata, "spec": spec, "status": service_status(**status)}


def read(*versions):
    service = None
    for version in versions:
        service = read_service(version, service)
    return service


def each(attribute, *versions):
    return {cluster.name: getattr(cluster, attribute) for cluster in read(*versions).clusters}


def test_a_service_without_a_status_has_no_cluster_and_no_problem():
    service = read({"metadata": {}, "spec": service_spec("shop"), "status": None})
    assert (service.clusters, service.problem, service.left_out) == ((), None, False)


def test_a_first_cluster_is_pending_under_the_name_that_its_service_will_have():
    [cluster] = read(rayservice(service_spec("shop"), pending=NEW)).clusters
    assert (cluster.role, cluster.head_service) == ("pending", "new-head-svc")
    assert (cluster.traffic_ratio, cluster.expected) == (0, {"shop"})


def test_during_an_upgrade_the_spec_describes_the_pending_cluster_alone():
    upgrade = rayservice(service_spec("store", secret_name="next"), active=OLD_IN_UPGRADE, pending=NEW)
    assert each("expected", upgrade) == {"old": None, "new": {"store"}}
    auth = each("auth", upgrade)
    assert (auth["old"], auth["new"].secret_name) == (None, "next")


def test_during_a_rollback_the_spec_no_longer_describes_the_pending_cluster():
    conditions = [condition("RollbackInProgress", True, "DesiredClusterSpecChanged")]
    rollback = rayservice(service_spec("shop"), active=OLD, pending=NEW, conditions=conditions)
    assert each("expected", rollback) == each("auth", rollback) == {"old": None, "new": None}


@pytest.mark.parametrize(
    ("applications", "expected"), [(["shop", "added"], {"shop"}), (["renamed"], None), ([], set())]
)
def test_a_spec_that_kuberay_has_not_seen_adds_nothing_to_the_active_cluster(applications, expected):
    changed = rayservice(service_spec(*applications, secret_name="next"), generation=2, active=OLD)
    assert each("expected", changed) == {"old": expected}
    assert each("auth", changed) == {"old": None}


def test_a_missing_application_stays_expected_while_the_observed_generation_is_stale():
    spec = service_spec("shop", "lost")
    versions = [rayservice(spec, generation=generation, active=OLD) for generation in (1, 2, 3)]
    assert each("expected", *versions) == {"old": {"shop", "lost"}}


def test_an_application_added_in_place_is_expected_once_kuberay_has_seen_it():
    changed = rayservice(service_spec("shop", "added"), generation=2, active=OLD, observed=2)
    assert each("expected", changed) == {"old": {"shop", "added"}}


@pytest.mark.parametrize(
    ("active", "pending", "ratios"),
    [(None, None, (1, 0)), (70, 30, (0.7, 0.3)), (0, 100, (0, 1)), (None, 25, (0.75, 0.25))],
)
def test_traffic_follows_an_incremental_upgrade(active, pending, ratios):
    upgrade = rayservice(
        service_spec("shop"),
        active=cluster_status("old", trafficRoutedPercent=active),
        pending=cluster_status("new", trafficRoutedPercent=pending),
    )
    assert tuple(each("traffic_ratio", upgrade).values()) == ratios


def test_a_cluster_named_as_both_active_and_pending_is_active():
    assert each("role", rayservice(service_spec("shop"), active=OLD, pending=OLD)) == {"old": "active"}


@pytest.mark.parametrize(
    "raw",
    [
        rayservice(service_spec("shop", suspend=True), active=OLD),
        rayservice(service_spec("shop", managedBy="kueue.x-k8s.io/multikueue"), active=OLD),
        rayservice(service_spec("shop"), metadata={"deletionTimestamp": "2026-01-01T00:00:00Z"}, active=OLD),
        rayservice(service_spec("shop"), conditions=[condition("Suspending", True, "SuspendInProgress")]),
    ],
    ids=["suspended", "elsewhere", "being deleted", "resumed too early"],
)
def test_a_service_that_is_not_meant_to_run_here_is_left_out(raw):
    service = read(rayservice(service_spec("shop"), active=OLD), raw)
    assert (service.left_out, service.clusters) == (True, ())


@pytest.mark.parametrize(
    ("config", "names"),
    [
        ("applications:\n- import_path: a:app", {"default"}),
        ("base: &base {name: merged}\napplications: [{<<: *base}]", {"merged"}),
        ("", set()),
    ],
)
def test_applications_are_named_as_ray_names_them(config, names):
    assert each("expected", rayservice({"serveConfigV2": config}, active=OLD)) == {"old": names}


@pytest.mark.parametrize(
    "config",
    [
        "applications: [CANARY",
        "CANARY",
        "applications: CANARY",
        "applications: [{name: 7}]",
        'applications: [{name: "\\ud800"}]',
        "applications: [{name: !!timestamp 2026-99-99}]",
        "applications: &loop [*loop]",
        pytest.param(ALIAS_BOMB, id="aliases"),
        pytest.param("[" * 1000, id="deep"),
        {"applications": []},
    ],
)
def test_a_bad_serve_config_costs_only_the_expected_applications(config):
    raw = rayservice({"serveConfigV2": config}, active=OLD, pending=NEW)
    assert each("expected", raw) == {"old": None, "new": None}
    assert read(raw).problem == "spec.serveConfigV2 is not a Serve config; its clusters are still watched"


@pytest.mark.parametrize(
    ("active", "place"),
    [
        ("CANARY", ""),
        ({"rayClusterName": "../CANARY"}, ".rayClusterName"),
        ({"rayClusterName": "old\n"}, ".rayClusterName"),
        (OLD | {"trafficRoutedPercent": 101}, ".trafficRoutedPercent"),
        (
            OLD | {"rayClusterStatus": {"head": {"serviceName": "a.test/"}}},
            ".rayClusterStatus.head.serviceName",
        ),
    ],
)
def test_a_malformed_service_keeps_its_last_good_form(active, place):
    good, bad = (rayservice(service_spec("shop"), active=status) for status in (OLD, active))
    service = read(good, bad)
    assert service.clusters == read(good).clusters
    assert service.problem == f"status.activeServiceStatus{place} is not valid, so changes to it are ignored"
    assert read(good, bad, good) == read(good)


@pytest.mark.parametrize(
    ("cluster", "secret"),
    [("shop-x7k2p", "shop-x7k2p"), ("3d-abc", "rd-abc"), ("abc-" + "x" * 49, "r" + "x" * 49)],
)
def test_a_generated_secret_has_the_name_that_kuberay_gives_it(cluster, secret):
    assert generated_secret_name(cluster) == secret


SHOP = service_spec("shop")
SERVING = rayservice(SHOP, active=OLD, conditions=ready("NonZeroServeEndpoints"))


def facts(*versions):
    state = read(*versions).state
    return {name for name in ("has_served", "no_endpoints", "invalid") if getattr(state, name)}


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ({}, set()),
        ({"pending": NEW, "conditions": ready("Initializing")}, set()),
        ({"conditions": ready("InitializingTimeout")}, set()),
        ({"active": OLD, "conditions": ready("Initializing")}, {"has_served"}),
        ({"active": OLD, "conditions": ready("NonZeroServeEndpoints")}, {"has_served"}),
        ({"active": OLD, "conditions": ready("ZeroServeEndpoints")}, {"has_served", "no_endpoints"}),
        ({"pending": NEW, "conditions": ready("ZeroServeEndpoints")}, {"has_served", "no_endpoints"}),
        ({"observed": None, "conditions": ready("ValidationFailed")}, {"invalid"}),
        ({"active": OLD, "conditions": ready("ValidationFailed", 1)}, {"has_served", "invalid"}),
    ],
)
def test_the_first_sight_of_a_service_gives_its_state(status, expected):
    assert facts(rayservice(SHOP, **status)) == expected


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ({"pending": NEW, "conditions": ready("ValidationFailed")}, set()),
        ({"pending": NEW, "conditions": ready("ValidationFailed", 1)}, set()),
        ({"active": OLD, "conditions": ready("ValidationFailed", 1)}, {"has_served", "no_endpoints"}),
    ],
)
def test_a_refusal_that_kuberay_leaves_on_a_mended_service_only_means_no_endpoints(status, expected):
    assert facts(rayservice(SHOP, generation=3, observed=3, **status)) == expected


def test_a_service_has_served_until_it_starts_anew():
    assert facts(SERVING, rayservice(SHOP, pending=NEW)) == {"has_served"}
    assert not facts(SERVING, rayservice(SHOP, pending=NEW, metadata={"uid": "made again"}))
    assert not facts(SERVING, rayservice(SHOP, pending=NEW, conditions=ready("Initializing")))
    assert not facts(SERVING, rayservice(SHOP | {"suspend": True}), rayservice(SHOP, pending=NEW))


@pytest.mark.parametrize(
    ("status", "upgrade", "described"),
    [
        ({"pending": NEW}, None, {"new"}),
        ({"active": OLD}, None, {"old"}),
        ({"active": OLD, "generation": 2}, None, {"old"}),
        ({"active": OLD, "generation": 2, "conditions": ready("ValidationFailed", 1)}, None, set()),
        ({"active": OLD, "pending": NEW}, "upgrading", {"new"}),
        (
            {"active": OLD, "pending": NEW, "conditions": [condition("RollbackInProgress", True, "Changed")]},
            "rolling_back",
            set(),
        ),
    ],
)
def test_only_the_cluster_that_the_spec_describes_has_wanted_configs(status, upgrade, described):
    raw = rayservice(SHOP, **status)
    wanted = {name: configs for name, configs in each("wanted_configs", raw).items() if configs}
    assert wanted == {name: {"shop": {"name": "shop", "import_path": "shop:app"}} for name in described}
    assert read(raw).state.upgrade == upgrade
