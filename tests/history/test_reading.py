"""What the history tells. Each story runs on disk, and in memory alone."""

import dataclasses

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exporter.errors import NotFoundError
from exporter.history import availability, phrases
from exporter.history.records import Cluster, Row, StoredSpan
from exporter.verdict.model import AVAILABILITIES
from tests.history.past import START, Process, at, broken, fine, placed, tables
from tests.support.answers import answer, app, deployment

SERVICE = {"namespace": "ml", "service": "store"}


@pytest.fixture(params=["disk", "memory"])
def process(request, tmp_path):
    return Process(tmp_path if request.param == "disk" else None)


def spans(process, **scope):
    found = process.history.spans(process.history.scope(**scope), START, process.time)
    return [(at(each.start), at(each.end), each.availability, each.counts) for each in found]


def uptime(process, **filters):
    (found,) = process.ask("report", **{"since": START} | filters).applications
    return found


def test_an_incident_tells_when_why_and_after_which_release(process):
    process.watch(look_up=tables("DEAD"))
    process.see(placed(fine()), placed(fine(release=2)))
    process.see(broken(release=2), after=60).see(broken(release=2), after=28).see(fine("b", release=2))
    incident = process.detail()
    assert (at(incident.started), at(incident.ended), incident.seconds) == (64, 94, 30)
    assert (incident.summary, incident.availability, incident.severity) == (
        "shop was down",
        "down",
        "critical",
    )
    assert (incident.reason, incident.error) == (
        "startup_failed",
        "ConnectionError: the database is unreachable",
    )
    assert [(each.id, each.cause, each.pid) for each in incident.failed_replicas] == [("a", "crashed", 881)]
    assert [tuple(dict(each).values()) for each in incident.release.changes] == [
        ("import_path", "release1:app", "release2:app")
    ]
    assert [(at(each.time), each.text) for each in incident.timeline if each.deployment is None] == [
        (2, "A release of shop (import_path) succeeded after 2s."),
        (64, "The incident began."),
        (64, "shop turned unhealthy."),
        (64, "Down for 30s."),
        (94, "shop recovered."),
        (94, "Fine again, after 30s."),
    ]


def test_a_release_of_long_ago_is_not_blamed(process):
    process.see(fine(), fine(release=2)).see(*[fine(release=2)] * 61, after=60).see(broken(release=2))
    assert process.detail().release is None


def test_a_crash_loop_is_one_incident_whose_like_events_add_up_between_releases(process):
    process.watch(look_up=tables("DEAD"))
    for release in (1, 2):
        for turn in range(50):
            process.see(placed(fine([f"r{release}-{turn}"], release=release)), broken(release=release))
    assert len(process.incidents()) == 1
    timeline = process.detail().timeline
    assert [each.text for each in timeline if each.kind == "replica_failed"] == [
        "50 replicas of shop/Model failed (crashed)."
    ] * 2
    assert next(each.text for each in timeline if each.kind == "down") == "Down 50 times, for 1m in all."
    assert len(timeline) < 25


def test_a_very_long_incident_shows_its_start_and_its_end(process, monkeypatch):
    monkeypatch.setattr("exporter.history.timeline._EVENTS_AT_EACH_END", 20)
    for turn in range(30):
        process.see(fine([f"r{turn}"]), broken())
    incident = process.detail()
    assert incident.truncated
    assert (incident.failed_replicas[0].id, incident.failed_replicas[-1].id) == ("r0", "r29")


def test_free_text_is_withheld_from_all_that_is_stored(process):
    process.watch(look_up=tables("DEAD"))
    process.see(placed(fine()), broken(release=2))

    def everything(withheld):
        asked = [
            process.ask(what, withheld=withheld) for what in ("incidents", "events", "releases", "report")
        ]
        return "".join(each.model_dump_json() for each in (*asked, process.detail(withheld)))

    for text in ("database is unreachable", "release2:app"):
        assert (text in everything(None), text in everything("no token")) == (True, False)
    assert "ConnectionError" in everything("no token")


def test_a_cause_that_is_found_later_replaces_the_stored_one(process):
    story = process.watch(look_up=tables("DEAD", death="RAY_KILL"))
    process.see(placed(fine()), broken())
    story.look_up = lambda path: (
        b'{"data": {"result": {"result": [{"node_id": "node-1", "state": "DEAD", "state_message": "gone"}]}}}'
    )
    assert [each.cause for each in process.detail().failed_replicas] != ["node_lost"]
    process.see(broken(), after=10)
    assert [each.cause for each in process.detail().failed_replicas] == ["node_lost"]
    assert sum(each.count for each in process.events() if each.event == "replica_failed") == 1


