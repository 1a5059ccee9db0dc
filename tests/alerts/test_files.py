"""The shipped files load, stay plain, and agree with the docs."""

import re

import pytest

from exporter.metrics import catalog
from exporter.metrics.rules import rules
from exporter.verdict.kinds import KINDS
from tests.alerts.rules import ALERTS, GROUPS, PROMETHEUS, RULES, promtool
from tests.support.programs import ROOT

EXPRESSIONS = "\n".join(rule["expr"] for rule in RULES)


def test_the_sample_config_and_its_rules_load():
    promtool("check", "config", "--lint-fatal", PROMETHEUS / "prometheus.yml")


def test_the_alerts_are_generated_from_the_conditions():
    assert (PROMETHEUS / "rules/alerts.yaml").read_text() == rules(), "run `make generate`"


def test_groups_are_small_and_run_at_the_servers_own_interval():
    assert all(group.keys() == {"name", "rules"} and len(group["rules"]) <= 20 for group in GROUPS)


@pytest.mark.parametrize("name", ALERTS)
def test_an_alert_is_one_short_expression_that_reads_no_other_rule(name):
    expression = ALERTS[name]["expr"]
    assert len(expression) <= 500
    assert not re.search(r"ALERTS|[a-z]:[a-z]", expression)


def test_the_rules_use_nothing_that_prometheus_3_dropped_or_changed():
    assert not re.search(r"holt_winters|\b(le|quantile)\s*[=!]|\[\w+:\]", EXPRESSIONS)


def test_the_exporter_declares_every_metric_that_the_rules_read():
    declared = {metric.name for level in (*catalog.CLUSTER_LEVELS, catalog.PROCESS) for metric in level}
    assert set(re.findall(r"\brayserve_(\w+)", EXPRESSIONS)) <= declared


@pytest.mark.parametrize("name", ALERTS)
def test_an_alert_has_a_row_in_the_table_and_a_runbook(name):
    rule = ALERTS[name]
    severity = next(
        (kind.severity for kind in KINDS.values() if kind.alert == name), rule["labels"]["severity"]
    )
    assert f"| {name} | {severity} | {rule['for']} |" in (ROOT / "docs/alerts.md").read_text()
    assert f"docs/runbooks.md#{name.lower()}" in rule["annotations"]["runbook_url"]
    runbook = (ROOT / "docs/runbooks.md").read_text().partition(f"\n## {name}\n")[2].partition("\n## ")[0]
    assert re.search(r"\w.*\n- Look: .+\n- Fix: ", runbook, re.DOTALL)
