import base64
import gc
import itertools
import json
import re
import tracemalloc
from pathlib import Path

import pydantic
import pytest

from exporter.serve.changes import config_changes
from exporter.serve.redactor import Redactor
from exporter.serve.tracebacks import find_error

CASES = json.loads((Path(__file__).parent.parent / "cases" / "redaction.json").read_text())
KEY = "CANARYq8Zr2LmX0vT4"


def redact(text, config=None):
    redactor = Redactor()
    redactor.learn("shop", None, config)
    return redactor.redact("shop", text)


def env(**variables):
    return {"runtime_env": {"env_vars": variables}}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_message_keeps_its_meaning_and_loses_its_secrets(case):
    shown = redact(case["message"], case["config"])
    assert [each for each in case["hides"] if each in shown] == []
    assert [each for each in case["shows"] if each not in shown] == []


@pytest.mark.parametrize(
    ("message", "clean"),
    [
        ("at postgres://bob:CANARY@db/x.", "at postgres://[redacted]@db/x."),
        ("https://CANARY@github.com/a/b.git@main", "https://[redacted]@github.com/a/b.git@main"),
        ("redis://:CAN@ARY@db:6379", "redis://[redacted]@db:6379"),
        ("s3://key:CAN/ARY@bucket/file", "s3://[redacted]@bucket/file"),
        ("mysql://bob:CAN?ARY@db", "mysql://[redacted]"),
        (
            "'https://s3/a.zip?sig=CANARY&next=https://x&k=CANARY' failed",
            "'https://s3/a.zip?[redacted]' failed",
        ),
        ('["http://a:CANARY@x","http://b:CANARY@y"]', '["http://[redacted]@x","http://[redacted]@y"]'),
        ("exceeded with url: /v1?key=CANARY (Caused", "exceeded with url: /v1?[redacted] (Caused"),
        ("bad hf_CANARYabcdefgh.", "bad [redacted]."),
        ("/files/https_ghp_CANARY0123456789_git/a.py", "/files/https_[redacted]/a.py"),
        ("id AKIACANARY0123456789 is unknown", "id [redacted] is unknown"),
        ("bad eyJhbGciOiJub25lIn0.eyJDQU5BUlkiOjF9.c2ln", "bad [redacted]"),
        ("sent Bearer CANARY.123 twice", "sent Bearer [redacted] twice"),
        ("Authorization: Basic Ym9iOkNBTkFSWQ==", "Authorization: [redacted]"),
        ("host=db password=canary port=5432", "host=db password=[redacted] port=5432"),
        ("Server=db;Pwd=CAN,ARY;Port=1", "Server=db;Pwd=[redacted];Port=1"),
        ("{'api_key': 'CAN ARY', 'n': 1}", "{'api_key': '[redacted]', 'n': 1}"),
        ('{\\"clientSecret\\":\\"CANARY\\"}', '{\\"clientSecret\\":\\"[redacted]\\"}'),
        ("['login', '--password', 'CANARY']", "['login', '--password', '[redacted]']"),
        ("login --token CANARY7 --fast", "login --token [redacted] --fast"),
        ("DB_PW=sunshine", "DB_PW=[redacted]"),
        ("password: canary", "password: [redacted]"),
        ("key q8Zr2LmX0vT4q8Zr/LmX0vT4bB7nKw9Yp3Hd5Fg1 is old", "key [redacted] is old"),
        (
            "bad -----BEGIN RSA PRIVATE KEY-----\nCANARYAAAAAAAAAAAAAAAA\nAB==\n"
            "-----END RSA PRIVATE KEY-----\nnext",
            "bad [redacted]\nnext",
        ),
        ("'-----BEGIN PRIVATE KEY-----\\nCANARYAAAAAAAAAAAAAAAA...'", "'[redacted]...'"),
        ("\x1b[36mray::Model\x1b[39m \x1b]0;title\x07\x9b\r\n\tnext", "ray::Model \n\tnext"),
    ],
)
def test_what_looks_like_a_credential_goes_though_no_config_has_it(message, clean):
    assert redact(message) == clean


@pytest.mark.parametrize(
    "message",
    [
        "git+https://github.com:443/a/b.git@v1 is it?",
        "ImportError: cannot import name 'hf_hub_download'; install hf_transfer and sk-learn",
        "max_tokens=4096, tokenizer='acme/Chat-8B', eos_token='</s>', sort_key=name, token=None",
        "    client = Client(api_key=self.api_key, token=hf_token, password=os.environ['X'], secret=secret)",
        "KeyError: 'HF_TOKEN'",
        "AuthenticationError: invalid token: signature has expired",
        "FATAL: password authentication failed; send a Bearer token or use Basic authentication.",
        "Missing key: 'model'",
        "actor_id=f18bbeb5666f9bfd5d68b13301000000 "
        "/ray/session_2027-01-02_12-27-21_659282_44/pip/5b6292e8162c42f9",
        "undefined symbol: _ZN3c104cuda9SetDeviceEi2at4_ops19empty4callEN3c108ArrayRefINS2_6SymIntEEE",
        "no Qwen2VLForConditionalGeneration in /models/TinyLlama/Llama3/H100x8/checkpoints/step1000",
    ],
)
def test_what_only_resembles_a_credential_stays(message):
    assert redact(message) == message


