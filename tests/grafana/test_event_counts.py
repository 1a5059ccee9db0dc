"""Event totals stay exact through what happens to exporters and to scrapes."""

import json

import pytest

from tests.grafana.history import EPOCH, Cluster, backfilled, prometheus_running, scripted
from tests.grafana.viewer import Viewer
from tests.support.answers import answer, app
from tests.support.fake_ray import FakeRay
from tests.support.programs import free_port, http, wait_until

TABLE = "events/Events by owner"


def redeployed_at(*seconds):
    return {second: answer(app(release=release)) for release, second in enumerate([0, *seconds])}


FIVE_TIMES = redeployed_at(50, 110, 260, 410, 500)
BUSY = Cluster(FIVE_TIMES)
CUT_OFF = Cluster({second: said for second, said in FIVE_TIMES.items() if second < 200} | {200: None})
BLIP = Cluster({**FIVE_TIMES, 240: None, 260: None, 290: FIVE_TIMES[260]})

# In each of these, Prometheus can know of all five redeploys.
EXPORTERS = {
    "alone": [{}],
    "restart in place": [{"stop": 200}, {"start": 210}],
    "restart that comes back with the old count": [{"stop": 200}, {"start": 210, "missed": range(210, 420)}],
    "restart under a new name": [{"stop": 200}, {"start": 210, "instance": "b"}],
    "rolling update": [{"stop": 330}, {"start": 210, "instance": "b"}],
    "replica that started later": [{}, {"start": 90, "instance": "b"}],
    "replica that is scraped at other moments": [{}, {"start": 10, "instance": "b"}],
    "replica that restarts": [{}, {"stop": 200, "instance": "b"}, {"start": 220, "instance": "b"}],
    "older replica that restarts": [{"stop": 200}, {"start": 300}, {"start": 10, "instance": "b"}],
    "older replica that loses Ray": [{"cluster": CUT_OFF}, {"start": 10, "instance": "b"}],
    "older replica that catches up": [{"cluster": BLIP}, {"start": 10, "instance": "b"}],
    "failed scrape": [{"missed": [150]}],
    "minutes without a scrape": [{"missed": range(100, 480)}],
    "first scrape that comes late": [{"missed": range(120)}],
}


def lives(job):
    for options in EXPORTERS[job]:
        options = dict(options)
        yield from scripted(job, options.pop("cluster", BUSY), **options)


def history():
    for job in EXPORTERS:
        yield from lives(job)
    for line in scripted("scraped twice", BUSY):
        sample, time = line.rsplit(" ", 1)
        yield line
        yield f"{sample} {float(time) + 14.5}\n".replace('instance="a"', 'instance="b"')
    yield from scripted("long gap", Cluster(redeployed_at(50, 110, 1400)), stop=1500, missed=range(200, 1300))
    created_twice = {0: answer(), 30: answer(app()), 60: answer(), 1100: answer(app())}
    yield from scripted("created again", Cluster(created_twice), stop=1200)
    namesakes = [Cluster(FIVE_TIMES, {"namespace": namespace}) for namespace in (None, "blue", "green")]
    yield from scripted("namesakes", *namesakes)
    yield from scripted("quiet", Cluster(redeployed_at()))
    for line in scripted("relabelled", BUSY):
        later = float(line.split()[-1]) > EPOCH + 200
        yield line.replace("ray_cluster=", 'team="new",ray_cluster=') if later else line


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    with backfilled(tmp_path_factory.mktemp("events"), history()) as address:
        yield Viewer(address, EPOCH, EPOCH + 1500)


@pytest.mark.parametrize("job", [*EXPORTERS, "relabelled", "scraped twice"])
@pytest.mark.parametrize("hours", [1, 4])
def test_each_event_counts_once(viewer, job, hours):
    viewer = viewer.choosing(job=job).between(viewer.end - hours * 3600, viewer.end)
    assert viewer.rows(TABLE, "event") == {("redeployed",): 5}


