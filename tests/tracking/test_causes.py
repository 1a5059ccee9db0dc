"""Why a replica died: on recordings of real Ray, and with look-ups that go wrong."""

import json
import threading
from collections import Counter
from itertools import pairwise

import pytest

from exporter.errors import FetchError
from exporter.polling.lookups import BURST, PER_SECOND
from exporter.serve.controller_log import ControllerLog
from tests.alerts.answers import (
    BUILD_FAILED,
    SICK,
    START_FAILED,
    ActorTable,
    deploying,
    failed_release,
    model,
    shop,
)
from tests.support import deaths
from tests.support.fake_ray import hang
from tests.support.programs import ROOT, wait_until
from tests.support.story import Story


def exits(story):
    return [exit for event in story.store.view.state.history for exit in event.exits]


def replica_events(story):
    return {kind: count for kind, count in story.events.get("shop/Model", {}).items() if "replica" in kind}


def rows(*found):
    return json.dumps({"data": {"result": {"result": list(found)}}}).encode()


@pytest.mark.parametrize("version", deaths.VERSIONS)
def test_each_recorded_end_gets_its_cause(version):
    causes, seen = {}, []
    for action, story in deaths.tell(version):
        for exit in exits(story):
            if exit not in seen:
                causes.setdefault(action, []).append(exit.cause)
                seen.append(exit)
        assert "CANARY" not in story.status().model_dump_json()
    old = version == "2.9.3"
    assert causes == {
        "a replica exits by itself": ["crashed"],
        "a replica gets SIGKILL": ["crashed"],
        "a replica's health check raises": ["health_check"],
        "a replica's health check hangs": ["health_check"],
        "a replica fills the node's memory": ["out_of_memory"] * (2 if old else 1),
        **({} if old else {"the node a is preempted, with no node to spare": ["drained"] * 2}),
        "the node b is lost, with no node to spare": ["node_lost"] * 2,
        "the old release's replicas get SIGKILL": ["crashed"] * 3,
    }
    assert seen[2].error == ("ConnectionError: the feature store does not answer", "ConnectionError")


@pytest.mark.parametrize("with_lookups", [True, False])
@pytest.mark.parametrize(
    ("version", "started", "stopped", "failed"), [("2.9.3", 19, 4, 11), ("2.61.0", 20, 6, 10)]
)
def test_the_recorded_counts_are_exact_with_or_without_look_ups(
    version, started, stopped, failed, with_lookups
):
    *_, (_, story) = deaths.tell(version, with_lookups)
    counts = story.events["shop/Fragile"]
    assert [counts[f"replica_{kind}"] for kind in ("started", "stopped", "failed")] == [
        started,
        stopped,
        failed,
    ]


@pytest.mark.parametrize("version", deaths.VERSIONS)
def test_a_wait_for_a_node_is_named_after_30_seconds_and_until_it_ends(version):
    reasons = []
    for _, story in deaths.tell(version):
        problem = story.store.view.state.applications.get("shop", None)
        if problem and (problem := problem.problem) and problem.reason == "not_scheduled":
            reasons.append(story.time)
            assert problem.required_resources == {"CPU": 1}
    runs = 1 + sum(later - earlier > 2.1 for earlier, later in pairwise(reasons))
    assert runs == (1 if version == "2.9.3" else 2)
    assert len(reasons) > 8


def test_nothing_is_asked_while_nothing_leaves_or_replicas_only_scale_down():
    asked = []
    story = Story(shop(model("abc")), shop(model("abcd")), shop(model("a")), look_up=asked.append)
    assert (asked, replica_events(story)) == ([], {"replica_started": 1, "replica_stopped": 3})


def test_a_crash_in_a_rollout_counts_as_failed():
    def look_up(path):
        death = {"actor_died_error_context": {"reason": "WORKER_DIED" if "actor-a" in path else "RAY_KILL"}}
        return rows(*({"actor_id": f"actor-{each}", "state": "DEAD", "death_cause": death} for each in "ab"))

    story = Story(shop(model("ab")), deploying({"c": "STARTING", "d": "STARTING"}), look_up=look_up)
    assert replica_events(story) == {"replica_failed": 1, "replica_stopped": 1}
    assert [(exit.placement.replica, exit.cause) for exit in exits(story)] == [("a", "crashed")]


