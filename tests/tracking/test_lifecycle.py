import json

import pytest

from exporter.serve.scaling import at_capacity
from tests.support.answers import NO_CONTROLLER, answer, app, deployment
from tests.support.story import Story, target

SHOP = app("shop", deployment())
BUILD_FAILED = "Deploying app 'shop' failed with exception:\nImportError: no"


def shop(status, release=1, message=""):
    return answer(app(status=status, release=release, message=message))


def test_counters_exist_at_zero_and_the_baseline_counts_nothing():
    story = Story(NO_CONTROLLER, answer(SHOP))
    assert story.events == {}
    assert [
        len(story.metrics.find(f"{level}_events_total")) for level in ("cluster", "application", "deployment")
    ] == [4, 6, 9]


def test_failing_and_its_problem_hold_through_a_retry_which_counts_nothing():
    story = Story(shop("RUNNING"), shop("DEPLOY_FAILED", message=BUILD_FAILED), shop("DEPLOYING"))
    assert story.metrics.nonzero("application_failing", "status") == {"DEPLOY_FAILED": 1}
    assert story.metrics.nonzero("application_problem", "reason") == {"build_failed": 1}
    assert story.see(shop("DEPLOY_FAILED")).events == {"shop": {"deploy_failed": 1}}


def test_a_redeploy_ends_failing_and_its_success_is_a_recovery():
    story = Story(shop("DEPLOY_FAILED", message=BUILD_FAILED), shop("DEPLOYING", release=2))
    assert story.metrics.nonzero("application_failing", "status") == {}
    assert story.metrics.find("application_problem") == []
    assert story.see(shop("RUNNING", release=2)).events == {"shop": {"redeployed": 1, "recovered": 1}}


def test_a_new_release_that_fails_between_two_polls_is_a_new_failure():
    story = Story(shop("DEPLOY_FAILED"), shop("DEPLOY_FAILED", release=2))
    assert story.events == {"shop": {"redeployed": 1, "deploy_failed": 1}}


def test_a_redeploy_that_leaves_a_sick_deployment_alone_counts_no_new_failure_of_it():
    sick = deployment(status="UNHEALTHY")
    story = Story(*(answer(app("shop", sick, status="UNHEALTHY", release=release)) for release in (1, 2)))
    assert "shop/Model" not in story.events


def test_a_deployment_that_fails_again_after_a_redeploy_reached_it_late_counts():
    steps = [("DEPLOY_FAILED", 1), ("DEPLOY_FAILED", 2), ("UPDATING", 2), ("DEPLOY_FAILED", 2)]
    story = Story(
        *(answer(app("shop", deployment(status=status), release=release)) for status, release in steps)
    )
    assert story.events["shop/Model"] == {"deploy_failed": 1}


def test_an_answer_that_does_not_name_the_controllers_process_is_no_restart():
    story = Story(*(answer(worker=worker) for worker in (None, "1", None, "1", None, "2")))
    assert story.events == {"": {"controller_restarted": 1}}


def test_a_resubmitted_config_is_no_change_even_with_nan_in_it_or_keys_in_another_order():
    configs = [{"a": float("nan"), "b": 1}, {"b": 1, "a": float("nan")}]
    answers = [
        answer(app(deployed_app_config=each, last_deployed_time_s=n)) for n, each in enumerate(configs)
    ]
    assert Story(*answers).events == {}


def test_counters_outlive_their_owner_by_fifteen_minutes():
    story = Story(answer(SHOP), answer())
    assert story.see(answer(), after=899).events == {
        "shop": {"deleted": 1},
        "shop/Model": {"replica_stopped": 1},
    }
    assert "shop" not in story.see(answer(), after=1).text


def test_an_application_that_returns_goes_on_counting():
    story = Story(answer(SHOP), answer(), answer(SHOP)).see(answer(SHOP), after=1000)
    assert story.events["shop"] == {"deleted": 1, "created": 1}


def test_hidden_deployments_lose_their_gauges_and_keep_their_counters_for_ever():
    story = Story(answer(), answer(SHOP), shop("DEPLOY_FAILED")).see(shop("DEPLOY_FAILED"), after=5000)
    assert story.metrics.value("application_deployments_hidden") == 1
    assert story.metrics.find("deployment_status") == []
    assert story.events["shop/Model"] == {"replica_started": 1}


