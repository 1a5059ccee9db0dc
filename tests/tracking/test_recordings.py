import pytest

from exporter.status.verbose import render_text
from tests.support.recordings import VERSIONS, page, tell
from tests.support.story import without_ended_conditions


def what_happened(version):
    failed_deploy = {"created": 1, "deploy_failed": 1, "deleted": 1}
    return {
        "": {"controller_restarted": 1},
        "shop": {"created": 1, "redeployed": 1, "unhealthy": 1, "recovered": 1},
        "shop/Ranker": {
            "replica_started": 3,
            "replica_failed": 1,
            "replica_stopped": 1,
            "scaled_down": 1,
            "unhealthy": 1,
            "recovered": 1,
        },
        "shop/Gateway": {"replica_started": 1},
        "orders": {"created": 1, "unhealthy": 1, "recovered": 1, "deleted": 1},
        "orders/Store": {
            "replica_started": 2,
            "replica_failed": 1,
            "replica_stopped": 1,
            "unhealthy": 1,
            "recovered": 1,
        },
        "elastic/Worker": {
            "scaled_up": 1,
            "scaled_down": 1 if version in ("2.9.3", "2.46.0") else 2,
            "replica_started": 3,
            "replica_stopped": 3,
        },
        "bad-import": failed_deploy,
        "bad-init": dict(failed_deploy),
        "starved/Worker": None,
        "notebook": None,
    }


def counted(version, **options):
    *_, story = tell(version, **options)
    events = story.events
    assert events["orders/Store"].pop("replica_start_failed") >= 3
    return {owner: events.get(owner) for owner in what_happened(version)}


@pytest.mark.parametrize("version", VERSIONS)
def test_every_answer_gives_what_happened(version):
    expected = what_happened(version)
    events = counted(version)
    assert events == expected


@pytest.mark.parametrize("offset", [0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75])
@pytest.mark.parametrize("version", VERSIONS)
def test_an_answer_every_two_seconds_misses_only_a_brief_status_and_the_baseline(version, offset):
    expected, events = what_happened(version), counted(version, every=2, offset=offset)
    if "unhealthy" not in events["shop"]:
        for owner in ("shop", "shop/Ranker"):
            del expected[owner]["unhealthy"], expected[owner]["recovered"]
    if "created" not in events["shop"]:
        del expected["shop"]["created"], expected["orders"]["created"]
    assert events == expected


@pytest.mark.parametrize("version", VERSIONS)
def test_at_every_poll_the_summary_equals_the_counters_and_no_secret_shows(version):
    for story in tell(version, every=2):
        status = story.status()
        summary = {}
        text = " ".join(render_text(status, has_history=True).split())
        for count in status.clusters[0].summary:
            owner = "/".join(filter(None, (count.application, count.deployment)))
            summary.setdefault(owner, {})[count.event] = count.count
            assert count.text in text
        assert summary == story.events
        assert without_ended_conditions(story.text) == page(story.store)
        assert "CANARY" not in story.text + text + status.model_dump_json()


@pytest.mark.parametrize("version", VERSIONS)
def test_each_problem_gets_its_reason(version):
    reasons = {}
    for story in tell(version):
        for name, application in story.store.view.state.current():
            if application.problem:
                reasons.setdefault(name, set()).add(application.problem.reason)
    assert reasons == {
        "bad-import": {"build_failed"},
        "bad-init": {"startup_failed"},
        "starved": {"not_scheduled"},
        "orders": {"health_check_failed", "startup_failed"},
        "shop": {"health_check_failed"},
    }


@pytest.mark.parametrize("version", VERSIONS)
def test_what_never_had_a_replica_stays_starting_through_a_controller_restart(version):
    verdicts = [story.store.view.applications.get("starved") for story in tell(version, every=1.5)]
    assert {verdict.availability for verdict in verdicts if verdict} <= {"starting", "unknown"}