@pytest.mark.parametrize(
    ("config", "setting"),
    [
        (env(UPSTREAM=KEY), "env_vars.UPSTREAM"),
        ({"args": {"nested": [{"deep": KEY}]}}, "args.nested.deep"),
        ({"args": {"model_name": KEY}}, "args.model_name"),
        ({"args": {"llm_configs": [env(HF=KEY)]}}, "env_vars.HF"),
        ({"args": {"customers": {KEY: "alice"}}}, "args.customers"),
        ({"deployments": [{"user_config": KEY}]}, "user_config"),
        ({"autoscaling_policy": {"policy_kwargs": {"to": KEY}}}, "policy_kwargs.to"),
        ({"runtime_env": {"conda": {"variables": {"TO": KEY}}}}, "variables.TO"),
        ({"runtime_env": {"pip": [f"--extra-index-url https://bot:{KEY}@pypi.example/simple"]}}, "pip"),
        ({"runtime_env": {"pip": {"packages": [f"a @ git+https://{KEY}@git.example/a.git@v1"]}}}, "packages"),
        ({"runtime_env": {"py_modules": [f"https://s3.example/a.zip?X-Amz-Signature={KEY}"]}}, "py_modules"),
        (env(NOTIFY=f"https://hooks.example/services/T01/{KEY}"), "env_vars.NOTIFY"),
        (env(CONF=json.dumps({"to": [{"url": f"amqp://bob:{KEY}@mq"}]})), "env_vars.CONF"),
        (env(CREDS=base64.b64encode(json.dumps({"id": KEY}).encode()).decode()), "env_vars.CREDS"),
    ],
)
def test_a_mark_names_the_setting(config, setting):
    assert (
        redact(f"ValueError: {KEY} was refused", config) == f"ValueError: [redacted: {setting}] was refused"
    )


@pytest.mark.parametrize(
    "config",
    [
        env(PGPASSWORD="tulip"),
        {"args": {"auth": {"login": ["tulip"]}}},
        {"args": {"env": [{"name": "DB_PASS", "value": "tulip"}]}},
        {"args": {"command": ["--api-key", "tulip"]}},
        env(DB="postgres://shop:tulip@db/orders"),
        env(DB="postgres://shop:%74ulip@db/orders"),
        env(DB="jdbc:postgresql://db/orders?user=shop&password=tulip"),
        env(DB="jdbc:sqlserver://db;user=shop;password=tulip"),
        env(DB="host=db user=shop password='tulip'"),
        env(DB="Server=db;User Id=shop;Pwd={tulip};"),
        env(CONF="db:\n  host: db\n  password: tulip"),
        env(CONF="auth:\n  logins:\n  - tulip\nmodel: chat"),
        env(CONF="{'password': 'tulip'}"),
        env(HEADER="X-Api-Key: tulip"),
        env(HEADER="Bearer tulip"),
        env(HEADER="Authorization: Basic " + base64.b64encode(b"shop:tulip").decode()),
        env(DB="shop:tulip@tcp(db:3306)/orders"),
        env(LOGIN_SECRET="shop:tulip"),
        {"runtime_env": {"container": {"run_options": ["--env=DB_PASSWORD=tulip"]}}},
        {"runtime_env": {"container": {"run_options": ["-v /a:/b -e A=1 -e TOKEN=tulip"]}}},
        {"runtime_env": {"pip": {"pip_install_options": ["--password", "tulip"]}}},
    ],
)
def test_a_password_like_an_ordinary_word_goes_where_it_stands_alone(config):
    shown = redact("refused 'tulip'; tulips, tulip_field", config)
    assert shown.startswith("refused '[redacted: ")
    assert shown.endswith("]'; tulips, tulip_field")


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("max_tokens", "40960000"),
        ("tokenizer", "acme-chat-tokenizer"),
        ("served_model_name", "support chat v2"),
        ("revision", "5b6292e8162c42f9d405e9fab422a875ce47ca51"),
        ("author", "acme/research"),
        ("dtype", "bfloat16"),
        ("LOG_LEVEL", "debug"),
        ("ENV", "sandbox"),
        ("DD_SERVICE", "checkout"),
        ("X", "WARNING"),
        ("X", "production"),
        ("X", "bert-base-uncased"),
        ("X", "gpt-4o-mini"),
        ("X", "Qwen2.5-Coder"),
        ("X", "2.5.1+cu124"),
        ("X", "512MiB"),
        ("X", "shop.main:app"),
        ("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True"),
        ("VLLM_ATTENTION_BACKEND", "FLASH_ATTN"),
        ("X", "mistralai/Mixtral-8x7B-Instruct-v0.1"),
        ("X", "/mnt/models/snapshots/5b6292e8162c42f9d405e9fab422a875ce47ca51"),
        ("X", "s3://models/chat/v2"),
        ("X", "https://features.example:8443/v1/get"),
        ("X", "torch.bfloat16"),
        ("X", "HuggingFaceH4/zephyr-7b-beta"),
        ("X", "llama-3-8b-instruct"),
        ("X", "tensorflow"),
        ("AUTH_MODE", "token"),
        ("X", "eu-central-1"),
        ("X", "10.20.30.40:6379"),
        ("X", "weights-v2.safetensors"),
        ("X", 123456789),
    ],
)
def test_what_describes_is_shown(key, value):
    assert redact(f"no {value} here", env(**{key: value})) == f"no {value} here"


