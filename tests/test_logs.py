import json
import logging

import pytest

from exporter.log.clusters import ClusterLog
from tests.support.answers import answer, app, deployment
from tests.support.story import Story


@pytest.fixture
def story(caplog):
    caplog.set_level(logging.INFO, "exporter")
    story = Story(answer(app("shop", deployment("Ranker", ""))), listeners=[ClusterLog()])
    assert [record.message for record in caplog.records] == ["Watching http://ray.example:8265."]
    caplog.clear()
    return story


def test_like_events_add_up_to_one_sentence(story, caplog):
    story.see(answer(app("shop", deployment("Ranker", "abc"))))
    assert caplog.messages == ["Scaled shop/Ranker up.", "Started 3 replicas of shop/Ranker."]


def test_an_outage_of_an_hour_is_a_few_lines(story, caplog):
    story.see(*[None] * 1800, answer(app("shop", deployment("Ranker", ""))))
    assert caplog.messages == [
        *(
            f"Cannot poll http://ray.example:8265{lasting}: connection refused. Check the head."
            for lasting in ("", " for 15m", " for 30m", " for 45m")
        ),
        "Ray Serve answers again.",
    ]


def test_a_crash_loop_of_an_hour_is_a_few_lines_that_add_up(story, caplog):
    for attempt in range(1801):
        story.see(
            answer(
                app(
                    "shop",
                    deployment("Ranker", {str(attempt): "STARTING"}, target=0, message="failed to start"),
                )
            )
        )
    story.see(answer(app("shop", deployment("Ranker", ["1800"], target=0))))
    repeated = [text for text in caplog.messages if "keep failing" in text]
    assert len(repeated) == 4
    assert [text for text in caplog.messages if text not in repeated] == [
        "1 replica of shop/Ranker failed to start.",
        *["450 replicas of shop/Ranker failed to start."] * 3,
        "449 replicas of shop/Ranker failed to start.",
        "Started 1 replica of shop/Ranker.",
    ]


def test_a_connection_that_flaps_is_a_few_lines_too(story, caplog):
    story.see(*[None, answer(app("shop", deployment("Ranker", "")))] * 200)
    assert len(caplog.messages) == 2


@pytest.mark.parametrize("form", ["text", "json"])
def test_the_log_gives_reasons_not_messages_and_names_stay_text(ray, start_daemon, form):
    daemon = start_daemon(
        "-a", ray.address, "--poll.interval=0.02s", f"--log.format={form}", "--log.level=debug"
    )
    daemon.wait_for("up", 1)
    ray.answer = answer(
        app("a\nforged\x1b[2J", status="DEPLOY_FAILED", message="Deploying app 'a' failed: PRIVATE")
    )
    daemon.wait_polls(3)
    log = daemon.log_with("build_failed")
    assert not any(unwanted in log for unwanted in ("PRIVATE", "\x1b", "\nforged"))
    if form == "json":
        assert "deploy_failed" in [json.loads(line).get("event") for line in log.splitlines()]
