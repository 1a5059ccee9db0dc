"""Separate exporters under one Prometheus: none hides the loss of another, or of another's cluster."""

import pytest

from exporter.discovery.sharding import Shard
from tests.alerts.answers import CONTROLLER_GONE, UNREACHABLE, model, shop
from tests.alerts.on_call import Alert
from tests.support.answers import NO_CONTROLLER
from tests.support.fake_ray import reset
from tests.support.story import target

WELL = shop(model("ab"))
ANOTHER = shop(model("ab"), actor="another")
REPLACED = shop(model("ab"), actor="second")

LOST = Alert("ExporterLost", "critical", None, None, None)
ABSENT = Alert("ExporterAbsent", "critical", None, None, None)
SHARD_MISSING = Alert("ExporterShardMissing", "critical", None, None, None)
EXPORTER_DOWN = Alert("ExporterDown", "warning", None, None, None)
NAME_CLASH = Alert("ClusterNameClash", "warning", None)

each_minute = pytest.mark.parametrize("on_call", ["1m"], indirect=True)


def with_a_neighbour(on_call, **options):
    """Another exporter watches another cluster."""
    story = on_call(ray=WELL, **options)
    story.neighbour = story.start_exporter(cluster={"name": "other"}, answer=ANOTHER)
    story.passes(1)
    return story


def test_an_exporter_that_cannot_be_scraped_pages_until_it_is_back(on_call):
    story = with_a_neighbour(on_call)
    story.exporter.failing_scrapes, story.neighbour.failing_scrapes = 1, 4
    story.fires(LOST, after=5)
    story.expect_alert(
        {**LOST.labels, **story.exporter.labels},
        {
            "summary": "The ray-serve-exporter at pod-1 is lost",
            "description": "Clusters that no exporter watches any more: 1. No failure on them will be "
            "noticed. This alert ends an hour after the loss, even if they are still not watched.",
            "runbook_url": "",
        },
    )
    story.fires(EXPORTER_DOWN, after=4.25)
    story.exporter.failing_scrapes = 0
    story.resolves(LOST, EXPORTER_DOWN)


@pytest.mark.parametrize("on_call", ["1m", "1m-left-open"], indirect=True)
def test_an_exporter_whose_target_disappears_pages_for_an_hour(on_call):
    story = with_a_neighbour(on_call)
    story.exporters.remove(story.exporter)
    story.fires(LOST, after=5)
    story.passes(51)
    story.resolves(LOST, within=3)


@each_minute
@pytest.mark.parametrize("apart", [{}, {"env": "staging"}])
def test_a_cluster_of_the_same_name_does_not_hide_a_lost_exporter(on_call, apart):
    story = on_call(ray=WELL)
    story.start_exporter(apart, answer=ANOTHER)
    story.passes(1)
    story.exporters.remove(story.exporter)
    story.fires(LOST, after=5)


@each_minute
def test_the_page_for_an_unreachable_cluster_gives_way_to_that_for_its_lost_exporter(on_call):
    story = with_a_neighbour(on_call)
    story.ray = None
    story.fires(UNREACHABLE, after=3)
    story.exporters.remove(story.exporter)
    story.changes(fires=[LOST], resolves=[UNREACHABLE], within=7)


@each_minute
def test_losing_every_exporter_is_one_page(on_call):
    story = with_a_neighbour(on_call)
    story.exporters.clear()
    story.fires(ABSENT, after=5)
    story.passes(5)


@each_minute
def test_losing_a_shard_is_one_page(on_call):
    story = with_a_neighbour(on_call)
    story.exporter.health, story.neighbour.health = {"shard": Shard(0, 2)}, {"shard": Shard(1, 2)}
    story.passes(1)
    story.exporters.remove(story.exporter)
    story.fires(SHARD_MISSING, after=4)
    story.passes(5)


def loses_a_replica(story):
    story.start_exporter().failing_scrapes = 4
    story.passes(1)
    story.exporters.remove(story.exporter)


def restarts(story):
    story.restart_exporter(away=3, remembering=False)