def test_what_describes_is_shown_beside_a_secret_in_one_value():
    config = env(A=json.dumps({"model": "acme/Chat-8B", "key": KEY}), B="host=db-7.prod password=tulip")
    assert redact(f"acme/Chat-8B on db-7.prod, {KEY}", config) == (
        "acme/Chat-8B on db-7.prod, [redacted: env_vars.A]"
    )


@pytest.mark.parametrize(
    "value",
    [
        "blue-otter-lamp",
        "Never tell of the spring sale.",
        "不要告诉任何人这个秘密",
        "p@$$w0rd!#",
        "hunter2",
        "nkldubotnsod",
        "qw52PK/KdKj/t9qG/b/BXZg",
    ],
)
def test_any_other_value_stays_hidden(value):
    assert redact(f"no '{value}' here", env(X=value)) == "no '[redacted: env_vars.X]' here"


WORDS = ["swordfish", "sunshine", "Monkey", "tiger", "love", "DRAGON", "postgres", "summer24"]
LIKE_A_FORM = [
    "whisperer",
    "bertrand",
    "gemma1990",
    "llama-drama",
    "123456ab",
    "my-secret-1",
    "1.2.swordfish",
]
NEUTRAL_PLACES = [
    lambda word: env(DB_PW=word),
    lambda word: env(UPSTREAM=word),
    lambda word: env(DB_CONF=word),
    lambda word: env(SETTINGS=json.dumps({"model": "chat", "upstream": word})),
    lambda word: env(SETTINGS=f"db:\n  host: db\n  upstream: {word}"),
    lambda word: env(DB=f"host=db login={word} port=5432"),
    lambda word: env(URL=f"https://features.example/get?as={word}"),
    lambda word: env(LOGIN=f"jo.doe:{word}"),
    lambda word: {"args": {"command": ["-p", word]}},
    lambda word: {"deployments": [{"name": "Model", "user_config": {"upstream": word}}]},
    lambda word: {"runtime_env": {"container": {"run_options": [f"-e UPSTREAM={word}"]}}},
]


@pytest.mark.parametrize("word", WORDS + LIKE_A_FORM)
def test_a_word_is_hidden_under_a_key_that_says_nothing(word):
    for config in (place(word) for place in NEUTRAL_PLACES):
        shown = redact(f"OSError: {word} was refused: 'sent\\n{word}'", config)
        assert re.sub(r"\[redacted: [\w.]+\]", "X", shown) == "OSError: X was refused: 'sent\\nX'", config
        assert word not in str([config_changes({}, config), config_changes(config, {})]), config


def test_each_of_thousands_of_short_words_is_hidden():
    words = ["".join(letters) for letters in itertools.product("bdklm", "aeiou", "nprst", "aeiou", "kmnx")]
    shown = redact(" ".join(words), {"args": {"logins": words}})
    assert shown == " ".join(["[redacted: args.logins]"] * len(words))


def test_hidden_words_leave_the_rest_of_an_error_alone():
    config = env(A="sword", B="main", C="validation", D="Note: connection errors are rare", E="replica")
    config["args"] = {"db": "postgres://db/orders?sslmode=require&for=an"}
    message = (
        'A replica failed\n  File "/app/main.py", line 3, in load\n'
        "ValueError: 1 validation error: swords and sword_count require an open connection"
    )
    assert redact(message, config) == message


@pytest.mark.parametrize(
    "quoted", [KEY[:9], KEY[-8:], KEY[4:13], KEY[-6:], KEY.lower(), f"{KEY[:5]}...{KEY[-4:]}"]
)
def test_a_part_of_a_secret_goes(quoted):
    shown = redact(f"bad {quoted} here", env(X=KEY))
    assert shown.replace("[redacted: env_vars.X]", "").replace("...", "") == "bad  here"


