"""`serve deploy`, and at once `wait`, on real Ray. `make endurance` makes 20 releases in a row on each."""

import itertools
import os

import pytest

from tests.support.programs import wait_until
from tests.support.real_ray import real_ray, run_driver
from tests.support.releases import Pipeline, Wait

FULL = bool(os.environ.get("ENDURANCE"))
RELEASES = 20 if FULL else 3


def releases(pipeline):
    """What each is, its application, and the exception that fails it. Each kind follows good and bad ones."""
    for number in itertools.count(0, 2):
        good, better = pipeline.store(number), pipeline.store(number + 1)
        bad_import = pipeline.store(number, "no_such_module:app"), "ModuleNotFoundError"
        bad_constructor = pipeline.store(number, broken=True), "ConnectionError"
        yield "good", good, None
        yield "bad import", *bad_import
        yield "rollback", good, None
        yield "unchanged", good, None
        yield "failing constructor", *bad_constructor
        yield "unchanged", *bad_constructor
        yield "rollback", good, None
        yield "good", better, None
        yield "bad import", *bad_import
        yield "unchanged", *bad_import


@pytest.fixture(scope="module", params=[False, True], ids=["newest", "old"])
def pipeline(request):
    with real_ray(old=request.param) as ray:
        yield Pipeline(ray, request.param)


def test_every_release_gets_its_exit_code_and_is_recorded(pipeline, start_daemon):
    pipeline.submit()
    pipeline.outage.touch()
    daemon = start_daemon("-a", pipeline.ray.address)
    daemon.wait_for("controller_up", 1)
    ways = [
        [*source, *config]
        for source in (["-a", pipeline.ray.address], ["--exporter", daemon.url])
        for config in ([], ["--config", pipeline.file])
    ]
    served = False
    for kind, application, exception in itertools.islice(releases(pipeline), RELEASES):
        (pipeline.deploy if FULL else pipeline.submit)(application)
        waits = [Wait(*flags) for flags in (ways if FULL else ways[::3])]
        results = [wait.ends(1 if exception else 0) for wait in waits]
        print(kind, [result["seconds"] for result in results])
        for result in results:
            (outcome,) = result["applications"]
            assert outcome["exception"] == exception
            if kind == "bad import" and served:
                assert outcome["still_serves"]
            if kind == "failing constructor":  # its only replica was stopped first
                assert outcome["still_serves"] is False
        served = exception is None

        release = daemon.get("/api/v1/status").json()["clusters"][0]["applications"][0]["release"]
        assert release["result"] == ("failed" if exception else "succeeded")
        if kind == "bad import":
            assert "import_path" in [change["path"] for change in release["changes"]]
        if served:
            measured = daemon.metrics().value("application_last_rollout_duration_seconds")
            assert measured == pytest.approx(release["seconds"], abs=0.01)
    assert "CANARY" not in daemon.log()


def only_the_very_config_counts_however_ray_echoes_it(pipeline, _):
    code = f"file://{pipeline.ray.folder}/absent"
    model = {
        "name": "Model",
        "max_ongoing_requests": "3",
        "max_concurrent_queries": 4,
        "user_config": None,
        "health_check_period_s": "1e1",
        "autoscaling_config": {"min_replicas": "1", "typo": 2},
        "ray_actor_options": {"num_cpus": "1", "memory": 10**9, "typo": 1, "resources": {"x": 1}},
        "placement_group_bundles": [{"CPU": 1}],
        "logging_config": {"log_level": 10, "enable_access_log": "no"},
    }
    application = {
        "import_path": "absent:app",
        "route_prefix": None,
        "typo": 1,
        "external_scaler_enabled": "false",
        "args": {"none": None, "large": 2**70, 7: "é"},
        "runtime_env": {"working_dir": f"{code}-1.zip", "py_modules": [f"{code}-2.zip"]},
    }
    own = {"logging_config": {"encoding": "JSON"}, "config_id": "9f2c1ab", "target_capacity": 50}
    pipeline.submit(application | {"deployments": [model | {"graceful_shutdown_timeout_s": 1}]}, **own)
    pipeline.write(application | {"deployments": [model]}, **own)
    wait = Wait("-a", pipeline.ray.address, "--config", pipeline.file)
    wait.until("which differs in deployments.Model.graceful_shutdown_timeout_s\n")
    pipeline.submit(application | {"deployments": [model]}, **own)
    (outcome,) = [each for each in wait.ends(1)["applications"] if each["name"] == "default"]
    assert outcome["status"] == "DEPLOY_FAILED"


