import resource
import signal
import socket

import pytest
import yaml

from exporter.cli.run import run
from tests.support.answers import answer, app, deployment
from tests.support.daemon import cli
from tests.support.fake_ray import FakeRay, hang
from tests.support.programs import free_port, wait_until

SHOP = app("shop", deployment())


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["-a", "ray://head:10001"], "http://HEAD:8265"),
        (["-a", "auto"], "http://HEAD:8265"),
        (["-a", "ftp://head"], "http:// or https://"),
        (["-a", "http://bob:CANARY@head:99999"], "port is not valid"),
        (["-a", "http://bob:CAN/ARY@head"], "percent-encoded"),
        (["-a", "::1"], "brackets"),
        (["--poll.interval", "2"], "with a unit"),
        (["--poll.interval", "0s"], "out of range"),
        (["--poll.intervall", "2s"], "--poll.interval"),
        (["--poll.max-size", "big"], "64MiB"),
        (["--ray.api-type", "both"], "declarative"),
        (["--ray.token-file", "/no/such"], "cannot read the token file /no/such"),
        (["--ray.ca-file", __file__], "expected unencrypted PEM"),
        (["--ray.header", "CANARY"], "Name: value"),
        (["--web.token-file", "/dev/null"], "is empty"),
        (["--web.listen-address", "9265"], "HOST:PORT"),
        (["--web.tls-key-file", __file__], "needs a certificate"),
        (["--config.file", "/no/such"], "cannot read /no/such"),
        (["--config.file", "/no/such", "--ray.token-file", "x"], "no effect without --ray.address"),
        (["--kubernetes.namespace", "a"], "no effect without --kubernetes.discovery"),
        (["--shard.index", "pod"], "ends in one"),
    ],
)
def test_bad_input_ends_at_once_with_one_line_that_names_the_cause(flags, words):
    result = cli("run", *flags)
    assert result.returncode != 0
    assert (result.stderr.count("\n"), words in result.stderr, "CAN" in result.stderr) == (1, True, False), (
        result.stderr
    )


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        result = cli("run", "--web.listen-address", address)
    assert result.returncode == 1
    assert result.stderr.startswith(f"Error: cannot listen on {address}: address already in use")


def test_every_flag_has_an_environment_variable(ray, start_daemon):
    assert all(option.envvar for option in run.params)
    env = {"RAY_DASHBOARD_ADDRESS": ray.address, "RAY_SERVE_EXPORTER_RAY_NAME": "prod"}
    daemon = start_daemon(env={**env, "RAY_SERVE_EXPORTER_RAY_EXPECT": "a, b"})
    metrics = daemon.wait_for("cluster_info", 1, ray_cluster="prod", ray_version="2.61.0", role="standalone")
    assert metrics.nonzero("application_expected", "application") == {"a": 1, "b": 1}


def test_a_ray_that_is_down_fails_no_health_check(start_daemon):
    daemon = start_daemon("-a", f"127.0.0.1:{free_port()}")
    daemon.wait_for("up", 0)
    assert daemon.get("/-/healthy").ok
    assert daemon.get("/-/ready").ok


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_it_ends_cleanly_while_a_poll_hangs_and_a_client_stalls(ray, start_daemon, ending):
    ray.answer = hang
    daemon = start_daemon("-a", ray.address, "--poll.timeout=1h")
    wait_until(lambda: ray.requests)
    with socket.create_connection(("127.0.0.1", int(daemon.url.rpartition(":")[2]))) as stalled:
        stalled.sendall(b"GET /metrics HT")
        daemon.process.send_signal(ending)
        assert daemon.process.wait(timeout=3) == 0


def test_state_is_withdrawn_on_time_while_a_poll_hangs(ray, start_daemon):
    ray.answer = answer(SHOP)
    daemon = start_daemon(
        "-a", ray.address, "--poll.interval=0.05s", "--poll.timeout=1h", "--poll.stale-after=1s"
    )
    daemon.wait_for("up", 1)

    def fail_then_hang(handler):
        ray.answer = hang
        handler.reply(503, "")

    ray.answer = fail_then_hang
    daemon.wait_for("application_status", None, status="RUNNING")


def write_config(path, clusters):
    path.write_text(
        yaml.safe_dump({"clusters": [{"name": name, "address": to} for name, to in clusters.items()]})
    )
    return f"--config.file={path}"


def test_kuberay_5088_sixty_hung_clusters_delay_no_healthy_one(ray, start_daemon, tmp_path):
    ray.answer = answer(SHOP)
    with FakeRay(answer(app("shop", status="DEPLOYING"))) as pending:
        clusters = {f"pending{number}": pending.address for number in range(60)} | {"active": ray.address}
        daemon = start_daemon(
            write_config(tmp_path / "c.yaml", clusters), "--poll.interval=0.2s", "--poll.timeout=1h"
        )
        wait_until(lambda: len(daemon.metrics().nonzero("up", "ray_cluster")) == 61)
        hung = []
        pending.answer = lambda handler: (hung.append(handler), hang(handler))
        wait_until(lambda: len(hung) == 60)
        metrics = daemon.wait_polls(3, ray_cluster="active")
        assert metrics.nonzero("application_status", "ray_cluster", status="RUNNING") == {"active": 1}
        assert len(hung) == 60


def test_a_thousand_clusters_fit_under_a_soft_limit_of_1024_files(ray, start_daemon, tmp_path):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (max(4096, resource.getrlimit(resource.RLIMIT_NOFILE)[0]), hard)
    )
    config = write_config(
        tmp_path / "c.yaml", {f"c{number}": f"{ray.address}/{number}" for number in range(1050)}
    )
    daemon = start_daemon(config, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard)))
    wait_until(lambda: len({path for path, _ in ray.requests}) == 1050)
    wait_until(lambda: len(daemon.metrics().nonzero("up", "ray_cluster")) == 1050)
    assert daemon.metrics().nonzero("poll_failures_total", "reason") == {}


def test_the_environments_token_goes_to_no_cluster_from_a_file(ray, start_daemon, tmp_path):
    with FakeRay() as own:
        config = write_config(tmp_path / "c.yaml", {"other": ray.address})
        start_daemon(config, "-a", own.address, env={"RAY_AUTH_TOKEN": "mine"})
        wait_until(lambda: own.requests and ray.requests)
    assert (own.requests[0][1]["Authorization"], ray.requests[0][1]["Authorization"]) == ("Bearer mine", None)


def test_shards_split_the_clusters_of_a_file(ray, start_daemon, tmp_path):
    names = [f"c{number}" for number in range(20)]
    config = write_config(tmp_path / "c.yaml", dict.fromkeys(names, ray.address))
    shards = [start_daemon(config, "--shard.count=2", f"--shard.index=pod-{ordinal}") for ordinal in (2, 3)]
    watched = [name for shard in shards for name in shard.metrics().nonzero("cluster_info", "ray_cluster")]
    assert sorted(watched) == sorted(names)
    assert shards[1].metrics().value("exporter_shards", shard="1") == 2
