"""Each outage is one page."""

import json

import pytest

from exporter.discovery.target import ServiceState
from exporter.verdict.kinds import KINDS
from tests.alerts.answers import (
    ALL_DEAD,
    BUILD_FAILED,
    CONTROLLER_GONE,
    DEPLOY_FAILED,
    DOWN,
    MISSING,
    NO_PROXY,
    REPLICAS_FAILING,
    SICK,
    UNHEALTHY,
    UNREACHABLE,
    ActorTable,
    crashing,
    deploying,
    failed_release,
    model,
    running_or_not,
    shop,
    with_proxies,
)
from tests.alerts.on_call import Alert
from tests.support.answers import NO_CONTROLLER, answer, app
from tests.support.programs import ROOT

WELL = shop(model("ab"))
at_any_interval = pytest.mark.parametrize("on_call", ["15s", "1m", "1m-left-open"], indirect=True)


def case(name):
    return json.loads((ROOT / f"tests/cases/{name}.json").read_text())["answers"]


@at_any_interval
def test_a_failed_release_warns_while_it_serves_and_pages_when_its_old_replicas_die(on_call):
    story = on_call(ray=WELL)
    story.ray = failed_release("ab")
    story.fires(DEPLOY_FAILED)
    story.passes(10)
    story.ray = failed_release("")
    story.fires(DOWN)
    story.ray = deploying({"c": "STARTING", "d": "STARTING"}, release=3)
    story.passes(3)
    story.ray = shop(model("cd"), release=3)
    story.resolves(DOWN, DEPLOY_FAILED, within=3)
    story.passes(10)


def test_a_notification_says_what_to_act_on(on_call):
    story = on_call(ray=WELL, labels={"team": "ml"})
    story.ray = failed_release("")
    story.fires(DOWN, DEPLOY_FAILED)
    incident = story.exporter.story.store.view.verdict.incidents["shop"].id
    link = f"http://exporter.example:9265/incidents/{incident}?cluster=default&application=shop"
    story.expect_alert(
        DOWN.labels | {"team": "ml", "job": "ray-serve-exporter"},
        {
            "summary": "shop is down on default",
            "description": "Live replicas of Model: 0/2. Reason: startup_failed. Exception: RuntimeError. "
            f"See {link}",
            "reason": "startup_failed",
            "advice": KINDS["down"].advice,
            "status_url": link,
            "runbook_url": link,
        },
    )


def test_a_release_that_stops_the_only_replica_for_seven_minutes_pages(on_call):
    story = on_call(ray=shop(model("a")))
    story.ray = deploying({"b": "STARTING"})
    story.fires(DOWN)
    story.passes(4.5)
    story.ray = shop(model("b"), release=2)
    story.resolves(DOWN)


def test_so_does_one_that_renames_the_deployment(on_call):
    story = on_call(ray=shop(model("a")))
    story.ray = deploying({"b": "STARTING"}, name="Renamed")
    story.fires(DOWN)


def test_running_with_no_replica_pages(on_call):
    story = on_call(ray=WELL)
    story.ray = shop(model({"c": "STARTING", "d": "STARTING"}, waiting="cd"))
    story.fires(DOWN)


def test_unhealthy_warns_while_it_serves_and_pages_when_it_does_not(on_call):
    story = on_call(ray=WELL)
    story.ray = shop(model({"a": "RUNNING", "c": "STARTING"}, **SICK), status="UNHEALTHY")
    story.fires(UNHEALTHY, after=3)
    story.ray = ALL_DEAD
    story.fires(DOWN)


def test_a_first_deploy_that_fails_pages(on_call):
    story = on_call(ray=answer())
    story.ray = BUILD_FAILED
    story.fires(DOWN, DEPLOY_FAILED)


def test_a_failure_pages_if_nothing_shows_whether_it_serves(on_call):
    story = on_call(ray=WELL)
    story.ray = BUILD_FAILED
    story.fires(DOWN, DEPLOY_FAILED)
    assert story.exporter.story.status().clusters[0].applications[0].availability == "unknown"


