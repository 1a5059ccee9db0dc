"""What the Fleet and Application dashboards say of states that the recordings lack."""

import pytest

from exporter.discovery.sharding import Shard
from exporter.discovery.source import DiscoveryHealth, ReloadHealth
from tests.grafana.boards import OF_RAY, PANELS, overrides
from tests.grafana.history import EPOCH, Cluster, backfilled, scripted
from tests.grafana.viewer import Viewer
from tests.support.answers import NO_CONTROLLER, answer, app, deployment
from tests.support.story import EXTERNAL_URL

BROKEN = "fleet/What is broken"
ODD_NAME = 'it\'s "a\\b" (v1.2+) [x|y] $1 & #/é'
FINE = ("well", "Nothing in sight is broken", None, None)

WELL = answer(app("shop", deployment(), deployment("Idle", "", bounds=(0, 2))))
FAILED = answer(app(status="DEPLOY_FAILED", message="It broke."))
DOWN = answer(app("shop", deployment(replicas="", target=1)))
PENDING = {"name": "new", "namespace": "prod", "service": "store", "role": "pending", "traffic_ratio": 0}
ACTIVE = {**PENDING, "name": "old", "role": "active", "traffic_ratio": 1}


def after_a_minute(said, **target):
    return Cluster({0: WELL, 60: said}, target)


# The cluster, and the rows at second 200: severity, condition, application and duration.
ROWS = {
    "well": (after_a_minute(WELL), [FINE]),
    "mended": (Cluster({0: WELL, 60: DOWN, 150: WELL}), [FINE]),
    "down": (after_a_minute(DOWN), [("critical", "down", "shop", 135)]),
    "missing": (
        after_a_minute(answer(), expected=frozenset({"shop"})),
        [("critical", "missing", "shop", 135)],
    ),
    "unreachable": (after_a_minute(None), [("critical", "unreachable", None, 135)]),
    "no controller": (after_a_minute(NO_CONTROLLER), [("critical", "no_controller", None, 135)]),
    "no traffic": (after_a_minute(DOWN, **PENDING), [("warning", "down", "shop", 135)]),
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
        "stalled": True,
    }
    yield from scripted("sick exporter", well, **sick)
    yield from scripted("no clusters")
    yield from scripted("one is cut off", well)
    yield from scripted("one is cut off", Cluster({0: None}), instance="[::1]:9265")
    yield from scripted("one finds no controller", well)
    yield from scripted("one finds no controller", Cluster({0: NO_CONTROLLER}), instance="b")
    yield from scripted("new status", after_a_minute(answer(app(status="PAUSED"))))
    starting = deployment(replicas={"a": "STARTING"}, status="UPDATING")
    yield from scripted("disagree", Cluster({0: answer(app("shop", starting, status="DEPLOYING"))}))
    yield from scripted("disagree", Cluster({0: answer(app("shop", deployment()))}), instance="b", start=5)
    yield from scripted("upgrade", Cluster({0: WELL}, ACTIVE), Cluster({0: None}, PENDING), well)
    yield from scripted("namesakes", after_a_minute(DOWN), after_a_minute(WELL, namespace="prod"))
    yield from scripted("brief", Cluster({0: WELL, 100: FAILED, 115: WELL}), stop=1800)
    odd = answer(
        app(ODD_NAME, deployment(ODD_NAME, "ab")), app("a.c", deployment()), app("abc", deployment())
    )
    yield from scripted("odd names", Cluster({0: answer(), 30: odd}, {"name": ODD_NAME}))


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    with backfilled(tmp_path_factory.mktemp("states"), history()) as address:
        yield Viewer(address, EPOCH, EPOCH + 200)


def broken(viewer, job):
    """The table's rows. Only those of its first query have a duration."""
    viewer = viewer.choosing(job=job)
    return [
        (*row, None if index else seconds)
        for index in range(len(PANELS[BROKEN]["targets"]))
        for row, seconds in viewer.rows(BROKEN, "severity", "condition", "application", index=index).items()
    ]


@pytest.mark.parametrize("job", ROWS)
def test_one_fault_is_one_row_though_a_replica_started_after_it(viewer, job):
    assert broken(viewer, job) == ROWS[job][1]


def test_a_row_says_what_to_act_on_and_opens_its_incident(viewer):
    (row,) = [series["metric"] for series in viewer.choosing(job="down").panel(BROKEN)]
    assert (row["deployment"], row["replicas"]) == ("Model", "0/1")
    assert row["url"].startswith(f"{EXTERNAL_URL}/incidents/")
    assert PANELS[BROKEN]["transformations"][-1]["options"]["renameByName"]["url"] == "Incident"
    assert [link["url"] for link in overrides(PANELS[BROKEN])["Incident"]["links"]] == ["${__value.raw}"]


