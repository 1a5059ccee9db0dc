import json
import subprocess

import pytest
import yaml

import exporter
from tests.support.kubernetes import CHART, helm
from tests.support.programs import ROOT, require

ALWAYS = {"StatefulSet", "Service", "ServiceAccount", "Secret"}
EVERYTHING = {
    part: {"enabled": True} for part in ("serviceMonitor", "rayPodMonitor", "prometheusRule", "dashboards")
}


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


def pod(objects):
    return objects["StatefulSet"][0]["spec"]["template"]["spec"]


def arguments(objects):
    return pod(objects)["containers"][0]["args"]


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
    assert set(objects) == ALWAYS | {"ClusterRole", "ClusterRoleBinding"}
    assert permissions(*objects["ClusterRole"]) == {
        ("rayservices", "list"),
        ("rayservices", "watch"),
        ("services", "get"),
        ("endpointslices", "list"),
        ("endpointslices", "watch"),
        ("rayclusters", "get"),
    }


def test_chosen_namespaces_get_roles_and_tokens_add_only_get(render):
    discovery = {"namespaces": ["a", "123"], "readTokens": True, "tokenSecretNames": ["ray-token"]}
    objects = render({"discovery": discovery})
    assert "ClusterRole" not in objects
    for kind in ("Role", "RoleBinding"):
        assert [each["metadata"]["namespace"] for each in objects[kind]] == ["a", "123"]
    role = objects["Role"][0]
    assert permissions(role) - permissions(*render()["ClusterRole"]) == {("secrets", "get")}
    assert role["rules"][-1]["resourceNames"] == ["ray-token"]


def test_a_cluster_selector_adds_its_flag_and_the_right_to_follow_rayclusters(render):
    plain, objects = render(), render({"discovery": {"clusterSelector": "serve in (yes)"}})
    assert set(arguments(objects)) - set(arguments(plain)) == {"--kubernetes.cluster-selector=serve in (yes)"}
    added = permissions(*objects["ClusterRole"]) - permissions(*plain["ClusterRole"])
    assert added == {("rayclusters", "list"), ("rayclusters", "watch")}


@pytest.mark.parametrize("web", [{"tokenSecret": {"name": "mine"}}, {"generateToken": False}])
def test_a_renderer_without_a_cluster_gets_the_same_each_time_if_no_token_is_generated(render, web):
    objects = render({"web": web})
    assert "Secret" not in objects
    assert objects == render({"web": web})


@pytest.mark.parametrize(
    ("web", "url"),
    [
        ({}, "http://localhost:9265"),
        ({"port": 9443, "tlsSecretName": "tls"}, "https://localhost:9443"),
        ({"externalUrl": "https://ops.example/$(POD_NAME)"}, "https://ops.example/$(POD_NAME)"),
    ],
)
def test_links_lead_to_the_port_forward_unless_a_url_is_given(render, web, url):
    assert f"--web.external-url={url}" in arguments(render({"web": web}))


@pytest.mark.parametrize(
    ("context", "group"), [({}, 65532), ({"fsGroup": 7}, 7), ({"runAsUser": None, "runAsGroup": None}, None)]
)
def test_the_volume_belongs_to_the_pods_group_unless_openshift_chooses_one(render, context, group):
    assert pod(render({"podSecurityContext": context}))["securityContext"].get("fsGroup") == group


def test_the_claim_template_is_the_same_in_the_next_version(render, tmp_path):
    helm(tmp_path, "package", CHART, "--version=9.0.0", "--app-version=9.0.0", "--destination", tmp_path)
    [now], [later] = (render(chart=chart)["StatefulSet"] for chart in (CHART, next(tmp_path.glob("*.tgz"))))
    assert now["spec"]["volumeClaimTemplates"] == later["spec"]["volumeClaimTemplates"]


def test_the_longest_release_name_leaves_room_for_kubernetess_suffix(render):
    assert len(render(release="x" * 53)["StatefulSet"][0]["metadata"]["name"]) <= 52


def test_rays_pods_are_scraped_where_discovery_looks_with_the_labels_that_join(render):
    everywhere = render({"rayPodMonitor": {"enabled": True}})["PodMonitor"][0]["spec"]
    assert everywhere["namespaceSelector"] == {"any": True}
    assert "authorization" not in everywhere["podMetricsEndpoints"][0]

    monitor = {"enabled": True, "matchLabels": {"team": "a"}, "tokenSecret": {"name": "ray"}}
    spec = render({"rayPodMonitor": monitor, "discovery": {"namespaces": ["123"]}})["PodMonitor"][0]["spec"]
    assert spec["namespaceSelector"] == {"matchNames": ["123"]}
    assert spec["selector"]["matchLabels"] == {"ray.io/is-ray-node": "yes", "team": "a"}
    [endpoint] = spec["podMetricsEndpoints"]
    assert endpoint["authorization"] == {"credentials": {"name": "ray", "key": "auth_token"}}
    assert [rule["targetLabel"] for rule in endpoint["relabelings"]] == ["ray_namespace", "ray_cluster"]


def test_without_discovery_the_pod_has_no_access_to_the_api(render):
    objects = render({"discovery": {"enabled": False}, "clusters": [{"name": "a", "address": "head"}]})
    assert set(objects) == ALWAYS | {"ConfigMap"}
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
    promtool = require("promtool", "prometheus")
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(spec))
    subprocess.run([promtool, "check", "rules", tmp_path / "rules.yaml"], check=True)

    # The links are templates, so Prometheus expands each in an alert that always fires.
    alerts = [rule for group in spec["groups"] for rule in group["rules"] if "alert" in rule]
    links = {alert["alert"]: alert["annotations"]["runbook_url"] for alert in alerts}
    firing = {"alert": "Links", "expr": "vector(1)", "annotations": links}
    (tmp_path / "links.yaml").write_text(yaml.safe_dump({"groups": [{"name": "links", "rules": [firing]}]}))
    expanded = {"exp_annotations": {name: f"{url}#{name.lower()}" for name in links}}
    check = {"eval_time": "0s", "alertname": "Links", "exp_alerts": [expanded]}
    test = {"rule_files": ["links.yaml"], "tests": [{"interval": "1m", "alert_rule_test": [check]}]}
    (tmp_path / "test.yaml").write_text(yaml.safe_dump(test))
    subprocess.run([promtool, "test", "rules", tmp_path / "test.yaml"], check=True)


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"shard": 2}, "shard"),
        ({"persistence": {"size": "2"}}, "size"),
        ({"web": {"externalUrl": "ops.example"}}, "externalUrl"),
        ({"rayPodMonitor": {"enabled": True, "tokenSecret": {"name": "ray"}}}, "rayPodMonitor.namespaces"),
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
