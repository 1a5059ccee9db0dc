"""The rules on the exporter's own pages, for real answers of each Ray version."""

import pytest

from tests.alerts.fleet import INSTALLATION, Cluster
from tests.alerts.rules import series
from tests.alerts.story import alert
from tests.support.daemon import Metrics
from tests.support.recordings import VERSIONS, page, replay

RECORDED = Cluster("default", labels={})
BROKEN = [
    alert("ApplicationDeployFailed", "critical", RECORDED, application=name)
    for name in ("bad-import", "bad-init")
]

pytestmark = [
    pytest.mark.parametrize("story", ["15s"], indirect=True),
    pytest.mark.parametrize("version", VERSIONS),
]


def show(story, metrics):
    story.exporter.clusters = []
    target = INSTALLATION | {"instance": f"{story.exporter.pod}:9265"}
    story.other_series = {
        series(sample.name, sample.labels | target): sample.value for sample in metrics.samples
    }


def test_a_recorded_life_pages_for_nothing_but_its_broken_applications(story, version):
    for _, watch in replay(version, every=story.step):
        show(story, Metrics(page(watch)))
        story.unchanged(story.step / 60, but=BROKEN)


def test_a_recorded_moment_that_lasts_gives_one_alert_for_each_fault(story, version):
    moment = next(
        metrics
        for metrics in (Metrics(page(watch)) for _, watch in replay(version, every=2))
        if len(metrics.nonzero("application_status", "application", status="DEPLOY_FAILED")) == len(BROKEN)
        and metrics.value("deployment_problem", application="starved", reason="not_scheduled")
    )
    show(story, moment)
    story.fires(*BROKEN, after=1)
    starved = alert("ReplicasNotScheduled", "warning", RECORDED, application="starved", deployment="Worker")
    story.fires(starved, after=13)
    story.unchanged(7)
