import pytest

from tests.alerts.rules import left_open
from tests.alerts.story import Story

SERVERS = {"15s": (15, None), "1m": (60, None), "1m-left-open": (60, left_open)}


@pytest.fixture(params=["1m", "1m-left-open"])
def story(request, tmp_path):
    """Evaluated every minute, the hardest interval for most rules, unless the test asks for another."""
    return Story(*SERVERS[request.param])


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    """Once a test has told its story, promtool checks it."""
    result = yield
    if story := pyfuncitem.funcargs.get("story"):
        story.run(pyfuncitem.funcargs["tmp_path"])
    return result
