import json

from exporter.discovery.serveconfig import read_serve_config
from tests.support.kubernetes import helm

WORDS = """
    1e-3 1E5 1.5e3 2.0 .5 1. -0.25 +3 1_000 0x1F 0o17 017 019 0b101 -0 12:30 1:2:3.5
    2026-01-02 2026-01-02T03:04:05Z
    y n Y N yes No on OFF true False tRue ~ null Null none = 1.2.3 1e e5 0x _1 .
    "1e-3" 'n' "017" 3.10 1e400 v1 4Gi
"""


def test_bare_words_mean_what_they_mean_to_kuberay(tmp_path):
    """Helm's fromYaml is the library with which KubeRay turns serveConfigV2 into JSON."""
    values = "".join(f"      word {word}: {word}\n" for word in WORDS.split())
    text = f"applications:\n  - keys: {{7: a, on: b, 2.5: c}}\n    empty:\n    args:\n{values}"
    chart = tmp_path / "chart"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: convert, version: 1.0.0}")
    (chart / "templates/out.yaml").write_text("{{ .Values.text | fromYaml | toJson }}")
    rendered = helm(tmp_path, "template", chart, values={"text": text}).stdout
    [sent] = json.loads(rendered[rendered.index("{") :])["applications"]

    read = read_serve_config(text).applications["default"]
    assert json.dumps(read, sort_keys=True, indent=1) == json.dumps(sent, sort_keys=True, indent=1)


def test_unchanged_text_is_not_parsed_again():
    first = read_serve_config("applications: [{name: shop}]")
    assert read_serve_config("applications: [{name: shop}]", first) is first
    assert set(read_serve_config("applications: [{name: store}]", first).applications) == {"store"}


def test_an_application_gets_the_configs_logging_as_ray_gives_it():
    text = "{logging_config: {log_level: DEBUG}, applications: [{name: shop}]}"
    assert read_serve_config(text).applications["shop"]["logging_config"] == {"log_level": "DEBUG"}
