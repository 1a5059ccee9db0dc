import json

import pytest

from exporter.serve.problems import problem_reason
from exporter.serve.scrub import scrub, spellings
from tests.support.answers import answer, app, deployment
from tests.support.story import Story


@pytest.mark.parametrize(
    ("message", "clean"),
    [
        ("at postgres://bob:CANARY@db/x.", "at postgres://[redacted]@db/x."),
        ("https://CANARY@github.com/a/b.git@main", "https://[redacted]@github.com/a/b.git@main"),
        ("redis://:CAN@ARY@db:6379", "redis://[redacted]@db:6379"),
        ("s3://key:CAN/ARY@bucket/file", "s3://[redacted]@bucket/file"),
        ("mysql://bob:CAN?ARY@db", "mysql://[redacted]?[redacted]"),
        (
            "'https://s3/a.zip?sig=CANARY&next=https://x&k=CANARY' failed",
            "'https://s3/a.zip?[redacted]' failed",
        ),
        ('["http://a:CANARY@x","http://b:CANARY@y"]', '["http://[redacted]@x","http://[redacted]@y"]'),
        ("exceeded with url: /v1?key=CANARY (Caused", "exceeded with url: /v1?[redacted] (Caused"),
        ("[input_value={'key': 'CAN...ARY'}, input_type=dict]", "[input_value=[redacted], input_type=dict]"),
        ("git+https://github.com:443/a/b.git@v1 is it?", "git+https://github.com:443/a/b.git@v1 is it?"),
        ("\x1b[36mray::Model\x1b[39m \x1b]0;title\x07\x9b\r\n\tnext", "ray::Model \n\tnext"),
    ],
)
def test_urls_lose_credentials_and_queries_and_text_loses_its_codes(message, clean):
    assert scrub(message, []) == clean


@pytest.mark.parametrize(
    "show",
    [str, repr, json.dumps, lambda text: repr(text.encode()), lambda text: text.replace("\n", "\n    ")],
)
def test_a_secret_goes_however_python_spells_it(show):
    secret = "CANARY-é-one\\\nCANARY-'two'"
    assert "CANARY" not in scrub(f"ValueError: {show(secret)}", spellings(frozenset([secret])))


def test_the_password_of_a_secret_url_is_a_secret_by_itself():
    secrets = spellings(frozenset(["postgres://shop:CANARY%21pw@db/orders"]))
    assert scrub("dsn: user=shop password=CANARY!pw", secrets) == "dsn: user=shop password=[redacted]"


def test_a_secret_that_begins_a_url_does_not_uncover_its_query():
    assert (
        scrub("https://api.example/v1?key=CANARY", spellings(frozenset(["https://api.example"])))
        == "[redacted]/v1?[redacted]"
    )


def failing(message, **fields):
    return app("shop", *fields.pop("members", ()), status="DEPLOY_FAILED", message=message, **fields)


ENV = {"runtime_env": {"env_vars": {"KEY": "CANARY-value", "MODE": "debug"}}}


@pytest.mark.parametrize(
    "fields",
    [
        {"deployed_app_config": ENV},
        {"deployed_app_config": {"args": {"nested": ["CANARY-value"]}}},
        {"deployed_app_config": {"deployments": [{"user_config": {"key": "CANARY-value"}}]}},
        {"deployed_app_config": {"deployments": [{"ray_actor_options": ENV}]}},
        {"members": [deployment(deployment_config={"ray_actor_options": ENV})]},
        {"members": [deployment(deployment_config={"user_config": "CANARY-value"})]},
    ],
)
def test_a_message_loses_the_secrets_of_its_application_and_keeps_short_values(fields):
    status = Story(answer(failing("debug: bad key CANARY-value", **fields))).status()
    assert status.clusters[0].applications[0].problem.error == "debug: bad key [redacted]"


@pytest.mark.parametrize("next_config", [None, {"import_path": "rotated:app"}])
def test_a_secret_of_the_release_before_is_still_a_secret(next_config):
    story = Story(
        answer(app(deployed_app_config=ENV)), answer(failing("CANARY-value", deployed_app_config=next_config))
    )
    assert story.status().clusters[0].applications[0].problem.error == "[redacted]"


def test_the_key_file_password_is_a_secret():
    story = Story(answer(failing("wrong: CANARY"), http_options={"ssl_keyfile_password": "CANARY"}))
    assert story.status().clusters[0].applications[0].problem.error == "wrong: [redacted]"


@pytest.mark.parametrize(
    ("status", "message", "reason"),
    [
        ("DEPLOY_FAILED", "Runtime env setup for app 'a' failed:", "runtime_env_failed"),
        (
            "UNHEALTHY",
            "The deployment failed to start 3 times.\nRuntimeEnvSetupError: pip",
            "runtime_env_failed",
        ),
        (
            "DEPLOY_FAILED",
            "Unexpected error occured while applying config for application 'a'",
            "build_failed",
        ),
        ("UPDATING", "A replica failed to start. Error:\nCUDA needs 3s to initialize", "startup_failed"),
        ("UPSCALING", "has 1 replicas that have taken more than 30s to initialize.", "slow_start"),
        ("UNHEALTHY", "something new", "other"),
        ("UPSCALING", "Upscaling from 1 to 3 replicas.", None),
    ],
)
def test_a_message_gives_its_reason(status, message, reason):
    assert problem_reason(status, message) == reason
