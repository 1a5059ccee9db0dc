import json
import subprocess

import pytest
import yaml

import exporter
from tests.support.kubernetes import CHART, helm
from tests.support.programs import ROOT, require

EVERYTHING = {part: {"enabled": True} for part in ("serviceMonitor", "prometheusRule", "dashboards")}


@pytest.fixture
def render(tmp_path):
    """The chart's objects, listed by kind."""

    def render(values=None, release="watch", chart=CHART):
        objects = {}
        output = helm(tmp_path, "template", release, chart, "--namespace=monitoring", values=values).stdout
        for each in filter(None, yaml.load_all(output, yaml.CSafeLoader)):
            objects.setdefault(each["kind"], []).append(each)
        return objects

    return render


def permissions(role):
    return {(rule["resources"][0], verb) for rule in role["rules"] for verb in rule["verbs"]}


@pytest.mark.parametrize("values", [None, EVERYTHING | {"replicas": 2, "networkPolicy": {"enabled": True}}])
def test_the_chart_passes_helm_lint(tmp_path, values):
    assert "0 chart(s) failed" in helm(tmp_path, "lint", "--strict", CHART, values=values).stdout


def test_the_chart_has_the_exporters_version():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == exporter.__version__


def test_by_default_the_chart_needs_no_operator_and_reads_no_secret(render):
    objects = render()
    assert set(objects) == {"StatefulSet", "Service", "ServiceAccount", "ClusterRole", "ClusterRoleBinding"}
    assert permissions(*objects["ClusterRole"]) == {
        ("rayservices", "list"),
        ("rayservices", "watch"),
        ("services", "get"),
    }


def test_chosen_namespaces_get_roles_and_tokens_add_only_get(render):
    discovery = {"namespaces": ["a", "123"], "readTokens": True, "tokenSecretNames": ["ray-token"]}
    objects = render({"discovery": discovery})
    assert "ClusterRole" not in objects
    for kind in ("Role", "RoleBinding"):
        assert [each["metadata"]["namespace"] for each in objects[kind]] == ["a", "123"]
    role = objects["Role"][0]
    assert permissions(role) - permissions(*render()["ClusterRole"]) == {
        ("rayclusters", "get"),
        ("secrets", "get"),
    }
    assert role["rules"][-1]["resourceNames"] == ["ray-token"]


def test_without_discovery_the_pod_has_no_access_to_the_api(render):
    objects = render({"discovery": {"enabled": False}, "clusters": [{"name": "a", "address": "head"}]})
    assert set(objects) == {"StatefulSet", "Service", "ServiceAccount", "ConfigMap"}
    assert objects["StatefulSet"][0]["spec"]["template"]["spec"]["automountServiceAccountToken"] is False


def test_each_shard_gets_its_replicas_and_a_budget_keeps_one(render):
    objects = render({"shards": 3, "replicas": 2})
    spec = objects["StatefulSet"][0]["spec"]
    assert spec["replicas"] == 6
    assert "--shard.count=3" in spec["template"]["spec"]["containers"][0]["args"]
    assert objects["PodDisruptionBudget"][0]["spec"] == {"maxUnavailable": 1, "selector": spec["selector"]}


def test_changing_the_clusters_restarts_no_pod(render):
    one, other = (render({"clusters": [{"name": name, "address": "head"}]}) for name in "ab")
    assert one["ConfigMap"] != other["ConfigMap"]
    assert one["StatefulSet"] == other["StatefulSet"]


def test_the_service_monitor_finds_the_service_and_fixes_the_job(render):
    objects = render({"serviceMonitor": {"enabled": True, "labels": {"release": "stack"}}}, release="x" * 53)
    [monitor], [service] = objects["ServiceMonitor"], objects["Service"]
    assert monitor["metadata"]["labels"]["release"] == "stack"
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    [endpoint] = monitor["spec"]["endpoints"]
    assert endpoint["port"] == service["spec"]["ports"][0]["name"]
    assert endpoint["relabelings"] == [{"action": "replace", "targetLabel": "job", "replacement": CHART.name}]


@pytest.mark.parametrize(
    ("copies", "originals"), [("rules", "deploy/prometheus/rules"), ("dashboards", "grafana/dashboards")]
)
def test_the_charts_files_are_current_copies(copies, originals):
    def contents(directory):
        return {file.name: file.read_bytes() for file in directory.iterdir()}

    current = contents(CHART / "files" / copies) == contents(ROOT / originals)
    assert current, "run `make chart-files`"


def test_the_chart_has_no_symbolic_link_for_flux_to_drop():
    assert not [path for path in CHART.rglob("*") if path.is_symlink()]


def test_a_packaged_chart_carries_the_rules_and_dashboards_of_the_repository(render, tmp_path):
    helm(tmp_path, "package", CHART, "--destination", tmp_path)
    objects = render(EVERYTHING, chart=next(tmp_path.glob("*.tgz")))

    files = sorted((ROOT / "deploy/prometheus/rules").glob("*.yaml"))
    groups = [group for file in files for group in yaml.safe_load(file.read_text())["groups"]]
    assert objects["PrometheusRule"][0]["spec"]["groups"] == groups

    dashboards = {
        name: json.loads(text) for each in objects["ConfigMap"] for name, text in each["data"].items()
    }
    files = (ROOT / "grafana/dashboards").glob("*.json")
    assert dashboards == {f"ray-serve-exporter-{file.name}": json.loads(file.read_text()) for file in files}
    assert {each["metadata"]["labels"]["grafana_dashboard"] for each in objects["ConfigMap"]} == {"1"}


def test_runbook_links_go_where_the_value_says(render, tmp_path):
    url = "https://wiki.example/ray?page=runbooks&v=2"
    spec = render({"prometheusRule": {"enabled": True, "runbookUrl": url}})["PrometheusRule"][0]["spec"]
    alerts = [rule for group in spec["groups"] for rule in group["rules"] if "alert" in rule]
    assert {alert["annotations"]["runbook_url"].partition("#")[0] for alert in alerts} == {url}
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(spec))
    subprocess.run([require("promtool", "prometheus"), "check", "rules", tmp_path / "rules.yaml"], check=True)


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"shard": 2}, "shard"),
        ({"shards": 0}, "shards"),
        ({"poll": {"interval": "2"}}, "interval"),
        ({"discovery": {"namespaces": "ray"}}, "namespaces"),
        ({"discovery": {"readToken": True}}, "readToken"),
        ({"clusters": [{"name": "a"}]}, "address"),
        ({"discovery": {"enabled": False}}, "nothing to watch"),
        ({"serviceAccount": {"create": False}}, "set serviceAccount.name"),
        ({"networkPolicy": {"enabled": True, "from": []}}, "from"),
        ({"networkPolicy": {"enabled": True, "from": None}}, "would admit everyone"),
        ({"web": {"tlsSecretName": "tls"}, "serviceMonitor": {"enabled": True}}, "serviceMonitor.tlsConfig"),
    ],
)
def test_a_bad_value_is_named(tmp_path, values, named):
    result = helm(tmp_path, "template", CHART, values=values, check=False)
    assert result.returncode
    assert named in result.stderr.partition("Error:")[2]
