"""`wait` as a process, on a stand-in for Ray and on a real daemon."""

import json
import os
import pty
import signal
import subprocess

import pytest

from tests.alerts.answers import ActorTable, model
from tests.support import fake_ray
from tests.support.answers import answer, app, deployment
from tests.support.daemon import EXPORTER, clean_env, cli
from tests.support.programs import free_port, http
from tests.support.releases import Wait

BAD_IMPORT = (
    "Deploying app 'shop' failed with exception:\nTraceback (most recent call last):\n"
    '  File "a.py", line 1, in a\nImportError: no torch\x1b[2J'
)
QUICK = "--poll.interval=0.02s"


def config_of(password):
    return {"name": "shop", "import_path": "shop:app", "runtime_env": {"env_vars": {"PASSWORD": password}}}


def shop(password="CANARY-old", **fields):
    return answer(app("shop", deployment(), deployed_app_config=config_of(password), **fields))


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "serve.yaml"
    path.write_text(json.dumps({"applications": [config_of("CANARY-new")]}))
    return path


def test_it_prints_a_line_for_each_change_and_then_the_cause(ray):
    def rolling(updated):
        updating = model("ab", status="UPDATING", num_running_replicas_at_target_version=updated)
        return answer(app("shop", updating, status="DEPLOYING"))

    failed = answer(app("shop", status="DEPLOY_FAILED", message=BAD_IMPORT, release=2))
    answers = [rolling(0), rolling(0), rolling(1), rolling(1), failed]
    ray.answer = lambda handler: handler.reply(200, answers.pop(0) if len(answers) > 1 else failed)
    ray.look_up = lambda handler: handler.reply(200, ActorTable()(handler.path))
    result = cli("wait", "-a", ray.address, QUICK)
    lines = [line.rpartition("s] ")[2] for line in result.stdout.splitlines()]
    assert (result.returncode, result.stderr) == (1, "")
    assert lines.pop(2).startswith("The release failed after ")
    assert lines.pop(3).startswith("    ImportError: no torch")
    assert lines == [
        "shop: DEPLOYING; Model 0 of 2 on the new release; the old one still serves",
        "shop: DEPLOYING; Model 1 of 2 on the new release; the old one still serves",
        "  shop: DEPLOY_FAILED; build_failed",
        "    The old release still serves.",
        "    Changed import_path: release1:app -> release2:app",
    ]


def test_replicas_that_were_hidden_before_it_began_are_looked_for_by_name(ray):
    answers = [answer(app("shop", status="DEPLOYING"))]
    failed = answer(app("shop", status="DEPLOY_FAILED", message=BAD_IMPORT))
    ray.answer = lambda handler: handler.reply(200, answers.pop() if answers else failed)
    actors = [{"name": f"SERVE_REPLICA::{name}#Model#a"} for name in ("shop", "shop2")]
    ray.look_up = lambda handler: handler.reply(200, {"data": {"result": {"result": actors}}})
    result = cli("wait", "-a", ray.address, QUICK)
    assert result.returncode == 1
    assert "The old release should still serve: Ray has 1 of its replicas alive." in result.stdout
    assert "\x1b" not in result.stdout


def test_time_runs_out_with_what_it_waits_for_even_if_ray_hangs(ray):
    ray.answer = shop()
    result = cli("wait", "-a", ray.address, "-n", "shop", "-n", "chat", "--timeout=2s")
    assert result.returncode == 3
    assert result.stdout.endswith("Still waiting:\n  chat: Ray does not list it\n")
    ray.answer = fake_ray.hang
    assert Wait("-a", ray.address, "--poll.timeout=1h", timeout="1s").ends(3)["result"] == "timed_out"


def test_a_ray_that_is_away_at_the_start_is_waited_for(ray):
    ray.answer = (503, "")
    wait = Wait("-a", ray.address, QUICK).until("HTTP 503")
    ray.answer = shop()
    assert wait.ends(0)["result"] == "succeeded"


def test_ctrl_c_ends_it_quietly(ray):
    wait = Wait("-a", ray.address).until("Ray has no application yet.")
    wait.process.send_signal(signal.SIGINT)
    printed, complaints = wait.process.communicate()
    assert (wait.process.returncode, printed, complaints.strip()) == (130, "", "")


def test_a_terminal_gets_a_live_line_that_is_gone_at_the_end(ray):
    ray.answer = shop(status="DEPLOYING")
    ours, theirs = pty.openpty()
    command = [EXPORTER, "wait", "-a", ray.address, QUICK]
    with subprocess.Popen(command, stdout=theirs, env=clean_env(TERM="xterm", NO_COLOR="1")) as process:
        os.close(theirs)
        text = b""
        while b"of 10m: 0 of 1 applications done" not in text:
            text += os.read(ours, 65536)
        ray.answer = shop()
        while b"shop.\r\n" not in text:
            text += os.read(ours, 65536)
    os.close(ours)
    shown = [line.rpartition("\x1b[K")[2].rpartition("s] ")[2] for line in text.decode().split("\r\n")]
    assert (process.returncode, shown[:2], len(shown)) == (0, ["shop: DEPLOYING", "shop: RUNNING"], 4)


