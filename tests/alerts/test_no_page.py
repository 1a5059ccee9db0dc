"""While users are fine, there is a warning at most."""

import pytest

from exporter.discovery.target import ServiceState
from tests.alerts.answers import (
    ALL_DEAD,
    DEPLOY_FAILED,
    DOWN,
    NOT_SCHEDULED,
    REPLICAS_FAILING,
    SICK,
    UNREACHABLE,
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

WELL = shop(model("ab"))
ONE = shop(model("a"))


def then(*steps):
    """Each answer with the seconds for which Ray gives it. The last one stays."""

    def at(second):
        for said, seconds in zip(steps[::2], steps[1::2], strict=False):
            if (second := second - seconds) <= 0:
                return said
        return steps[-1]

    return at


CRASHED = shop(model({"b": "STARTING"}, **SICK), status="UNHEALTHY")
WAKING = shop(model({"a": "STARTING"}, status="UPSCALING", trigger="AUTOSCALING", bounds=(0, 2)))
ASLEEP = shop(model("", bounds=(0, 2)))
RECOVERING = shop(model({"a": "RECOVERING"}, status="UPDATING"), status="DEPLOYING", worker="2", proxies=[])

HARMLESS = {
    "one crash that is mended in seconds": (ONE, then(CRASHED, 20, shop(model("b")))),
    "two of them": (ONE, then(CRASHED, 20, shop(model("b")), 20, CRASHED, 20, ONE)),
    "a slow first deploy": (
        answer(),
        then(answer(app(status="DEPLOYING")), 240, deploying({"a": "STARTING"}, 1), 600, ONE),
    ),
    "waking from zero, twice": (
        ASLEEP,
        then(WAKING, 480, shop(model("a", bounds=(0, 2))), 30, ASLEEP, 30, WAKING, 300, ASLEEP),
    ),
    "a disabled proxy": (with_proxies(location="Disabled"), with_proxies(location="Disabled")),
    "a draining proxy, and a new node's": (
        WELL,
        then(
            with_proxies(("HEALTHY", "a"), ("DRAINING", "b")),
            600,
            with_proxies(("HEALTHY", "a"), ("STARTING", "c")),
            20,
            WELL,
        ),
    ),
    "the autoscaler holds its only replica": (ASLEEP, shop(model("a", bounds=(0, 1)))),
    "a rolling update": (
        WELL,
        then(
            deploying({"a": "RUNNING", "c": "STARTING"}),
            500,
            deploying({"c": "RUNNING", "d": "STARTING"}),
            500,
            shop(model("cd"), release=2),
        ),
    ),
    "a controller restart": (ONE, then(None, 30, RECOVERING, 10, shop(model("a"), worker="2"))),
    "a blink of Ray": (WELL, then(None, 100, NO_CONTROLLER, 60, WELL)),
    "a deletion": (WELL, then(answer(app(status="DELETING", deployed_app_config=None)), 300, answer())),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_nothing_is_sent_for(on_call, name):
    before, then = HARMLESS[name]
    story = on_call(ray=before)
    story.ray = then
    story.changes(within=32)
    assert story.exporter.story.status().clusters[0].conditions == []


def test_deleting_a_failed_application_ends_its_alerts(on_call):
    story = on_call(ray=WELL)
    story.ray = failed_release("")
    story.fires(DOWN, DEPLOY_FAILED)
    story.ray = answer(app(status="DELETING", deployed_app_config=None))
    story.resolves(DOWN, DEPLOY_FAILED)
    assert story.exporter.story.metrics.nonzero("application_failing", "status") == {}
    story.fires(Alert("DeleteStuck", "warning"), after=14.5)


def test_a_first_deploy_that_never_ends_warns_that_it_is_stuck(on_call):
    story = on_call(ray=answer())
    story.ray = deploying({"a": "STARTING"}, 1)
    story.fires(Alert("DeployStuck", "warning"), after=20)
    story.restart_exporter()
    story.passes(12)


def test_one_that_waits_for_a_node_says_that_instead(on_call):
    story = on_call(ray=answer())
    story.ray = deploying({"a": "STARTING"}, 1, waiting="a")
    story.fires(NOT_SCHEDULED, after=15.5)
    story.passes(10)


def test_an_autoscaler_that_stays_at_its_maximum_warns(on_call):
    story = on_call(ray=shop(model("a", bounds=(1, 2))))
    story.ray = shop(model("ab", bounds=(1, 2)))
    story.fires(Alert("DeploymentAtMaximum", "warning", deployment="Model"), after=30)


def with_a_spare(deployment):
    spare = model(["spare"], deployment["name"])["replicas"]
    return deployment | {"replicas": deployment["replicas"] + spare, "target_num_replicas": 2}


def test_one_deployments_failing_replicas_do_not_hide_anothers(on_call):
    story = on_call(ray=shop(with_a_spare(model("a")), model("b", "Other")))
    first, second = crashing(60, 10), crashing(60, 10, "Other")
    story.ray = lambda at: running_or_not(with_a_spare(first(at)), model("b", "Other"))
    story.fires(REPLICAS_FAILING, after=8.75)
    story.ray = lambda at: running_or_not(with_a_spare(first(at)), with_a_spare(second(at)))
    story.fires(REPLICAS_FAILING._replace(deployment="Other"), after=8.75)


def test_an_application_whose_deployments_fail_in_turn_is_flapping(on_call):
    def at(second):
        sick = second // 240
        members = [model([f"{n}-{int(n < sick)}", f"{n}"], f"D{n}", trigger="UNSPECIFIED") for n in range(8)]
        if second % 240 < 20:
            members[sick] = model({f"{sick}-1": "STARTING", f"{sick}": "RUNNING"}, f"D{sick}", **SICK)
        return running_or_not(*members)

    story = on_call(ray=at(239))
    story.ray = lambda second: at(second + 240)
    story.fires(Alert("ApplicationFlapping", "warning"), after=12.75)


def test_a_controller_that_keeps_restarting_warns(on_call):
    story = on_call(ray=WELL)
    story.ray = lambda second: shop(model("ab"), worker=str(second // 120))
    story.fires(Alert("ControllerRestarting", "warning", None), after=8.75)


def test_a_services_next_cluster_has_a_quarter_of_an_hour_to_come_up(on_call):
    pending = {"service": "shop", "role": "pending", "traffic_ratio": 0, "expected": frozenset({"shop"})}
    story = on_call(ray=None, **pending)
    story.fires(UNREACHABLE._replace(severity="warning"), after=16.75)
    story.ray = WELL
    story.resolves(UNREACHABLE._replace(severity="warning"))
    story.fires(Alert("UpgradeStuck", "warning", None), after=59.25, within=60.5)


def test_what_kuberay_refuses_warns(on_call):
    story = on_call(ray=WELL, service="shop", role="active", service_state=ServiceState(has_served=True))
    story.retarget(service_state=ServiceState(has_served=True, invalid=True))
    story.fires(Alert("ServiceInvalid", "warning", None))
    story.retarget(wanted_configs={"shop": {"name": "shop", "import_path": "release9:app"}})
    story.fires(Alert("ConfigNotApplied", "warning"), after=5)


@pytest.mark.parametrize("remembering", [True, False])
def test_a_brief_outage_just_as_the_exporter_is_replaced_pages_nobody(on_call, remembering):
    story = on_call(ray=WELL)
    story.ray = ALL_DEAD
    story.passes(0.5)
    story.ray = shop(model("cd"))
    story.restart_exporter(remembering=remembering)
    story.passes(8)
