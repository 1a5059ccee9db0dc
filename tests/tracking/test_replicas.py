"""Why a replica left: the first rule that fits decides."""

import pytest

from tests.support.answers import answer, app, deployment
from tests.support.story import Story

START_FAILED = "A replica failed to start with exception. Retrying 2 more time(s). Error:\nboom"


def model(replicas, worker="worker-1", **fields):
    return answer(app("shop", deployment("Model", replicas, **fields)), worker=worker)


def replica_events(*answers):
    events = Story(*answers).events.get("shop/Model", {})
    return {kind.removeprefix("replica_"): count for kind, count in events.items() if "replica" in kind}


HIDDEN = answer(app(status="DEPLOYING"))
DELETING = answer(app(status="DELETING", deployed_app_config=None))
SICK = {"status": "UNHEALTHY", "trigger": "HEALTH_CHECK_FAILED"}
ROLLING = {"status": "UPDATING", "trigger": "CONFIG_UPDATE_STARTED"}

CASES = {
    "a migration is planned, even while unhealthy": (
        [model("a"), model({"a": "PENDING_MIGRATION"}), model("b", **SICK)],
        {"started": 1, "stopped": 1},
    ),
    "a migration is planned, even across a controller restart": (
        [model({"a": "PENDING_MIGRATION"}), model("", target=1, worker="2")],
        {"stopped": 1},
    ),
    "deleting is planned, even if the controller is replaced": (
        [model("ab"), DELETING, answer(actor="2")],
        {"stopped": 2},
    ),
    "lost in a controller restart": ([model("ab"), model("a", target=2, worker="2")], {"failed": 1}),
    "not found again after a controller restart": (
        [model("a"), model({"a": "RECOVERING"}, worker="2", **ROLLING), model("b", worker="2")],
        {"started": 1, "failed": 1},
    ),
    "found again, and later rolled out": (
        [model("a"), model({"a": "RECOVERING"}, worker="2"), model("a", worker="2"), model("b", worker="2")],
        {"started": 1, "stopped": 1},
    ),
    "lost in a restart while hidden": (
        [
            model("a"),
            {**HIDDEN, "controller_info": model("", "2")["controller_info"]},
            model("b", worker="2"),
        ],
        {"started": 1, "failed": 1},
    ),
    "lost with the head": ([model("ab"), answer(actor="2")], {"failed": 2}),
    "lost with the head while the application builds anew": (
        [model("ab"), answer(app(status="DEPLOYING"), actor="2")],
        {"failed": 2},
    ),
    "its application was deleted": ([model("ab", **SICK), answer()], {"stopped": 2}),
    "its deployment was dropped": ([model("ab"), answer(app("shop", deployment("Other")))], {"stopped": 2}),
    "over the target, even while unhealthy": ([model("abc"), model("a", **SICK)], {"stopped": 2}),
    "one over the target and one more": (
        [model("abc"), model("a", target=2, **SICK)],
        {"stopped": 1, "failed": 1},
    ),
    "unhealthy": ([model("ab"), model({"a": "RUNNING", "b": "STOPPING"}, **SICK)], {"failed": 1}),
    "replaced between two polls": (
        [model("ab"), model("ac", trigger="UNSPECIFIED")],
        {"started": 1, "failed": 1},
    ),
    "a rollout": ([model("ab"), model("ac", **ROLLING), model("cd")], {"started": 2, "stopped": 2}),
    "hidden, then back with the same ids": ([model("ab"), HIDDEN, HIDDEN, model("ab")], {}),
    "reconfigured": ([model("a"), model({"a": "UPDATING"}, **ROLLING), model("a")], {}),
    "stopping for several polls counts once": (
        [
            model("a"),
            *[model({"a": "STOPPING"}, target=0, message=str(poll)) for poll in range(3)],
            model(""),
        ],
        {"stopped": 1},
    ),
    "never ran, and Ray says why": (
        [model({"a": "STARTING"}), model({"b": "STARTING"}, message=START_FAILED, **ROLLING)],
        {"start_failed": 1},
    ),
    "never ran, and Ray says nothing": ([model({"a": "STARTING"}), model({"b": "STARTING"}, **ROLLING)], {}),
    "never ran, and was called off": (
        [model(dict.fromkeys("ab", "STARTING")), model({"a": "STARTING"}, message=START_FAILED, **ROLLING)],
        {},
    ),
    "came and went between two polls": (
        [
            model("", recent_dead_replicas=[{"replica_id": "a"}]),
            model("", message=START_FAILED, recent_dead_replicas=[{"replica_id": each} for each in "abc"]),
        ],
        {"start_failed": 2},
    ),
    "Ray's own number of attempts": (
        [model("", message=f"The deployment failed to start {times} times in a row.") for times in (3, 7)],
        {"start_failed": 4},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_replica_that_leaves_is_counted_by_its_cause(case):
    answers, expected = CASES[case]
    assert replica_events(*answers) == expected


@pytest.mark.parametrize(("age", "expected"), [(-3600, {}), (5, {"started": 1})])
def test_replicas_that_were_hidden_at_the_baseline_did_not_start_under_our_eyes(age, expected):
    shown = model("a")
    shop = shown["applications"]["shop"]
    shop["deployments"]["Model"]["replicas"][0]["start_time_s"] = shop["last_deployed_time_s"] + age
    assert replica_events(HIDDEN, HIDDEN, shown) == expected
