"""Public reports of what goes wrong in this job. Those on alerts and fleets are with their kind."""

import json
import threading

import pytest

from tests.support.answers import NO_CONTROLLER, answer, app, deployment
from tests.support.fake_ray import FakeRay
from tests.support.programs import wait_until
from tests.support.story import Story

SHOP = app("shop", deployment())
FAST = "--poll.interval=0.02s"


def test_ray_39677_a_deleted_application_loses_its_gauges_with_the_next_poll():
    samples = Story(answer(SHOP), answer()).metrics.samples
    assert {sample.name for sample in samples if "application" in sample.labels} == {
        "rayserve_application_events_total",
        "rayserve_deployment_events_total",
    }


def test_kuberay_1559_an_answer_with_no_controller_deletes_nothing():
    story = Story(answer(SHOP), NO_CONTROLLER)
    assert (story.metrics.value("up"), story.metrics.value("controller_up"), story.events) == (1, 0, {})
    assert story.metrics.value("application_status", status="RUNNING") == 1


def test_kuberay_2057_an_expected_application_that_vanishes_stays_expected():
    story = Story(answer(SHOP), answer(), expected=frozenset({"shop"}))
    assert (story.metrics.value("application_expected"), story.metrics.find("application_status")) == (1, [])
    assert "shop is expected" in story.status().clusters[0].notices[0].text


def test_ray_31762_a_controller_restart_is_one_event():
    recovering = app("shop", deployment(replicas={"a": "RECOVERING"}, status="UPDATING"), status="DEPLOYING")
    story = Story(answer(SHOP), None, answer(recovering, worker="2"), answer(SHOP, worker="2"))
    assert story.events == {"": {"controller_restarted": 1}}


def test_ray_25261_a_replica_with_no_node_is_not_scheduled():
    waiting = deployment(
        replicas={"a": "STARTING"}, status="UPDATING", message="more than 30s to be scheduled."
    )
    waiting["replicas"][0] |= {"node_id": None, "pid": None, "start_time_s": None}
    starved = answer(app("starved", waiting, status="DEPLOYING"))
    story = Story(answer(), starved).see(starved, after=250)
    assert story.metrics.nonzero("application_problem", "reason") == {"not_scheduled": 1}
    assert [each.text for each in story.status().clusters[0].notices] == [
        "starved/Model has waited 4m to be scheduled."
    ]


def test_ray_35508_an_old_error_on_what_runs_is_no_problem():
    old = "Deploying app 'shop' failed; the deployment failed to start"
    assert "_problem{" not in Story(answer(app("shop", deployment(message=old), message=old))).text


def test_ray_55833_each_change_of_target_is_one_event():
    story = Story(*(answer(app("shop", deployment(replicas="abcd"[:count]))) for count in (1, 4, 2, 0)))
    assert story.events == {
        "shop/Model": {"scaled_up": 1, "scaled_down": 2, "replica_started": 3, "replica_stopped": 4}
    }
    assert story.status().clusters[0].health == "ok"


@pytest.mark.parametrize("sources", [("declarative", "imperative"), (None, None), ("unknown", "unknown")])
@pytest.mark.parametrize(
    ("api_type", "shown"),
    [("declarative", {"shop"}), ("imperative", {"notebook"}), ("all", {"shop", "notebook"})],
)
def test_ray_44226_the_filter_holds_when_ray_ignores_it(sources, api_type, shown):
    both = answer(app(source=sources[0]), app("notebook", source=sources[1], deployed_app_config=None))
    assert Story(both, api_type=api_type).metrics.nonzero("application_info", "application").keys() == shown


def test_ray_41723_proxies_may_be_null():
    metrics = Story(answer(SHOP, proxies=None)).metrics
    assert (metrics.value("up"), metrics.nonzero("proxies", "status")) == (1, {})


@pytest.mark.parametrize(
    ("said", "reason", "hint"),
    [
        ((500, "Traceback CANARY"), "http_error", "controller logs"),
        ((501, "Serve dependencies are not installed"), "serve_not_installed", "Install ray[serve]"),
        ((503, "Failed to get a response from the controller"), "http_error", "controller logs"),
        ("<html>Sign in CANARY</html>", "bad_response", "sign-in page"),
        ("{}", "bad_response", "dashboard"),
    ],
)
def test_ray_42319_an_error_is_down_with_cause_and_cure_and_no_event(ray, start_daemon, said, reason, hint):
    ray.answer = answer(SHOP)
    daemon = start_daemon("-a", ray.address, FAST)
    daemon.wait_for("up", 1)
    ray.answer = said
    metrics = daemon.wait_polls(5)
    assert (metrics.value("up"), metrics.value("controller_up"), metrics.events()) == (0, None, {})
    assert metrics.nonzero("poll_failures_total", "reason").keys() == {reason}
    assert daemon.log_with(hint).count(hint) == 1
    assert "CANARY" not in daemon.log()


def test_ray_33574_deleting_with_a_null_config_stays_declarative():
    story = Story(
        answer(app(source=None)), answer(app(source=None, status="DELETING", deployed_app_config=None))
    )
    assert (story.metrics.value("application_status", status="DELETING"), story.events) == (1, {})


