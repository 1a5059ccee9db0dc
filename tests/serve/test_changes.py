import json

import pytest

from exporter.serve.changes import config_changes

KEY = "CANARYq8Zr2LmX0vT4"


def env(**variables):
    return {"runtime_env": {"env_vars": variables}}


def test_each_leaf_that_differs_is_a_change():
    before = {"import_path": "v1:app", "route_prefix": "/", **env(API_KEY="tulip", MODE="fast", SAME=KEY)}
    after = {"import_path": "v2:app", "args": {"limit": 0.5}, **env(API_KEY="otter", MODE="safe", SAME=KEY)}
    assert config_changes(before, after) == (
        ("args.limit", None, 0.5),
        ("import_path", "v1:app", "v2:app"),
        ("route_prefix", "/", None),
        ("runtime_env.env_vars.API_KEY", "[redacted: env_vars.API_KEY]", "[redacted: env_vars.API_KEY]"),
        ("runtime_env.env_vars.MODE", "fast", "safe"),
    )


def test_deployments_are_matched_by_name():
    before = {"deployments": [{"name": "auth", "num_replicas": 1}, {"name": "Model"}, {"name": "Old"}]}
    after = {"deployments": [{"name": "Model"}, {"name": "auth", "num_replicas": 2}]}
    assert config_changes(before, after) == (
        ("deployments.Old.name", "Old", None),
        ("deployments.auth.num_replicas", 1, 2),
    )


def test_other_items_are_matched_by_position():
    before, after = ({"args": {"llm_configs": [{}, {"model_id": name}]}} for name in ("chat-v1", "chat-v2"))
    assert config_changes(before, after) == (("args.llm_configs[1].model_id", "chat-v1", "chat-v2"),)


def test_equal_configs_have_no_changes():
    text = '{"args": {"a": NaN, "b": [1, {"c": [NaN]}]}, "deployments": [{"name": "A"}]}'
    assert config_changes(json.loads(text), json.loads(text)) == ()


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        (1, True, (1, True)),
        (1.5, float("inf"), (1.5, "inf")),
        ("auto", {"min": KEY}, ("auto", "{…}")),
        (["a==1", "b"], ["a==2", "b"], (["a==1", "b"], ["a==2", "b"])),
        ([*range(20)], [*range(19), 99], ([19, "…"], [99, "…"])),
        ("/a" * 120, "/b", ("/a" * 99 + "/…", "/b")),
    ],
)
def test_values_are_short_json(before, after, shown):
    assert config_changes({"x": before}, {"x": after}) == (("x", *shown),)


def test_a_url_keeps_all_but_its_credentials():
    url = "https://bot:tulip@git.example/archive/5b6292e8162c42f9d405e9fab422a875ce47ca51.zip"
    (change,) = config_changes({}, {"runtime_env": {"working_dir": url}})
    assert change.after == url.replace("bot:tulip", "[redacted: working_dir]")


@pytest.mark.parametrize(
    "config",
    [
        env(X="CANARY7"),
        env(PASSWORD="canary", COPY="canary"),
        env(X=json.dumps({"token": "canary"})),
        {"args": {"auth": {"user": "canary", "list": [["canary"], {"name": "canary"}]}}},
        {"args": {"env": [{"name": "DB_PASSWORD", "value": "canary"}]}},
        {"args": {"command": ["--password", "canary"]}},
        {"args": {"https://bot:canary@git.example": 1}},
        {"args": {"customers": {KEY: {"limit": 1}}}},
        {"args": {"customers": [{"name": KEY}]}},
        {"args": {"api_keys": {"canary-4f9a1": "alice"}}},
        {"args": {"password": "canary", "limits": {"canary": 1}}},
        {"runtime_env": {"container": {"run_options": ["-e", "TOKEN=canary"]}}},
        {"runtime_env": {"pip": ["a @ https://canary@git.example/a.zip"]}},
        {"runtime_env": {"plugin": {"login": KEY}}},
    ],
)
def test_no_secret_is_in_a_path_or_a_value(config):
    for changes in (config_changes({}, config), config_changes(config, {})):
        assert changes
        assert "canary" not in json.dumps(changes).lower()


def test_a_path_is_one_short_line():
    (change,) = config_changes({}, {"deployments": [{"name": "a\nb\x1b[2J" + "long " * 99}]})
    assert (change.path[:20], len(change.path)) == ("deployments.a\\nblong", 200)


def test_of_many_changes_rays_own_settings_are_kept_and_the_rest_counted():
    changes = config_changes({}, {"args": {f"a{number}": 1 for number in range(500)}, "route_prefix": "/"})
    assert (len(changes), changes[-2].path, changes[-1].path) == (50, "route_prefix", "… and 452 more")


def test_a_very_deep_config_is_compared():
    before, after = (json.loads('{"a":' * 300 + leaf + "}" * 300) for leaf in "12")
    assert [change[1:] for change in config_changes(before, after)] == [("{…}", "{…}")]
