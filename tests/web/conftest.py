import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import require
from tests.web.reader import Reader, watched_page

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    chromium = require("chromium", "Debian's chromium package")
    with sync_playwright() as playwright:
        # Chromium would otherwise look up its maker's hosts.
        arguments = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=chromium, args=arguments)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield watched_page(context)


@pytest.fixture
def reader(page):
    yield Reader(page)
    # The browser also reports each answer that is not a 200, and tests ask for those.
    assert [fault for fault in page.faults if "Failed to load resource" not in fault] == []


@pytest.fixture
def watch(ray, start_daemon):
    """Starts a daemon on `ray`, and waits until it has seen this answer."""

    def watch(said, *flags, **options):
        ray.answer = said
        daemon = start_daemon("-a", ray.address, "--poll.interval=0.05s", *flags, **options)
        daemon.wait_polls(1)
        return daemon

    return watch