def test_an_applications_incidents_come_with_its_clusters_own_and_no_other(process):
    process.watch(), process.watch(name="other")
    process.see_each(answer(app("shop", deployment()), app("orders", deployment())), fine(name="orders"))
    process.see_each(
        answer(broken()["applications"]["shop"], broken("orders")["applications"]["orders"]), None
    )
    for _ in range(10):
        process.see_each(None, None, after=10)
    found = process.incidents(application="shop")
    assert [(each.cluster, each.application) for each in found] == [("default", None), ("default", "shop")]
    assert found[0].summary == "Ray's dashboard is unreachable"


def test_a_filter_knows_what_is_gone_and_refuses_a_typo(process):
    process.see(answer(), fine()).see(*[answer()] * 20, after=60)
    assert "shop" not in process.view.state.applications
    assert process.events(application="shop")[0].event == "deleted"
    for typo in ({"application": "shpo"}, {"cluster": "defualt"}):
        with pytest.raises(NotFoundError):
            process.events(**typo)


def test_a_period_has_the_incidents_that_were_open_in_it(process):
    process.see(fine(), broken()).see(fine("b"), after=56).see(*[fine("b")] * 6, after=60).see(broken())
    late, early = process.incidents()
    assert process.incidents(since=START + 59) == [late, early]
    assert process.incidents(since=START + 60) == [late]
    assert process.incidents(until=START + 4) == [early]


def test_pages_neither_skip_nor_repeat_while_events_keep_coming(process):
    def many(turn):
        return answer(*(app(f"app{number}", deployment(replicas=[f"r{turn}"])) for number in range(7)))

    process.see(many(0), many(1), many(2))
    process.see_each(many(3), write=False)
    everything, paged, cursor = process.events(), [], None
    for turn in range(4, 100):
        page = process.ask("events", limit=5, cursor=cursor)
        paged, cursor = paged + page.events, page.next_cursor
        process.see_each(many(turn), write=turn % 2)
        if not page.truncated:
            break
    assert len(everything) == 42
    assert paged == everything


def test_an_incident_whose_end_is_not_written_yet_shortens_no_page(process):
    names = ["one", "two", "three"]
    for count in (0, 1, 2, 3):
        process.see(answer(*(broken(name)["applications"][name] for name in names[:count])))
    process.see_each(answer(*(broken(name)["applications"][name] for name in names[:2])), write=False)
    page = process.ask("incidents", since=process.time, limit=1)
    assert ([each.application for each in page.incidents], page.truncated) == (["two"], True)


def test_availability_leaves_out_starting_deleting_and_what_is_not_known(process):
    starting = answer(
        app("shop", deployment(replicas={"a": "STARTING"}, status="UPDATING"), status="DEPLOYING")
    )
    process.see(answer(), starting, fine(), fine(), fine(), broken(), fine("b"), after=10)
    process.see(*[None] * 10, after=10)
    process.see(answer(app("shop", status="DELETING")), answer(), answer(), after=10)
    assert spans(process, application="shop") == [
        (0, 10, "unwatched", False),
        (20, 30, "starting", True),
        (30, 60, "serving", True),
        (60, 70, "down", True),
        (70, 130, "serving", True),
        (130, 180, "unknown", True),
        (180, 190, "unknown", False),
    ]
    found = uptime(process)
    assert (found.availability, found.incidents, found.mean_seconds_to_recover) == (0.9, 1, 10)
    assert found.seconds == {"unwatched": 10, "starting": 10, "serving": 90, "down": 10, "unknown": 50}
    assert uptime(process, since=START + 65, until=START + 85).availability == 0.75


def test_a_process_that_was_suspended_was_not_watching(process):
    process.see(fine(), broken(), broken()).see(broken(), after=3600).see(fine("b"))
    assert spans(process, application="shop")[2:5] == [
        (4, 6, "down", True),
        (6, 3606, "unwatched", False),
        (3606, 3608, "down", True),
    ]
    assert uptime(process).mean_seconds_to_recover == 4
    assert "Not watched for 1h." in [each.text for each in process.detail().timeline]


