import pytest

from tests.alerts.story import Story


@pytest.fixture
def story(request, tmp_path):
    """Evaluated every minute, the hardest interval for most rules, unless the test asks for another."""
    return Story(getattr(request, "param", 60))


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    """Once a test has told its story, promtool checks it."""
    result = yield
    if story := pyfuncitem.funcargs.get("story"):
        story.run(pyfuncitem.funcargs["tmp_path"])
    return result