def test_ray_38463_a_slow_answer_blocks_no_scrape_and_no_poll_overlaps_it(ray, start_daemon):
    huge = json.dumps(answer(app("shop", deployment(replicas=[str(number) for number in range(8000)]))))
    ray.answer = huge
    daemon = start_daemon("-a", ray.address, FAST)
    daemon.wait_for("deployment_replicas", 8000, state="RUNNING")
    release, waiting = threading.Event(), []
    ray.answer = lambda handler: (waiting.append(handler), release.wait(), handler.reply(200, huge))
    wait_until(lambda: waiting)
    polls = {daemon.metrics().value("polls_total") for _ in range(100)}
    assert (len(polls), len(waiting)) == (1, 1)
    release.set()
    assert daemon.wait_polls().value("up") == 1


def test_ray_34078_proxies_in_every_status_are_counted():
    story = Story(answer(proxies=["HEALTHY"] * 3), answer(proxies=["DRAINING", "UNHEALTHY", "NOVEL"]))
    assert story.metrics.nonzero("proxies", "status") == {"DRAINING": 1, "UNHEALTHY": 1, "NOVEL": 1}
    assert story.events == {"": {"proxy_unhealthy": 1}}


@pytest.mark.parametrize("prefix", ["/ray/prod", "/ray/prod/"])
def test_ray_35269_a_path_prefix_is_kept(ray, start_daemon, prefix):
    start_daemon("-a", ray.address + prefix).wait_for("up", 1)
    assert ray.requests[0][0] == "/ray/prod/api/serve/applications/?api_type=declarative"


def test_kuberay_4213_a_replaced_token_file_needs_no_restart(ray, start_daemon, tmp_path):
    ray.token = "first"  # and it looks at X-Ray-Authorization alone
    (tmp_path / "token").write_text("first\n")
    daemon = start_daemon("-a", ray.address, FAST, "--ray.token-file", tmp_path / "token")
    daemon.wait_for("up", 1)
    ray.token = "second"
    daemon.wait_for("up", 0)
    (tmp_path / "next").write_text("second\n")
    (tmp_path / "next").replace(tmp_path / "token")
    daemon.wait_for("up", 1)


def test_ray_54660_ipv6_works_on_both_sides(start_daemon):
    with FakeRay(answer(SHOP), host="::1") as ray:
        start_daemon("-a", f"[::1]:{ray.port}", host="[::1]").wait_for(
            "application_status", 1, status="RUNNING"
        )


@pytest.mark.parametrize("nothing", [None, NO_CONTROLLER])
def test_kube_state_metrics_694_old_state_is_withdrawn(nothing):
    story = Story(answer(), answer(SHOP)).see(nothing, after=59)
    assert story.metrics.value("application_status", status="RUNNING") == 1
    story.see(nothing, after=1)
    assert [
        story.metrics.find(name) for name in ("application_status", "deployment_replicas", "proxies")
    ] == [[]] * 3
    assert story.events["shop"] == {"created": 1}
    assert story.status().clusters[0].applications == []


def test_kube_state_metrics_2685_a_restart_on_an_unchanged_cluster_counts_nothing():
    cluster = answer(
        SHOP, app("bad", deployment(status="UNHEALTHY"), status="UNHEALTHY"), proxies=["UNHEALTHY"]
    )
    assert Story(cluster, cluster).events == {}


def test_celery_exporter_267_series_level_off_as_applications_come_and_go():
    story, sizes = Story(), []
    for number in range(2000):
        story.see(answer(app(f"app{number:04}", deployment())), after=30)
        sizes.append(story.text.count("\n"))
    assert max(sizes[1000:]) == max(sizes[:100])


def test_celery_exporter_47_a_failure_at_the_baseline_shows_and_its_recovery_counts():
    story = Story(answer(app(status="DEPLOY_FAILED")))
    assert (story.metrics.value("application_failing", status="DEPLOY_FAILED"), story.events) == (1, {})
    assert story.see(answer(app())).events == {"shop": {"recovered": 1}}


def test_client_python_564_a_lone_surrogate_breaks_no_page(ray, start_daemon):
    ray.answer = answer(
        app("caf\udce9", status="DEPLOY_FAILED", message="bad \udc80 byte", extra=float("nan"))
    )
    daemon = start_daemon("-a", ray.address)
    daemon.wait_for("application_status", 1, application="caf?", status="DEPLOY_FAILED")
    assert all("bad ? byte" in daemon.get(path).text for path in ("/", "/api/v1/status"))


def test_prometheus_common_921_a_redirect_takes_the_token_nowhere(ray, start_daemon):
    with FakeRay() as elsewhere:
        ray.answer = (302, "", {"Location": f"{elsewhere.address}/api/serve/applications/"})
        daemon = start_daemon("-a", ray.address, FAST, env={"RAY_AUTH_TOKEN": "secret"})
        assert daemon.wait_polls().nonzero("poll_failures_total", "reason").keys() == {"http_error"}
        assert elsewhere.requests == []
