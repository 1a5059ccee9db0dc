"""An open page stays true, and stays out of its reader's way."""

import signal

from playwright.sync_api import expect

from tests.support.answers import answer
from tests.support.fake_ray import hang
from tests.web.fleets import failing, serving, traceback
from tests.web.reader import REFRESH_MS

SELECTED = "getSelection().toString()"


def test_scroll_focus_and_an_open_message_stay_while_the_page_changes(reader, page, ray, watch):
    long = traceback(frames=150)
    reader.open(watch(answer(failing(message=long))).url + "/?application=orders")
    summary = page.get_by_text("Ray's whole message")
    summary.click()
    page.evaluate("scrollTo(0, 1500)")
    message = page.locator("pre")
    place = message.bounding_box()["y"]

    reader.refresh(3)
    ray.answer = answer(failing(message=long, live="a"))
    reader.sees("h1", "orders degraded")
    reader.refresh(3)
    assert place < -1000
    assert abs(message.bounding_box()["y"] - place) < 2
    expect(summary).to_be_focused()


def test_a_selection_stops_no_update_and_outlasts_them(reader, page, ray, watch):
    daemon = watch(answer(serving("aaa"), serving("orders", "Store"), failing("shop", live="a")))
    reader.open(daemon.url)
    page.locator("#broken code").dblclick(position={"x": 30, "y": 12})
    assert page.evaluate(SELECTED) == "ConnectionError"

    ray.answer = answer(serving("aaa"), failing("orders"), failing("shop", live="a"))
    reader.sees("#broken .what", "orders is down", "shop is unhealthy")
    ray.answer = answer(serving("aaa"), failing("orders", live="a"), failing("shop"))
    reader.sees("#broken .what", "shop is down", "orders is unhealthy")
    assert page.title() == "2 broken · Ray Serve status"
    assert page.evaluate(SELECTED) == "ConnectionError"

    daemon.process.kill()
    page.clock.run_for(REFRESH_MS)
    reader.banner("The exporter does not answer")


def test_a_paused_exporter_gets_a_banner_in_seconds_also_the_second_time(reader, page, watch):
    daemon = watch(answer(serving()))
    reader.open(daemon.url)
    reader.refresh(2)
    daemon.process.send_signal(signal.SIGSTOP)
    page.clock.run_for(5000)
    reader.banner("The exporter does not answer")
    expect(page.locator("main")).to_have_css("filter", "grayscale(1)")
    page.clock.run_for(7000)
    daemon.process.send_signal(signal.SIGCONT)
    expect(page.get_by_role("alert")).to_be_hidden()

    reader.refresh(2)
    daemon.process.kill()
    page.clock.run_for(REFRESH_MS)
    reader.banner("The exporter does not answer")
    expect(page).to_have_title("Out of date · Ray Serve status")


def test_applications_are_out_of_date_from_the_first_failed_poll(reader, ray, watch):
    reader.open(watch(answer(serving(), failing())).url)
    ray.answer = (503, "")
    reader.sees(
        "#broken .what", "critical Ray's dashboard is unreachable", "out of date orders is down", timeout=5
    )
    reader.sees("#applications li", "shop out of date was RUNNING")
    assert reader.texts(".counts") == ["Applications 2 out of date", "Clusters 1 not answering"]
    assert "HTTP 503" in reader.texts("#broken .cause")[0]
    assert reader.texts("main .ok") == []

    reader.click("shop")
    reader.sees("#staleness", "Out of date: Serve last answered")
    assert "Nothing is known since" in reader.texts("#timeline li")[0]
    assert reader.texts("#heading .ok, #deployments .ok") == []
    ray.answer = answer(serving())
    reader.sees("h1", "shop serving")


def test_a_poll_that_hangs_is_out_of_date_long_before_its_timeout(reader, ray, watch):
    daemon = watch(answer(serving()), "--poll.timeout=50s")
    reader.open(daemon.url)
    reader.sees("h1", "Nothing is broken")
    ray.answer = hang
    reader.sees(".counts", "1 out of date", "1 out of date", timeout=20)
    assert (reader.text("h1"), reader.texts("main .ok")) == ("Out of date: Ray's answer is late", [])
    assert daemon.metrics().value("up") == 1


def test_after_a_restart_while_ray_hangs_nothing_is_known_yet(reader, ray, watch, start_daemon, tmp_path):
    storage = f"--storage.path={tmp_path / 'history'}"
    daemon = watch(answer(serving()), storage)
    reader.open(f"{daemon.url}/?cluster=default&application=shop")
    reader.sees("h1", "shop serving")
    daemon.process.terminate()
    daemon.process.wait()
    ray.answer = hang
    start_daemon("-a", ray.address, "--poll.timeout=50s", storage, port=int(daemon.url.rpartition(":")[2]))
    reader.sees("h1", "shop not known yet")

    for query, heading in {
        "": "Not known yet",
        "?cluster=default": "default not known yet",
        "?application=never-seen": "never-seen not known yet",
    }.items():
        assert reader.open(f"{daemon.url}/{query}").status == 200
        reader.refresh(2)
        assert (reader.text("h1"), reader.texts("main .ok:not(#timeline *)")) == (heading, [])


def test_a_link_to_what_does_not_exist_comes_alive_when_it_does(reader, ray, watch):
    assert reader.open(watch(answer(serving())).url + "/?application=orders").status == 404
    reader.sees("main .note", 'No declarative application is named "orders"')
    ray.answer = answer(serving(), failing())
    reader.sees("h1", "orders down")
