"""The join with KubeRay's metrics, exactly as docs/alerts.md prints it."""

import re

from tests.alerts.answers import failed_release
from tests.alerts.rules import series
from tests.support.programs import ROOT


def test_why_a_service_is_not_ready_joins_with_kuberays_metrics(on_call):
    (query,) = re.findall(r"```promql\n(.*?)```", (ROOT / "docs/alerts.md").read_text(), re.DOTALL)
    story = on_call(ray=failed_release("ab"), namespace="prod", service="store")
    for name, ready in [("store", "false"), ("cart", "true")]:
        labels = {"namespace": "prod", "name": name, "condition": ready}
        story.scrapes[-1][series("kuberay_service_condition_ready", labels)] = 1
    (problem,) = story.exporter.story.metrics.find("application_problem")
    story.scrapes[-1][series(problem.name, problem.labels)] = problem.value
    owner = {"ray_namespace": "prod", "ray_service": "store", "ray_cluster": "default", "application": "shop"}
    story.expect(query, {series("", owner | {"reason": "startup_failed"}): 1})
