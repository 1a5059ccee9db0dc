import json
import textwrap

import pytest

from exporter.errors import UserError
from exporter.wait.config_file import read_submitted

CLEAN = """\
applications:
  - name: shop
    import_path: shop:app
    runtime_env: {env_vars: {KEY: CANARY}}
  - name: chat
    import_path: chat:app
    runtime_env: {env_vars: {KEY: CANARY}}
"""
WITH_ANCHORS = """\
# Made by `serve build`, café
---
x-common: &common
  runtime_env:
    env_vars:
      KEY: "CANARY"   # from the vault

applications:
- {<<: *common, name: shop, import_path: 'shop:app'}
- <<: *common
  name: chat
  import_path: chat:app
"""
MANIFEST = """\
kind: RayService
metadata: {name: NAME, namespace: team}
spec:
  rayClusterConfig:
    headGroupSpec: {template: {spec: {containers: [{image: 'ray:1'}]}}}
  serveConfigV2: |
"""
SECRET = "kind: Secret\nmetadata: {creationTimestamp: 2027-01-02T09:30:00Z}\nstringData: {key: CANARY}\n"


def manifest(name="web", config=CLEAN):
    return MANIFEST.replace("NAME", name) + textwrap.indent(config, "    ")


@pytest.fixture
def read(tmp_path):
    def read(content, cluster=None):
        path = tmp_path / "serve.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_submitted(path, cluster)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [CLEAN, WITH_ANCHORS + "---\n", f"{SECRET}---\n# nothing\n---\n{manifest(config=WITH_ANCHORS)}"],
    ids=["clean", "anchors", "manifest"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, text, newline, encoding):
    submitted, _ = read(text.replace("\n", newline).encode(encoding))
    assert submitted.applications == read(CLEAN)[0].applications
    assert list(submitted.applications) == ["shop", "chat"]
    assert "CANARY" not in submitted.model_dump_json()


def test_a_manifest_names_its_service_and_images(read):
    submitted, service = read(manifest())
    assert (service, submitted.images) == ("team/web", {"ray:1"})


@pytest.mark.parametrize("cluster", ["api", "team/api"])
def test_the_cluster_flag_picks_one_of_several_services(read, cluster):
    assert read(f"{manifest()}---\n{manifest('api')}", cluster)[1] == "team/api"


def test_a_list_from_kubectl_is_a_manifest(read):
    service = {"kind": "RayService", "metadata": {"name": "web"}, "spec": {"serveConfigV2": CLEAN}}
    assert read(json.dumps({"kind": "List", "items": [service]}))[1] == "web"


def test_each_kind_of_file_is_read_by_the_rules_of_the_program_that_submits_it(read):
    def args(value):
        return f"applications: [{{import_path: a.b, args: {{rate: {value}}}}}]\n"

    assert read(args("1e-3"))[0].applications == read(args("'1e-3'"))[0].applications
    assert read(manifest(config=args("1e-3")))[0].applications == read(args("0.001"))[0].applications


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("a: b\nkey: *CANARY\n", "line 2, column 6; an alias or a tag"),
        ("key: !CANARY x\n", "in quotes"),
        ("key: 'CANARY\n", "not valid YAML at line 2"),
        ("key: CANARY: x\n", "not valid YAML at line 1"),
        ("a:\n\tkey: CANARY\n", "not tabs"),
        ("key: !!int CANARY\n", "tag that does not fit"),
        ("key: !!bool CANARY\n", "tag that does not fit"),
        (b"key: CANARY\xe9\n", "UTF-8"),
        pytest.param("- " * 2000, "nests too deeply", id="deep"),
        pytest.param(ALIASES, "too many values", id="aliases"),
        pytest.param("#" * (2**22 + 1), "over 4 MiB", id="large"),
        ("CANARY", "`applications`"),
        ("import_path: CANARY:app\n", "`applications`"),
        ("applications: [CANARY]\n", "`applications`"),
        ("applications: [{name: shop}]\n", "`import_path`"),
        ("applications: [{import_path: a.b}, {import_path: c.d}]\n", "the same name"),
        ("applications: [{import_path: a.b, args: {day: 2027-01-02}}]\n", "put a date in quotes"),
        (CLEAN + "target_capacity: CANARY\n", "target_capacity has the wrong type"),
        (SECRET, "a manifest that has a RayService"),
        (manifest(config="key: *CANARY\n"), "spec.serveConfigV2 must be"),
        (f"{manifest()}---\n{manifest('api')}", "--cluster: team/web, team/api"),
    ],
)
def test_a_bad_file_gets_one_line_that_quotes_nothing(read, content, words):
    with pytest.raises(UserError) as caught:
        read(content)
    assert words in str(caught.value)
    assert not any(part in str(caught.value) for part in ("CANARY", "\n"))
