"""One fault is one alert: it fires on until the fault ends, however many exporters see it."""

import pytest

from tests.alerts import story as alerts
from tests.alerts.fleet import Application, Cluster
from tests.alerts.rules import series
from tests.alerts.story import DEPLOY_FAILED, SHOP, alert, at_both_intervals


@at_both_intervals
def test_it_fires_on_through_retries_and_an_exporter_restart_that_lands_in_one(story):
    story.fail_deploy()
    story.shop.status = "DEPLOYING"
    story.unchanged(0.5)
    story.shop.problem = None
    story.restart_exporter()
    story.unchanged(0.5)
    story.shop.status = "DEPLOY_FAILED"
    story.unchanged(2)
    story.recover()
    story.resolves(DEPLOY_FAILED)


@at_both_intervals
@pytest.mark.parametrize("first", ["UNHEALTHY", "DEPLOY_FAILED"])
def test_a_retry_that_ends_in_the_other_failed_status_is_no_second_alert(story, first):
    unhealthy = first == "UNHEALTHY"
    story.shop.status = first
    story.fires(alerts.UNHEALTHY if unhealthy else DEPLOY_FAILED, after=3 if unhealthy else 1)
    story.shop.status = "DEPLOY_FAILED" if unhealthy else "UNHEALTHY"
    story.restart_exporter(away=0)
    story.unchanged(5)


def test_it_fires_on_while_the_cluster_is_unreachable_and_the_exporter_restarts(story):
    story.fail_deploy()
    story.cluster.reachable = False
    story.fires(alerts.UNREACHABLE, after=3)
    story.unchanged(35)
    story.restart_exporter(away=3)
    story.unchanged(35)
    story.cluster.reachable = True
    story.resolves(alerts.UNREACHABLE)
    story.recover()
    story.resolves(DEPLOY_FAILED)


def test_it_fires_on_while_the_controller_is_gone(story):
    story.fail_deploy()
    story.cluster.controller = False
    story.fires(alerts.CONTROLLER_GONE, after=3)
    story.unchanged(7)
    story.cluster.controller = True
    story.cluster.applications.clear()
    story.resolves(DEPLOY_FAILED, alerts.CONTROLLER_GONE)


def test_it_fires_on_through_a_long_absence_of_the_exporter_and_its_first_empty_page(story):
    story.fail_deploy()
    story.exporters.clear()
    story.fires(alerts.EXPORTER_ABSENT, after=5)
    story.unchanged(10)
    exporter = story.start_exporter(clusters=[])
    story.resolves(alerts.EXPORTER_ABSENT)
    exporter.clusters = story.clusters
    story.unchanged(2)


def test_it_fires_on_when_the_exporter_restarts_in_place_and_lists_nothing_yet(story):
    story.fail_deploy()
    story.restart_exporter(away=0, pod=story.exporter.pod, clusters=[])
    story.unchanged(1)
    story.exporter.clusters = story.clusters
    story.unchanged(2)


def test_it_fires_on_when_the_exporter_restarts_while_kubernetes_is_away(story):
    story.fail_deploy()
    story.restart_exporter(clusters=[], own={"discovery_up": 0})
    story.fires(alerts.DISCOVERY_FAILING, after=5)
    story.unchanged(7)


def test_it_fires_on_while_its_shard_is_missing_but_another_shard_can_remove_a_cluster(story):
    other = Cluster("other", reachable=False)
    story.exporter.shards = 2
    second = story.start_exporter(shard=1, shards=2, clusters=[other])
    story.shop.status = "DEPLOY_FAILED"
    unreachable = alert("ClusterUnreachable", "critical", other)
    story.changes(fires=[DEPLOY_FAILED, unreachable], within=5)
    story.exporters.remove(story.exporter)
    story.fires(alerts.SHARD_MISSING, after=5)
    second.clusters = []
    story.resolves(unreachable)
    story.unchanged(7)


def test_it_fires_on_while_its_exporter_is_down_and_one_for_other_clusters_is_up(story):
    story.start_exporter(clusters=[Cluster("other")])
    story.fail_deploy()
    story.exporter.scraped = False
    story.fires(alerts.EXPORTER_DOWN, after=10)


def test_a_deployment_alert_fires_on_while_ray_hides_the_deployments_but_not_for_a_delete(story):
    story.ranker.replicas = {}
    story.fires(alerts.DOWN, after=10)
    story.shop.status, story.shop.hidden = "DEPLOYING", True
    story.unchanged(6)
    story.shop.status = "DELETING"
    story.resolves(alerts.DOWN)


def test_hidden_deployments_are_not_down(story):
    story.shop.status, story.shop.hidden = "DEPLOYING", True
    story.unchanged(14)