@pytest.mark.parametrize("job", ["alone", "restart in place", "replica that is scraped at other moments"])
@pytest.mark.parametrize(
    ("start", "end", "count"),
    # Prometheus hears of them at 61, 121, 271, 421 and 511.
    [(0, 60, 0), (0, 62, 1), (60, 120, 1), (75, 420, 2), (100, 430, 3), (285, 600, 2), (525, 600, 0)],
)
def test_a_range_has_only_its_own_events(viewer, job, start, end, count):
    rows = viewer.choosing(job=job).between(EPOCH + start, EPOCH + end).rows(TABLE, "event")
    assert rows == ({("redeployed",): count} if count else {})


def test_the_newest_event_counts_at_once_however_long_the_steps_are(viewer):
    week = viewer.choosing(job="alone").between(EPOCH + 512 - 7 * 86400, EPOCH + 512)
    assert week.rows(TABLE, "event") == {("redeployed",): 5}


@pytest.mark.parametrize("job", EXPORTERS)
@pytest.mark.parametrize("days", [1, 7])
def test_a_restart_inside_a_long_step_may_hide_events_but_invents_none(viewer, job, days):
    viewer = viewer.choosing(job=job).between(viewer.end - days * 86400, viewer.end)
    one_always_ran = any("start" not in life and "stop" not in life for life in EXPORTERS[job])
    assert (5 if one_always_ran else 3) <= viewer.rows(TABLE, "event")["redeployed",] <= 5


def test_old_counts_are_not_taken_for_new_events_after_a_long_gap(viewer):
    assert viewer.choosing(job="long gap").rows(TABLE, "event") == {("redeployed",): 3}


def test_counters_that_ended_and_began_again_count_both_times(viewer):
    assert viewer.choosing(job="created again").rows(TABLE, "event") == {("created",): 2, ("deleted",): 1}


def test_clusters_of_one_name_stay_apart(viewer):
    viewer = viewer.choosing(job="namesakes")
    assert viewer.rows(TABLE, "ray_namespace") == {(None,): 5, ("blue",): 5, ("green",): 5}
    assert viewer.rows("events/Events by kind", "event") == {("redeployed",): 15}
    assert viewer.choosing(namespace="blue").rows(TABLE, "ray_namespace") == {("blue",): 5}
    assert viewer.choosing(namespace="").rows(TABLE, "ray_namespace") == {(None,): 5}


def test_no_events_is_not_the_same_as_no_data(viewer):
    viewer = viewer.at(EPOCH + 300)
    assert viewer.choosing(job="quiet").rows("events/Events by kind", "level", "event") == {
        ("no", "events"): 0
    }
    assert viewer.choosing(job="nobody").panel("events/Events by kind") == []


def test_an_application_that_is_created_and_fails_between_two_scrapes_counts_both_events(
    stack, start_daemon, tmp_path
):
    """Also with real scrapes, some failed, and a real restart."""
    ray = stack.enter_context(FakeRay())
    port = free_port()
    job = {
        "job_name": "live",
        "scrape_interval": "1s",
        "static_configs": [{"targets": [f"127.0.0.1:{port}"]}],
    }
    address = stack.enter_context(prometheus_running(tmp_path, json.dumps({"scrape_configs": [job]})))

    def ask(query):
        return http.get(f"{address}/api/v1/query", params={"query": query}).json()["data"]["result"]

    def fail_at_once(*names):
        daemon = start_daemon("--ray.address", ray.address, "--poll.interval=0.05s", port=port)
        started = daemon.wait_polls().value("exporter_start_timestamp_seconds")
        wait_until(lambda: ask(f"rayserve_exporter_start_timestamp_seconds == {started}"))
        ray.answer = answer(*(app(name, status="DEPLOY_FAILED") for name in names))
        wait_until(lambda: ask(f'rayserve_application_events_total{{application="{names[-1]}"}}'))
        daemon.process.kill()
        return float(wait_until(lambda: ask("up == 0"))[0]["value"][0])

    fail_at_once("first")
    now = fail_at_once("first", "second")

    assert not ask("increase(rayserve_application_events_total[5m]) > 0"), "no sample shows a rise"
    assert Viewer(address, now - 240, now, scrape_interval=1).rows(TABLE, "application", "event") == {
        (name, event): 1 for name in ("first", "second") for event in ("created", "deploy_failed")
    }
