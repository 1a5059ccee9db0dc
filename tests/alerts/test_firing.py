"""Each alert fires for its fault, alone, with its labels and annotations, and resolves on the hint."""

from tests.alerts import story as alerts
from tests.alerts.fleet import Application, Deployment
from tests.alerts.rules import ALERTS
from tests.alerts.story import alert, at_both_intervals


def says(story, labels, summary, **more):
    name = labels["alertname"]
    annotations = {
        "summary": summary,
        "description": ALERTS[name]["annotations"]["description"],
        "runbook_url": f"docs/runbooks.md#{name.lower()}",
    }
    story.expect_alert(labels, annotations | more)


@at_both_intervals
def test_a_failed_deploy_pages(story):
    story.fail_deploy()
    says(story, alerts.DEPLOY_FAILED, "shop failed to deploy on shop-a", reason="build_failed")
    story.recover()
    story.resolves(alerts.DEPLOY_FAILED)


def test_a_new_reason_changes_only_the_annotation_and_the_last_one_outlasts_the_state(story):
    story.fail_deploy()
    story.shop.problem = "startup_failed"
    story.unchanged(2)
    story.cluster.reachable = False
    story.fires(alerts.UNREACHABLE, after=3)
    says(story, alerts.DEPLOY_FAILED, "shop failed to deploy on shop-a", reason="startup_failed")


@at_both_intervals
def test_an_unhealthy_application_pages(story):
    story.shop.status, story.ranker.problem = "UNHEALTHY", "health_check_failed"
    story.fires(alerts.UNHEALTHY, after=3)
    says(story, alerts.UNHEALTHY, "shop is unhealthy on shop-a", reason="health_check_failed")
    story.recover()
    story.resolves(alerts.UNHEALTHY)


def test_an_application_that_is_failed_at_the_baseline_pages_without_any_event(story):
    story.shop.status = "DEPLOY_FAILED"
    story.restart_exporter(away=0)
    story.fires(alerts.DEPLOY_FAILED, after=1)
    says(story, alerts.DEPLOY_FAILED, "shop failed to deploy on shop-a", reason="unknown")
    story.recover()
    story.resolves(alerts.DEPLOY_FAILED)


def test_an_expected_application_that_vanishes_without_deleting_pages(story):
    story.cluster.expected = ("shop",)
    story.unchanged(5)
    del story.cluster.applications["shop"]
    story.fires(alerts.MISSING, after=3)
    says(story, alerts.MISSING, "shop is missing from shop-a")
    story.cluster.expected = ()
    story.resolves(alerts.MISSING)


def test_a_rollout_that_leaves_no_replica_pages_and_is_not_also_stuck(story):
    story.shop.status = "DEPLOYING"
    story.ranker.replicas, story.ranker.problem = {"STARTING": 2}, "slow_start"
    story.fires(alerts.DOWN, after=10)
    says(story, alerts.DOWN, "shop/Ranker has no running replica on shop-a", reason="slow_start")
    story.unchanged(12)
    story.recover()
    story.resolves(alerts.DOWN)


def test_a_scale_from_zero_that_never_comes_up_pages_even_if_ray_gives_no_target(story):
    story.ranker.target, story.ranker.bounds, story.ranker.replicas = None, (0, 4), {}
    story.unchanged(13)
    story.ranker.replicas = {"STARTING": 1}
    story.fires(alerts.DOWN, after=10)


def test_a_deployment_that_a_new_head_cannot_start_again_pages(story):
    story.cluster.applications.clear()
    story.cluster.events["controller_replaced"] += 1
    story.unchanged(7)
    story.cluster.applications["shop"] = Application(
        "DEPLOYING", deployments={"Ranker": Deployment(replicas={})}
    )
    story.fires(alerts.DOWN, after=10)


@at_both_intervals
def test_an_answer_without_a_controller_pages_and_makes_nothing_missing(story):
    story.cluster.expected, story.cluster.controller = ("shop",), False
    story.fires(alerts.CONTROLLER_GONE, after=3)
    says(story, alerts.CONTROLLER_GONE, "shop-a has no Serve controller")
    story.unchanged(3)
    story.cluster.controller = True
    story.resolves(alerts.CONTROLLER_GONE)


@at_both_intervals
def test_an_unreachable_cluster_pages_and_makes_nothing_missing(story):
    story.cluster.expected, story.cluster.reachable = ("shop",), False
    story.fires(alerts.UNREACHABLE, after=3)
    says(story, alerts.UNREACHABLE, "shop-a is unreachable", reason="timeout")
    story.unchanged(3)
    story.cluster.reachable = True
    story.resolves(alerts.UNREACHABLE)


