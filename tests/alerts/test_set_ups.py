"""An outage is one page however the exporter is run and scraped."""

import pytest

from exporter.discovery.sharding import Shard
from exporter.discovery.source import DiscoveryHealth, ReloadHealth
from tests.alerts.answers import (
    ALL_DEAD,
    DEPLOY_FAILED,
    DOWN,
    SICK,
    UNHEALTHY,
    UNREACHABLE,
    deploying,
    failed_release,
    model,
    shop,
)
from tests.alerts.on_call import Alert
from tests.support.answers import NO_CONTROLLER, answer, app

WELL = shop(model("ab"))
STOPPED = deploying({"c": "STARTING", "d": "STARTING"})


@pytest.mark.parametrize("one_in", [2, 4, 10])
@pytest.mark.parametrize(
    ("said", "alert", "after"),
    [
        (STOPPED, DOWN, 2),
        (None, UNREACHABLE, 3),
        (shop(model("a", target=2, **SICK), status="UNHEALTHY"), UNHEALTHY, 3),
    ],
)
def test_scrapes_that_fail_neither_prevent_an_alert_nor_end_it(on_call, one_in, said, alert, after):
    story = on_call(ray=WELL)
    story.exporter.failing_scrapes = one_in
    story.ray = said
    story.fires(alert, after=after)
    story.passes(10)
    story.ray = WELL
    story.resolves(alert, within=0.75)


def test_polls_that_fail_do_neither(on_call):
    story = on_call(ray=WELL)
    story.ray = lambda second: None if second % 60 >= 30 else STOPPED
    story.passes(2)
    story.passes(1, but=[DOWN])
    story.firing = [DOWN]
    story.passes(10)


def test_a_target_label_named_application_mixes_up_no_two_applications(on_call):
    story = on_call(ray=answer(app("shop", model("a")), app("cart", model("b"))))
    story.exporter.labels["application"] = "monitoring"
    down = DOWN._replace(application="monitoring")
    story.ray = answer(app("shop", model("", target=1)), app("cart", model("b")))
    story.fires(down)
    story.ray = answer(app("shop", model("", target=1)), app("cart", model("", target=1)))
    story.fires(down)


@pytest.mark.parametrize("apart", [{"env": "staging"}, {"job": "staging"}, {"namespace": "staging"}])
@pytest.mark.parametrize(("said", "alert", "after"), [(STOPPED, DOWN, 2), (None, UNREACHABLE, 3)])
def test_a_broken_staging_cluster_of_the_same_name_hides_nothing(on_call, apart, said, alert, after):
    story = on_call(ray=WELL)
    story.start_exporter(apart, answer=failed_release(""))
    story.fires(DOWN, DEPLOY_FAILED)
    story.ray = said
    story.fires(alert, after=after)


def test_two_exporters_that_give_two_clusters_one_name_are_warned_of(on_call):
    story = on_call(ray=WELL)
    story.start_exporter(answer=shop(model("ab"), actor="another"))
    story.fires(Alert("ClusterNameClash", "warning", None), after=5)


def test_two_replicas_send_one_page_and_either_may_go(on_call):
    story = on_call(ray=WELL)
    spare = story.start_exporter()
    story.passes(1)
    story.ray = STOPPED
    story.fires(DOWN)
    story.exporters.remove(story.exporter)
    story.exporter = spare
    story.passes(8)
    story.ray = shop(model("cd"), release=2)
    story.resolves(DOWN)


@pytest.mark.parametrize("last_seen", [WELL, NO_CONTROLLER, ALL_DEAD])
def test_a_replica_that_loses_sight_of_ray_is_overruled(on_call, last_seen):
    story = on_call(ray=WELL)
    blind = story.start_exporter()
    story.ray = last_seen
    story.passes(0.5)
    story.ray, blind.sees_ray = WELL, False
    story.passes(10)
    story.ray = STOPPED
    story.fires(DOWN)


@pytest.mark.parametrize("same_address", [True, False])
@pytest.mark.parametrize("remembering", [True, False])
def test_an_alert_fires_on_through_a_restart_of_the_exporter(on_call, remembering, same_address):
    story = on_call(ray=WELL)
    story.ray = failed_release("")
    story.fires(DOWN, DEPLOY_FAILED)
    story.restart_exporter(away=3, remembering=remembering, same_address=same_address)
    story.changes(within=10)
    story.ray = shop(model("cd"), release=3)
    story.resolves(DOWN, DEPLOY_FAILED, within=1.5)


def test_a_release_that_is_down_stays_so_for_an_exporter_that_remembers_that_it_served(on_call):
    story = on_call(ray=WELL)
    story.ray = STOPPED
    story.fires(DOWN)
    story.restart_exporter()
    story.changes(within=10)


def test_an_applications_alert_lasts_until_its_clusters_fires(on_call):
    story = on_call(ray=WELL)
    story.ray = STOPPED
    story.fires(DOWN)
    story.ray = None
    story.fires(UNREACHABLE, after=3)
    story.resolves(DOWN, within=2)


def test_a_removed_cluster_resolves(on_call):
    story = on_call(ray=None)
    story.fires(UNREACHABLE, after=1.75)
    story.exporter.story.store.remove(story.exporter.story.now)
    story.resolves(UNREACHABLE)


@pytest.mark.parametrize(
    ("health", "name", "severity", "after"),
    [
        ({"history_up": False}, "HistoryNotKept", "warning", 5),
        ({"stalled": True}, "ExporterStalled", "critical", 2),
        ({"shard": Shard(0, 2)}, "ExporterShardMissing", "critical", 4),
        ({"reload": ReloadHealth(1, "invalid")}, "ConfigReloadFailed", "warning", 5),
        ({"discovery": DiscoveryHealth(False, 1, 0)}, "DiscoveryFailing", "warning", 5),
        ({"discovery": DiscoveryHealth(True, 0, 0)}, "DiscoveryEmpty", "warning", 15),
        ({"discovery": DiscoveryHealth(True, 1, 1)}, "ServiceUnreadable", "warning", 15),
    ],
)
def test_the_exporters_own_troubles_alert_though_scrapes_fail(on_call, health, name, severity, after):
    story = on_call(ray=WELL)
    story.exporter.health, story.exporter.failing_scrapes = health, 4
    story.fires(Alert(name, severity, None, None, None), after=after)
    story.passes(5)


def test_an_exporter_that_cannot_be_scraped_pages(on_call):
    story = on_call(ray=WELL)
    story.exporter.failing_scrapes = 1
    story.fires(Alert("ExporterAbsent", "critical", None, None, None), after=5)
    story.fires(Alert("ExporterDown", "warning", None, None, None), after=4.25)
