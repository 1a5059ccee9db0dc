"""The event panels, through what happens to exporters and to scrapes."""

import pytest

from tests.grafana.history import EPOCH, Cluster, backfilled, scripted
from tests.grafana.viewer import Viewer
from tests.support.answers import answer, app

TABLE = "events/Events by owner"


def redeployed_at(*seconds):
    return {second: answer(app(release=release)) for release, second in enumerate([0, *seconds])}


BUSY = Cluster(redeployed_at(50, 110, 260, 410, 500))

# The lives of each job's exporters, and the count that `status -v` gives on the one that has run longest.
EXPORTERS = {
    "alone": ([{}], 5),
    "replica that started later": ([{}, {"start": 90, "instance": "b"}], 5),
    "replica that is scraped at other moments": ([{}, {"start": 10, "instance": "b"}], 5),
    "minutes without a scrape": ([{"missed": range(100, 480)}], 5),
    "first scrape that comes late": ([{"missed": range(120)}], 5),
    "restart": ([{"stop": 200}, {"start": 210}], 3),
}


def history():
    for job, (lives, _) in EXPORTERS.items():
        for life in lives:
            yield from scripted(job, BUSY, **life)
    namesakes = [Cluster(BUSY.answers, {"namespace": namespace}) for namespace in (None, "blue", "green")]
    yield from scripted("namesakes", *namesakes)
    yield from scripted("quiet", Cluster(redeployed_at()))
    yield from scripted("failed at once", Cluster({0: answer(), 20: answer(app(status="DEPLOY_FAILED"))}))


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    with backfilled(tmp_path_factory.mktemp("events"), history()) as address:
        yield Viewer(address, EPOCH, EPOCH + 590)


@pytest.mark.parametrize("job", EXPORTERS)
def test_the_counts_are_the_counters_as_they_stand(viewer, job):
    viewer, count = viewer.choosing(job=job), EXPORTERS[job][1]
    assert viewer.rows(TABLE, "event") == {("redeployed",): count}
    assert viewer.rows("events/Events by kind", "level", "event") == {("application", "redeployed"): count}


def test_an_application_that_is_created_and_fails_between_two_scrapes_counts_both_events(viewer):
    viewer = viewer.choosing(job="failed at once")
    assert viewer.rows(TABLE, "event") == {("created",): 1, ("deploy_failed",): 1}
    graph = viewer.panel("events/Events over time")
    assert {series["metric"]["event"] for series in graph} == {"created", "deploy_failed"}


@pytest.mark.parametrize("job", ["alone", "replica that started later", "restart"])
def test_the_bars_come_close_to_what_happened(viewer, job):
    (bars,) = viewer.choosing(job=job).panel("events/Events over time")
    assert sum(float(height) for _, height in bars["values"]) == pytest.approx(5, abs=1)


def test_clusters_of_one_name_stay_apart(viewer):
    viewer = viewer.choosing(job="namesakes")
    assert viewer.rows(TABLE, "ray_namespace") == {(None,): 5, ("blue",): 5, ("green",): 5}
    assert viewer.rows("events/Events by kind", "event") == {("redeployed",): 15}
    assert viewer.choosing(namespace="blue").rows(TABLE, "ray_namespace") == {("blue",): 5}
    assert viewer.choosing(namespace="").rows(TABLE, "ray_namespace") == {(None,): 5}


def test_no_events_is_not_the_same_as_no_data(viewer):
    assert viewer.choosing(job="quiet").rows("events/Events by kind", "level", "event") == {
        ("no", "events"): 0
    }
    assert viewer.choosing(job="nobody").panel("events/Events by kind") == []
