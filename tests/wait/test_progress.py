"""When a release is over, from Ray's answers and a clock that the test moves."""

import json

import pytest

from exporter.discovery.target import ServiceState
from exporter.serve.echo import settings_of
from exporter.tracking.clock import Moment
from exporter.wait.look import OwnSettings, Question, Submitted, take_look
from exporter.wait.progress import Progress
from tests.support.answers import NO_CONTROLLER, answer, app, deployment
from tests.support.recordings import VERSIONS, tell
from tests.support.story import Story, target

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1, in a\n'
BAD_IMPORT = f"Deploying app 'shop' failed with exception:\n{TRACEBACK}ImportError: no torch"
SKEW = 123_456  # between the clocks of `wait` and of what it asks


def shop(release=1, *deployments, **fields):
    return app("shop", *(deployments or [deployment()]), release=release, **fields)


def bad_import(release):
    return app("shop", status="DEPLOY_FAILED", release=release, message=BAD_IMPORT)


def failing_to_start(times, replicas, status="UNHEALTHY"):
    message = f"The deployment failed to start {times} times in a row. Error:\n{TRACEBACK}OSError: no db"
    model = deployment("Model", replicas, status, "REPLICA_STARTUP_FAILED", target=1, message=message)
    return answer(shop(1, model, status="DEPLOY_FAILED"))


def config(*applications, **own):
    settings = {each["name"]: settings_of(each["deployed_app_config"]) for each in applications}
    return Submitted(applications=settings, own=OwnSettings(**own))


class Waiting:
    """A wait that begins after these answers."""

    def __init__(self, *before, names=(), submitted=None, story=None):
        self.story = story or Story(*before, api_type="all")
        self._question = Question(submitted=submitted)
        self._progress = Progress(names, submitted, self.story.time + SKEW)

    def look(self):
        now = self.story.time
        look = take_look([self.story.store.view], self._question, Moment(now, now))
        self.outcome = self._progress.follow(look, now + SKEW)
        return self.outcome and self.outcome.result

    def see(self, *answers, after=2):
        """The result after the last answer. Until then, it must go on waiting."""
        results = [self.story.see(each, after=after) and self.look() for each in answers]
        assert set(results[:-1]) <= {"waiting"}, results
        return results[-1]

    @property
    def texts(self):
        return {each.name: each.text for each in self.outcome.applications}


@pytest.mark.parametrize("before", [shop(), bad_import(1)], ids=["running", "failed"])
def test_a_poll_that_began_before_the_wait_says_nothing(before):
    waiting = Waiting(answer(before))
    assert waiting.look() is None
    assert waiting.see(answer(before), after=0.004) is None  # it was under way
    assert waiting.see(answer(app("shop", status="DEPLOYING", release=2)), answer(shop(2))) == "succeeded"


def test_an_unchanged_config_succeeds_at_the_first_poll():
    assert Waiting(answer(shop()), submitted=config(shop())).see(answer(shop())) == "succeeded"


@pytest.mark.parametrize("before", [shop(), bad_import(1)], ids=["running", "failed"])
def test_with_a_config_the_state_of_another_one_says_nothing(before):
    waiting = Waiting(submitted=config(shop(2)))
    assert waiting.see(answer(before), answer(before), after=100) == "waiting"
    assert waiting.texts == {"shop": "Ray has another config, which differs in import_path"}
    waiting.outcome.time_out()
    assert waiting.outcome.result == "timed_out"
    assert waiting.see(answer(shop(2))) == "succeeded"


def test_a_failure_of_an_unchanged_application_is_old_while_another_has_its_old_config():
    waiting = Waiting(submitted=config(bad_import(1), app("chat", release=2)))
    assert waiting.see(answer(bad_import(1), app("chat", deployment()))) == "waiting"


def test_a_failed_build_that_is_submitted_again_is_retried():
    waiting = Waiting(answer(bad_import(1)))
    assert waiting.see(answer(app("shop", status="DEPLOYING")), answer(shop())) == "succeeded"


def test_a_failure_gives_its_cause_at_once_though_others_are_not_done():
    serving = deployment()
    serving["replicas"][0]["actor_id"] = "actor-a"
    alive = json.dumps({"data": {"result": {"result": [{"actor_id": "actor-a", "state": "ALIVE"}]}}})
    story = Story(answer(shop(1, serving), app("chat", deployment())), look_up=lambda _: alive.encode())
    waiting = Waiting(story=story)
    assert waiting.see(answer(bad_import(2), app("chat", status="DEPLOYING", release=2))) == "failed"
    chat, failed = waiting.outcome.applications
    assert (chat.result, failed.reason, failed.error) == ("waiting", "build_failed", "ImportError: no torch")
    assert (failed.still_serves, failed.serving_text) == (True, "The old release still serves.")
    assert [each.path for each in failed.changes] == ["import_path"]


