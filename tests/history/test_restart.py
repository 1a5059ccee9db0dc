"""What the verdict remembers from one process to the next, through the real store."""

import tempfile
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exporter.verdict.memory import remember
from tests.history.past import START, Process, at, broken, fine, placed, tables
from tests.support.answers import NO_CONTROLLER, answer, app, deployment

STARTING = answer(app("shop", deployment(replicas={"b": "STARTING"}, status="UPDATING"), status="DEPLOYING"))
HIDDEN = answer(app("shop", status="DEPLOY_FAILED", release=2, message="Deploying app 'shop' failed:\nno"))


@pytest.fixture
def process(tmp_path):
    return Process(tmp_path)


def conditions(process):
    return {(each.kind, each.severity): each.since.time - START for each in process.view.verdict.conditions}


def availability(process, name="shop"):
    return process.view.applications[name].availability


def test_an_open_incident_keeps_its_id_and_its_conditions_their_start(process):
    (before,) = process.see(fine(), broken(), broken()).incidents()
    held = conditions(process)
    assert held == {("down", "critical"): 4, ("unhealthy", "warning"): 4}
    series = process.stories[0].metrics.find("condition_duration_seconds")

    process = process.restart(away=300).see(broken())
    (after,) = process.incidents()
    assert (after.id, at(after.started), after.ended, after.error) == (before.id, 4, None, before.error)
    assert conditions(process) == held
    metrics = process.stories[0].metrics
    assert metrics.value("application_failing_since_timestamp_seconds") == START + 4
    assert [(each.labels["url"], each.value) for each in metrics.find("condition_duration_seconds")] == [
        (each.labels["url"], 304) for each in series
    ]

    (ended,) = process.see(fine("b")).incidents()
    assert (ended.id, at(ended.ended), ended.outcome) == (before.id, 310, "recovered")


def test_an_incident_that_was_mended_meanwhile_ends_with_the_first_answer_and_no_event(process):
    process.see(fine(), broken())
    events = process.events()
    process = process.restart(away=600).see(fine("b"))
    (incident,) = process.incidents()
    assert (at(incident.ended), incident.outcome) == (606, "recovered")
    assert (process.events(), process.stories[0].events) == (events, {})
    (uptime,) = process.ask("report", since=START).applications
    assert uptime.mean_seconds_to_recover == 0  # all of it was unwatched


def test_trouble_soon_after_a_restart_reopens_the_incident_and_later_trouble_does_not(process):
    process = process.see(fine(), broken(), fine("b")).restart().see(fine("b"), broken(), fine("c"))
    assert len(process.incidents()) == 1
    assert len(process.restart(away=400).see(broken()).incidents()) == 2


def test_a_deployment_that_has_served_is_down_and_not_starting(process):
    assert availability(Process(None).see(STARTING)) == "starting"
    assert availability(process.see(fine()).restart().see(STARTING)) == "down"


def test_one_that_never_served_is_still_starting(process):
    process = process.see(answer(), STARTING).restart().see(STARTING)
    assert (availability(process), process.incidents()) == ("starting", [])


def test_one_that_wakes_from_zero_is_not_down(process):
    idle = answer(app("shop", deployment(replicas="", bounds=(0, 2))))
    waking = deployment(replicas={"b": "STARTING"}, status="UPSCALING", bounds=(0, 2))
    process = process.see(fine(), idle).restart().see(answer(app("shop", waking)))
    assert availability(process) == "starting"


def test_one_that_went_to_zero_meanwhile_is_not_down(process):
    idle = answer(app("shop", deployment(replicas="", bounds=(0, 2))))
    assert availability(process.see(fine()).restart().see(idle)) == "serving"


def test_a_failure_holds_through_a_retry_that_the_restart_falls_into(process):
    process = process.see(fine(), broken()).restart().see(STARTING)
    assert conditions(process) == {("down", "critical"): 4, ("unhealthy", "warning"): 4}
    assert process.view.applications["shop"].diagnosis.exception == "ConnectionError"


@pytest.mark.parametrize("hidden_before", [True, False], ids=["hidden before", "hidden meanwhile"])
@pytest.mark.parametrize(("actors", "expected"), [("ALIVE", "serving"), ("DEAD", "down")])
def test_hidden_replicas_are_asked_about_again(process, hidden_before, actors, expected):
    process.watch(look_up=tables("ALIVE"))
    process.see(placed(fine("ab")), *[HIDDEN] * hidden_before)
    process = process.restart()
    process.watch(look_up=tables(actors))
    process.see(HIDDEN, HIDDEN)
    assert availability(process) == expected
    assert (("down", "critical") in conditions(process)) == (expected == "down")


def test_hidden_replicas_that_the_autoscaler_stopped_are_no_outage(process):
    process.watch(look_up=tables("ALIVE"))
    process = process.see(placed(answer(app("shop", deployment(bounds=(0, 2))))), HIDDEN).restart()
    process.watch(look_up=tables("DEAD", death="RAY_KILL"))
    assert availability(process.see(HIDDEN, HIDDEN)) == "serving"


def test_scaling_does_not_change_the_memory(process):
    before = remember(process.see(placed(fine("ab"))).view)
    assert remember(process.see(placed(fine("abcd"))).view) == before


def test_hidden_replicas_of_which_ray_says_nothing_do_not_pass_for_alive(process):
    process.watch(look_up=tables("ALIVE"))
    process = process.see(placed(fine()), HIDDEN).restart().see(HIDDEN, HIDDEN)
    assert availability(process) == "unknown"


