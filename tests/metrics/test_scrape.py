"""How scrapes share the processor with polls."""

import asyncio
import threading
from types import SimpleNamespace

from exporter.discovery.sharding import Shard
from exporter.history.settings import StorageSettings
from exporter.history.store import Store
from exporter.polling import turns
from exporter.polling.fleet import Fleet
from exporter.polling.scheduler import Scheduler
from exporter.polling.settings import PollSettings
from exporter.web import app
from exporter.web.server import WebServer, WebSettings
from tests.support.programs import http


def test_a_scrape_keeps_its_turn_until_the_last_chunk_is_packed(monkeypatch):
    page_chunks, had_turn = app.page_chunks, []

    def watched_chunks(*parts):
        for chunk in page_chunks(*parts):
            yield chunk
            had_turn.append(turns._first_place.locked())

    monkeypatch.setattr(app, "page_chunks", watched_chunks)
    server = WebServer(WebSettings("127.0.0.1", 0))
    polling = PollSettings(interval=2, timeout=10, stale_after=60, max_size=2**20)
    server.attach(Fleet(Scheduler(), polling, Shard(), "", Store(StorageSettings())))
    serving = threading.Thread(target=server.run)
    serving.start()
    try:
        reply = http.get(f"{server.url}/metrics", timeout=20)
    finally:
        server.stop()
        serving.join()
    assert reply.headers["Content-Encoding"] == "gzip"
    assert "rayserve_exporter_build_info" in reply.text
    assert set(had_turn) == {True}


def test_scrapes_without_pause_leave_the_polls_half_of_the_time(monkeypatch):
    clock, began = SimpleNamespace(now=100.0), []

    async def sleep(seconds):
        assert not turns._first_place.locked()
        clock.now += max(0, seconds)

    async def scrape(scrapes, takes):
        async with scrapes.take():
            began.append(clock.now)
            clock.now += takes

    async def three_at_once_and_one_later():
        scrapes = turns.ScrapeTurns()
        await asyncio.gather(scrape(scrapes, 1), scrape(scrapes, 3), scrape(scrapes, 1))
        clock.now = 200.0
        await scrape(scrapes, 1)

    monkeypatch.setattr(turns, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(turns, "asyncio", SimpleNamespace(Lock=asyncio.Lock, sleep=sleep))
    asyncio.run(three_at_once_and_one_later())
    assert began == [100, 102, 108, 200]
