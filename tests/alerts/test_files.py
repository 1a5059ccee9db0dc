"""The shipped files load, and agree with the docs."""

import re

import pytest

from exporter.metrics import catalog
from tests.alerts.rules import ALERTS, GROUPS, PROMETHEUS, RULES, promtool
from tests.support.programs import ROOT

EXPRESSIONS = "\n".join(re.sub(r"#.*", "", rule["expr"]) for rule in RULES)


def test_the_sample_config_and_its_rules_load():
    promtool("check", "config", "--lint-fatal", PROMETHEUS / "prometheus.yml")


def test_the_rules_run_at_the_servers_own_interval():
    assert all(group.keys() == {"name", "rules"} for group in GROUPS)


def test_the_rules_use_nothing_that_prometheus_3_dropped_or_changed():
    assert not re.search(r"holt_winters|\b(le|quantile)\s*[=!]|\[\w+:\w*\]", EXPRESSIONS)


def test_the_exporter_declares_every_metric_that_the_rules_read():
    metrics = [*catalog.CLUSTER, *catalog.APPLICATION, *catalog.DEPLOYMENT, *catalog.PROCESS]
    assert set(re.findall(r"\brayserve_(\w+)", EXPRESSIONS)) <= {metric.name for metric in metrics}


def test_every_alert_name_that_the_rules_match_exists():
    for pattern in re.findall(r'alertname[=!~]+"([^"]+)"', EXPRESSIONS):
        assert any(re.fullmatch(pattern, name) for name in ALERTS), pattern


@pytest.mark.parametrize("name", ALERTS)
def test_an_alert_has_a_row_in_the_table_and_a_runbook(name):
    rule = ALERTS[name]
    severity = "warning" if rule["labels"]["severity"] == "warning" else "critical"
    assert f"| {name} | {severity} | {rule['for']} |" in (ROOT / "docs/alerts.md").read_text()
    assert rule["annotations"]["runbook_url"] == f"docs/runbooks.md#{name.lower()}"
    runbook = rf"^## {name}\n\n[^#]+\n- Look: [^#]+\n- Cure: "
    assert re.search(runbook, (ROOT / "docs/runbooks.md").read_text(), re.MULTILINE)