def test_a_scheduling_alert_fires_on_when_a_submit_clears_the_message(story):
    story.ranker.replicas, story.ranker.problem = {"RUNNING": 1, "STARTING": 1}, "not_scheduled"
    story.fires(alerts.NOT_SCHEDULED, after=15)
    story.ranker.problem = None
    story.unchanged(3)


def test_a_counting_alert_fires_on_while_a_new_exporter_counts_from_zero(story):
    def fail_every(minutes, times):
        for _ in range(times):
            story.ranker.events["replica_failed"] += 1
            story.unchanged(minutes)

    fail_every(4, times=2)
    story.ranker.events["replica_failed"] += 1
    story.unchanged(4)
    story.ranker.events["replica_failed"] += 1
    story.fires(alerts.REPLICAS_FAILING, after=3)
    story.restart_exporter()
    story.unchanged(1)
    fail_every(5, times=4)


def test_the_failures_behind_a_page_do_not_warn_after_its_cure(story):
    story.each_minute = lambda: story.ranker.events.update(["replica_start_failed"])
    story.fail_deploy()
    story.unchanged(20)
    story.recover()
    story.resolves(DEPLOY_FAILED)
    story.unchanged(18)


def test_failed_polls_do_not_keep_an_alert_from_firing(story):
    def blip():
        story.cluster.reachable = not story.cluster.reachable

    story.cluster.expected, story.cluster.applications = ("shop",), {}
    story.unchanged(1)
    story.each_minute = blip
    story.fires(alerts.MISSING, after=2)


def test_deleting_the_application_resolves_it(story):
    story.fail_deploy()
    story.cluster.applications.clear()
    story.resolves(DEPLOY_FAILED)


@at_both_intervals
def test_removing_the_cluster_resolves_all_its_alerts_though_a_spare_is_dead(story):
    story.fail_deploy()
    story.cluster.reachable = False
    story.fires(alerts.UNREACHABLE, after=3)
    story.start_exporter(scraped=False)
    story.clusters.clear()
    story.resolves(DEPLOY_FAILED, alerts.UNREACHABLE)
    story.unchanged(6)


def test_a_cluster_that_was_removed_during_a_restart_resolves_after_five_minutes(story):
    story.fail_deploy()
    story.restart_exporter(clusters=[])
    story.changes(resolves=[DEPLOY_FAILED], within=6)


@at_both_intervals
def test_a_second_replica_doubles_nothing_and_either_may_go(story):
    story.start_exporter()
    story.fail_deploy()
    story.exporters.remove(story.exporter)
    story.unchanged(2)
    story.recover()
    story.resolves(DEPLOY_FAILED)


@at_both_intervals
def test_a_replica_that_loses_sight_of_ray_raises_nothing_and_delays_nothing(story):
    story.cluster.expected = ("shop",)
    story.start_exporter()
    story.fail_deploy()
    story.exporter.sees_ray = False
    story.recover()
    story.resolves(DEPLOY_FAILED)
    story.unchanged(5)
    story.fail_deploy()


def test_two_replicas_do_not_add_up_their_counts(story):
    story.ranker.events["replica_failed"] += 1
    story.unchanged(1)
    story.start_exporter()
    story.unchanged(1)
    story.ranker.events["replica_failed"] += 1
    story.unchanged(10)


def test_clusters_of_one_name_stay_apart_by_any_label(story):
    def named_default(env, **options):
        cluster = Cluster("default", labels={"env": env}, role="standalone", **options)
        story.start_exporter(clusters=[cluster])
        return cluster

    named_default("test")
    staging = named_default("staging", applications={"shop": Application("DEPLOY_FAILED")})
    production = named_default("production", reachable=False)
    failed = alert("ApplicationDeployFailed", "critical", staging, **SHOP)
    story.changes(fires=[failed, alert("ClusterUnreachable", "critical", production)], within=5)


@pytest.mark.parametrize("story", ["15s"], indirect=True)
@pytest.mark.parametrize("record", ["rayserve:reported", "rayserve:observed", "rayserve:fault"])
def test_a_blip_that_a_restart_of_prometheus_left_unended_does_not_page(story, record):
    labels = {name: value for name, value in alerts.UNHEALTHY.items() if name != "severity"}
    leftover = series(record, alerts.UNHEALTHY if record == "rayserve:fault" else labels)
    story.never_marked_stale.add(leftover)
    story.evaluation_interval = 30  # so that the leftover falls between two evaluations
    story.scrapes[1][leftover] = 1
    story.unchanged(6)


def test_the_restarts_behind_an_outage_do_not_warn_after_it(story):
    story.each_minute = lambda: story.cluster.events.update(["controller_replaced"])
    story.unchanged(3)
    story.recover()
    story.cluster.reachable = False
    story.fires(alerts.UNREACHABLE, after=3)
    story.cluster.reachable = True
    story.resolves(alerts.UNREACHABLE)
    story.unchanged(25)