def test_what_a_controller_that_was_replaced_meanwhile_had_is_missing_until_it_is_back(process):
    process = process.see(fine()).restart().see(answer(actor="actor-2"))
    assert conditions(process) == {("missing", "critical"): 34}
    (incident,) = process.incidents()
    assert incident.reason == "lost"

    process = process.restart().see(answer(actor="actor-2"))
    assert conditions(process) == {("missing", "critical"): 34}
    process.see(answer(app("shop", deployment()), actor="actor-2"))
    assert [(each.id, each.outcome) for each in process.incidents()] == [(incident.id, "recovered")]


def test_what_was_deleted_meanwhile_is_not_missing(process):
    process = process.see(fine(), broken()).restart().see(answer())
    assert conditions(process) == {}
    assert [each.outcome for each in process.incidents()] == ["deleted"]


def test_nothing_old_passes_for_current(process):
    process = process.see(fine(), broken()).restart()
    story = process.watch()
    for _ in ("before the first poll", "after a failed one"):
        metrics = story.metrics
        assert not metrics.find("application_status")
        assert not metrics.find("application_availability")
        assert not metrics.find("condition_duration_seconds", application="shop")
        assert story.status().clusters[0].applications == []
        process.see(None)


@pytest.mark.parametrize("silence", [None, NO_CONTROLLER], ids=["unreachable", "no controller"])
def test_memory_outlasts_restarts_at_which_ray_does_not_answer(process, silence):
    (before,) = process.see(fine(), broken()).incidents()
    process = process.restart().see(silence, silence)
    outage, own = process.incidents()
    assert (own.id, own.ended, outage.application, outage.ended) == (before.id, None, None, None)
    began = conditions(process)

    process = process.restart().see(silence)
    assert conditions(process) == began
    process.see(broken())
    assert conditions(process)["down", "critical"] == 4
    assert [(each.id, each.outcome) for each in process.incidents()] == [
        (outage.id, "recovered"),
        (own.id, None),
    ]


def test_a_release_that_is_under_way_gets_its_result(process):
    rolling = answer(app("shop", deployment(status="UPDATING"), status="DEPLOYING", release=2))
    process = process.see(fine(), rolling).restart().see(rolling)
    assert [each.result for each in process.ask("releases").releases] == ["in_progress"]
    (release,) = process.see(fine(release=2)).ask("releases").releases
    assert (release.result, release.changes[0].after) == ("succeeded", "release2:app")


def test_what_is_open_ends_if_its_cluster_is_not_watched_again(process):
    process.see(fine(), broken(), broken())
    process = process.restart()
    process.watch(name="other")
    (incident,) = process.see(fine()).incidents(cluster="default")
    assert (at(incident.ended), incident.outcome) == (6, "unwatched")


def test_it_goes_on_if_discovery_finds_the_cluster_late(process):
    (before,) = process.see(fine(), broken()).incidents()
    process = process.restart().restart().see(broken())
    assert [(each.id, each.ended) for each in process.incidents()] == [(before.id, None)]


def test_after_more_than_a_day_nothing_is_awaited(process):
    process = process.see(fine(), broken()).restart(away=90_000).see(answer(actor="actor-2"))
    assert conditions(process) == {}
    assert [each.outcome for each in process.incidents()] == ["unwatched"]


def test_a_cluster_that_was_removed_is_forgotten(process):
    story = process.see(fine()).stories[0]
    story.store.remove(story.now)
    process.write()
    assert conditions(process.restart().see(answer(actor="actor-2"))) == {}


def test_another_address_is_another_cluster(process):
    memory = msgspec.structs.replace(
        remember(process.see(fine(), broken()).view), address="http://other:8265"
    )
    story = Process(None).watch()
    story.store.recall(memory, story.now)
    assert not story.see(answer(actor="actor-2")).store.view.verdict.conditions


def test_a_memory_has_names_for_all_its_fields(process):
    def lists(value):
        members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        return [value] * isinstance(value, list) + [found for member in members for found in lists(member)]

    process.watch(look_up=tables("ALIVE"))
    stored = msgspec.json.decode(msgspec.json.encode(remember(process.see(placed(fine()), HIDDEN).view)))
    assert stored["applications"]["shop"]["release"]["changes"][0]["path"] == "import_path"
    assert all(len(set(map(type, each))) == 1 for each in lists(stored))


ANSWERS = st.sampled_from(
    [
        *map(placed, (fine(), fine("bc"), fine(release=2), fine(name="other"))),
        *(broken(), STARTING, HIDDEN, answer(), NO_CONTROLLER, None),
        answer(app("shop", status="DELETING")),
        answer(actor="actor-2"),
        answer(app("shop", deployment()), worker="worker-2"),
    ]
)


@settings(max_examples=120)
@given(st.lists(ANSWERS, min_size=1, max_size=5), ANSWERS, st.sampled_from(["ALIVE", "DEAD"]))
def test_a_restart_invents_no_event_and_leaves_no_incident_open_by_mistake(tmp_path, before, after, actors):
    process = Process(Path(tempfile.mkdtemp(dir=tmp_path)))
    process.watch(look_up=tables("ALIVE"))
    known = len(process.see(*before).events())
    process = process.restart()
    process.watch(look_up=tables(actors))
    process.see(after, after, after)
    new = process.events()[: len(process.events()) - known]
    # Ray itself says that a hidden replica is dead.
    assert {each.event for each in new} <= ({"replica_failed"} if actors == "DEAD" else set())
    held = {each.id for each in process.view.verdict.incidents.values() if each.ended is None}
    assert {each.id for each in process.incidents() if each.ended is None} == held
    process.store.close()
