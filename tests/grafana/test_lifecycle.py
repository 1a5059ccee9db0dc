"""Every query, on a Prometheus that holds the recorded life of real Ray clusters."""

import sys
from collections import Counter

import pytest

from exporter.discovery.source import DiscoveryHealth, ReloadHealth
from exporter.tracking.sentences import summary
from tests.grafana.boards import ANNOTATIONS, BOARDS, OF_RAY, PANELS, overrides, variables
from tests.grafana.history import SCRAPE_INTERVAL, backfilled, recorded
from tests.grafana.viewer import Viewer
from tests.support.recordings import VERSIONS

NEWEST = VERSIONS[-1]
APPLICATIONS = ("elastic", "orders", "shop")
OF_EACH_PROCESS = ("events/Exporters", "events/Exporter CPU", "events/Exporter memory")
OURS = [name for name in PANELS if name not in OF_RAY]


@pytest.fixture(scope="module")
def lifecycles():
    health = {"reload": ReloadHealth(last_success=1), "discovery": DiscoveryHealth(True, 1, 0)}
    return {version: recorded(version, instances="ab", **health) for version in VERSIONS}


@pytest.fixture(scope="module")
def viewers(lifecycles, tmp_path_factory):
    lines = [line for life in lifecycles.values() for line in life.lines]
    with backfilled(tmp_path_factory.mktemp("lifecycle"), lines) as address:
        yield {
            version: Viewer(address, life.start, life.end, {"job": version})
            for version, life in lifecycles.items()
        }


@pytest.fixture
def viewer(viewers):
    return viewers[NEWEST]


def our_queries(name):
    return [
        index for index, target in enumerate(PANELS[name]["targets"]) if "ray_serve_" not in target["expr"]
    ]


def views(viewer, name):
    """The whole life and some moments in it, for each application if the panel shows just one."""
    choices = [{"application": each} for each in APPLICATIONS] if name.startswith("application/") else [{}]
    for end in (viewer.end, viewer.start + 40, viewer.start + 140, viewer.start + 170, viewer.start + 20):
        for choice in choices:
            yield viewer.at(end).choosing(**choice)


@pytest.mark.parametrize("name", OURS)
def test_each_query_of_a_panel_has_data_at_some_point(viewer, name):
    if name in OF_EACH_PROCESS[1:] and sys.platform != "linux":
        pytest.skip("process metrics are for Linux only")
    for index in our_queries(name):
        if (name, index) != ("fleet/What is broken", 1):  # the exporter's own troubles: see test_states.py
            assert any(view.panel(name, index) for view in views(viewer, name)), index


@pytest.mark.parametrize("name", [name for name in OURS if name not in OF_EACH_PROCESS])
def test_a_second_replica_changes_no_panel(viewer, name):
    for index in our_queries(name):
        for view in views(viewer, name):
            one, both = view.choosing(instance="a").panel(name, index), view.panel(name, index)
            assert sorted(map(str, both)) == sorted(map(str, one))


@pytest.mark.parametrize("name", [name for name, panel in PANELS.items() if panel["type"] == "table"])
def test_a_table_has_a_heading_for_each_label_and_a_label_for_each_heading(viewer, name):
    panel = PANELS[name]
    organized = panel["transformations"][-1]["options"]
    headings = organized["renameByName"]
    labels = {
        label
        for view in views(viewer, name)
        for index in range(len(panel["targets"]))
        for series in view.panel(name, index)
        for label in series["metric"]
    }
    values = {f"Value #{each['refId']}" for each in panel["targets"]} if panel["targets"][1:] else {"Value"}
    absent_here = {"ray_namespace", "ray_service", "ray_version"}
    assert labels | values - set(organized["excludeByName"]) == set(headings) - absent_here
    assert set(overrides(panel)) <= set(headings.values())


def test_the_variables_offer_what_there_was(viewer):
    offered = {
        (board, name): viewer.choosing(application="shop").options(board, name)
        for board in BOARDS
        for name in variables(board)
        if name != "datasource"
    }
    for board in BOARDS:
        assert NEWEST in offered[board, "job"]
        assert offered[board, "instance"] == ["a", "b"]
        assert offered[board, "cluster"] == ["default"]
        assert offered[board, "namespace"] == offered[board, "service"] == []
    for board in ("application", "events"):
        assert {*APPLICATIONS, "bad-import"} <= set(offered[board, "application"])
    assert offered["application", "deployment"] == ["Gateway", "Ranker"]


