"""The shipped rules, and promtool's unit tests on them."""

import json
import os
import re
import subprocess

import pytest
import yaml

from tests.support.programs import ROOT, require

PROMETHEUS = ROOT / "deploy/prometheus"
RULE_FILES = sorted(PROMETHEUS.glob("rules/*.yaml"))
GROUPS = [group for path in RULE_FILES for group in yaml.safe_load(path.read_text())["groups"]]
RULES = [rule for group in GROUPS for rule in group["rules"]]
ALERTS = {rule["alert"]: rule for rule in RULES if "alert" in rule}


def promtool(*arguments):
    command = [require("promtool", "Debian's prometheus"), *map(str, arguments)]
    # A run is too short for its garbage to matter.
    env = os.environ | {"GOGC": "400"}
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, env=env)
    if result.returncode:
        pytest.fail((result.stdout + result.stderr)[:4000], pytrace=False)


def write_rules(directory, edit):
    """Copies the rule files to `directory`, with `edit` applied to their text."""
    directory.mkdir()
    for path in RULE_FILES:
        (directory / path.name).write_text(edit(path.read_text()))
    return sorted(directory.iterdir())


def left_open(rules):
    """Prometheus 3 leaves out a sample on the left edge of a range. So does a range that is 1 ms shorter."""
    return re.sub(r"\[(\d+)([smh])\]", lambda found: f"[{_milliseconds(found) - 1}ms]", rules)


def sped_up(rules, times):
    """Shortens every `for`, range and offset."""
    return re.sub(r"\b(\d+)([smh])\b", lambda found: f"{_milliseconds(found) // times}ms", rules)


def _milliseconds(duration):
    return int(duration[1]) * {"s": 1, "m": 60, "h": 3600}[duration[2]] * 1000


def series(name, labels):
    return name + "{" + ",".join(f'{label}="{value}"' for label, value in sorted(labels.items())) + "}"


class RuleTest:
    """Collects scrapes, `step` seconds apart, and what must be so after them; then runs promtool."""

    def __init__(self, step, edit=None):
        self.step, self.edit = step, edit
        self.scrapes, self.queries, self.alerts = [], [], []

    @property
    def now(self):
        return (len(self.scrapes) - 1) * self.step

    def expect(self, query, samples):
        """`samples` maps the series that the query must give now to their values."""
        expected = [{"labels": name, "value": value} for name, value in samples.items()]
        self.queries.append({"expr": query, "eval_time": f"{self.now}s", "exp_samples": expected})

    def expect_alert(self, labels, annotations):
        expected = [{"exp_labels": labels, "exp_annotations": annotations}]
        self.alerts.append(
            {"alertname": labels["alertname"], "eval_time": f"{self.now}s", "exp_alerts": expected}
        )

    def _values(self, name):
        """As Prometheus stores them: a series that leaves the page is marked stale."""
        before = [{}, *self.scrapes]
        return " ".join(
            str(scrape[name]) if name in scrape else "stale" if name in earlier else "_"
            for earlier, scrape in zip(before, self.scrapes, strict=False)
        )

    def run(self, directory):
        assert self.queries or self.alerts
        names = sorted({name for scrape in self.scrapes for name in scrape})
        test = {
            "interval": f"{self.step}s",
            "input_series": [{"series": name, "values": self._values(name)} for name in names],
            "promql_expr_test": self.queries,
            "alert_rule_test": self.alerts,
        }
        document = {
            "rule_files": list(
                map(str, write_rules(directory / "rules", self.edit) if self.edit else RULE_FILES)
            ),
            "evaluation_interval": f"{self.step}s",
            "tests": [test],
        }
        path = directory / "rules.test.json"
        path.write_text(json.dumps(document))
        promtool("test", "rules", path)
