"""What the Fleet and Application dashboards say of states that the recordings lack."""

import pytest

from exporter.discovery.sharding import Shard
from exporter.discovery.source import DiscoveryHealth, ReloadHealth
from tests.grafana.boards import PANELS, overrides
from tests.grafana.history import EPOCH, Cluster, backfilled, scripted
from tests.grafana.viewer import Viewer
from tests.support.answers import NO_CONTROLLER, answer, app, deployment

BROKEN = "fleet/What is broken"
ODD_NAME = 'it\'s "a\\b" (v1.2+) [x|y] $1 & #/é'
UNKNOWN = -1

WELL = answer(app("shop", deployment(), deployment("Idle", "", bounds=(0, 2))))
FAILED = answer(app(status="DEPLOY_FAILED", message="It broke."))
RETRYING = answer(app(status="DEPLOYING"))
WAITING = deployment(
    replicas={"a": "RUNNING", "b": "STARTING"}, status="UPSCALING", message="to be scheduled"
)
PENDING = {"name": "new", "namespace": "prod", "service": "store", "role": "pending", "traffic_ratio": 0}
ACTIVE = {**PENDING, "name": "old", "role": "active", "traffic_ratio": 1}


def after_a_minute(said, **target):
    return Cluster({0: WELL, 60: said}, target)


# The cluster, and the rows at second 200: severity, application, status, reason and duration.
ROWS = {
    "well": (after_a_minute(WELL), [("Fine", None, "Nothing is broken", None, UNKNOWN)]),
    "failed": (after_a_minute(FAILED), [("Failing", "shop", "DEPLOY_FAILED", "other", 140)]),
    "retried": (
        Cluster({0: WELL, 60: FAILED, 120: RETRYING}),
        [("Failing", "shop", "DEPLOY_FAILED", "other", 140)],
    ),
    "deploying": (after_a_minute(RETRYING), [("In progress", "shop", "DEPLOYING", None, 140)]),
    "new status": (
        after_a_minute(answer(app(status="PAUSED"))),
        [("In progress", "shop", "PAUSED", None, 140)],
    ),
    "waiting": (
        after_a_minute(answer(app("shop", WAITING))),
        [("Warning", "shop", "RUNNING", "not_scheduled", UNKNOWN)],
    ),
    "empty": (
        after_a_minute(answer(app("shop", deployment(replicas="", target=2)))),
        [("Warning", "shop", "NO_REPLICAS", None, UNKNOWN)],
    ),
    "missing": (
        after_a_minute(answer(), expected=frozenset({"shop"})),
        [("Failing", "shop", "MISSING", None, UNKNOWN)],
    ),
    "unreachable": (
        after_a_minute(None, expected=frozenset({"shop"})),
        [("Failing", None, "UNREACHABLE", "unreachable", 145)],
    ),
    "never reached": (Cluster({0: None}), [("Failing", None, "UNREACHABLE", "unreachable", UNKNOWN)]),
    "no controller": (after_a_minute(NO_CONTROLLER), [("Failing", None, "NO_CONTROLLER", None, UNKNOWN)]),
    "no traffic": (after_a_minute(FAILED, **PENDING), [("Warning", "shop", "DEPLOY_FAILED", "other", 140)]),
    "proxy": (
        after_a_minute(answer(proxies=["UNHEALTHY", "DRAINING"])),
        [("Warning", None, "PROXY_UNHEALTHY", None, UNKNOWN)],
    ),
    "unreadable": (
        after_a_minute(answer(app(status=[]))),
        [("Warning", None, "UNREADABLE_APPLICATIONS", None, UNKNOWN)],
    ),
}


def history():
    well = Cluster({0: WELL})
    for job, (cluster, _) in ROWS.items():
        yield from scripted(job, cluster, stop=240)
        yield from scripted(job, cluster, stop=240, start=95, instance="later")
    sick = {
        "reload": ReloadHealth(1, "invalid"),
        "discovery": DiscoveryHealth(False, 1, 0),
        "shard": Shard(0, 2),
    }
    yield from scripted("sick exporter", well, **sick)
    yield from scripted("no clusters")
    yield from scripted("one is cut off", well)
    yield from scripted("one is cut off", Cluster({0: None}), instance="[::1]:9265")
    starting = deployment(replicas={"a": "STARTING"}, status="UPDATING")
    yield from scripted("disagree", Cluster({0: answer(app("shop", starting, status="DEPLOYING"))}))
    yield from scripted("disagree", Cluster({0: answer(app("shop", deployment()))}), instance="b", start=5)
    yield from scripted("upgrade", Cluster({0: WELL}, ACTIVE), Cluster({0: None}, PENDING), well)
    yield from scripted("namesakes", after_a_minute(FAILED), after_a_minute(WELL, namespace="prod"))
    yield from scripted("brief", Cluster({0: WELL, 100: FAILED, 115: WELL}))
    odd = answer(
        app(ODD_NAME, deployment(ODD_NAME, "ab")), app("a.c", deployment()), app("abc", deployment())
    )
    yield from scripted("odd names", Cluster({0: answer(), 30: odd}, {"name": ODD_NAME}))


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    with backfilled(tmp_path_factory.mktemp("states"), history()) as address:
        yield Viewer(address, EPOCH, EPOCH + 200)


