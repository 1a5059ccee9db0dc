"""The store and the `history` command, with the daemon as a process."""

import contextlib
import itertools
import json
import random
import resource
import sqlite3
import time

import pytest

from exporter.history.folder import DATABASE
from tests.history.past import TRACEBACK, broken, fine, unix_time
from tests.support.daemon import cli, daemon_running
from tests.support.fake_ray import FakeRay
from tests.support.programs import free_port, wait_until

FAST = "--poll.interval=0.05s"
SECRET = "CANARY-4f1e9a7c2b"


def incidents(daemon):
    return daemon.get("/api/v1/incidents").json()["incidents"]


def leaking(release):
    config = {
        "name": "shop",
        "import_path": "shop:app",
        "runtime_env": {"env_vars": {"API_KEY": SECRET + release}},
    }
    return broken(message=f"{TRACEBACK} with {SECRET}{release} \x1b]0;title\x07", deployed_app_config=config)


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    """A daemon whose forerunner saw a release, an outage and its end, and was stopped."""
    folder = tmp_path_factory.mktemp("told")
    with FakeRay(fine()) as ray:
        flags = "-a", ray.address, FAST, f"--storage.path={folder / 'store'}"
        with daemon_running(folder, *flags) as first:
            for ray.answer in (fine(), leaking("1"), leaking("2"), fine("b")):
                first.wait_polls()
            first.process.terminate()
            first.process.wait()
        with daemon_running(folder, *flags) as daemon:
            daemon.wait_polls()
            daemon.folder = folder / "store"
            yield daemon


def test_the_command_tells_what_broke_why_and_when_it_recovered(told):
    (incident,) = incidents(told)
    text = cli("history", "--exporter", told.url, "-n", "shop", "--since", "30d").stdout
    words = " ".join(text.split())
    assert f"{incident['started'][11:19]} CRITICAL shop was down (incident {incident['id']})." in words
    assert "startup_failed in Model" in words
    assert "ConnectionError: the database is unreachable" in words
    assert f"{incident['ended'][11:19]}, after" in words
    assert "runtime_env.env_vars.API_KEY" in words
    assert words.count("Not watched for") == 2
    assert not {"\x1b", "\x07"} & set(text)


def test_it_gives_a_timeline_and_json(told):
    report = json.loads(cli("history", "--exporter", told.url, "-o", "json").stdout)
    assert report["incidents"] == incidents(told)
    assert 0 < report["applications"][0]["availability"] < 1
    text = cli("history", "--exporter", told.url, "--incident", report["incidents"][0]["id"]).stdout
    assert "1 replica of shop/Model failed" in text
    assert "Fine again" in text


@pytest.mark.parametrize(
    ("flags", "code", "said"),
    [
        (["-n", "shpo"], 1, '"shpo"'),
        (["--incident", "0"], 1, 'Incident "0" does not exist'),
        (["--since", "yesterday"], 2, "is not a duration"),
        (["--since", "2027-13-01"], 2, "is not a time"),
        (["--until", "2d"], 2, "--since must be earlier"),
    ],
)
def test_a_mistake_gets_one_line(told, flags, code, said):
    result = cli("history", "--exporter", told.url, *flags)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (code, "", 1)
    assert said in result.stderr


def test_the_files_hold_the_error_and_no_secret(told):
    stored = b"".join(file.read_bytes() for file in told.folder.iterdir())
    assert (b"database is unreachable" in stored, b"CANARY" in stored) == (True, False)