def test_a_failed_build_only_warns_until_the_actor_table_shows_the_hidden_replicas_dead(on_call):
    actors = ActorTable()
    story = on_call(ray=WELL, look_up=actors)
    story.ray = BUILD_FAILED
    story.fires(DEPLOY_FAILED)
    story.restart_exporter()
    story.passes(10)
    actors.state = "DEAD"
    story.fires(DOWN, within=3)
    assert story.exporter.story.events["shop/Model"] == {"replica_failed": 2}


@pytest.mark.parametrize(("every", "down_for"), [(60, 15), (60, 45), (120, 100), (200, 180)])
def test_an_only_replica_that_keeps_crashing_is_one_page_within_six_minutes(on_call, every, down_for):
    story = on_call(ray=shop(model("a")))
    story.ray = lambda second: running_or_not(crashing(every, down_for)(second))
    warnings = [REPLICAS_FAILING, UNHEALTHY]
    story.passes(2)
    story.passes(3, but=[DOWN, *warnings])  # Alertmanager's group_wait comes on top
    story.firing = [DOWN]
    story.passes(20, but=warnings)
    story.ray = shop(model("z"))
    story.passes(2.5, but=[DOWN, *warnings])
    story.firing = []
    story.passes(15)


def test_a_wake_from_zero_pages_only_once_it_is_stuck(on_call):
    story = on_call(ray=shop(model("", bounds=(0, 2))))
    story.ray = shop(model({"a": "STARTING"}, status="UPSCALING", trigger="AUTOSCALING", bounds=(0, 2)))
    story.fires(Alert("DeploymentDown", "critical", deployment="Model"), after=11)


