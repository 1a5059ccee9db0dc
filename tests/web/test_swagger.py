"""Swagger UI in real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.answers import answer, app, deployment
from tests.web.reader import behind_prefix


def try_out(page, path):
    operation = page.locator(".opblock", has=page.locator(f'[data-path="{path}"]'))
    operation.locator(".opblock-summary-path").click()
    operation.get_by_role("button", name="Try it out").click()
    return operation


def execute(operation, **parameters):
    for name, value in parameters.items():
        operation.locator(f'[data-param-name="{name}"] input').fill(value)
    operation.get_by_role("button", name="Execute").click()
    return operation.locator(".live-responses-table")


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
    paths = list(daemon.get("/openapi.json").json()["paths"])
    assert {"/api/v1/status", "/api/v1/events", "/metrics", "/-/healthy", "/-/ready"} <= set(paths)
    expect(page.locator(".opblock-summary-path")).to_have_text(paths)

    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".modal-ux input").fill("s3cret")
    page.locator(".modal-ux button.authorize").click()
    page.locator(".modal-ux .btn-done").click()
    page.locator(".opblock-summary-path").first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("tried-out")
    assert f"{base}/api/v1/status" in page.requested
    assert [url for url in page.requested if not url.startswith((f"{base}/", "data:"))] == []
    assert page.faults == []


def test_events_take_unix_seconds_and_refuse_a_misspelt_application(page, ray, watch):
    daemon = watch(answer())
    ray.answer = answer(app("shop"))
    daemon.wait_polls()
    page.goto(f"{daemon.url}/swagger-ui/")
    events = try_out(page, "/api/v1/events")
    expect(execute(events, since="1700000000")).to_contain_text("Created shop.")
    assert any(url.startswith(f"{daemon.url}/api/v1/events?since=1700000000") for url in page.requested)

    result = execute(events, application="shpo")
    expect(result.locator("tbody .response-col_status")).to_have_text("404")
    expect(result).to_contain_text("shpo")


def test_the_answers_for_a_thousand_deployments_leave_the_tab_usable(page, watch):
    many = (app(f"app{a}", *(deployment(f"M{d}") for d in range(10))) for a in range(100))
    page.goto(f"{watch(answer(*many), '--poll.interval=2s').url}/swagger-ui/")
    for path, start in (("/metrics", "# HELP"), ("/api/v1/status", '"clusters"')):
        result = execute(try_out(page, path))
        expect(result).to_contain_text("These are the first 50,000 of")
        expect(result.locator("pre").first).to_contain_text(start)
        assert result.locator("*").count() < 100  # colouring makes an element of each word