def test_what_a_new_controller_lacks_is_not_deleted():
    story = Story(answer(SHOP), answer(actor="2"))
    assert story.events == {"": {"controller_replaced": 1}, "shop/Model": {"replica_failed": 1}}
    assert story.metrics.find("application_status") == []


def test_an_unreadable_application_stands_for_a_while_and_hides_no_other():
    broken = answer({**SHOP, "status": 7}, app("other", status="UNHEALTHY"))
    story = Story(answer(SHOP), broken)
    assert story.metrics.value("unreadable_applications") == 1
    assert story.metrics.nonzero("application_status", "application") == {"shop": 1, "other": 1}
    assert story.see(broken, after=58).metrics.nonzero("application_status", "application") == {"other": 1}
    story.see(answer(SHOP, app("other", status="UNHEALTHY")))
    assert story.metrics.nonzero("application_status", "application") == {"shop": 1, "other": 1}
    assert story.events == {"other": {"created": 1, "unhealthy": 1}}


def test_an_application_that_was_unreadable_at_the_baseline_is_not_created_later():
    assert Story(answer({**SHOP, "deployments": []}), answer(SHOP)).events == {}


def test_an_unknown_status_appears_under_its_own_name():
    metrics = Story(
        answer(app("shop", deployment(replicas={"a": "DOZING"}, status="NEW"), status="PAUSED"))
    ).metrics
    assert metrics.nonzero("application_status", "status") == {"PAUSED": 1}
    assert metrics.nonzero("deployment_status", "status") == {"NEW": 1}
    assert metrics.nonzero("deployment_replicas", "state") == {"DOZING": 1}


def test_an_application_has_the_first_problem_of_its_own_and_its_deployments():
    waiting = deployment("A", status="UPDATING", message="taken more than 30s to be scheduled.")
    crashing = deployment(
        "B", status="DEPLOY_FAILED", message="The deployment failed to start 3 times in a row."
    )
    metrics = Story(answer(app("shop", waiting, crashing, status="DEPLOY_FAILED", message="Failed."))).metrics
    assert metrics.nonzero("application_problem", "reason") == {"startup_failed": 1}
    assert metrics.nonzero("deployment_problem", "reason") == {"not_scheduled": 1, "startup_failed": 1}


@pytest.mark.parametrize(
    ("replicas", "capacity", "scaled"),
    [(0, 50, 0), (1, 10, 1), (5, 50, 3), (3, 50, 2), (7, None, 7), (4, 0, 0)],
)
def test_target_capacity_scales_as_ray_does(replicas, capacity, scaled):
    assert at_capacity(replicas, capacity) == scaled


def test_bounds_follow_target_capacity_and_each_decision_has_its_cause():
    def elastic(count, release=1, **fields):
        return answer(app("shop", deployment(target=count, bounds=(2, 10)), release=release), **fields)

    story = Story(elastic(2), elastic(8), elastic(9, release=2), elastic(5, release=2, target_capacity=50))
    assert [story.metrics.value(f"deployment_{bound}_replicas") for bound in ("min", "max")] == [1, 5]
    decisions = story.status().clusters[0].applications[0].deployments[0].decisions
    assert [(each.from_replicas, each.to_replicas, each.cause) for each in decisions] == [
        (2, 8, "autoscaler"),
        (8, 9, "config"),
        (9, 5, "target_capacity"),
    ]


def test_during_an_upgrade_a_cluster_is_expected_to_keep_what_it_had():
    story = Story(answer(SHOP, app("orders")), expected=frozenset({"shop", "orders", "added-by-the-upgrade"}))
    story.store.retarget(target(expected=None), story.now)
    assert story.see(answer(SHOP)).metrics.nonzero("application_expected", "application") == {
        "shop": 1,
        "orders": 1,
    }


@pytest.mark.parametrize("applications", [None, [], "x"])
def test_an_answer_without_a_list_of_applications_deletes_none(applications):
    story = Story(answer(SHOP), json.dumps({**answer(), "applications": applications}))
    assert (story.metrics.value("up"), story.events) == (0, {})