def test_it_loads_neither_ray_nor_the_daemon(ray, config):
    ray.answer = shop("CANARY-new")
    result = cli("wait", "-a", ray.address, "--config", config, env={"PYTHONPROFILEIMPORTTIME": "1"})
    modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert (result.returncode, "requests" in modules) == (0, True)
    assert not modules & {"ray", "fastapi", "apscheduler", "prometheus_client", "kubernetes"}


def test_a_daemons_last_poll_does_not_count_if_it_began_before_the_wait(ray, start_daemon):
    ray.answer = shop()
    daemon = start_daemon("-a", ray.address, "--poll.interval=1h", "--poll.stale-after=3h")
    daemon.wait_for("up", 1)
    assert "No poll of Ray" in Wait("--exporter", daemon.url, timeout="2s").ends(3)["text"]


def test_a_daemon_confirms_the_very_config_across_its_own_restart(ray, start_daemon, config, tmp_path):
    ray.answer, token = shop(), tmp_path / "token"
    token.write_text("CANARY-token")
    flags, port = ["-a", ray.address, QUICK, "--web.token-file", token, "--log.level=debug"], free_port()
    daemon = start_daemon(*flags, port=port)
    wait = Wait("--exporter", daemon.url, "--web.token-file", token, "--config", config, QUICK)
    wait.until("differs in runtime_env")
    daemon.process.kill()
    wait.until("Cannot reach the exporter")
    ray.answer = shop("CANARY-new")
    start_daemon(*flags, port=port)
    assert wait.ends(0)["applications"][0]["status"] == "RUNNING"
    assert "CANARY" not in daemon.log()


def test_a_reader_who_may_not_see_messages_cannot_have_a_config_confirmed(ray, start_daemon):
    ray.answer = shop("CANARY-new", status="DEPLOY_FAILED", message=BAD_IMPORT)
    daemon = start_daemon("-a", ray.address, QUICK)
    daemon.wait_for("up", 1)
    url = daemon.url + "/api/v1/wait"
    stranger = {"Host": "exporter.example"}  # not loopback, so messages are withheld
    question = {"submitted": {"applications": {"shop": {"runtime_env": ["0", 0]}}}}
    assert http.post(url, json=question).json()["facts"]["default"]["differences"]
    assert http.post(url, json=question, headers=stranger).status_code == 403
    look = http.post(url, json={}, headers=stranger).text
    assert "ImportError" in look
    assert not any(word in look for word in ("no torch", "CANARY"))
    assert http.post(url, data=b"CANARY").json()["parameter"] == "body"
    assert http.post(url, data=b" " * (2**24 + 1)).status_code == 413


def test_no_digest_goes_to_a_server_that_would_not_compare_it(ray, config, monkeypatch):
    bodies = []
    status = {"time": 0, "messages_withheld": "They are left out.", "clusters": []}

    def withhold(handler):
        bodies.append(json.loads(handler.rfile.read(int(handler.headers["Content-Length"]))))
        handler.reply(200, {"status": status, "facts": {}, "discovery_up": True})

    monkeypatch.setattr(fake_ray.Handler, "do_POST", withhold, raising=False)
    result = cli("wait", "--exporter", ray.address, "--config", config)
    assert (result.returncode, [body["submitted"] for body in bodies]) == (2, [None])
    assert "--web.token-file, or leave out --config" in result.stderr


def test_each_mistake_ends_it_with_one_line_and_exit_2(ray, start_daemon, config, tmp_path):
    ray.token = "right"
    for name in ("right", "wrong"):
        (tmp_path / name).write_text(name)
    clusters = [{"name": name, "address": ray.address} for name in ("east", "west")]
    (tmp_path / "clusters").write_text(json.dumps({"clusters": clusters}))
    daemon = start_daemon("--config.file", tmp_path / "clusters", "--web.token-file", tmp_path / "right")
    admitted = ["--exporter", daemon.url, "--web.token-file", tmp_path / "right"]
    mistakes = [
        (["-a", ray.address, "--config", tmp_path / "absent"], "No such file"),
        (["-a", ray.address, "--config", config, "-n", "chat"], 'has no application "chat"'),
        (["-a", ray.address, "--timeout=10"], "with a unit"),
        (["-a", ray.address, "--ray.token-file", tmp_path / "wrong"], "refused the token"),
        (["-a", ray.address, "--exporter", daemon.url], "not both"),
        (["--exporter", daemon.url, "--web.token-file", tmp_path / "wrong"], "Put the right token"),
        ([*admitted, "--cluster=north"], 'Cluster "north" does not exist.'),
        (admitted, "--cluster: east, west"),
        (["--exporter", daemon.url + "/elsewhere"], "Is that its address"),
    ]
    for flags, words in mistakes:
        result = cli("wait", *flags)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1), flags
        assert words in result.stderr