def test_sigkill_at_any_moment_leaves_a_store_that_opens_and_loses_at_most_two_seconds(ray, tmp_path):
    turns, pick, acknowledged = itertools.count(), random.Random(1), []
    ray.answer = lambda handler: handler.reply(200, fine([f"r{next(turns)}"]))
    for _ in range(3):
        with daemon_running(
            tmp_path, "-a", ray.address, "--poll.interval=5ms", f"--storage.path={tmp_path}"
        ) as daemon:

            def events(daemon=daemon):
                return daemon.get("/api/v1/events?limit=10000").json()["events"]

            stored = events()
            assert [each for each in acknowledged if each not in stored] == []
            assert not list(tmp_path.glob("damaged-*"))
            kill_at = time.time() + pick.uniform(2.2, 3.2)
            wait_until(lambda kill_at=kill_at: time.time() > kill_at, every=0.005)
            seen, now = events(), time.time()
            daemon.process.kill()
            acknowledged = [each for each in seen if unix_time(each["time"]) < now - 2]
    assert acknowledged
    with contextlib.closing(sqlite3.connect(tmp_path / DATABASE)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_with_a_full_disk_monitoring_goes_on_and_the_store_comes_back(ray, start_daemon, tmp_path):
    flags = "-a", ray.address, FAST, f"--storage.path={tmp_path / 'store'}"
    daemon = start_daemon(*flags)
    daemon.wait_for("exporter_history_up", 1)
    # The kernel refuses writes beyond this offset. The log is shorter, and the store is not.
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
    daemon.wait_for("exporter_history_up", 0)
    ray.answer = broken()
    daemon.wait_for("application_availability", 1, availability="down")
    (incident,) = incidents(daemon)
    assert daemon.get("/api/v1/incidents").json()["storage"]["problem"] == "full"
    daemon.log_with("History is not being kept")

    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    daemon.wait_for("exporter_history_up", 1)
    second = start_daemon(*flags)
    assert second.metrics().value("exporter_history_up") == 0
    daemon.process.kill()
    second.wait_for("exporter_history_up", 1)
    assert incident["id"] in [each["id"] for each in incidents(second)]


def test_a_path_that_was_given_and_cannot_be_used_ends_the_start_with_one_line(ray, tmp_path):
    (tmp_path / "file").touch()
    with contextlib.closing(sqlite3.connect(tmp_path / DATABASE)) as connection:
        connection.execute("PRAGMA user_version = 99")
    for path, cause in (
        (tmp_path / "file", "a file is in the folder's place"),
        (tmp_path, "it has format 99"),
    ):
        listen = f"--web.listen-address=127.0.0.1:{free_port()}"
        result = cli("run", "-a", ray.address, listen, "--storage.path", path)
        assert (result.returncode, result.stderr.count("\n")) == (1, 1)
        assert result.stderr.startswith(f"Error: cannot use --storage.path {path}: {cause}")


@pytest.mark.parametrize(
    ("flags", "env", "up"),
    [([], {}, 0), (["--storage.path="], {}, 1), ([], {"RAY_SERVE_EXPORTER_STORAGE_PATH": ""}, 1)],
    ids=["no place for the default", "empty flag", "empty variable"],
)
def test_without_a_disk_history_is_in_memory_and_only_a_fault_lowers_the_gauge(
    ray, start_daemon, tmp_path, flags, env, up
):
    ray.answer = broken()
    (tmp_path / "file").touch()
    daemon = start_daemon("-a", ray.address, *flags, env={"XDG_STATE_HOME": str(tmp_path / "file"), **env})
    assert daemon.wait_for("up", 1).value("exporter_history_up") == up
    assert len(incidents(daemon)) == 1


def test_shards_with_default_flags_keep_apart_and_find_their_own_again(ray, start_daemon, tmp_path):
    ray.answer = broken()
    config = tmp_path / "clusters.yaml"
    config.write_text(json.dumps({"clusters": [{"name": f"c{n}", "address": ray.address} for n in range(6)]}))

    def watch(index):
        flags = f"--config.file={config}", "--shard.count=2", f"--shard.index={index}"
        daemon = start_daemon(*flags, env={"XDG_STATE_HOME": str(tmp_path / "state")})
        wait_until(lambda: len(daemon.metrics().find("up")) == daemon.metrics().value("exporter_clusters"))
        assert daemon.metrics().value("exporter_history_up") == 1
        return daemon, {(each["cluster"], each["id"], each["ended"]) for each in incidents(daemon)}

    (first, of_first), (second, of_second) = watch(0), watch(1)
    assert len(of_first | of_second) == len(of_first) + len(of_second) == 6
    for daemon in (first, second):
        daemon.process.terminate()
        daemon.process.wait()
    assert watch(1)[1] == of_second
