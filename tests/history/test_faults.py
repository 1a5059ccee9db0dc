"""A disk that fails, files that are damaged or newer, and the limits of age and size."""

import contextlib
import random
import resource
import shutil
import sqlite3
import threading
from pathlib import Path

import pytest

from exporter.errors import NotFoundError
from exporter.history import schema
from exporter.history.database import Database
from exporter.history.folder import DATABASE, default_folder
from tests.history.past import START, Process, at, broken, fine
from tests.support.answers import answer, app, deployment
from tests.support.programs import wait_until

DAY = 86_400


@pytest.fixture
def process(tmp_path):
    """It has written one incident that is over."""
    return Process(tmp_path / "store").see(fine(), broken(), fine("b")).see(*[fine("b")] * 6, after=60)


def problem(process):
    return process.history.storage().problem


def outcomes(process):
    return [each.outcome for each in process.incidents()]


def scaling(turn, applications=100):
    replicas = ["a", f"r{turn}"][: 1 + turn % 2]
    return answer(*(app(f"app{number}", deployment(replicas=replicas)) for number in range(applications)))


@contextlib.contextmanager
def full_disk():
    """The kernel refuses this process any write to a file."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextlib.contextmanager
def read_only_disk():
    """As SQLite finds it. Modes would not stop root."""
    connect = schema.connect
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(schema, "connect", lambda path, options: connect(path, options.replace("rw", "ro")))
        patch.setattr(Database, "in_place", False)
        yield


@pytest.mark.parametrize(("fault", "named"), [(full_disk, "full"), (read_only_disk, "unusable")])
def test_while_nothing_can_be_written_history_is_served_and_afterwards_nothing_is_lost(process, fault, named):
    with fault():
        process.see(broken()).see(fine("c")).see(*[fine("c")] * 6, after=60).see(broken())
        storage, during, events = process.history.storage(), outcomes(process), process.events()
    assert (storage.kept, storage.problem) == (False, named)
    assert storage.text.startswith("History is not being kept")
    assert during == [None, "recovered", "recovered"]

    process.write()
    assert problem(process) is None
    process = process.restart().see(broken())
    assert (outcomes(process), process.events()) == (during, events)


def test_memory_stays_bounded_without_a_disk_and_scaling_pushes_out_no_incident(monkeypatch):
    monkeypatch.setattr("exporter.history.backlog._KEPT", 100_000)
    process = Process(None).see(fine(), broken(), fine("b"))
    for turn in range(20):
        process.see(scaling(turn))
    assert len(process.events()) < 600
    assert [each.id for each in process.detail().failed_replicas] == ["a"]


def test_a_span_whose_end_was_dropped_does_not_stay_open(process, monkeypatch):
    monkeypatch.setattr("exporter.history.backlog._KEPT", 2000)
    with full_disk():
        for turn in range(20):
            process.see(broken(), fine([f"r{turn}"]))
    process.see(answer())
    last = process.history.spans(process.history.scope(application="shop"), START, process.time + 9)[-1]
    process.see(answer(), after=30)
    assert process.history.spans(process.history.scope(application="shop"), START, process.time)[-1] == last


def test_a_disk_that_hangs_holds_up_neither_polls_nor_readers(process, monkeypatch):
    answers = threading.Event()
    monkeypatch.setattr("exporter.history.store.SLOW_AFTER", 0.2)
    for method in ("write", "select"):
        real = getattr(Database, method)
        monkeypatch.setattr(Database, method, lambda *given, real=real: answers.wait() and real(*given))
    writer = threading.Thread(target=process.store.write, daemon=True)
    writer.start()
    process.see_each(broken(), write=False)
    assert (outcomes(process), problem(process)) == ([None], "slow")

    answers.set()
    writer.join()
    wait_until(lambda: problem(process) is None and outcomes(process) == [None, "recovered"])


@pytest.mark.parametrize(
    "content", [b"not a database" * 1000, b"SQLite format 3\0" + b"\xff" * 5000, "foreign"]
)
def test_a_damaged_file_is_set_aside_whole(tmp_path, content):
    path = tmp_path / DATABASE
    if content == "foreign":
        with contextlib.closing(sqlite3.connect(path)) as connection:
            connection.execute("CREATE TABLE other (x)")
    else:
        path.write_bytes(content)
    before = path.read_bytes()
    process = Process(tmp_path).see(broken())
    (aside,) = tmp_path.glob("damaged-*.db")
    assert aside.read_bytes() == before
    assert aside.name in process.history.storage().text
    assert outcomes(process.restart().see(broken())) == [None]


@pytest.mark.parametrize("seed", range(16))
def test_damage_anywhere_in_the_file_ends_in_a_store_that_works(process, seed):
    process.see(broken(release=2)).store.close()
    pick, path = random.Random(seed), process.folder / DATABASE
    data = bytearray(path.read_bytes())
    used = [place for place, byte in enumerate(data) if byte and not 60 <= place < 64]  # not the version
    if seed % 8 == 0:
        del data[pick.choice(used) :]
    else:
        for place in pick.sample(used, pick.choice([1, 3, 30])):
            data[place] = pick.randrange(256)
    path.write_bytes(data)

    process = Process(process.folder, process.time)
    for _ in range(3):
        process.see(broken(release=2))
        for what in ("events", "releases", "report"):
            process.ask(what, application="shop").model_dump_json()
        for incident in process.incidents():
            with contextlib.suppress(NotFoundError):
                process.history.incident(incident.id, None)
    assert problem(process) is None
    assert None in outcomes(process)


def test_only_the_last_three_damaged_files_are_kept(tmp_path):
    for _ in range(5):
        (tmp_path / DATABASE).write_bytes(b"not a database" * 1000)
        Process(tmp_path).store.close()
    assert len(list(tmp_path.glob("damaged-*"))) == 3


def test_a_folder_that_is_removed_comes_back_with_what_is_open(process):
    (incident, _) = process.see(broken()).incidents()
    shutil.rmtree(process.folder)
    process.write()
    assert [each.id for each in process.restart().see(broken()).incidents()] == [incident.id]


@pytest.mark.parametrize("killed", [False, True], ids=["closed", "with a log"])
def test_a_newer_format_is_refused_and_not_touched(process, tmp_path, killed):
    process.store.close()
    with contextlib.closing(sqlite3.connect(process.folder / DATABASE)) as connection:
        connection.execute(f"PRAGMA user_version = {schema.FORMAT + 1}")
        folder = shutil.copytree(process.folder, tmp_path / "copy") if killed else process.folder

    def files():
        return {file.name: file.read_bytes() for file in folder.iterdir() if "shm" not in file.name}

    before = files()
    process = Process(folder).see(broken())
    assert (problem(process), outcomes(process)) == ("newer_format", [None])
    assert files() == before


def test_a_second_process_keeps_out_and_takes_over_when_the_first_has_gone(process):
    second = Process(process.folder, process.time).see(broken("orders"))
    assert (problem(second), outcomes(second)) == ("in_use", [None])
    assert (problem(process), outcomes(process)) == (None, ["recovered"])
    process.store.close()
    second.write()
    assert (problem(second), outcomes(second)) == (None, [None, "recovered"])


def test_what_is_older_than_the_retention_leaves_the_file_unless_it_is_open(tmp_path):
    process = Process(tmp_path, retention=DAY).see(fine(), broken(message="OLD-ERROR"), fine("b"))
    process.see(broken("orders"), after=600).see(broken("orders"), after=2 * DAY)
    assert [(each.application, at(each.started)) for each in process.incidents()] == [("orders", 606)]
    assert process.events() == []
    process.store.close()
    with contextlib.closing(sqlite3.connect(tmp_path / DATABASE)) as connection:
        assert "OLD-ERROR" not in "".join(connection.iterdump())


def test_the_size_is_bounded_and_scaling_pushes_out_no_incident_nor_its_timeline(process):
    before = process.detail()
    process = process.restart(max_size=2**20)
    for turn in range(80):
        process.see(scaling(turn))
    assert process.history.incident(before.id, None) == before
    assert at(process.events(application="app0")[0].time) == process.time - START
    assert len(process.events()) < 8000  # of 16,000
    process.store.close()
    assert (process.folder / DATABASE).stat().st_size < 1.2 * 2**20


@pytest.mark.parametrize("on_disk", [True, False])
def test_a_flood_of_outages_makes_no_earlier_time_seem_unwatched(tmp_path, monkeypatch, on_disk):
    monkeypatch.setattr("exporter.history.backlog._KEPT", 400_000)
    process = Process(tmp_path if on_disk else None, max_size=2**20).see(fine(), None, fine())
    for turn in range(40):
        members = (deployment(replicas=[f"r{turn}"][: turn % 2], target=1),)
        process.see(answer(*(app(f"app{number}", *members) for number in range(100))))
    assert len(process.history.spans(process.history.scope(application="app0"), START + 2, process.time)) < 39
    assert process.ask("report", since=START + 2).unwatched == []


def test_files_are_for_their_owner_alone_even_after_a_volume_widened_them(process):
    assert process.folder.stat().st_mode & 0o777 == 0o700
    for _ in range(2):
        assert {file.stat().st_mode & 0o777 for file in process.folder.iterdir()} == {0o600}
        for file in process.folder.iterdir():
            file.chmod(0o660)
        process = process.restart()


def test_a_default_folder_is_a_daemons_own_and_follows_a_new_port_or_target(tmp_path, monkeypatch):
    (tmp_path / "private").mkdir()
    (tmp_path / "ray-serve-exporter").symlink_to("private")  # as systemd's DynamicUser has it
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    first = Process(default_folder(9265, "one")).see(broken())
    for port, watched in ((9266, "one"), (9265, "two")):
        assert default_folder(port, watched) != first.folder
        assert not default_folder(port, watched).exists()
    first.store.close()
    assert not default_folder(9266, "two").exists()
    for port, watched in ((9266, "one"), (9266, "two")):
        assert (default_folder(port, watched) / DATABASE).exists()

    monkeypatch.setenv("XDG_STATE_HOME", "relative")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert default_folder(1, "").parent == Path(tmp_path, ".local/state/ray-serve-exporter")