def has_one_shard_fewer(story):
    story.exporter.health, story.neighbour.health = {"shard": Shard(1, 2)}, {"shard": Shard(0, 2)}
    story.passes(1)
    story.exporters.remove(story.exporter)
    story.passes(2)
    story.neighbour.health = {}
    story.start_exporter(story.neighbour.labels)  # the other shard now has both clusters


def is_retired_after_its_cluster_was_removed(story):
    """As when it leaves the config file or Kubernetes, or is a RayService's old cluster."""
    story.exporter.story.store.remove(story.exporter.story.now)
    story.passes(1)
    story.exporters.remove(story.exporter)


def restarts_and_then_its_cluster_is_removed(story):
    story.restart_exporter()
    story.passes(1)
    is_retired_after_its_cluster_was_removed(story)


def restarts_after_the_controller_was_replaced(story):
    story.ray = REPLACED
    story.passes(1)
    story.restart_exporter()


def restarts_without_the_cluster(story, **kept):
    story.exporters.remove(story.exporter)
    story.passes(1)
    story.start_exporter(kept, cluster={"name": "new"}, answer=REPLACED)


def restarts_at_its_address_without_the_cluster(story):
    restarts_without_the_cluster(story, instance=story.exporter.labels["instance"])


def restarts_in_a_pod_of_its_name_without_the_cluster(story):
    restarts_without_the_cluster(story, pod=story.exporter.labels["pod"])


def is_lost_once_its_cluster_takes_no_traffic(story):
    story.exporter.story.store.retarget(target(traffic_ratio=0), story.exporter.story.now)
    story.passes(1)
    story.exporters.remove(story.exporter)


@each_minute
@pytest.mark.parametrize(
    "happens",
    [
        loses_a_replica,
        restarts,
        has_one_shard_fewer,
        is_retired_after_its_cluster_was_removed,
        restarts_and_then_its_cluster_is_removed,
        restarts_after_the_controller_was_replaced,
        restarts_at_its_address_without_the_cluster,
        restarts_in_a_pod_of_its_name_without_the_cluster,
        is_lost_once_its_cluster_takes_no_traffic,
    ],
)
def test_nobody_is_paged_when_an_exporter(on_call, happens):
    story = with_a_neighbour(on_call)
    happens(story)
    story.passes(10)


@each_minute
def test_an_exporter_that_is_replaced_while_its_cluster_is_unreachable_is_not_lost(on_call):
    story = with_a_neighbour(on_call)
    story.ray = None
    story.fires(UNREACHABLE, after=3)
    story.restart_exporter(remembering=False)
    story.passes(10)


@pytest.mark.parametrize(("said", "alert"), [(None, UNREACHABLE), (NO_CONTROLLER, CONTROLLER_GONE)])
def test_a_healthy_cluster_of_the_same_name_hides_no_outage(on_call, said, alert):
    story = on_call(ray=WELL)
    story.start_exporter(answer=ANOTHER)
    story.exporter.failing_scrapes = 4
    story.fires(NAME_CLASH, after=5)
    story.ray = said
    story.resolves(NAME_CLASH, within=1.5)
    story.fires(alert, after=1.5)
    story.restart_exporter(away=0.5)
    story.passes(6)
    story.ray = WELL
    story.resolves(alert, within=0.75)


@each_minute
def test_a_replica_that_has_lost_sight_of_ray_is_overruled_after_the_controller_is_replaced(on_call):
    story = on_call(ray=WELL)
    blind = story.start_exporter()
    story.passes(1)
    blind.sees_ray = False
    story.passes(1)
    story.ray = REPLACED
    story.passes(10)


def test_an_exporter_that_restarts_during_an_outage_still_names_its_cluster(ray, tmp_path, start_daemon):
    flags = "-a", ray.address, "--poll.interval=0.2s", f"--storage.path={tmp_path / 'history'}"
    ray.answer = shop(model("ab"), actor="known")
    first = start_daemon(*flags)
    first.wait_for("watched", 1, controller="known")
    first.process.terminate()
    first.process.wait(30)
    ray.answer = reset
    metrics = start_daemon(*flags).wait_for("watched", 1, controller="known")
    assert not metrics.find("controller_info")