def test_a_rayservices_history_follows_it_and_counts_only_the_cluster_with_traffic(process):
    old = process.watch(name="store-old", role="active", **SERVICE)
    process.see(fine(), broken(), fine("b"), after=10)
    new = process.watch(name="store-new", role="pending", traffic_ratio=0, **SERVICE)
    for said in (broken(), fine()):
        process.see_each(fine("b"), said, after=10)
    new.store.retarget(dataclasses.replace(new.store.view.target, role="active", traffic_ratio=1), new.now)
    old.store.remove(old.now)
    process.stories.remove(old)
    process.see(fine(), after=60)

    for name in ("store", "ml/store"):
        assert [each.cluster for each in process.incidents(cluster=name)] == ["store-new", "store-old"]
    assert [each.cluster for each in process.incidents(cluster="ml/store-old")] == ["store-old"]
    found = uptime(process, cluster="store")
    assert (found.namespace, found.cluster, found.availability, found.incidents) == ("ml", "store", 0.9, 1)


def test_removing_a_cluster_ends_what_was_open_and_is_no_recovery(process):
    rolling = answer(app("shop", deployment(replicas="", target=1), status="DEPLOYING", release=2))
    story = process.see(fine(), broken(), rolling).stories[0]
    story.store.remove(story.now)
    process.see(..., after=10)
    story.store.tick(story.now)
    (incident,) = process.incidents()
    assert (at(incident.ended), incident.outcome) == (6, "unwatched")
    assert [each.result for each in process.ask("releases").releases] == ["unknown"]
    assert spans(process)[-1] == (6, 16, "unwatched", False)
    assert uptime(process).mean_seconds_to_recover is None


def test_an_upgrade_that_mends_a_rayservice_counts_as_its_recovery(process):
    old = process.watch(name="store-old", role="active", **SERVICE)
    process.see(fine(), broken(), broken(), after=10)
    old.store.remove(old.now, replaced=True)
    process.write()
    assert [each.outcome for each in process.incidents()] == ["replaced"]
    assert process.detail().timeline[-1].text.endswith("another cluster of its RayService took over.")
    assert uptime(process).mean_seconds_to_recover == 10


@pytest.mark.parametrize("name", ["a\0b", "'); DROP TABLE events; --", '"\\', "店\u2028", "1e3", "null"])
def test_odd_names_and_values_come_back_as_they_were(process, name):
    config = {"name": name, "import_path": "a:b", "args": {"big": 10**400, "deep": [[{"x": 1e308}]]}}
    process.see(fine(name=name))
    process.see_each(broken(name, deployed_app_config=config), write=False)
    before = process.events(application=name), process.detail(application=name)
    process.write()
    process.write()
    assert (process.events(application=name), process.detail(application=name)) == before
    assert before[1].application == name


@given(
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 9), st.sampled_from(AVAILABILITIES), st.booleans()))
)
def test_overlapping_spans_give_the_worst_that_counts_at_each_instant(given):
    cluster = Cluster("c", None, None, "")
    rows = [
        Row(start, "", cluster, "shop", start + length, StoredSpan(*span)) for start, length, *span in given
    ]
    found = availability.stretches(rows, (5, 25))
    for time in range(40):
        holding = [row.body for row in rows if row.time <= time < row.until and 5 <= time < 25]
        counting = [each for each in holding if each.counts] or holding
        expected = sorted(counting, key=lambda each: AVAILABILITIES.index(each.availability))[:1]
        assert [each.span for each in found if each.start <= time < each.end] == expected


@pytest.mark.parametrize(("ratio", "text"), [(1, "100%"), (0.9999999, "99.999%"), (0.29, "29%"), (None, "-")])
def test_an_outage_never_rounds_to_100_percent(ratio, text):
    assert phrases.percent(ratio) == text


@pytest.mark.parametrize("filters", [{}, {"application": "shop"}, {"cluster": "default"}], ids=str)
def test_scaling_events_are_read_once_before_and_after_they_are_indexed(tmp_path, monkeypatch, filters):
    monkeypatch.setattr("exporter.history.database._LARGEST_BATCH", 5)
    on_disk, in_memory = Process(tmp_path), Process(None)
    for turn in range(9):
        for process in (on_disk, in_memory):
            process.see(fine(["a", f"r{turn}"][: 1 + turn % 2]))
        for limit in (3, 100):
            assert on_disk.events(limit=limit, **filters) == in_memory.events(limit=limit, **filters)
    assert len(on_disk.restart().events(**filters)) == 16
