"""The pairs follow what Ray 2.9.3 and 2.61 were given and showed. tests/endurance asks them again."""

import json

import pytest

from exporter.serve import reader
from exporter.serve.echo import Echo, Schema, applications_of, is_echo_of, settings_of
from tests.support.answers import answer, app, deployment
from tests.support.story import Story


def model(**fields):
    return {"deployments": [{"name": "Model", **fields}]}


def differences(submitted, echoed, schema=Schema.WITH_CONFIG_ID):
    base = {"import_path": "a:b"}
    return Echo(base | echoed, schema).differences(settings_of(base | submitted))


ZIP, OTHER_ZIP = "s3://code/a.zip", "s3://code/b.zip"


@pytest.mark.parametrize(
    ("submitted", "echoed"),
    [
        ({"typo": 1}, {}),
        ({"name": 7}, {"name": "7"}),
        ({}, {"name": "default", "route_prefix": "/", "runtime_env": {}, "deployments": [], "args": {}}),
        (model(num_replicas="2", typo=1), model(num_replicas=2)),
        (model(ray_actor_options={"num_cpus": "1", "typo": 1}), model(ray_actor_options={"num_cpus": 1.0})),
        (model(health_check_period_s="1e1"), model(health_check_period_s=10.0)),
        (model(placement_group_bundles=[{"CPU": "1"}]), model(placement_group_bundles=[{"CPU": 1.0}])),
        (
            model(gang_scheduling_config={"gang_size": "2", "x": 1}),
            model(gang_scheduling_config={"gang_size": 2}),
        ),
        ({"external_scaler_enabled": "false"}, {"external_scaler_enabled": False}),
        ({"logging_config": {"log_level": 10}}, {"logging_config": {"log_level": "DEBUG"}}),
        (
            {"logging_config": {"additional_log_standard_attrs": ["name", "module", "name"]}},
            {"logging_config": {"additional_log_standard_attrs": ["module", "name"]}},
        ),
        (
            {"runtime_env": {"working_dir": ZIP, "py_modules": [OTHER_ZIP]}},
            {"runtime_env": {"working_dir": ZIP, "py_modules": [OTHER_ZIP, ZIP]}},
        ),
        ({"args": {"limit": float("inf"), "rate": 2.0}}, {"args": {"rate": 2, "limit": None}}),
        ({"deployments": [{"name": "A"}, {"name": "B"}]}, {"deployments": [{"name": "B"}, {"name": "A"}]}),
    ],
)
def test_what_ray_drops_converts_or_respells_is_no_difference(submitted, echoed):
    assert differences(submitted, echoed) == []


@pytest.mark.parametrize(
    ("one", "other", "path"),
    [
        ({"route_prefix": None}, {}, "route_prefix"),
        ({"runtime_env": {"env_vars": {"A": "1"}}}, {"runtime_env": {"env_vars": {}}}, "runtime_env"),
        (
            {"runtime_env": {"env_vars": {"A": "1.10"}}},
            {"runtime_env": {"env_vars": {"A": "1.1"}}},
            "runtime_env",
        ),
        ({"args": {"a": None}}, {"args": {}}, "args"),
        ({"args": {"a": True}}, {"args": {"a": 1}}, "args"),
        ({"args": {"a": [1, 2]}}, {"args": {"a": [2, 1]}}, "args"),
        (model(), {}, "deployments.Model.name"),
        (model(num_replicas=1), model(), "deployments.Model.num_replicas"),
        (model(max_ongoing_requests=5), model(), "deployments.Model.max_ongoing_requests"),
        (model(ray_actor_options={"num_gpus": 1}), model(), "deployments.Model.ray_actor_options.num_gpus"),
    ],
)
def test_a_setting_that_is_added_removed_or_changed_is_a_difference(one, other, path):
    assert differences(one, other) == differences(other, one) == [path]


def test_a_setting_that_this_ray_does_not_know_is_dropped():
    assert differences(model(max_ongoing_requests=5), model(), Schema.OLDEST) == []
    assert differences(model(max_concurrent_queries=5), model()) == []


def test_applications_without_a_logging_config_get_the_top_level_one():
    listed = [{}, {"name": "own", "logging_config": {}}]
    assert applications_of({"applications": listed, "logging_config": {"encoding": "JSON"}}) == {
        "default": {"logging_config": {"encoding": "JSON"}},
        "own": listed[1],
    }


@pytest.mark.parametrize("odd", [{"deployments": 7}, {"deployments": [None]}, model(ray_actor_options=[1])])
def test_a_config_that_ray_would_refuse_raises_nothing(odd):
    assert not is_echo_of(odd, Echo({"import_path": "a:b"}, Schema.OLDEST))


def test_a_wanted_config_is_compared_only_when_either_side_changes(monkeypatch):
    calls = []
    monkeypatch.setattr(reader, "is_echo_of", lambda *pair: calls.append(pair) or is_echo_of(*pair))
    story = Story(wanted_configs={"shop": {"name": "shop", "import_path": "release2:app"}})
    story.see(*(answer(app("shop", deployment(replicas=ids))) for ids in ("a", "a", "ab")))
    assert (len(calls), story.store.view.state.unapplied) == (1, {"shop"})
    story.see(*[answer(app("shop", deployment(), release=2))] * 2)
    assert (len(calls), story.store.view.state.unapplied) == (2, set())


def test_a_snapshot_shows_no_secret_of_the_config():
    body = json.dumps(answer(app(deployed_app_config={"args": {"key": "CANARY"}}))).encode()
    assert "CANARY" not in repr(reader.SnapshotReader("all").read(body))