def test_a_head_that_keeps_crashing_before_serve_starts_pages_once(story):
    def crash_or_return():
        story.cluster.reachable = not story.cluster.reachable

    story.cluster.controller, story.each_minute = False, crash_or_return
    story.fires(alerts.CONTROLLER_GONE, after=4)
    story.unchanged(8)


def test_a_first_deploy_that_hangs_only_warns(story):
    slow = Deployment(replicas={"STARTING": 2}, problem="slow_start")
    story.shop.status, story.shop.deployments = "DEPLOYING", {"New": slow}
    story.fires(alerts.DEPLOY_STUCK, after=20)
    says(story, alerts.DEPLOY_STUCK, "shop is stuck deploying on shop-a", reason="slow_start")
    story.shop.status, slow.replicas = "RUNNING", {"RUNNING": 2}
    story.resolves(alerts.DEPLOY_STUCK)


def test_a_delete_that_hangs_only_warns(story):
    story.shop.status, story.ranker.replicas = "DELETING", {"STOPPING": 2}
    story.fires(alerts.DELETE_STUCK, after=15)
    says(story, alerts.DELETE_STUCK, "shop is stuck deleting on shop-a")
    story.cluster.applications.clear()
    story.resolves(alerts.DELETE_STUCK)


def test_a_first_replica_that_waits_to_be_scheduled_warns_once(story):
    waiting = Deployment(target=1, replicas={"STARTING": 1}, problem="not_scheduled")
    story.shop.status, story.shop.deployments = "DEPLOYING", {"New": waiting}
    stuck = alerts.NOT_SCHEDULED | {"deployment": "New"}
    story.fires(stuck, after=15)
    says(story, stuck, "shop/New waits for resources on shop-a", reason="not_scheduled")
    story.unchanged(6)
    waiting.problem = "slow_start"
    story.resolves(stuck)
    story.unchanged(5)


def test_health_that_alternates_faster_than_the_page_waits_is_flapping(story):
    def flap():
        story.shop.status = "UNHEALTHY" if story.shop.status == "RUNNING" else "RUNNING"
        story.shop.problem = "health_check_failed" if story.shop.status == "UNHEALTHY" else None
        story.shop.events["unhealthy"] += 1
        story.ranker.events["replica_failed"] += 1

    story.each_minute = flap
    story.fires(alerts.FLAPPING, after=7)
    says(story, alerts.FLAPPING, "shop keeps turning unhealthy on shop-a", reason="health_check_failed")
    story.unchanged(4)
    story.recover()
    story.changes(resolves=[alerts.FLAPPING], within=16)
    story.unchanged(8)


def test_replicas_that_keep_failing_warn_until_their_deployment_is_deleted(story):
    story.each_minute = lambda: story.ranker.events.update(["replica_start_failed"])
    story.ranker.problem = "startup_failed"
    story.fires(alerts.REPLICAS_FAILING, after=9)
    summary = "Replicas of shop/Ranker keep failing on shop-a"
    says(story, alerts.REPLICAS_FAILING, summary, reason="startup_failed")
    story.cluster.applications.clear()
    story.resolves(alerts.REPLICAS_FAILING)


def test_a_deployment_that_grew_to_its_maximum_warns(story):
    story.ranker.bounds = (1, 2)
    story.fires(alerts.AT_MAXIMUM, after=30)
    says(story, alerts.AT_MAXIMUM, "shop/Ranker is at its maximum on shop-a")
    story.ranker.target = 1
    story.resolves(alerts.AT_MAXIMUM)


def test_an_unhealthy_proxy_warns(story):
    story.cluster.proxies = {"HEALTHY": 1, "UNHEALTHY": 2}
    story.fires(alerts.PROXY_UNHEALTHY, after=5)
    says(story, alerts.PROXY_UNHEALTHY, "A proxy is unhealthy on shop-a")
    story.cluster.proxies = {"HEALTHY": 3, "UNHEALTHY": 0}
    story.resolves(alerts.PROXY_UNHEALTHY)


def test_a_controller_that_keeps_restarting_warns(story):
    story.each_minute = lambda: story.cluster.events.update(["controller_restarted"])
    story.fires(alerts.CONTROLLER_RESTARTING, after=7)
    says(story, alerts.CONTROLLER_RESTARTING, "The Serve controller keeps restarting on shop-a")
    story.recover()
    story.changes(resolves=[alerts.CONTROLLER_RESTARTING], within=31)


