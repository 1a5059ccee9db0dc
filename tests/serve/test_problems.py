"""Each status message that Ray 2.9 to 2.61 can write."""

import pytest

from exporter.serve.problems import REASONS, has_room, problem_reason, says_start_failed, start_failures

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\nValueError: no'
# What a user's code may say, and Ray did not.
MISLEADING = (
    "ray::ServeReplica:shop:Model.initialize_and_get_metadata() (pid=1, ip=10.0.0.1)\n"
    "RuntimeEnvSetupError: Failed to set up runtime environment.\n"
    "Deploying app 'x': A replica's health check "
    "failed, 30s to be scheduled.\nThe deployment failed to start 9 times in a row."
)
IN_A_ROW = "The deployment failed to start 3 times in a row. See controller logs for details. Error:\n"
ROLLING = (
    "The deployment failed to start 3 times in a row during a rolling update. "
    "This may be due to a problem with "
    "its constructor, initial health check or health checks failing. The update is stopped. Error:\n"
)
RETRYING = "A replica failed to start with exception. Retrying 2 more time(s). Error:\n"
ACTORS = "The deployment failed to start deployment actors 3 times in a row. Error:\n"
NO_ENVIRONMENT = "Failed to set up runtime environment.\n" + TRACEBACK


def waiting(required, available, more=""):
    return (
        "Deployment 'Model' in application 'shop' has 1 replicas that have taken "
        "more than 30s to be scheduled. "
        f"This may be due to waiting for the cluster to auto-scale{more}. Resources "
        "required for each replica: "
        f"{required}, total resources available: {available}. Use `ray status` for more details."
    )


@pytest.mark.parametrize(
    ("message", "reason", "count", "replicas_fail"),
    [
        (IN_A_ROW + MISLEADING, "startup_failed", 3, True),
        (IN_A_ROW.replace("Error", "Retrying after 1 seconds. Error") + TRACEBACK, "startup_failed", 3, True),
        (ROLLING + MISLEADING, "startup_failed", 3, True),
        (RETRYING + MISLEADING, "startup_failed", None, True),
        (f"{RETRYING}Exception when allocating Replica(id='a'):\n{TRACEBACK}", "startup_failed", None, True),
        (RETRYING + "Replica(id='a') was found alive but never finished", "startup_failed", None, True),
        (f"{IN_A_ROW}Exception when allocating replica 'a': {NO_ENVIRONMENT}", "runtime_env_failed", 3, True),
        (
            f"{ROLLING}Exception when allocating Replica(id='a'): {NO_ENVIRONMENT}",
            "runtime_env_failed",
            3,
            True,
        ),
        (
            ROLLING + "A replica of the new version failed its health check.",
            "health_check_failed",
            None,
            False,
        ),
        (IN_A_ROW + "Gang scheduling failed: Failed to create any gang", "not_scheduled", None, False),
        (RETRYING + "Gang scheduling failed: 3 is not divisible", "not_scheduled", None, False),
        (
            IN_A_ROW + "Replica scheduling failed. Failed to create a placement group",
            "not_scheduled",
            3,
            True,
        ),
        (ACTORS + "Deployment actor 'cache' failed: " + TRACEBACK, "startup_failed", None, False),
        (ACTORS + "Deployment actor 'cache' failed: " + NO_ENVIRONMENT, "runtime_env_failed", None, False),
        ("A deployment actor failed to start. Retrying. Error:\nno", "startup_failed", None, False),
        (
            "The rolling update of this deployment failed before the controller "
            "restarted: replicas of the new "
            "version repeatedly failed to start.",
            "startup_failed",
            None,
            False,
        ),
        ("A replica's health check failed. This deployment will be", "health_check_failed", None, False),
        ("A deployment actor's health check failed. This deployment", "health_check_failed", None, False),
        (waiting("UNKNOWN", "UNKNOWN"), "not_scheduled", None, False),
        (
            "Deployment 'M' has 1 replicas that have taken more than 30s to initialize.",
            "slow_start",
            None,
            False,
        ),
        ("Runtime env setup for app 'shop' failed:\n" + TRACEBACK, "runtime_env_failed", None, False),
        ("Deploying app 'shop' failed with exception:\n" + MISLEADING, "build_failed", None, False),
        ("Unexpected error occurred while deploying application 'a': \nno", "build_failed", None, False),
        ("Unexpected error occured while applying config for application 'a'", "build_failed", None, False),
        (TRACEBACK + "\nDeployment 'Modle' does not exist.\n" + MISLEADING, "build_failed", None, False),
        ("Failed to update the deployments ['failed to start'].", "other", None, False),
        ("The deployments ['Model'] are UNHEALTHY.", "other", None, False),
        ("something new\n" + MISLEADING, "other", None, False),
    ],
)
def test_a_message_gives_its_reason_and_its_count(message, reason, count, replicas_fail):
    assert reason in REASONS
    assert problem_reason("DEPLOY_FAILED", message) == reason
    assert (start_failures(message), says_start_failed(None, message)) == (count, replicas_fail)


@pytest.mark.parametrize(
    ("status", "message"),
    [("UPSCALING", "Upscaling from 1 to 3 replicas."), ("UPDATING", ""), ("HEALTHY", IN_A_ROW + TRACEBACK)],
)
def test_progress_and_an_old_error_are_no_problem(status, message):
    assert problem_reason(status, message) is None


def test_the_message_corrects_the_trigger():
    stopped = ROLLING + "A replica of the new version failed its health check."
    assert says_start_failed("REPLICA_STARTUP_FAILED", "")
    assert not says_start_failed("REPLICA_STARTUP_FAILED", stopped)
    assert says_start_failed("HEALTH_CHECK_FAILED", RETRYING + TRACEBACK)


@pytest.mark.parametrize(
    ("message", "room"),
    [
        (waiting('{"GPU": 1.0}', "{}"), False),
        (waiting('{"CPU": 1.0, "GPU": 2}', '{"CPU": 8.0, "GPU": 1.0}'), False),
        (waiting('{"CPU": 0.5}', '{"CPU": 0.5}'), True),
        (waiting("{}", "{}"), True),
        (waiting('{"CPU": 1}', '{"CPU": 8}', ", or for a node matching the replica's label selector"), None),
        (waiting('[{"CPU": 1}, {"GPU": 1}]', "{}"), None),
        (waiting("UNKNOWN", "UNKNOWN"), None),
        (waiting('{"CPU": "one"}', "{}"), None),
        (RETRYING + waiting("{}", "{}"), None),
        ("", None),
    ],
)
def test_a_wait_shows_whether_there_is_room(message, room):
    assert has_room(message) is room