def test_only_the_named_applications_count():
    assert Waiting(names=["chat"]).see(answer(bad_import(1), app("chat", deployment()))) == "succeeded"


def test_an_application_of_serve_run_counts_only_if_named_or_alone():
    notebook = app("notebook", status="DEPLOY_FAILED", source="imperative", deployed_app_config=None)
    assert Waiting().see(answer(shop(), notebook)) == "succeeded"
    assert Waiting(submitted=config(shop())).see(answer(shop(), notebook)) == "succeeded"
    assert Waiting(names=["notebook"]).see(answer(shop(), notebook)) == "failed"
    assert Waiting().see(answer(notebook)) == "failed"


def test_a_failure_that_ray_gave_up_on_counts_at_once():
    assert Waiting().see(failing_to_start(3, {}, "DEPLOY_FAILED")) == "failed"


def test_an_old_failure_that_ray_retries_counts_when_the_next_start_fails():
    retrying = failing_to_start(5, {}), failing_to_start(5, {"f": "STARTING"})
    assert Waiting().see(*retrying, answer(shop())) == "succeeded"
    assert Waiting().see(*retrying, failing_to_start(6, {"f": "STOPPING"})) == "failed"


def test_an_old_failure_counts_if_no_retry_comes_or_time_runs_out():
    assert Waiting().see(*[failing_to_start(3, {})] * 4) == "failed"
    waiting = Waiting()
    waiting.see(failing_to_start(9, {}))
    waiting.outcome.time_out()
    assert waiting.outcome.result == "failed"


def test_a_constructor_that_fails_while_we_watch_counts_at_once():
    starting = shop(1, deployment("Model", {"a": "STARTING"}, "UPDATING"), status="DEPLOYING")
    assert Waiting().see(answer(starting), failing_to_start(3, {"c": "STOPPING"})) == "failed"


@pytest.mark.parametrize("status", ["UNHEALTHY", "DEPLOY_FAILED"])
def test_a_failed_health_check_is_waited_out_while_its_replica_is_replaced(status):
    def sick(replicas):
        model = deployment(
            "Model",
            replicas,
            status,
            "HEALTH_CHECK_FAILED",
            target=1,
            message="A replica's health check failed.",
        )
        return answer(shop(1, model, status=status))

    replacing = [sick({"b": "STARTING"})] * 100
    assert Waiting().see(sick({"a": "STOPPING"}), *replacing, answer(shop())) == "succeeded"
    assert Waiting().see(*[sick({})] * 16) == "failed"


@pytest.mark.parametrize("shown", [True, False], ids=["versions-shown", "versions-not-shown"])
def test_running_is_not_enough_while_old_replicas_serve(shown):
    def scaling(updated, status):
        versions = {"num_running_replicas_at_target_version": updated} if shown else {}
        return answer(shop(2, deployment("Model", "ab", status, "AUTOSCALING", target=3, **versions)))

    waiting = Waiting()
    assert waiting.see(scaling(1, "UPSCALING")) == "waiting"
    assert ("1 of 3 on the new release" in waiting.texts["shop"]) == shown
    assert waiting.see(scaling(2, "UPSCALING")) == ("succeeded" if shown else "waiting")


def test_a_release_is_not_over_until_a_proxy_takes_requests():
    assert Waiting().see(answer(shop(), proxies=["STARTING"]), answer(shop())) == "succeeded"
    assert Waiting().see(answer(shop(), proxies=None, proxy_location="Disabled")) == "succeeded"


def test_a_deployment_that_is_scaled_to_zero_runs():
    assert Waiting().see(answer(shop(1, deployment(replicas="", bounds=(0, 2))))) == "succeeded"


@pytest.mark.parametrize("submitted", [None, config(shop(2))], ids=["no-config", "config"])
def test_blinks_and_a_controller_that_restarts_or_is_replaced_are_ridden_out(submitted):
    recovering = shop(2, deployment("Model", {"a": "RECOVERING"}, "UPDATING"), status="DEPLOYING")
    building = app("shop", status="DEPLOYING", release=2)
    answers = answer(building), None, NO_CONTROLLER, answer(recovering, worker="2"), answer(actor="2")
    assert Waiting(submitted=submitted).see(*answers, answer(shop(2), actor="2")) == "succeeded"


