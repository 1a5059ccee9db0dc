"""Several real exporters, through a real ruler and Alertmanager, to a webhook.

Only `make endurance` runs this. tests/alerts/test_several_exporters.py tells the same stories to promtool.
"""

import os

import pytest

from tests.alerts.answers import model, shop
from tests.alerts.pager import Pager
from tests.support.fake_ray import FakeRay, reset

__test__ = bool(os.environ.get("ENDURANCE"))


@pytest.mark.parametrize("ruler", ["prometheus", "vmalert"])
def test_a_healthy_exporter_hides_neither_a_lost_one_nor_its_namesake(ruler, stack, tmp_path, start_daemon):
    rays = [stack.enter_context(FakeRay(shop(model("ab"), actor=actor))) for actor in "abc"]
    healthy, namesake, lost = (
        start_daemon("-a", ray.address, f"--ray.name={name}", "--poll.interval=0.2s")
        for ray, name in zip(rays, ("default", "default", "other"), strict=True)
    )
    pager = Pager(stack, tmp_path, ruler, 15, [healthy, namesake, lost])
    rays[1].answer = reset
    pager.scrape(healthy, namesake)
    alert = pager.wait_for("firing", "ExporterLost")
    assert alert["labels"]["instance"] == lost.url.removeprefix("http://")
    assert alert["annotations"]["description"].startswith("Clusters that no exporter watches any more: 1.")
    pager.wait_for("firing", "ClusterUnreachable")
    assert sorted(told for told in pager.told() if told[2] == "critical") == [
        ("firing", "ClusterUnreachable", "critical"),
        ("firing", "ExporterLost", "critical"),
    ]
    assert pager.rule_errors() == {}