@pytest.mark.parametrize("credentials", ["bot:tulip", "tulip", "b:tulip", "bot:tul.ip+x", "bot:tul%40ip"])
def test_the_folder_that_ray_names_after_a_url_loses_its_credentials(credentials):
    url = f"https://{credentials}@git.example/o/main.zip"
    folder = url.replace("://", "_").removesuffix(".zip").translate(str.maketrans("/:@+.", "_____"))
    shown = redact(f'  File "/files/{folder}/app.py", line 9', {"runtime_env": {"working_dir": url}})
    assert "tul" not in shown
    assert shown.endswith('_o_main/app.py", line 9')


def test_a_prompt_hides_no_word_that_it_shares_with_an_error():
    prompt = "If the connection is refused, say that the database is busy. Traceback (most recent call last):"
    message = "Traceback (most recent call last):\nConnectionError: no connection to the database"
    assert redact(message, {"args": {"prompt": prompt}}) == message


@pytest.mark.parametrize("password", ["File", "line", "ray", "most", "Traceback", "ValueError", "Error"])
def test_a_password_leaves_the_traceback_whole(password):
    frames = 'Traceback (most recent call last):\n  File "/lib/ray/a.py", line 3, in f\nValueError: '
    shown = redact(f"{frames}bad {password}", env(PASSWORD=password))
    assert shown == f"{frames}bad [redacted: env_vars.PASSWORD]"
    assert find_error(shown).exception == "ValueError"


@pytest.mark.parametrize(
    ("fields", "shown"),
    [
        ({"dtype": "bfloat17"}, "input_value='bfloat17'"),
        ({"limit": 0.5}, "input_value=0.5"),
        ({"limit": {"max": "auto", "unit_name": "days"}}, "input_value={'max': 'auto', 'unit_name': 'days'}"),
        ({"upstream": "swordfish"}, "input_value=[redacted],"),
        ({"limit": {"upstream": "swordfish"}}, "input_value=[redacted],"),
        ({"limit": [1, "swordfish"]}, "input_value=[redacted],"),
        ({"password": "canary"}, "input_value=[redacted],"),
        ({"limit": KEY}, "input_value=[redacted],"),
        ({"limit": {"a": "b" * 60, "password": "canary", "z": "yyyyyyyy"}}, "input_value=[redacted],"),
    ],
)
def test_pydantics_input_is_shown_unless_it_may_be_a_secret(fields, shown):
    with pytest.raises(pydantic.ValidationError) as refused:
        pydantic.create_model("Settings", **dict.fromkeys(fields, (int, ...)))(**fields)
    assert shown in redact(str(refused.value))


def test_a_secret_that_is_learnt_later_goes_from_a_line_seen_before():
    redactor = Redactor()
    assert redactor.redact("shop", "no tulip") == "no tulip"
    redactor.learn("shop", "Model", {"user_config": {"password": "tulip"}})
    assert redactor.redact("shop", "no tulip") == "no [redacted: user_config.password]"
    redactor.learn_credentials("otter", 4711)
    redactor.learn_credentials("rotated", None)
    assert (
        redactor.redact("other", "otter 4711") == "[redacted: Ray's token] [redacted: ssl_keyfile_password]"
    )


def test_a_secret_outlives_its_config_and_its_application():
    redactor = Redactor()
    redactor.learn("shop", None, env(X=KEY))
    for replicas in range(20):
        redactor.learn("shop", None, {"deployments": [{"num_replicas": replicas}]})
    redactor.keep_only([])
    assert redactor.redact("shop", KEY) == "[redacted: env_vars.X]"


@pytest.mark.parametrize("what", ["applications", "deployments", "releases"])
def test_memory_levels_off_as_things_come_and_go(what):
    redactor = Redactor()

    def most_held(numbers):
        held = []
        for number in numbers:
            application = f"app{number}" if what == "applications" else "shop"
            deployment = f"Model{number}" if what == "deployments" else "Model"
            secret = f"{number * 7919:x}Zr{number}Lm{number * 104729:x}"
            redactor.learn(application, deployment, env(TOKEN=secret))
            redactor.keep_deployments(application, [deployment])
            redactor.keep_only([application])
            assert secret not in redactor.redact(application, f"bad {secret}")
            if number in numbers[-20::4]:
                gc.collect()
                held.append(tracemalloc.get_traced_memory()[0])
        return max(held)

    tracemalloc.start()
    try:
        early, late = most_held(range(1000, 1100)), most_held(range(1100, 1400))
    finally:
        tracemalloc.stop()
    assert late < early * 1.5
