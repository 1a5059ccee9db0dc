"""When an incident begins and ends."""

from tests.alerts.answers import ALL_DEAD, crashing, deploying, model, running_or_not, shop
from tests.support.story import Story


def incident(story):
    return story.store.view.verdict.incidents.get("shop")


def test_it_ends_with_the_recovery_though_its_alert_is_held_a_little_longer():
    story = Story(shop(model("ab")), *[ALL_DEAD] * 100, shop(model("cd")))
    (condition,) = story.status().clusters[0].conditions
    assert (condition.kind, condition.incident) == ("down", incident(story).id)
    assert (incident(story).ended, incident(story).availability) == (story.time, "down")


def test_a_crash_loop_is_one_incident_and_a_later_crash_another():
    story, ids = Story(shop(model("a"))), set()
    for second in range(0, 1200, 2):
        ids.add(incident(story.see(running_or_not(crashing(120, 10)(second)))).id)
    assert len(ids) == 1
    story.see(*[shop(model("r9"))] * 150, ALL_DEAD)
    assert incident(story).id not in ids


def test_a_crash_that_is_mended_between_two_polls_is_an_incident():
    story = Story(shop(model("ab")), shop(model("ac", trigger="UNSPECIFIED")))
    assert (incident(story).availability, incident(story).ended) == ("degraded", story.time)


def test_a_rolling_update_is_none():
    story = Story(
        shop(model("ab")), deploying({"a": "RUNNING", "c": "STARTING"}), shop(model("cd"), release=2)
    )
    assert incident(story) is None
