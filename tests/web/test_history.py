"""Incidents, timelines and the picture of availability."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from exporter.history.document import Span
from exporter.status import parts
from exporter.web.pages.picture import Bar, draw
from tests.support.answers import answer, app, deployment
from tests.web.fleets import ERROR, failing, serving
from tests.web.reader import REFRESH_MS

CLOCK_TIME = re.compile(r"\d\d:\d\d:\d\d")


def link_in_notification(daemon):
    (series,) = [
        each for each in daemon.metrics().find("condition_duration_seconds", condition="down") if each.value
    ]
    return series.labels["url"]


def test_a_notification_leads_to_the_release_and_the_cause_which_outlast_the_incident(reader, ray, watch):
    daemon = watch(answer(serving("orders", "Store")))
    ray.answer = answer(failing(release=2))
    reader.open(daemon.url)
    reader.sees("#broken .release", ": import_path")

    reader.open(link_in_notification(daemon))
    reader.sees("h1", "orders is down open")
    assert reader.texts("#broken code") == [ERROR]
    assert "Roll back if a release came just before" in reader.text(".advice")
    assert reader.texts("#release code") == ["import_path: release1:app -> release2:app"]
    reader.fits_a_phone()

    ray.answer = answer(serving("orders", "Store", release=3))
    reader.sees("h1", "orders was down recovered")
    assert (reader.texts("#broken"), reader.texts("#cause code")) == ([], [ERROR])
    assert all(CLOCK_TIME.search(line) for line in reader.texts("#timeline li"))
    assert "Fine again" in reader.text("#timeline")

    reader.click("Incidents")
    reader.sees("#incidents li", "orders was down on default recovered")
    assert ERROR in reader.text("#incidents")
    reader.fits_a_phone()


def test_an_incident_that_this_exporter_does_not_know_leads_to_its_owner(reader, page, ray, watch):
    daemon = watch(answer(failing()))
    link = link_in_notification(daemon)
    reader.open(link)
    reader.sees("h1", "orders is down open")
    daemon.process.terminate()
    daemon.process.wait()

    watch(ray.answer, port=urlsplit(daemon.url).port)  # as another replica, with ids of its own
    with page.expect_navigation():
        page.clock.run_for(REFRESH_MS)
    reader.sees("h1", "orders down")
    assert page.url == f"{daemon.url}/?cluster=default&application=orders"
    reader.open(link)
    reader.sees("h1", "orders down")
    assert reader.open(f"{daemon.url}/incidents/000000000000").status == 404
    assert reader.open(f"{daemon.url}/incidents?application=oders").status == 404


def test_the_picture_and_the_timeline_show_outages_releases_and_time_not_watched(
    reader, page, ray, watch, tmp_path
):
    storage = f"--storage.path={tmp_path / 'history'}"
    daemon = watch(answer(serving("orders", "Store"), serving("retired")), storage)
    for said in (answer(failing(release=2)), answer(serving("orders", "Store", release=2))):
        ray.answer = said
        daemon.wait_polls()
    daemon.process.terminate()
    daemon.process.wait()

    daemon = watch(ray.answer, storage)
    reader.open(f"{daemon.url}/?application=orders")
    reader.sees("#timeline b", "Serving", "Not watched", "Serving", "Down", "Serving")
    day = page.get_by_role("img", name="Availability: last day")
    expect(day.locator("rect title")).to_have_text(["not watched", "down"])
    expect(day.locator(".mark title")).to_have_text(re.compile("orders at .*: Release "))
    assert re.search("down .* not watched 23h59m serving", reader.texts("figcaption")[0])
    assert "import_path: release1:app -> release2:app" in reader.text("#timeline")
    assert reader.texts(".note") == []

    reader.open(f"{daemon.url}/?cluster=default&application=retired")
    reader.sees("h1", "retired gone")
    assert "Deleted retired." in reader.text("#timeline")


def test_older_pages_of_a_timeline_lose_and_repeat_nothing(reader, page, ray, watch):
    daemon = watch(answer())
    ray.answer = answer(app("big", *(deployment(f"M{number}") for number in range(90))))
    daemon.wait_polls()
    reader.open(f"{daemon.url}/?application=big")
    lines = reader.texts("#timeline li p")
    while page.get_by_role("link", name="Older").count():
        reader.click("Older")
        reader.refresh()
        lines += reader.texts("#timeline li p")
    started = [f"Started 1 replica of big/M{number}." for number in range(90)]
    assert sorted(line for line in lines if "elease" not in line) == sorted(
        [*started, "Created big.", "Serving"]
    )


def test_every_page_says_when_history_is_not_kept(reader, watch, tmp_path):
    (tmp_path / "file").touch()
    daemon = watch(answer(failing()), env={"XDG_STATE_HOME": str(tmp_path / "file")})
    text = daemon.get("/api/v1/incidents").json()["storage"]["text"]
    for url in (daemon.url, f"{daemon.url}/?application=orders", link_in_notification(daemon)):
        reader.open(url)
        reader.sees(".note", text)


@pytest.mark.parametrize("host", ["127.0.0.1", "rebound.example"])
def test_errors_and_config_values_are_on_no_page_of_one_who_may_not_read_them(ray, watch, host):
    daemon = watch(answer(serving("orders", "Store")))
    ray.answer = answer(failing(release=2), applied_config_id="commit-9f2c")
    daemon.wait_polls()
    incident = link_in_notification(daemon).removeprefix(daemon.url)
    paths = ["/", "/?q=orders", "/?cluster=default", "/?application=orders", "/incidents", incident]
    pages = [daemon.get(path, headers={"Host": host}).text for path in paths]
    allowed = host == "127.0.0.1"
    assert {"database is unreachable" in page for page in pages} == {allowed}
    assert {"--web.token-file" in page for page in pages} == {not allowed}
    assert all("ConnectionError" in page for page in pages)
    for secret in ("release2:app", "store.py", "commit-9f2c"):
        assert any(secret in page for page in pages) == allowed


def test_a_second_of_outage_is_seen_in_a_day_and_a_crash_loop_stays_small():
    def spans(*edges):
        return [
            Span(start=parts.time(start), end=parts.time(end), availability=availability, counts=True)
            for start, end, availability in edges
        ]

    day = draw(
        spans((0, 43_200, "serving"), (43_200, 43_201, "down"), (43_201, 64_800, "serving")), [], 0, 86_400
    )
    assert day.bars == [
        Bar(0, 50, "serving", True),
        Bar(50, 0.417, "down", True),
        Bar(50.417, 24.583, "serving", True),
    ]
    assert day.seconds == {"down": 1, "serving": 64_799}
    assert day.ticks == [(25, "06:00"), (50, "12:00"), (75, "18:00")]

    loop = spans(
        *((start, start + 10, ("down", "serving")[start % 20 // 10]) for start in range(0, 86_400, 10))
    )
    assert draw(loop, [], 0, 86_400).bars == [Bar(0, 100, "down", True)]
