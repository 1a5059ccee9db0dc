"""Plants secrets in configs, quotes them whole, in part and respelt, and looks for them in every output."""

import base64
import json
import logging
import random
import re
import string
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest

from exporter.log.clusters import ClusterLog
from exporter.serve.changes import config_changes
from exporter.serve.redactor import Redactor
from exporter.status import parts
from exporter.status.verbose import render_text
from tests.support.answers import answer, app, deployment
from tests.support.story import Story, refuse

CASES = Path(__file__).parent.parent / "cases"
FRAME = 'Traceback (most recent call last):\n  File "/app/main.py", line 3, in load\n    load()\n'
ALPHANUMERIC = string.ascii_letters + string.digits
ALPHABETS = (
    ALPHANUMERIC,
    "0123456789abcdef",
    string.ascii_lowercase,
    string.ascii_uppercase + string.digits,
    ALPHANUMERIC + "+/",
    ALPHANUMERIC + "-_.",
    ALPHANUMERIC + "!#$%&*@\\'\"é",
)


def env(**variables):
    return {"runtime_env": {"env_vars": variables}}


def in_url(secret):
    return quote(secret, safe="")


PLACES = (
    lambda secret: env(API_KEY=secret),
    lambda secret: env(UPSTREAM=secret),
    lambda secret: env(AUTH=f"Bearer {secret}"),
    lambda secret: env(HEADER=f"Authorization: Bearer {secret}"),
    lambda secret: env(SETTINGS=json.dumps({"model": "acme/chat", "db": {"password": secret}})),
    lambda secret: env(SETTINGS=json.dumps([{"upstream": secret}])),
    lambda secret: env(SETTINGS=f"model: chat\ncredentials:\n  first: {secret}\n"),
    lambda secret: env(DB=f"postgres://shop:{in_url(secret)}@db:5432/orders"),
    lambda secret: env(DB=f"host=db password={secret} port=5432"),
    lambda secret: {"args": {"auth": {"logins": [{"of": secret}]}}},
    lambda secret: {"args": {"command": ["--token", secret]}},
    lambda secret: {"deployments": [{"name": "Model", "user_config": {"upstream": secret}}]},
    lambda secret: {"runtime_env": {"container": {"run_options": [f"--env=HF_TOKEN={secret}"]}}},
    lambda secret: {"runtime_env": {"working_dir": f"https://bot:{in_url(secret)}@git.example/a.zip"}},
    lambda secret: {"runtime_env": {"pip": [f"a @ git+https://{in_url(secret)}@git.example/a.git"]}},
    lambda secret: {"runtime_env": {"py_modules": [f"https://s3.example/a.zip?sig={in_url(secret)}"]}},
)
# Each gives the spelling, which must then be nowhere either.
SPELLINGS = (
    str,
    lambda secret: repr(secret)[1:-1],
    lambda secret: repr(secret.encode())[2:-1],
    lambda secret: json.dumps(secret)[1:-1],
    lambda secret: repr(json.dumps(secret)[1:-1])[1:-1],
    in_url,
    quote_plus,
    lambda secret: base64.b64encode(secret.encode()).decode(),
    lambda secret: base64.urlsafe_b64encode(f"bot:{secret}".encode()).decode()[8:],
    lambda secret: re.sub(r"[/:@+.]", "_", in_url(secret)),
    lambda secret: secret[:12],
    lambda secret: secret[-12:],
    lambda secret: secret[3:15],
    lambda secret: f"{secret[:10]}...{secret[-10:]}",
)
SURROUNDINGS = ("{}", "'{}'", "[{}],", "bad\\n{}", "/files/https_bot_{}_git_example/a.py", "x={}&y")


def plant(seed):
    """A secret, a config that holds it, and how an error spells it."""
    chance = random.Random(seed)
    secret = "".join(chance.choices(chance.choice(ALPHABETS), k=chance.randint(16, 48)))
    spelling = chance.choice(SPELLINGS)(secret)
    quoted = chance.choice(SURROUNDINGS).format(spelling)
    return (secret, spelling), chance.choice(PLACES)(secret), f"{FRAME}ValueError: {quoted} was refused"


def leaks(secrets, output):
    """Any 8 characters in a row."""
    return [part for each in secrets for at in range(len(each) - 7) if (part := each[at : at + 8]) in output]


def test_no_planted_secret_is_left_in_a_message_or_a_change():
    for seed in range(3000):
        secrets, config, error = plant(seed)
        redactor = Redactor()
        redactor.learn("shop", None, config)
        shown = redactor.redact("shop", error)
        assert shown.startswith(f"{FRAME}ValueError: ")
        assert shown.endswith(" was refused")
        assert not leaks(secrets, f"{shown} {config_changes({}, config)}"), (seed, config, shown)


