"""The pages in real Chromium, directly and behind a proxy that adds a prefix."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.answers import answer, app, deployment
from tests.support.fake_ray import FakeRay
from tests.support.programs import http, require

MARKUP = "<script>document.title='hacked'</script>"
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
        page = context.new_page()
        page.requested, page.faults = [], []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("console", lambda message: message.type == "error" and page.faults.append(message.text))
        page.on("pageerror", lambda error: page.faults.append(error))
        yield page


def behind_prefix(stack, daemon):
    def forward(handler):
        if not handler.path.startswith("/tools/ray/"):
            return handler.reply(404, "")
        sent = {"Authorization": handler.headers["Authorization"]}
        handler.close_connection = True  # also when the daemon is gone
        reply = http.get(
            daemon.url + handler.path.removeprefix("/tools/ray"), headers=sent, allow_redirects=False
        )
        kept = {
            name: value
            for name, value in reply.headers.items()
            if name not in ("content-encoding", "content-length")
        }
        return handler.reply(reply.status_code, reply.content, {**kept, "Connection": "close"})

    return stack.enter_context(FakeRay(forward)).address + "/tools/ray"


@pytest.mark.parametrize("prefixed", [False, True])
def test_swagger_ui_lists_our_paths_and_tries_one_with_a_token(
    page, ray, start_daemon, stack, tmp_path, prefixed
):
    ray.answer = answer(app("tried-out"))
    (tmp_path / "token").write_text("s3cret")
    daemon = start_daemon("-a", ray.address, "--web.token-file", tmp_path / "token", cwd="/")
    daemon.wait_for("up", 1)
    base = behind_prefix(stack, daemon) if prefixed else daemon.url
    page.goto(f"{base}/swagger-ui")
    paths = ["/api/v1/status", "/api/v1/events", "/metrics", "/-/healthy", "/-/ready"]
    expect(page.locator(".opblock-summary-path")).to_have_text(paths)

    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".modal-ux input").fill("s3cret")
    page.locator(".modal-ux button.authorize").click()
    page.locator(".modal-ux .btn-done").click()
    page.locator(".opblock-summary-path").first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("tried-out")
    page.screenshot(path=tmp_path / "swagger.png")
    assert f"{base}/api/v1/status" in page.requested
    assert [url for url in page.requested if not url.startswith((f"{base}/", "data:"))] == []
    assert page.faults == []


@pytest.mark.parametrize("prefixed", [False, True])
def test_the_page_shows_markup_as_text_and_refreshes_itself(page, ray, start_daemon, stack, prefixed):
    failing = app(MARKUP, deployment('"><img src=x>'), status="DEPLOY_FAILED", message=f"first\n{MARKUP}")
    ray.answer = answer(app("aaa", deployment()), failing)
    daemon = start_daemon("-a", ray.address, "--poll.interval=0.05s")
    daemon.wait_for("up", 1)
    base = behind_prefix(stack, daemon) if prefixed else daemon.url
    page.goto(f"{base}/")
    names = page.locator(".application:visible > summary > b")
    expect(names).to_have_text([MARKUP, "aaa"])
    expect(page.locator(".problem code")).to_have_text(MARKUP)

    page.get_by_text("Ray's whole message").click()
    page.get_by_label("Filter by name").fill("script")
    ray.answer = answer(app("aaa", deployment()), failing, app("a script"))
    expect(names).to_have_text([MARKUP, "a script"])
    expect(page.locator("pre")).to_be_visible()
    assert (page.title(), page.faults) == ("Ray Serve status", [])

    page.get_by_text("Only this").first.click()
    expect(names).to_have_text([MARKUP])
    assert all(url.startswith(f"{base}/") for url in page.requested)
    daemon.process.kill()
    expect(page.get_by_role("alert")).to_be_visible()


def test_a_browser_gets_in_with_the_token_and_finds_one_of_a_thousand_deployments(
    browser, ray, start_daemon, tmp_path
):
    ray.answer = answer(*(app(f"app{a}", *(deployment(f"M{a}x{d}") for d in range(10))) for a in range(100)))
    (tmp_path / "token").write_text("s3cret")
    daemon = start_daemon("-a", ray.address, "--web.token-file", tmp_path / "token")
    daemon.wait_for("up", 1)
    with browser.new_context(http_credentials={"username": "anyone", "password": "s3cret"}) as context:
        page = context.new_page()
        page.goto(daemon.url)
        page.get_by_label("Filter by name").fill("M57x3")
        page.locator(".application:visible > summary > b").click()
        expect(page.locator("tr:visible")).to_have_count(10)