def test_a_node_that_is_declared_dead_later_corrects_the_cause_and_not_the_count():
    node = {"node_id": "node0", "state": "ALIVE"}
    story = Story(shop(model("ab")), look_up=lambda path: rows(node) if "/nodes?" in path else rows())
    story.see(*[shop(model("a", target=2, **SICK), status="UNHEALTHY")] * 5)
    assert [exit.cause for exit in exits(story)] == ["unknown"]
    node["state"] = "DEAD"
    story.see(*[shop(model("a", target=2, **SICK), status="UNHEALTHY")] * 5)
    assert [exit.cause for exit in exits(story)] == ["node_lost"]
    assert story.metrics.nonzero("deployment_last_failure", "cause") == {"node_lost": 1}
    assert story.store.view.verdict.incidents["shop"].diagnosis.cause == "node_lost"
    assert replica_events(story) == {"replica_failed": 1}


def test_but_not_if_a_replica_has_started_on_it_meanwhile():
    node = {"node_id": "node0", "state": "ALIVE"}
    story = Story(shop(model("a")), look_up=lambda path: rows(node) if "/nodes?" in path else rows())
    story.see(shop(model({"b": "STARTING"}, **SICK)), shop(model("b", trigger="UNSPECIFIED")))
    node["state"] = "DEAD"
    story.see(*[shop(model("b", trigger="UNSPECIFIED"))] * 5)
    assert [exit.cause for exit in exits(story)] == ["unknown"]


@pytest.mark.parametrize(
    "said", [b"", b"[]", b'{"data": null}', rows(7), rows({"actor_id": "another"}), b"[" * 100_000]
)
def test_an_answer_that_makes_no_sense_gives_unknown(said):
    story = Story(shop(model("ab")), shop(model("a", target=2, **SICK)), look_up=lambda _: said)
    assert ([exit.cause for exit in exits(story)], replica_events(story)) == (
        ["unknown"],
        {"replica_failed": 1},
    )


def test_a_thousand_replicas_that_go_at_once_cost_few_requests_and_each_counts_once():
    asked = []

    def look_up(path):
        asked.append(path)
        return ActorTable()(path)

    story = Story(shop(model([f"r{number}" for number in range(1000)])), look_up=look_up)
    story.see(*[shop(model("", target=1000, **SICK), status="UNHEALTHY")] * 30)
    assert len(asked) <= BURST + PER_SECOND * 60
    assert replica_events(story) == {"replica_failed": 1000}


def test_one_dead_node_explains_all_its_replicas_with_one_request():
    asked = []

    def look_up(path):
        asked.append(path)
        return rows({"node_id": "node0", "state": "DEAD"})

    before = shop(model([f"r{number}" for number in range(1000)]))
    story = Story(before, shop(model("", target=1000, **SICK)), look_up=look_up)
    assert (len(asked), Counter(exit.cause for exit in exits(story))) == (1, {"node_lost": 100})


def test_a_hidden_replica_that_is_found_dead_does_not_count_again_when_ray_still_lists_it():
    actors = ActorTable()
    story = Story(shop(model("a")), BUILD_FAILED, look_up=actors)
    assert story.metrics.nonzero("application_availability", "availability") == {"serving": 1}
    actors.state = "DEAD"
    story.see(BUILD_FAILED, after=10)
    assert story.metrics.nonzero("application_availability", "availability") == {"down": 1}
    story.see(shop(model("a")), shop(model("b", trigger="UNSPECIFIED")))
    assert replica_events(story) == {"replica_failed": 1, "replica_started": 1}


def test_a_reconfigure_that_kills_a_serving_replica_is_one_failure():
    story = Story(
        shop(model("a")),
        deploying({"a": "UPDATING"}),
        deploying({"b": "STARTING"}, message=START_FAILED.replace(" 3 ", " 1 ")),
    )
    assert replica_events(story) == {"replica_failed": 1}
    assert exits(story)[0].error.text == "RuntimeError: no weights"


def test_rays_number_of_failed_starts_counts_when_it_first_appears():
    answers = json.loads((ROOT / "tests/cases/pip-missing.json").read_text())["answers"]
    assert Story(*answers).events["pip/Model"]["replica_start_failed"] == 3


def test_but_not_those_from_before_the_baseline():
    retrying = deploying({"c": "STARTING"}, message="A replica failed to start with exception. Retrying.")
    story = Story(retrying, failed_release(""), failed_release(""))
    assert replica_events(story) == {"replica_start_failed": 1}


def test_the_error_outlives_a_controller_restart():
    general = model("ab", status="DEPLOY_FAILED", message="The deployment failed to start 3 times in a row.")
    story = Story(failed_release("ab"))
    story.see(
        {
            **deploying({"a": "RECOVERING", "b": "RECOVERING"}),
            "controller_info": shop(worker="2")["controller_info"],
        }
    )
    story.see(shop(general, status="DEPLOY_FAILED", release=2, worker="2"))
    assert story.status().clusters[0].applications[0].problem.error == "RuntimeError: no weights"