@pytest.mark.parametrize("name", ["proxy-restart-loop", "no-proxies"])
def test_the_reported_proxy_outages_page(on_call, name):
    first, *rest = case(name)
    story = on_call(ray=first)
    story.ray = lambda second: rest[min(second // 10, len(rest) - 1)]
    story.fires(NO_PROXY)
    assert {each.availability for each in story.exporter.story.status().clusters[0].applications} == {"down"}
    assert story.exporter.story.events.get("", {}).get("proxy_restarted") == (8 if len(rest) > 1 else None)
    story.passes(10)


def test_the_reported_loss_of_spot_nodes_pages_and_names_the_wait(on_call):
    first, *_, last = case("spot-loss")
    story = on_call(ray=first)
    story.ray = last
    story.fires(DOWN._replace(application="spot"))
    (application,) = story.exporter.story.status().clusters[0].applications
    assert (application.problem.reason, application.problem.required_resources) == (
        "not_scheduled",
        {"spot": 1},
    )
    assert application.deployments[0].scaling == "below target"
    assert story.exporter.story.events["spot/Ranker"]["replica_failed"] == 2


def test_some_failing_proxies_warn_and_all_of_them_page(on_call):
    story = on_call(ray=with_proxies(("HEALTHY", "a"), ("HEALTHY", "b")))
    story.ray = lambda second: with_proxies(("HEALTHY", "a"), ("STARTING", str(second)))
    warning = NO_PROXY._replace(severity="warning")
    story.fires(warning)
    story.ray = lambda second: with_proxies(("UNHEALTHY", "a"), ("STARTING", str(second)))
    story.resolves(warning)
    story.fires(NO_PROXY, after=1.5)


def test_a_proxy_that_is_healthy_for_a_moment_between_restarts_still_pages(on_call):
    story = on_call(ray=with_proxies(("HEALTHY", "a")))
    story.ray = lambda second: with_proxies(
        ("HEALTHY" if second % 30 > 15 else "STARTING", str(second // 30))
    )
    story.fires(NO_PROXY, within=3.5)
    story.passes(10)


def test_an_expected_application_that_vanishes_pages_though_another_is_unreadable(on_call):
    story = on_call(
        ray=answer(app("shop", model("a")), app("cart", model("b"))), expected=frozenset({"shop", "cart"})
    )
    story.ray = answer(app("cart", status=7))
    story.fires(MISSING)
    story.fires(Alert("ApplicationUnreadable", "warning", "cart"), after=2, within=3)


def test_an_application_that_was_lost_with_its_controller_is_one_page_until_it_serves_again(on_call):
    story = on_call(ray=WELL)
    story.ray = answer(actor="second")
    story.fires(MISSING)
    story.passes(20)
    story.ray = {**deploying({"c": "STARTING"}, release=1), "controller_info": story.ray["controller_info"]}
    story.passes(5)
    story.ray = shop(model("c"), actor="second")
    story.resolves(MISSING)


def test_one_that_is_soon_submitted_again_is_called_down(on_call):
    story = on_call(ray=WELL)
    story.ray = answer(actor="second")
    story.passes(0.5)
    story.ray = {**deploying({"c": "STARTING"}, release=1), "controller_info": story.ray["controller_info"]}
    story.fires(DOWN)


def test_one_that_was_lost_while_the_exporter_was_away_pages(on_call):
    story = on_call(ray=WELL)
    story.restart_exporter()
    story.ray = answer(actor="second")
    story.fires(MISSING)


@at_any_interval
def test_an_unreachable_cluster_pages(on_call):
    story = on_call(ray=WELL)
    story.ray = None
    story.fires(UNREACHABLE, after=3)
    story.restart_exporter(remembering=False)
    story.passes(10)
    story.ray = WELL
    story.resolves(UNREACHABLE)


def test_a_head_that_keeps_crashing_before_serve_is_up_is_one_page(on_call):
    story = on_call(ray=WELL)
    story.ray = lambda second: NO_CONTROLLER if second % 300 < 30 else None
    story.fires(CONTROLLER_GONE, after=3)
    story.passes(15)


def test_replicas_that_die_just_before_their_head_are_one_page(on_call):
    story = on_call(ray=WELL)
    story.ray = ALL_DEAD
    story.passes(0.5)
    story.ray = None
    story.fires(UNREACHABLE, after=3)
    story.passes(10)


def test_a_service_without_endpoints_pages_once_it_has_served(on_call):
    service = {"service": "shop", "role": "active"}
    story = on_call(ray=WELL, service_state=ServiceState(no_endpoints=True), **service)
    story.passes(5)
    story.retarget(service_state=ServiceState(has_served=True, no_endpoints=True))
    story.fires(Alert("ServiceNoEndpoints", "critical", None))


def test_so_does_one_that_has_only_a_next_cluster_left(on_call):
    story = on_call(ray=None, service="shop", role="pending", traffic_ratio=0)
    story.retarget(service_state=ServiceState(has_served=True, no_endpoints=True))
    story.fires(Alert("ServiceNoEndpoints", "critical", None))


def test_a_lost_head_takes_the_endpoints_with_it_and_is_one_page(on_call):
    story = on_call(ray=WELL, service="shop", role="active")
    story.retarget(service_state=ServiceState(has_served=True, no_endpoints=True))
    story.ray = None
    story.fires(UNREACHABLE, after=3)


@pytest.mark.parametrize(
    ("said", "alert", "after"),
    [(deploying("", target=2), DOWN, 2), (with_proxies(), NO_PROXY, 2), (None, UNREACHABLE, 3)],
)
def test_a_cluster_that_takes_no_traffic_only_warns_until_it_takes_some(on_call, said, alert, after):
    story = on_call(ray=WELL, traffic_ratio=0)
    story.ray = said
    story.fires(alert._replace(severity="warning"), after=after)
    story.retarget(traffic_ratio=0.1)
    story.resolves(alert._replace(severity="warning"))
    story.fires(alert, after=after - 0.5)