def test_an_application_that_the_config_drops_must_go():
    chat, leaving = app("chat", deployment()), app("chat", status="DELETING", deployed_app_config=None)
    waiting = Waiting(submitted=config(shop()))
    assert waiting.see(answer(shop(), chat)) == "waiting"
    assert waiting.texts == {"chat": "the config drops it, but Ray has it"}
    assert waiting.see(answer(shop(), leaving), answer(shop())) == "succeeded"
    assert Waiting().see(answer(shop(), leaving), answer(shop())) == "succeeded"
    assert Waiting().see(answer(leaving), answer()) == "succeeded"
    assert Waiting(submitted=config()).see(answer(chat), answer(leaving), answer()) == "succeeded"
    assert Waiting(names=["chat"]).see(answer(leaving)) == "failed"


@pytest.mark.parametrize("later", [shop(3), app("shop", status="DELETING", deployed_app_config=None)])
def test_a_later_deploy_fails_a_wait_for_one_config(later):
    waiting = Waiting(submitted=config(shop(2)))
    assert waiting.see(answer(shop(2, status="DEPLOYING")), answer(later)) == "failed"
    assert waiting.outcome.text == "A later deploy has replaced it."


def test_the_config_id_and_the_capacity_are_part_of_the_config():
    waiting = Waiting(submitted=config(shop(), config_id="b", target_capacity=50))
    assert waiting.see(answer(shop(), applied_config_id="a")) == "waiting"
    assert waiting.outcome.text == "Ray has another config_id and target_capacity than the config."
    assert waiting.see(answer(shop(), applied_config_id="b", target_capacity=50)) == "succeeded"
    assert Waiting(submitted=config(shop(), config_id="b")).see(answer(shop())) == "succeeded"  # an older Ray


def test_what_is_absent_or_unreadable_is_named():
    waiting = Waiting(names=["chat", "shop"])
    assert waiting.see(answer(shop(status=7))) == "waiting"
    assert waiting.texts == {"chat": "Ray does not list it", "shop": "Ray's description of it cannot be read"}
    assert Waiting().see(answer(shop(status=7), app("chat", deployment()))) == "waiting"
    assert Waiting().see(answer()) == "waiting"


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("name", "result", "reason"),
    [
        ("shop", "succeeded", None),
        ("bad-import", "failed", "build_failed"),
        ("bad-init", "failed", "startup_failed"),
    ],
)
def test_a_recorded_release_ends_with_the_first_answer_that_shows_its_result(version, name, result, reason):
    stories = tell(version)
    waiting = Waiting(names=[name], story=next(stories))
    for story in stories:
        state = story.store.view.state.applications.get(name)
        if state and state.seen.status in ("RUNNING", "DEPLOY_FAILED"):
            break
        assert waiting.look() in ("waiting", None)
    assert (waiting.look(), waiting.outcome.applications[0].reason) == (result, reason)


def of_service(story, role="active", discovery_up=True, **state):
    """A look at a RayService's only cluster, after a new poll."""
    fields = {"namespace": "team", "service": "web", "role": role, "service_state": ServiceState(**state)}
    story.store.retarget(target(**fields), story.now)
    story.see(answer(shop()))
    return take_look([story.store.view], Question(), story.now, discovery_up=discovery_up), story.time


def test_a_spec_that_kuberay_goes_on_refusing_fails():
    story = Story()
    progress = Progress([], None, story.time)
    results = [
        progress.follow(*of_service(story, invalid=True, spec_observed=False)).result for _ in range(6)
    ]
    assert results == ["waiting"] * 5 + ["failed"]


@pytest.mark.parametrize("before", [{"invalid": True}, {"upgrade": "rolling_back"}, {"discovery_up": False}])
def test_what_kuberay_said_of_the_spec_before_ends_no_wait(before):
    story = Story()
    progress = Progress([], None, story.time)
    assert (
        progress.follow(*of_service(story, spec_observed="discovery_up" in before, **before)).result
        == "waiting"
    )
    outcomes = [progress.follow(*of_service(story)) for _ in range(2)]
    assert outcomes[-1].result == "succeeded"
    # The first of these polls may have begun before KubeRay gave Ray the config.
    assert (outcomes[0] is None) == ("discovery_up" not in before)
