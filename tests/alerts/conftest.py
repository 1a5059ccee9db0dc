import itertools
from pathlib import Path

import pytest

from tests.alerts.alertmanager import alertmanager_running, inhibited
from tests.alerts.on_call import OnCall
from tests.alerts.rules import PROMETHEUS, left_open

SERVERS = {"15s": (15, None), "1m": (60, None), "1m-left-open": (60, left_open)}


@pytest.fixture(scope="package")
def alertmanagers(tmp_path_factory):
    """One with the shipped inhibit rules, and one with those of 0.1.0."""
    released = Path(__file__).with_name("alertmanager-0.1.0.yml")
    with (
        alertmanager_running(tmp_path_factory.mktemp("shipped"), PROMETHEUS / "alertmanager.yml") as shipped,
        alertmanager_running(tmp_path_factory.mktemp("released"), released) as old,
    ):
        yield shipped, old


@pytest.fixture(params=["15s"])
def on_call(request, tmp_path, alertmanagers):
    """Begins a story, at the shipped interval unless the test asks for another."""

    def begin(**options):
        begin.stories.append(OnCall(*SERVERS[request.param], **options))
        return begin.stories[-1]

    def check():
        (story,) = begin.stories
        story.run(tmp_path)
        for alerts, address in itertools.product(story.sets_fired, alertmanagers):
            pages = [alert.labels for alert in alerts if alert.severity == "critical" and alert.ray_cluster]
            if len(alerts) > 1 and pages:
                silenced = inhibited(address, [alert.labels for alert in alerts])
                assert [page for page in pages if page not in silenced], f"nobody is paged for {alerts}"

    begin.stories, begin.check = [], check
    return begin


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    """Once a test has told its story, promtool and Alertmanager check it."""
    result = yield
    if begin := pyfuncitem.funcargs.get("on_call"):
        begin.check()
    return result
