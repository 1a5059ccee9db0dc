"""The browser's prompt for the token."""

import pytest
from playwright.sync_api import expect

from tests.support.answers import answer
from tests.web.fleets import ERROR, failing
from tests.web.reader import REFRESH_MS


class Prompts:
    """Types each of `answers` into the browser's next prompt, and cancels when they run out."""

    def __init__(self, page, *answers):
        self.answers, self.count = list(answers), 0
        self._session = session = page.context.new_cdp_session(page)
        session.on("Fetch.authRequired", self._answer)
        session.on(
            "Fetch.requestPaused",
            lambda event: session.send("Fetch.continueRequest", {"requestId": event["requestId"]}),
        )
        session.send("Fetch.enable", {"handleAuthRequests": True})

    def _answer(self, event):
        self.count += 1
        said = {"response": "CancelAuth"}
        if self.answers:
            said = {"response": "ProvideCredentials", "username": "anyone", "password": self.answers.pop(0)}
        self._session.send(
            "Fetch.continueWithAuth", {"requestId": event["requestId"], "authChallengeResponse": said}
        )


@pytest.fixture
def daemon(watch, tmp_path):
    (tmp_path / "token").write_text("first")
    return watch(answer(failing()), "--web.token-file", tmp_path / "token")


def test_a_changed_token_asks_once_to_sign_in_again(reader, page, daemon, tmp_path):
    prompts = Prompts(page, "first", "second")
    reader.open(daemon.url)
    reader.refresh(3)
    assert (reader.text("#broken code"), prompts.count) == (ERROR, 1)

    (tmp_path / "token").write_text("second")
    page.clock.run_for(REFRESH_MS)
    reader.banner("Sign in again")
    requests = len(page.requested)
    page.clock.run_for(20 * REFRESH_MS)
    reader.banner("Sign in again")
    assert (len(page.requested), prompts.count) == (requests, 1)

    with page.expect_navigation():
        page.get_by_role("button", name="Sign in again").click()
    reader.refresh(3)
    expect(page.get_by_role("alert")).to_be_hidden()
    assert (reader.text("#broken code"), prompts.count) == (ERROR, 2)


def test_a_wrong_token_gets_a_page_that_says_so(reader, page, daemon):
    prompts = Prompts(page)
    assert reader.open(f"{daemon.url}/incidents/3f9a1c07b2e4?cluster=default").status == 401
    assert reader.text("h1") == "This page needs the exporter's token"

    prompts.answers = ["wrong"]
    reader.click("Sign in")
    page.clock.run_for(5 * REFRESH_MS)
    assert (reader.text("h1"), prompts.count) == ("That token is wrong", 3)
    assert "orders" not in page.content()
    reader.fits_a_phone()

    prompts.answers = ["first"]
    reader.click("Sign in")
    reader.sees("#broken .what", "orders is down")