def watch_a_store(pipeline, start_daemon):
    pipeline.submit(pipeline.store("before"))
    daemon = start_daemon("-a", pipeline.ray.address, "--ray.api-type=all", "--poll.interval=0.5s")
    Wait("--exporter", daemon.url, "-n", "store").ends(0)
    return daemon


def a_controller_restart_is_ridden_out(pipeline, start_daemon):
    daemon = watch_a_store(pipeline, start_daemon)
    gate = pipeline.ray.folder / "gate"
    (pipeline.ray.folder / "gated.py").write_text(
        "import os, time, sample_apps\n"
        "from ray import serve\n"
        "@serve.deployment(ray_actor_options={'num_cpus': 0})\n"
        "class Store:\n"
        "    def __init__(self):\n"
        f"        while not os.path.exists({str(gate)!r}): time.sleep(0.1)\n"
        "app = Store.bind()\n"
    )
    pipeline.submit(pipeline.store("restart", "gated:app"))
    waits = [
        Wait(*source, "--config", pipeline.file)
        for source in (["-a", pipeline.ray.address], ["--exporter", daemon.url])
    ]
    waits[0].until("store: DEPLOYING; Store")
    run_driver(
        pipeline.ray, "ray.kill(ray.get_actor('SERVE_CONTROLLER_ACTOR'), no_restart=False)", pipeline.old
    )
    daemon.wait_for("cluster_events_total", 1, timeout=120, event="controller_restarted")
    assert [wait.process.poll() for wait in waits] == [None, None]
    gate.touch()
    for wait in waits:
        wait.ends(0)


def a_failure_that_is_mended_and_submitted_again(pipeline, _):
    pipeline.outage.touch()
    application = pipeline.store("mended", broken=True)
    pipeline.submit(application)
    Wait("-a", pipeline.ray.address).ends(1)
    wait_until(
        lambda: not pipeline.details()["applications"]["store"]["deployments"]["Store"]["replicas"],
        every=0.01,
    )
    pipeline.outage.unlink()
    pipeline.submit(application)
    # Ray 2.9 goes on trying, under the old DEPLOY_FAILED. The newest waits for another config.
    Wait("-a", pipeline.ray.address).ends(0 if pipeline.old else 1)


def a_second_serve_run_is_a_release_where_ray_shows_versions(pipeline, start_daemon):
    daemon = watch_a_store(pipeline, start_daemon)
    run = "import sample_apps; serve.run(sample_apps.worker, name='notebook', route_prefix='/n')"
    for _ in range(2):
        run_driver(pipeline.ray, run, pipeline.old)
        Wait("--exporter", daemon.url, "-n", "notebook").ends(0)
    events = daemon.metrics().events()["notebook"]
    assert events == ({"created": 1} if pipeline.old else {"created": 1, "redeployed": 1})


def an_application_that_the_config_drops_is_waited_for(pipeline, start_daemon):
    daemon = watch_a_store(pipeline, start_daemon)
    pipeline.submit()
    Wait("--exporter", daemon.url, "--config", pipeline.file).ends(0)
    assert "store" not in pipeline.details()["applications"]


STORIES = [
    only_the_very_config_counts_however_ray_echoes_it,
    an_application_that_the_config_drops_is_waited_for,
    a_controller_restart_is_ridden_out,
    a_failure_that_is_mended_and_submitted_again,
    a_second_serve_run_is_a_release_where_ray_shows_versions,
]


@pytest.mark.parametrize("story", STORIES if FULL else STORIES[:1])
def test_story(pipeline, start_daemon, story):
    story(pipeline, start_daemon)
