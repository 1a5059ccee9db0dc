import json
import os
import pty
import subprocess

import pytest

from tests.support.answers import NO_CONTROLLER, answer, app, deployment
from tests.support.daemon import EXPORTER, clean_env, cli
from tests.support.programs import free_port, running, wait_until
from tests.support.recordings import VERSIONS, polls, serve_status


@pytest.fixture
def recorded(ray):
    ray.answer = serve_status("2.61.0")["before"]
    return ray


@pytest.mark.parametrize("version", VERSIONS)
def test_status_prints_what_serve_status_printed(ray, version):
    recording, printed = serve_status(version), []
    for moment in ("before", "after"):
        ray.answer, ray.version = recording[moment], version
        printed.append(cli("status", "-a", ray.address).stdout.split("\n"))
    # The cluster moved on while `serve status` ran, so a line may match only the answer after it.
    before, after = printed
    for rays, ours in zip(recording["serve_status"].split("\n"), before, strict=True):
        assert rays == ours or (rays in after and ours not in after)
    assert ray.requests[0][0] == "/api/serve/applications/"


def test_status_of_one_application(recorded):
    assert cli("status", "--address", recorded.address, "--name", "elastic").stdout.startswith(
        "status: RUNNING\n\nmessage: ''\n"
    )


def test_status_does_not_load_the_daemon_or_ray(recorded):
    imported = cli("status", "-a", recorded.address, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    modules = {line.rpartition("|")[2].strip() for line in imported.splitlines()}
    assert "requests" in modules
    assert not modules & {"ray", "fastapi", "apscheduler", "prometheus_client"}


def test_verbose_status_puts_failures_first_with_their_cause_in_80_columns(recorded):
    text = cli("status", "-v", "-a", recorded.address).stdout
    lines = text.splitlines()
    names = [
        line.split()[0]
        for line in lines
        if line.split()[:1] and line.split()[0] in recorded.answer["applications"] and line[0] != " "
    ]
    assert names == ["bad-import", "bad-init", "orders", "starved", "elastic", "notebook", "shop"]
    assert "    ConnectionError: database is unreachable" in lines
    assert "Range 0 to 3; default policy, initial_replicas=1, target_ongoing_requests=1," in " ".join(
        text.split()
    )
    assert "--exporter URL" in text
    assert max(map(len, lines)) <= 80
    assert not any(unwanted in text for unwanted in ("CANARY", "\x1b", "None", "policy_kwargs"))


@pytest.mark.parametrize(("env", "coloured"), [({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_unless_told_not_to_and_no_code_from_ray(ray, env, coloured):
    ray.answer = answer(app("a\x1b[2J\x9b", status="UNHEALTHY", message="x\x1b]0;title\x07"))
    ours, theirs = pty.openpty()
    subprocess.run(
        [EXPORTER, "status", "-v", "-a", ray.address], stdout=theirs, env=clean_env(**env), check=True
    )
    text = os.read(ours, 65536).decode()
    os.close(ours), os.close(theirs)
    assert ("\x1b[31m" in text, "a\\x1b[2J\\x9b" in text, "\x07" in text) == (coloured, True, False)


def test_serve_that_is_not_running_is_a_status_not_an_error(ray):
    ray.answer = NO_CONTROLLER
    assert (
        cli("status", "-a", ray.address).stdout
        == "proxies: {}\n\napplications: {}\n\ntarget_capacity: null\n"
    )
    assert "No Serve controller" in cli("status", "-v", "-a", ray.address).stdout


def test_each_mistake_gives_one_line_and_a_failing_exit(recorded, start_daemon, tmp_path):
    for name in ("right", "wrong"):
        (tmp_path / name).write_text(name)
    daemon = start_daemon("-a", recorded.address, "--web.token-file", tmp_path / "right")
    daemon.wait_for("up", 1)
    nowhere, admitted = (
        f"127.0.0.1:{free_port()}",
        ["--exporter", daemon.url, "--web.token-file", tmp_path / "right"],
    )
    mistakes = [
        (["-a", nowhere], "connection refused"),
        (["-v", "-a", nowhere], "connection refused"),
        (["-v", "--watch", "-a", nowhere], "connection refused"),
        (["-v", "--exporter", nowhere], "Cannot reach the exporter"),
        (["-a", recorded.address, "-n", "x"], 'Application "x" does not exist.'),
        (["-v", "-a", recorded.address, "-n", "x"], 'Application "x" does not exist.'),
        (["-v", *admitted, "-n", "x"], "One from serve.run is not watched"),
        (["-v", *admitted, "--cluster", "x"], 'Cluster "x" does not exist.'),
        (["-v", "--exporter", daemon.url], "--web.token-file"),
        (["-v", "--exporter", daemon.url, "--web.token-file", tmp_path / "wrong"], "Put the right token"),
        (["-v", "--exporter", recorded.address], "Is that its address"),
        (["-v", "--exporter", daemon.url, "-a", recorded.address], "not both"),
    ]
    for flags, words in mistakes:
        result = cli("status", *flags)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1), flags
        assert words in result.stderr


def test_watch_builds_its_own_history(ray, tmp_path):
    ray.answer = answer(app("shop", deployment(replicas="a")))
    output = tmp_path / "output"
    with running(
        [EXPORTER, "status", "-v", "--watch", "-a", ray.address, "--poll.interval=0.05s"],
        output,
        env=clean_env(),
    ):
        wait_until(lambda: "No events." in output.read_text())
        ray.answer = (503, "")
        wait_until(lambda: "HTTP 503" in output.read_text())
        ray.answer = answer(app("shop", deployment(replicas="abc")))
        wait_until(lambda: "Started 2 replicas of shop/Model." in output.read_text())
    assert "1 -> 3  config" in output.read_text()


@pytest.mark.parametrize("version", VERSIONS)
def test_over_a_recording_the_summary_equals_the_counters_everywhere(ray, start_daemon, version):
    bodies = [body for _, body in polls(version)]
    ray.answer = lambda handler: handler.reply(200, (bodies.pop(0) if len(bodies) > 1 else bodies[0]) or "")
    daemon = start_daemon("-a", ray.address, "--poll.interval=0.005s")
    wait_until(lambda: len(bodies) == 1)
    counters = daemon.wait_polls().events()
    assert counters["shop/Ranker"]["replica_started"] == 3

    text = cli("status", "-v", "--exporter", daemon.url).stdout
    printed = json.loads(cli("status", "-v", "-o", "json", "--exporter", daemon.url).stdout)
    served = daemon.get("/api/v1/status").json()
    assert printed["clusters"][0].keys() == served["clusters"][0].keys()
    for document in (printed, served):
        listed = {}
        for count in document["clusters"][0]["summary"]:
            owner = "/".join(filter(None, (count["application"], count["deployment"])))
            listed.setdefault(owner, {})[count["event"]] = count["count"]
            assert f"  {count['text']}\n" in text
        assert listed == counters
    everything = [
        text,
        daemon.log(),
        *(daemon.get(path).text for path in ("/", "/metrics", "/api/v1/events")),
    ]
    assert "CANARY" not in "".join(everything)