@pytest.mark.parametrize("version", VERSIONS)
def test_the_event_counts_equal_the_summary(lifecycles, viewers, version):
    counts = list(summary(lifecycles[version].story.store.view.state))
    assert len(counts) > 20
    viewer = viewers[version]

    by_owner = viewer.rows("events/Events by owner", "application", "deployment", "event")
    assert by_owner == {(application, deployment, event): n for application, deployment, event, n in counts}

    by_kind = Counter()
    for application, deployment, event, number in counts:
        by_kind["deployment" if deployment else "application" if application else "cluster", event] += number
    assert viewer.rows("events/Events by kind", "level", "event") == by_kind


def path(series):
    return "/".join(filter(None, map(series["metric"].get, ("ray_cluster", "application", "deployment"))))


def words(name, series):
    """The states that a timeline's row goes through."""
    (mapping,) = PANELS[name]["fieldConfig"]["defaults"]["mappings"]
    texts = [mapping["options"][value]["text"] for _, value in series["values"]]
    return [text for before, text in zip([None, *texts], texts, strict=False) if text != before]


def test_timelines_tell_the_story_in_words(viewer):
    def rows(name, viewer):
        return {path(series): words(name, series) for series in viewer.panel(name)}

    applications = rows("fleet/Application status", viewer)
    assert applications["default/orders"][:3] == ["RUNNING", "UNHEALTHY", "RUNNING"]
    assert applications["default/starved"] == ["DEPLOYING"]
    assert "DEPLOY_FAILED" in applications["default/bad-import"]
    availability = rows("fleet/Availability", viewer)
    assert availability["default/starved"][0] == "starting"
    assert "down" in availability["default/orders"]
    deployments = rows("application/Deployment status", viewer.choosing(application="orders"))
    assert deployments["default/orders/Store"][:3] == ["HEALTHY", "UNHEALTHY", "HEALTHY"]
    assert rows("fleet/Cluster state", viewer)["default"][:3] == ["NO_CONTROLLER", "OK", "UNREACHABLE"]


def test_annotations_mark_deploys_and_failures_when_they_happened(viewer):
    marks = {
        (name.split("/")[1], path(series), series["metric"].get("event")): series["values"]
        for name in ANNOTATIONS
        for series in viewer.choosing(application="shop").annotation(name)
    }
    seconds_into_the_recording = {
        ("Deploys", "default/shop", "redeployed"): 151,
        ("Failures", "default/shop", "unhealthy"): 147,
        ("Failures", "default/shop/Ranker", "unhealthy"): 147,
        ("Failures", "default/shop/Ranker", "replica_failed"): 147,
        ("Controller", "default", "controller_restarted"): 191,
    }
    assert marks.keys() == seconds_into_the_recording.keys()
    for mark, second in seconds_into_the_recording.items():
        time, _ = marks[mark][0]
        assert time - viewer.start == pytest.approx(second, abs=2 * SCRAPE_INTERVAL)


def test_a_rollout_is_marked_for_as_long_as_it_lasts(viewer):
    (marks,) = (
        viewer.at(viewer.start + 140).choosing(application="starved").annotation("application/Rollouts")
    )
    assert [time - viewer.start for time, _ in marks["values"]] == pytest.approx(range(35, 140, 15), abs=15)


def test_what_is_broken_in_the_middle_of_the_recording(viewer):
    rows = viewer.at(viewer.start + 140).rows("fleet/What is broken", "application", "condition", "reason")
    assert rows["orders", "down", "startup_failed"] == pytest.approx(8, abs=2)
    assert rows["bad-import", "deploy_failed", "build_failed"] == pytest.approx(98, abs=2)
    assert rows["starved", "not_scheduled", "not_scheduled"] == pytest.approx(104, abs=2)
    assert {application for application, _, _ in rows} == {"orders", "bad-import", "bad-init", "starved"}


def test_replicas_show_against_target_and_bounds(viewer):
    viewer = viewer.choosing(application="elastic", deployment="Worker")
    states, _, target, least, most = (
        viewer.panel("application/Replicas of $deployment", i) for i in range(5)
    )
    (running,) = [series for series in states if series["metric"]["state"] == "RUNNING"]
    seen = [{value for _, value in series["values"]} for series in (running, *target, *least, *most)]
    assert {"0", "3"} <= seen[0] & seen[1]
    assert (seen[2], max(seen[3])) == ({"0"}, "3")