def test_critical_rows_sort_first_and_then_the_longest():
    sorts = [each["options"]["sort"] for each in PANELS[BROKEN]["transformations"] if each["id"] == "sortBy"]
    assert sorts == [[{"field": "Value #A", "desc": True}], [{"field": "severity", "desc": False}]]
    (severities,) = overrides(PANELS[BROKEN])["Severity"]["mappings"]
    assert sorted(severities["options"]) == ["critical", "warning", "well"]


@pytest.mark.parametrize("job", ["no clusters", "nobody"])
def test_without_data_nothing_says_that_all_is_well(viewer, job):
    assert broken(viewer, job) == []


def test_an_exporter_that_may_be_missing_clusters_says_so(viewer):
    warnings = {row[1] for row in broken(viewer, "sick exporter") if row[0] == "warning"}
    assert warnings == {"config_not_reloaded", "discovery_failing", "exporter_stalled", "shard_not_shown"}


@pytest.mark.parametrize(
    ("job", "instance", "condition"),
    [("one is cut off", "[::1]:9265", "unreachable"), ("one finds no controller", "b", "no_controller")],
)
def test_one_replica_that_sees_a_cluster_is_enough(viewer, job, instance, condition):
    assert broken(viewer, job) == [FINE]
    assert [row[1] for row in broken(viewer.choosing(instance=instance), job)] == [condition]


def test_replicas_that_disagree_give_no_table_a_second_row(viewer):
    viewer = viewer.choosing(job="disagree", application="shop")
    for name in ("application/Application", "application/Deployments", "fleet/Applications"):
        assert max(len(viewer.panel(name, index)) for index in range(len(PANELS[name]["targets"]))) == 1


def test_active_and_pending_clusters_show_beside_a_static_one(viewer):
    viewer = viewer.choosing(job="upgrade")
    (states,) = overrides(PANELS["fleet/Clusters"])["State"]["mappings"]
    assert set(viewer.rows("fleet/Clusters", "ray_service", "ray_cluster", "role")) == {
        ("store", "old", "active"),
        ("store", "new", "pending"),
        (None, "default", "standalone"),
    }
    rows = viewer.rows("fleet/Clusters", "ray_cluster", index=viewer.column("fleet/Clusters", "State"))
    assert {row: states["options"][f"{code:.0f}"]["text"] for row, code in rows.items()} == {
        ("old",): "OK",
        ("new",): "UNREACHABLE",
        ("default",): "OK",
    }
    assert viewer.options("fleet", "namespace") == ["prod"]
    assert viewer.options("fleet", "service") == ["store"]
    assert viewer.choosing(service="store").options("fleet", "cluster") == ["new", "old"]


def test_clusters_of_one_name_stay_apart(viewer):
    viewer = viewer.choosing(job="namesakes")
    assert list(viewer.rows(BROKEN, "ray_namespace", "application")) == [(None, "shop")]
    counts = viewer.rows("fleet/Applications by status", "status")
    assert counts == {("RUNNING",): 2}
    counts = viewer.rows("fleet/Applications by availability", "availability")
    assert counts["serving",] == counts["down",] == 1
    rows = viewer.panel("fleet/Application status")
    assert {series["metric"].get("ray_namespace") for series in rows} == {None, "prod"}


def shown(viewer, name):
    (mapping,) = PANELS[name]["fieldConfig"]["defaults"]["mappings"]
    return {mapping["options"][code]["text"] for series in viewer.panel(name) for _, code in series["values"]}


def test_a_brief_failure_shows_in_a_timeline_of_a_whole_day(viewer):
    day = viewer.choosing(job="brief").between(EPOCH - 86400, EPOCH + 1800)
    assert shown(day, "fleet/Application status") == {"RUNNING", "DEPLOY_FAILED"}


def test_an_unknown_status_leaves_no_hole(viewer):
    viewer = viewer.choosing(job="new status")
    assert shown(viewer, "fleet/Application status") == {"RUNNING", "OTHER"}
    assert viewer.rows("fleet/Applications by status", "status")["PAUSED",] == 1


def test_a_name_is_never_read_as_a_pattern_or_as_the_end_of_a_string(viewer):
    viewer = viewer.choosing(job="odd names", cluster=ODD_NAME, application=ODD_NAME, deployment=ODD_NAME)
    viewer = viewer.choosing(latency_cluster=ODD_NAME)
    for variable in ("deployment", "latency_cluster"):
        assert viewer.options("application", variable) == [ODD_NAME]
    for name, panel in PANELS.items():
        found = [viewer.panel(name, index) for index in range(len(panel["targets"]))]
        assert any(found) or name in OF_RAY or name.startswith("events/Exporter "), name
    table = "application/Deployments"
    running = viewer.rows(table, "application", "deployment", index=viewer.column(table, "Running"))
    assert running == {(ODD_NAME, ODD_NAME): 2}
    assert list(viewer.choosing(application="a.c").rows("application/Application", "application")) == [
        ("a.c",)
    ]
