"""The documented availability query, run by promtool on what the exporter serves."""

import dataclasses
import json
import re
import subprocess

from tests.history.past import broken, fine
from tests.support.answers import answer, app, deployment
from tests.support.programs import ROOT, require
from tests.support.story import Story

(QUERY,) = re.findall(r"```promql\n(.*?)\n```", (ROOT / "docs/history.md").read_text(), re.DOTALL)
STARTING = answer(app("shop", deployment(replicas={"a": "STARTING"}, status="UPDATING"), status="DEPLOYING"))
DELETING = answer(app("shop", status="DELETING"))
FAILED_BUT_SERVING = fine(status="DEPLOY_FAILED")


def run(tmp_path, scrapes, expected):
    """Each scrape maps an instance to its stories. `expected` maps a query to its result at the end."""
    series = {}
    for number, scrape in enumerate(scrapes):
        for name, value in scrape.items():
            series.setdefault(name, ["stale"] * len(scrapes))[number] = str(value)
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": " ".join(values)} for name, values in series.items()],
        "promql_expr_test": [
            {
                "expr": f"round({query}, 0.01)",
                "eval_time": f"{len(scrapes) - 1}m",
                "exp_samples": [{"labels": labels, "value": value} for labels, value in result.items()],
            }
            for query, result in expected.items()
        ],
    }
    rules = str(ROOT / "deploy/prometheus/rules/services.yaml")
    (tmp_path / "test.json").write_text(json.dumps({"rule_files": [rules], "tests": [test]}))
    command = [require("promtool", "Debian's prometheus"), "test", "rules", tmp_path / "test.json"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr


def scrape(*stories, instance="one"):
    lines = (line.rpartition(" ") for story in stories for line in story.text.splitlines() if line[0] != "#")
    return {name.replace("{", f'{{instance="{instance}",', 1): value for name, _, value in lines}


def test_outside_kuberay_it_counts_what_serves_whatever_the_status_and_however_many_exporters(tmp_path):
    seeing, cut_off, scrapes = (
        Story(answer(), labels={"team": "ml"}),
        Story(fine(), labels={"team": "ml"}),
        [],
    )
    for said in (STARTING, fine(), FAILED_BUT_SERVING, broken(), None, None, fine("b"), DELETING, answer()):
        scrapes.append(scrape(seeing.see(said)) | scrape(cut_off.see(None), instance="two"))
    run(tmp_path, scrapes, {QUERY: {'{application="shop", ray_cluster="default"}': 0.75}})


def test_it_follows_a_rayservice_through_an_upgrade_as_the_released_rule_does(tmp_path):
    service = {"namespace": "ml", "service": "store"}
    old = Story(name="store-old", role="active", **service)
    new = Story(name="store-new", role="pending", traffic_ratio=0, **service)
    alone = Story(name="batch", namespace="ml")

    def shift(story, **fields):
        story.store.retarget(dataclasses.replace(story.store.view.target, **fields), story.now)

    scrapes = [scrape(old.see(fine()), new.see(broken()), alone.see(fine())) for _ in range(2)]
    shift(new, traffic_ratio=0.1)
    scrapes.append(scrape(old, new, alone))
    shift(new, role="active", traffic_ratio=1)
    scrapes.append(scrape(new.see(fine()), alone))
    released = 'avg_over_time(ray_service:rayserve_application_status:active{status="RUNNING"}[1d])'
    labels = 'application="shop", ray_namespace="ml"'
    expected = {
        QUERY: {f'{{{labels}, ray_service="store"}}': 0.75, f'{{{labels}, ray_cluster="batch"}}': 1},
        released: {f'{{{labels}, ray_service="store", status="RUNNING"}}': 1},
    }
    run(tmp_path, scrapes, expected)