def outputs(answers, caplog, **options):
    caplog.set_level(logging.DEBUG, "exporter")
    told = []
    story = Story(*answers, listeners=[ClusterLog(), lambda view, news: told.append(news)], **options)
    status = story.status()
    origin = parts.Origin("default", None, "http://ray.example:8265")
    events = [parts.event(origin, event, True) for news in told for event in news.events]
    return {
        "metrics": story.text,
        "status": status.model_dump_json(),
        "text": render_text(status, True),
        "events": "".join(event.model_dump_json() for event in events),
        "what the history is told": repr(told),
        "log": "\n".join(f"{record.getMessage()} {vars(record)}" for record in caplog.records),
    }


@pytest.mark.parametrize("seed", range(60))
def test_no_planted_secret_reaches_any_output(seed, caplog):
    secrets, config, error = plant(seed)
    replica = {"replica_id": "a", "state": "RUNNING", "actor_id": "actor-a", "node_id": "node0"}
    controller = {"actor_id": "actor-1", "worker_id": "1", "node_id": "node0", "log_file_path": "/serve.log"}

    def look_up(path):
        if "/logs/file" not in path:
            return refuse(path)
        logged = "WARNING 2027-01-02 13:14:51,981 controller 651 --"
        return (
            f"{logged} Health check for Replica(id='a') failed: {error.replace('ValueError', 'OSError')}\n"
            f"{logged} Replica(id='a') failed health check, stopping it.\n"
        ).encode()

    def says(model, **fields):
        return answer(app("shop", model, **fields), controller_info=controller)

    serving = deployment() | {"replicas": [replica]}
    failing = deployment(
        replicas={"b": "STARTING"},
        status="UNHEALTHY",
        trigger="HEALTH_CHECK_FAILED",
        message=f"A replica failed to start with exception. Retrying. Error:\n{error}",
    )
    answers = [
        says(serving),
        says(serving, deployed_app_config=config),
        *[says(failing, status="UNHEALTHY", deployed_app_config=config)] * 3,
        # The next release has no secret, but its error still quotes the old one.
        says(failing, status="DEPLOY_FAILED", message=f"Deploying app 'shop' failed:\n{error}"),
    ]

    shown = outputs(answers, caplog, look_up=look_up)
    assert {name: leaks(secrets, text) for name, text in shown.items()} == {name: [] for name in shown}
    assert "ValueError: " in shown["status"]
    assert "OSError: " in shown["events"]
    assert '"path":"import_path"' in shown["events"]
    assert "was refused" not in shown["metrics"] + shown["log"]


@pytest.mark.parametrize("name", ["cuda-ordinal", "exception-group", "gated-model", "pip-missing"])
def test_a_reported_failure_is_readable_and_has_no_secret(name, caplog):
    case = json.loads((CASES / f"{name}.json").read_text())
    story = Story(*case["answers"])
    problem = story.status().clusters[0].applications[0].problem
    assert case["right"].startswith(problem.reason)
    assert case["error_has"] in problem.error
    assert all(each in problem.message for each in case.get("shows", ()))
    assert "CANARY" not in str(outputs(case["answers"], caplog))


@pytest.mark.parametrize(
    "fields",
    [
        {"deployment_config": {"ray_actor_options": env(KEY="CANARY-value")}},
        {"deployment_config": {"user_config": "CANARY-value"}},
    ],
)
def test_a_secret_that_only_a_deployment_shows_goes_from_its_applications_message(fields):
    failing = app("shop", deployment(**fields), status="DEPLOY_FAILED", message="bad CANARY-value")
    assert (
        Story(answer(failing))
        .status()
        .clusters[0]
        .applications[0]
        .problem.error.startswith("bad [redacted: ")
    )


def test_the_key_file_password_is_a_secret():
    failing = app(status="DEPLOY_FAILED", message="wrong: CANARY")
    story = Story(answer(failing, http_options={"ssl_keyfile_password": "CANARY"}))
    assert (
        story.status().clusters[0].applications[0].problem.error == "wrong: [redacted: ssl_keyfile_password]"
    )


def test_each_of_thousands_of_secrets_is_found_whole_and_by_its_ends():
    chance = random.Random(0)
    secrets = ["".join(chance.choices(ALPHANUMERIC, k=chance.randint(16, 22))) for _ in range(5000)]
    redactor = Redactor()
    redactor.learn("shop", None, {"args": {"customers": secrets}})
    shown = redactor.redact("shop", "\n".join(f"{each}, {each[:9]}, {each[-9:]}" for each in secrets))
    assert set(shown.split("\n")) == {", ".join(["[redacted: args.customers]"] * 3)}