def broken(viewer, job):
    (severities,) = overrides(PANELS[BROKEN])["Severity"]["mappings"]
    rows = viewer.choosing(job=job).rows(BROKEN, "severity", "application", "status", "reason")
    return [(severities["options"][row[0]]["text"], *row[1:], seconds) for row, seconds in rows.items()]


@pytest.mark.parametrize("job", ROWS)
def test_one_fault_is_one_row_though_a_replica_started_after_it(viewer, job):
    assert broken(viewer, job) == ROWS[job][1]


def test_failures_sort_first_and_then_the_longest():
    panel = PANELS[BROKEN]
    sorts = [each["options"]["sort"] for each in panel["transformations"] if each["id"] == "sortBy"]
    assert sorts == [[{"field": "Value", "desc": True}], [{"field": "severity", "desc": True}]]
    (severities,) = overrides(panel)["Severity"]["mappings"]
    assert severities["options"][max(severities["options"])]["text"] == "Failing"


@pytest.mark.parametrize("job", ["no clusters", "nobody"])
def test_without_data_nothing_says_that_all_is_well(viewer, job):
    assert broken(viewer, job) == []


def test_an_exporter_that_may_be_missing_clusters_does_not_say_that_all_is_well(viewer):
    statuses = {row[2] for row in broken(viewer, "sick exporter")}
    assert statuses == {"CONFIG_NOT_RELOADED", "DISCOVERY_FAILING", "SHARD_NOT_SHOWN"}


def test_one_replica_that_reaches_a_cluster_is_enough(viewer):
    assert broken(viewer, "one is cut off") == ROWS["well"][1]
    assert broken(viewer.choosing(instance="[::1]:9265"), "one is cut off") == ROWS["never reached"][1]


def test_replicas_that_disagree_count_nothing_twice(viewer):
    viewer = viewer.choosing(job="disagree", application="shop")
    for name in ("fleet/Applications by status", "fleet/Deployments by status"):
        assert sorted(viewer.rows(name, "status").values()) == [0, 0, 0, 0, 0, 1]
    for name in ("application/Application", "application/Deployments"):
        assert len(viewer.panel(name)) == 1
    states = viewer.panel("application/Replicas of $deployment")
    assert sum(float(series["values"][-1][1]) for series in states) == 1


def test_active_and_pending_clusters_show_beside_a_static_one(viewer):
    viewer = viewer.choosing(job="upgrade")
    (states,) = overrides(PANELS["fleet/Clusters"])["State"]["mappings"]
    rows = viewer.rows("fleet/Clusters", "ray_service", "ray_cluster", "role")
    assert {row: states["options"][f"{code:.0f}"]["text"] for row, code in rows.items()} == {
        ("store", "old", "active"): "OK",
        ("store", "new", "pending"): "UNREACHABLE",
        (None, "default", "standalone"): "OK",
    }
    assert viewer.options("fleet", "namespace") == ["prod"]
    assert viewer.options("fleet", "service") == ["store"]
    assert viewer.choosing(service="store").options("fleet", "cluster") == ["new", "old"]


def test_clusters_of_one_name_stay_apart(viewer):
    viewer = viewer.choosing(job="namesakes")
    assert list(viewer.rows(BROKEN, "ray_namespace", "application")) == [(None, "shop")]
    counts = viewer.rows("fleet/Applications by status", "status")
    assert counts["RUNNING",] == counts["DEPLOY_FAILED",] == 1
    paths = {series["metric"]["path"] for series in viewer.panel("fleet/Application status")}
    assert paths == {"default/shop", "prod/default/shop"}


def shown(viewer, name):
    (mapping,) = PANELS[name]["fieldConfig"]["defaults"]["mappings"]
    return {mapping["options"][code]["text"] for series in viewer.panel(name) for _, code in series["values"]}


def test_a_brief_failure_shows_in_a_timeline_of_a_whole_day(viewer):
    day = viewer.choosing(job="brief").between(EPOCH - 86400, EPOCH + 600)
    assert shown(day, "fleet/Application status") == {"RUNNING", "DEPLOY_FAILED"}


def test_an_unknown_status_leaves_no_hole(viewer):
    viewer = viewer.choosing(job="new status")
    assert shown(viewer, "fleet/Application status") == {"RUNNING", "OTHER"}
    assert viewer.rows("fleet/Applications by status", "status")["PAUSED",] == 1


def test_a_name_is_never_read_as_a_pattern_or_as_the_end_of_a_string(viewer):
    viewer = viewer.choosing(job="odd names", cluster=ODD_NAME, application=ODD_NAME, deployment=ODD_NAME)
    assert viewer.options("application", "deployment") == [ODD_NAME]
    for name in PANELS:
        assert viewer.panel(name) or name.startswith("events/Exporter "), name
    assert viewer.rows("application/Deployments", "application", "deployment") == {(ODD_NAME, ODD_NAME): 2}
    assert list(viewer.choosing(application="a.c").rows("application/Application", "application")) == [
        ("a.c",)
    ]