def test_a_wait_stays_named_while_the_autoscaler_rewrites_the_message():
    def scaling(target, waiting):
        replicas = {"a": "RUNNING", **dict.fromkeys(waiting, "STARTING")}
        return shop(
            model(
                replicas,
                waiting=waiting,
                status="UPSCALING",
                message=f"Upscaling from 1 to {target} replicas.",
            )
        )

    story = Story(shop(model("a")), scaling(2, "b")).see(scaling(2, "b"), after=29)
    assert story.metrics.find("deployment_problem") == []
    for said in (scaling(2, "b"), scaling(3, "bc"), scaling(2, "c")):
        assert story.see(said).metrics.nonzero("deployment_problem", "reason") == {"not_scheduled": 1}


@pytest.mark.parametrize(
    ("available", "reason"), [('{"GPU": 2.0}', "slow_runtime_env"), ('{"GPU": 0}', "not_scheduled")]
)
def test_a_wait_for_a_runtime_env_is_told_apart_when_the_cluster_has_room(available, reason):
    message = (
        "Deployment 'Model' in application 'shop' has 1 replicas that have taken more than 30s "
        "to be scheduled. "
        f'Resources required for each replica: {{"GPU": 1.0}}, '
        f"total resources available: {available}. Use `ray status` for more details."
    )
    config = {"num_replicas": 1, "ray_actor_options": {"num_gpus": 1, "runtime_env": {"pip": ["torch"]}}}
    story = Story(deploying({"a": "STARTING"}, waiting="a", message=message, deployment_config=config))
    assert story.metrics.nonzero("deployment_problem", "reason") == {reason: 1}


def test_a_controller_log_in_json_lines_is_read_too():
    replica = "Replica(id='a1', deployment='Model', app='shop')"
    messages = [
        f"Health check for {replica} failed: check()\nKeyError: 'x'",
        f"Replica {replica} failed health check, stopping it.",
    ]
    log = ControllerLog(
        "".join(json.dumps({"levelname": "WARNING", "message": each}) + "\n" for each in messages)
    )
    assert log.why_stopped("a1")[0] == "health_check"
    assert "KeyError: 'x'" in log.why_stopped("a1")[1]
    assert log.why_stopped("a") == ("unknown", None)


def test_a_refused_look_up_gives_unknown():
    def refuse(_):
        raise FetchError("http_error", "it answered HTTP 403")

    story = Story(shop(model("ab")), shop(model("a", target=2, **SICK)), look_up=refuse)
    assert [exit.cause for exit in exits(story)] == ["unknown"]


def test_a_look_up_that_hangs_delays_no_poll_and_gives_unknown(ray, start_daemon):
    asked = threading.Event()
    ray.answer, ray.token = shop(model("ab")), "right"
    ray.look_up = lambda handler: (asked.set(), hang(handler))
    daemon = start_daemon("-a", ray.address, "--poll.interval=0.02s", env={"RAY_AUTH_TOKEN": "right"})
    daemon.wait_for("up", 1)
    ray.answer = shop(model("a", target=2, **SICK))
    assert asked.wait(30)
    polls = len(ray.requests)
    daemon.wait_for("deployment_last_failure", 1, cause="unknown")
    assert len(ray.requests) > polls + 5
    assert ray.lookups[0][1]["Authorization"] == "Bearer right"
    wait_until(lambda: daemon.metrics().events()["shop/Model"]["replica_failed"] == 1)


def waiting_release(**fields):
    return shop(model({"new": "STARTING"}, status="UPDATING", **fields), status="DEPLOYING")


def availability(story):
    return story.store.view.applications["shop"].availability


@pytest.mark.parametrize(
    ("actor", "expected"),
    [({"state": "DEAD", "pid": 881}, "down"), ({"state": "DEAD", "pid": 0}, "starting"), ({}, "starting")],
)
def test_on_old_ray_dead_actors_tell_a_rollout_from_a_first_deploy(actor, expected):
    asked = []

    def look_up(path):
        asked.append(path)
        return rows({"class_name": "ServeReplica:shop:Model", "state": "PENDING_CREATION"} | actor)

    story = Story(*[waiting_release()] * 40, look_up=look_up)
    assert (availability(story), len(asked)) == (expected, 1)


def test_a_deployments_past_is_asked_about_until_ray_answers():
    story = Story(waiting_release())
    assert availability(story) == "starting"
    story.look_up = lambda _: rows({"class_name": "ServeReplica:shop:Model", "state": "DEAD", "pid": 881})
    assert availability(story.see(waiting_release(), after=30)) == "down"


def test_nothing_is_asked_about_a_past_that_is_known():
    Story(waiting_release(recent_dead_replicas=[]), look_up=pytest.fail)
    assert availability(Story(shop(), waiting_release(), look_up=pytest.fail)) == "starting"
