"""Routine work pages no one."""

from tests.alerts import story as alerts
from tests.alerts.fleet import Application, Deployment
from tests.alerts.story import RANKER, SHOP, alert, at_both_intervals


def test_a_target_of_1_4_2_0_is_no_outage(story):
    story.ranker.bounds = (0, 4)
    for target, minutes in [(1, 1), (4, 5), (2, 1), (0, 14)]:
        story.ranker.target, story.ranker.replicas = target, {"RUNNING": target}
        story.unchanged(minutes)
    story.ranker.target, story.ranker.replicas = 1, {"STARTING": 1}
    story.unchanged(9)
    story.recover()
    story.unchanged(3)


def test_steady_states_that_only_look_bad_are_quiet(story):
    story.shop.deployments |= {
        "NoRoomToGrow": Deployment(bounds=(2, 2)),
        "NoCapacity": Deployment(target=0, bounds=(0, 0), replicas={}),
        **{
            state: Deployment(replicas={state: 2})
            for state in ("RECOVERING", "UPDATING", "PENDING_MIGRATION")
        },
    }
    story.cluster.proxies = {"DRAINING": 2, "DRAINED": 1, "UNHEALTHY": 0, "SOME_NEW_STATUS": 1}
    story.add_cluster(name="no-proxy", proxies={})
    story.unchanged(34)


def test_a_long_rolling_update_that_makes_progress_is_quiet(story):
    story.shop.status, story.ranker.replicas = "DEPLOYING", {"RUNNING": 1, "STARTING": 1, "STOPPING": 1}
    for _ in range(7):
        story.unchanged(4)
        story.ranker.events["replica_started"] += 1


def test_slow_node_provisioning_while_other_replicas_serve_only_warns(story):
    story.ranker.target, story.ranker.problem = 4, "not_scheduled"
    story.ranker.replicas = {"RUNNING": 2, "STARTING": 2}
    story.fires(alerts.NOT_SCHEDULED, after=15)
    story.unchanged(5)
    story.recover()
    story.resolves(alerts.NOT_SCHEDULED)


@at_both_intervals
def test_replicas_that_are_replaced_in_seconds_are_quiet(story):
    for _ in range(2):
        story.shop.status = "UNHEALTHY"
        story.shop.events["unhealthy"] += 1
        story.ranker.events["replica_failed"] += 8
        story.unchanged(0.25)
        story.recover()
        story.unchanged(1)
    story.unchanged(8)


def test_one_controller_restart_is_quiet(story):
    story.cluster.reachable = False
    story.unchanged(1)
    story.cluster.reachable = True
    story.cluster.events["controller_restarted"] += 1
    story.shop.status, story.ranker.replicas = "DEPLOYING", {"RECOVERING": 2}
    story.unchanged(1)
    story.recover()
    story.unchanged(8)


def test_an_exporter_restart_in_place_is_no_failure_though_its_counters_reset(story):
    for _ in range(2):
        story.ranker.events["replica_failed"] += 1
        story.unchanged(1)
    story.restart_exporter(away=0, pod=story.exporter.pod)
    story.unchanged(10)


@at_both_intervals
def test_a_blip_just_before_an_outage_is_not_held_until_it_pages(story):
    story.shop.status = "UNHEALTHY"
    story.unchanged(0.25)
    story.cluster.reachable = False
    story.fires(alerts.UNREACHABLE, after=3)
    story.unchanged(2)


@at_both_intervals
def test_one_answer_without_a_controller_does_not_misname_an_outage(story):
    story.cluster.controller = False
    story.unchanged(0.25)
    story.cluster.reachable = False
    story.fires(alerts.UNREACHABLE, after=3)


def test_an_upgrade_with_slow_nodes_is_quiet(story):
    pending = story.add_cluster(name="shop-b", role="pending", traffic=0, expected=("shop",), reachable=False)
    story.unchanged(7)
    pending.reachable, pending.controller = True, False
    story.unchanged(5)
    starting = Deployment(replicas={"STARTING": 2}, problem="not_scheduled")
    pending.controller, pending.applications = (
        True,
        {"shop": Application("DEPLOYING", None, {"Ranker": starting})},
    )
    story.unchanged(13)
    pending.role, pending.traffic, pending.applications = "active", 1, {"shop": Application()}
    story.clusters.remove(story.cluster)
    story.unchanged(6)


def test_a_slow_incremental_upgrade_that_moves_traffic_is_quiet(story):
    pending = story.add_cluster(name="shop-b", role="pending", traffic=0)
    for percent in (10, 20, 30):
        story.unchanged(22)
        pending.traffic, story.cluster.traffic = percent / 100, 1 - percent / 100


def test_a_cluster_that_takes_no_traffic_only_ever_warns(story):
    def idle(name, **options):
        return story.add_cluster(name=name, traffic=0, **options)

    down = Application(deployments={"Ranker": Deployment(replicas={})})
    warnings = [
        alert(
            "ApplicationDeployFailed",
            "warning",
            idle("a", applications={"shop": Application("DEPLOY_FAILED")}),
            **SHOP,
        ),
        alert(
            "ApplicationUnhealthy",
            "warning",
            idle("b", applications={"shop": Application("UNHEALTHY")}),
            **SHOP,
        ),
        alert("ApplicationMissing", "warning", idle("c", applications={}, expected=("shop",)), **SHOP),
        alert("DeploymentDown", "warning", idle("d", applications={"shop": down}), **RANKER),
        alert("ControllerGone", "warning", idle("e", controller=False)),
        alert("ClusterUnreachable", "warning", idle("f", reachable=False)),
    ]
    story.changes(fires=warnings, within=12)
    story.restart_exporter(away=2)
    story.unchanged(2)


def test_a_pending_cluster_that_hangs_warns_once_and_leaves_the_active_one_alone(story):
    pending = story.add_cluster(name="shop-b", role="pending", traffic=0, reachable=False)
    unreachable = alert("ClusterUnreachable", "warning", pending)
    story.fires(unreachable, after=18)
    story.unchanged(43)
    story.clusters.remove(pending)
    story.resolves(unreachable)


def test_a_failed_upgrade_warns_at_once_and_pages_when_it_gets_traffic(story):
    broken = {"shop": Application("DEPLOY_FAILED")}
    pending = story.add_cluster(name="shop-b", role="pending", traffic=0, applications=broken)
    warning = alert("ApplicationDeployFailed", "warning", pending, **SHOP)
    story.fires(warning, after=1)
    pending.traffic = 0.1
    story.changes(fires=[warning | {"severity": "critical"}], resolves=[warning], within=2)
