"""Someone with a page open in Chromium. The page's clock stands still until a test moves it."""

from playwright.sync_api import expect

from tests.support.fake_ray import FakeRay
from tests.support.programs import http, wait_until

REFRESH_MS = 3000
PHONE = {"width": 390, "height": 800}

# Words of up to 20 characters that are broken over two lines.
_BROKEN_WORDS = """() => {
  const broken = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    for (const word of walker.currentNode.data.matchAll(/(?<!\\S)\\w{2,20}(?!\\S)/g)) {
      const range = new Range();
      range.setStart(walker.currentNode, word.index);
      range.setEnd(walker.currentNode, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(word[0]);
    }
  }
  return broken;
}"""
_CUT_OFF = """() => [document.documentElement, ...document.querySelectorAll(".card")]
  .filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.className || each.nodeName)"""


def watched_page(context):
    """Records what it requests, and its errors."""
    page = context.new_page()
    page.requested, page.faults = [], []
    page.on("request", lambda request: page.requested.append(request.url))
    page.on("console", lambda message: message.type == "error" and page.faults.append(message.text))
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    return page


class Reader:
    def __init__(self, page):
        self.page = page
        page.clock.install(time=0)
        page.clock.pause_at(3600)

    def open(self, url):
        return self.page.goto(url)

    def click(self, name, within="body"):
        """Follows the first link with this text."""
        with self.page.expect_navigation():
            self.page.locator(within).get_by_role("link", name=name, exact=True).first.click()

    def refresh(self, times=1, after=REFRESH_MS):
        for _ in range(times):
            stamp = self.page.locator("#as-of")
            stamp.evaluate("element => element.dataset.old = 'yes'")  # a refresh takes it away
            self.page.clock.run_for(after)
            self.page.locator("#as-of[data-old]").wait_for(state="detached")

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.page.locator(selector).all_inner_texts()]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def sees(self, selector, *texts, timeout=20):
        """Lets the page refresh until the elements are these, each given by a part of its text."""

        def shown():
            self.refresh()
            found = self.texts(selector)
            assert len(found) == len(texts), found
            assert all(text in each for text, each in zip(texts, found, strict=True)), found
            return True

        wait_until(shown, timeout)

    def search(self, text):
        self.page.get_by_role("searchbox").fill(text)
        self.refresh(after=200)

    def banner(self, text):
        expect(self.page.get_by_role("alert")).to_contain_text(text)

    def fits_a_phone(self):
        wide = self.page.viewport_size
        self.page.set_viewport_size(PHONE)
        assert (self.page.evaluate(_BROKEN_WORDS), self.page.evaluate(_CUT_OFF)) == ([], []), self.page.url
        self.page.set_viewport_size(wide)


def behind_prefix(stack, daemon):
    """The address of a reverse proxy that serves the daemon under a prefix."""

    def forward(handler):
        if not handler.path.startswith("/tools/ray/"):
            return handler.reply(404, "")
        sent = {name: handler.headers[name] for name in ("Authorization", "Accept")}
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
