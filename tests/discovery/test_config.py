import signal
from pathlib import Path

import pytest

from exporter.discovery.config import ConfigError, parse_config
from tests.support.answers import answer, app
from tests.support.daemon import cli
from tests.support.programs import ROOT, wait_until

SAMPLE = ROOT / "deploy/clusters.example.yaml"


def parse(text):
    return parse_config(text if isinstance(text, bytes) else text.encode(), Path("c.yaml"), taken=["default"])


def one(keys):
    return f"clusters: [{{name: a, address: head, {keys}}}]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "clusters: this key is required"),
        ("- a", "the file: must be a mapping, with the keys clusters"),
        ("cluster: []", "cluster: unknown key; the keys here are clusters"),
        ("clusters: {a: b}", "clusters: must be a list"),
        ("clusters: [{name: a}]", "clusters[0].address: this key is required"),
        (
            "clusters: [{name: a, adress: b}]",
            "clusters[0].adress: unknown key; the keys here are name, address",
        ),
        ("clusters: [{name: '', address: b}]", "clusters[0].name: must not be empty"),
        (
            "clusters: [{name: default, address: b}]",
            "clusters[0].name: another cluster is already named 'default'",
        ),
        (
            "clusters: [{name: a, address: b}, {name: a, address: c}]",
            "clusters[1].name: another cluster is already",
        ),
        ("clusters: [{name: a, address: 'ray://u:CANARY@b'}]", "clusters[0].address: ray:// and auto are"),
        (one("api_type: CANARY"), "clusters[0].api_type: must be 'declarative', 'imperative' or 'all'"),
        (one("token: CANARY"), "clusters[0].token: unknown key"),
        (one("token_file: none"), "clusters[0].token_file: cannot read the token file none"),
        (one("ca_file: none"), "clusters[0].ca_file: cannot read the CA file none"),
        (one("key_file: none"), "clusters[0].cert_file: a key file needs a certificate file"),
        (
            one('headers: {X-Key: "CANARY\\nX: y"}'),
            "clusters[0].headers: the value of the header X-Key must be",
        ),
        (one("labels: {application: x}"), "clusters[0].labels: the label 'application' clashes"),
        (one("labels: {job: x}"), "clusters[0].labels: the label 'job' clashes"),
        (one("labels: {my-team: x}"), "clusters[0].labels: 'my-team' is not a label name"),
        (one("labels: {team: [x]}"), "clusters[0].labels.team: must be text"),
        (one("labels: {team: }"), "clusters[0].labels.team: must not be empty"),
        ("a:\xa0b\nc: d", "line 2: mapping values are not allowed here; replace the file's no-break spaces"),
        (one("expected_applications: shop"), "clusters[0].expected_applications: must be a list"),
        (one("name: b"), "line 1: the key name is given twice"),
        ("clusters:\n\t- CANARY", "line 2: found character '\\t' that cannot start any token"),
        (b"clusters: caf\xe9", "it is not plain text; save it as UTF-8"),
        ("[" * 5000, "it nests too deeply"),
    ],
)
def test_a_bad_config_names_the_key_and_quotes_no_value(text, message):
    with pytest.raises(ConfigError) as caught:
        parse(text)
    assert str(caught.value).startswith(f"c.yaml: {message}")
    assert "CANARY" not in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_config_reads_the_same_however_it_was_saved(encoding, newline):
    assert parse(SAMPLE.read_text().replace("\n", newline).encode(encoding)) == parse(SAMPLE.read_text())


def test_values_stay_as_typed_empty_keys_are_absent_and_anchors_work():
    first, second = parse(
        "clusters:\n- &base {name: 007, address: head, labels: {region: no, v: 1.10}, headers: }\n"
        "- {<<: *base, name: b}"
    )
    assert (first.name, second.name, second.labels) == ("007", "b", {"region": "no", "v": "1.10"})


def test_check_config_passes_the_sample_and_refuses_a_bad_file(tmp_path):
    assert cli("check-config", SAMPLE).returncode == 0
    (tmp_path / "bad.yaml").write_text(one("lables: {}"))
    result = cli("check-config", tmp_path / "bad.yaml")
    assert (result.returncode, "clusters[0].lables: unknown key" in result.stderr) == (1, True)


def test_reloads_keep_counts_and_a_bad_one_keeps_the_old_config(ray, start_daemon, tmp_path):
    versions = iter(range(100))

    def mount(*clusters):
        """As the kubelet updates a ConfigMap: a new folder, and a symlink swapped to it."""
        folder = tmp_path / f"version{next(versions)}"
        folder.mkdir()
        (folder / "c.yaml").write_text(f"clusters: [{', '.join(clusters)}]")
        (tmp_path / "next").symlink_to(folder)
        (tmp_path / "next").replace(tmp_path / "data")

    a, b = (f"{{name: {name}, address: '{ray.address}', labels: {{team: x}}}}" for name in "ab")
    mount(a)
    daemon = start_daemon(f"--config.file={tmp_path}/data/c.yaml", "--poll.interval=0.05s")
    daemon.wait_for("up", 1, ray_cluster="a", team="x")
    ray.answer = answer(app())
    daemon.wait_for("application_events_total", 1, event="created")

    mount(a, b)
    assert daemon.wait_for("up", 1, ray_cluster="b").events() == {"shop": {"created": 1}}

    mount(a, a)
    metrics = daemon.wait_for("exporter_config_last_reload_successful", 0)
    assert metrics.nonzero("exporter_config_problem", "reason") == {"invalid": 1}
    assert metrics.nonzero("up", "ray_cluster") == {"a": 1, "b": 1}
    assert daemon.log_with("already named").count("already named 'a'") == 1
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: daemon.log().count("already named 'a'") == 2)

    mount(b)
    metrics = daemon.wait_for("up", None, ray_cluster="a")
    assert metrics.find("application_status", ray_cluster="a") == []
    assert metrics.events() == {"shop": {"created": 1}}
    assert (
        daemon.get("/api/v1/status?cluster=a").json()["clusters"][0]["summary"][0]["text"] == "Created shop."
    )

    mount(a, b)
    daemon.wait_for("application_status", 1, ray_cluster="a", status="RUNNING")
    metrics = daemon.wait_polls(ray_cluster="a")
    assert metrics.nonzero("up", "ray_cluster") == {"a": 1, "b": 1}
    assert (metrics.events(), metrics.value("exporter_config_last_reload_successful")) == (
        {"shop": {"created": 1}},
        1,
    )