def test_an_upgrade_that_never_completes_warns(story):
    pending = story.add_cluster(name="shop-b", role="pending", traffic=0)
    stuck = alert("UpgradeStuck", "warning", pending)
    story.fires(stuck, after=60)
    says(story, stuck, "shop is stuck upgrading to shop-b")
    pending.role, pending.traffic = "active", 1
    story.resolves(stuck)


def test_an_unreadable_application_warns_and_is_neither_missing_nor_cured(story):
    story.cluster.expected = ("shop",)
    story.fail_deploy()
    story.cluster.applications.clear()
    story.cluster.unreadable = 1
    story.fires(alerts.UNREADABLE, after=5)
    says(story, alerts.UNREADABLE, "The exporter cannot read an application on shop-a")


def test_an_unreadable_application_hides_no_other_that_is_missing(story):
    story.cluster.expected, story.cluster.unreadable = ("cart", "search", "shop"), 1
    missing = [alerts.MISSING | {"application": name} for name in ("cart", "search")]
    story.changes(fires=[*missing, alerts.UNREADABLE], within=7)


def test_an_absent_exporter_pages(story):
    story.exporters.clear()
    story.fires(alerts.EXPORTER_ABSENT, after=5)
    says(story, alerts.EXPORTER_ABSENT, "No ray-serve-exporter is being scraped")
    story.start_exporter()
    story.resolves(alerts.EXPORTER_ABSENT)


def test_a_missing_shard_pages_though_another_has_two_replicas(story):
    story.exporter.shards = 2
    story.start_exporter(shards=2)
    story.fires(alerts.SHARD_MISSING, after=5)
    description = "Shards missing: 1. No failure on their clusters will be noticed."
    summary = "A shard of ray-serve-exporter is not being scraped"
    says(story, alerts.SHARD_MISSING, summary, description=description)
    story.start_exporter(shard=1, shards=2, clusters=[])
    story.resolves(alerts.SHARD_MISSING)


def test_a_dead_spare_only_warns(story):
    story.start_exporter(scraped=False)
    story.fires(alerts.EXPORTER_DOWN, after=10)
    description = "Instances down: 1. A cluster that no other instance polls is not watched."
    summary = "An instance of ray-serve-exporter cannot be scraped"
    says(story, alerts.EXPORTER_DOWN, summary, description=description)


def test_a_failed_reload_warns_once_for_two_replicas_and_through_a_failed_scrape(story):
    story.start_exporter()

    def set_all(**values):
        for exporter in story.exporters:
            vars(exporter).update(values)

    set_all(own={"config_last_reload_successful": 0}, config_problem="bad_yaml")
    story.fires(alerts.RELOAD_FAILED, after=5)
    says(story, alerts.RELOAD_FAILED, "ray-serve-exporter refused its new config file", reason="bad_yaml")
    set_all(scraped=False)
    story.unchanged(1)
    set_all(scraped=True, own={"config_last_reload_successful": 1}, config_problem=None)
    story.resolves(alerts.RELOAD_FAILED)


def warns_through_a_restart(story, labels, after, broken, cured):
    story.exporter.own = broken
    story.fires(labels, after=after)
    story.restart_exporter(away=2, own=broken)
    story.unchanged(1)
    story.exporter.own = cured


def test_failing_discovery_warns(story):
    warns_through_a_restart(story, alerts.DISCOVERY_FAILING, 5, {"discovery_up": 0}, {"discovery_up": 1})
    says(story, alerts.DISCOVERY_FAILING, "ray-serve-exporter cannot list RayServices")
    story.resolves(alerts.DISCOVERY_FAILING)


def test_discovery_that_finds_nothing_warns(story):
    metric = "discovered_services"
    warns_through_a_restart(story, alerts.DISCOVERY_EMPTY, 15, {metric: 0}, {metric: 1})
    says(story, alerts.DISCOVERY_EMPTY, "ray-serve-exporter finds no RayService")
    story.resolves(alerts.DISCOVERY_EMPTY)


def test_an_unreadable_rayservice_warns(story):
    metric = "discovery_unreadable_services"
    warns_through_a_restart(story, alerts.SERVICE_UNREADABLE, 15, {metric: 2}, {metric: 0})
    description = "RayServices that cannot be read: 2. The exporter's log names them."
    says(
        story,
        alerts.SERVICE_UNREADABLE,
        "ray-serve-exporter cannot read a RayService",
        description=description,
    )
    story.resolves(alerts.SERVICE_UNREADABLE)
