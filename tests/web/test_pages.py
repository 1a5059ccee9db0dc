"""What the pages of the fleet, a cluster and an application say."""

import pytest
from playwright.sync_api import expect

from tests.support.answers import NO_CONTROLLER, answer, app, deployment
from tests.web.fleets import ERROR, failing, serving, start_fleet, traceback
from tests.web.reader import behind_prefix

MARKUP = "<script>document.title='hacked'</script>"


def test_the_worst_comes_first_with_its_cause_and_the_header_counts_all(reader, ray, start_daemon, tmp_path):
    answers = {
        "a-warned": answer(failing("search", live="a"), serving()),
        "b-down": answer(failing("orders"), serving()),
        "c-missing": answer(serving()),
        "d-proxies": answer(serving(), proxies=("HEALTHY", "HEALTHY")),
        "e-headless": NO_CONTROLLER,
    }
    expected = {"c-missing": ["billing"]}
    daemon = start_fleet(ray, start_daemon, tmp_path, answers, "--poll.interval=0.1s", expected=expected)
    reader.open(daemon.url)
    answers["d-proxies"] = answer(serving(), proxies=("UNHEALTHY", "UNHEALTHY"))
    reader.sees(
        "#broken .what",
        "critical Serve's proxies fail on d-proxies for ",
        "critical There is no Serve controller on e-headless for ",
        "critical orders is down on b-down for at least ",
        "critical billing is missing on c-missing for at least ",
        "warning search is unhealthy on a-warned for at least ",
    )
    assert f"{ERROR} 0/2 replicas of Store live startup_failed" in reader.texts("#broken li")[2]
    assert reader.texts(".counts") == [
        "Applications 3 failing 1 needing attention 3 ok",
        "Clusters 3 failing 1 without a controller 1 needing attention",
    ]
    assert reader.texts("#applications li")[:2] == [
        "shop down RUNNING 2/2 replicas /shop d-proxies",
        "shop serving RUNNING 2/2 replicas /shop a-warned",
    ]
    assert "not answering" not in reader.text("main")
    reader.fits_a_phone()

    reader.click("d-proxies")
    reader.sees("#timeline li", "Controller and proxies: down", "2 proxies turned unhealthy.", "serving")
    reader.fits_a_phone()

    reader.open(f"{daemon.url}/?application=shop")
    assert len(reader.texts("#applications li")) == 4
    assert reader.texts("#broken .what > a") == ["Serve's proxies fail"]


def test_a_healthy_application_leaves_its_cluster_failing_and_json_keeps_the_filters(reader, page, watch):
    reader.open(watch(answer(serving(), failing())).url)
    reader.click("shop")
    reader.refresh(2)
    assert (reader.text("h1"), reader.text(".top nav")) == (
        "shop serving",
        "All clusters / default failing / shop",
    )
    with page.expect_response("**/api/v1/status?cluster=default&application=shop") as reply:
        reader.click("JSON")
    (cluster,) = reply.value.json()["clusters"]
    assert (cluster["health"], [each["name"] for each in cluster["applications"]]) == ("failing", ["shop"])


def test_search_finds_every_match_in_sixty_clusters(reader, page, ray, start_daemon, tmp_path):
    answers = {f"c{number:02}": answer(serving(member=f"Ranker{number % 20:02}")) for number in range(60)}
    answers["c07"] = answer(failing("shop", "Ranker07"))
    daemon = start_fleet(ray, start_daemon, tmp_path, answers, expected={"c33": ["billing"]})
    reader.open(daemon.url)
    assert (len(reader.texts("#clusters li")), reader.texts("#applications")) == (50, [])
    reader.click("Next", within="#clusters")
    reader.sees("#clusters .pager", "51 to 60 of 60")

    reader.search("ranker07")
    assert page.url == f"{daemon.url}/?q=ranker07"
    reader.sees("#deployments li .within", "c07 / shop", "c27 / shop", "c47 / shop")
    expect(page.get_by_role("searchbox")).to_be_focused()
    reader.fits_a_phone()
    for query, headings in {
        "billing": ["Broken 1", "Applications 1"],
        "shop": ["Broken 1", "Applications 60"],
        "c27 shop/Ranker": ["Deployments 1"],
        "C1": ["Clusters 10"],
        "ConnectionError": ["Broken 1"],
        "the database": [],
    }.items():
        reader.search(query)
        assert reader.texts("h2") == headings
    assert reader.text("h1") == "Nothing matches “the database”"
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("the database")
    reader.search("")
    assert reader.text("h1") == "What is broken 2"


def test_without_the_script_a_search_finds_one_of_a_thousand_deployments(browser, watch):
    daemon = watch(answer(app("big", *(deployment(f"M{number}x") for number in range(1000)))))
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(f"{daemon.url}/?application=big")
        expect(page.locator("#deployments li")).to_have_count(25)
        page.get_by_role("searchbox").fill("M573x")
        page.keyboard.press("Enter")
        page.get_by_role("link", name="M573x").click()
        expect(page.locator("h1")).to_have_text("big serving")
        expect(page.locator("#deployments li > a")).to_have_text(["M573x"])


@pytest.mark.parametrize("prefixed", [False, True])
def test_markup_stays_text_and_every_link_stays_under_the_prefix(reader, page, ray, watch, stack, prefixed):
    name, member = f"{MARKUP}&a=/../#?%41", '"><img src=x>\u202e'
    daemon = watch(answer(serving(name, member)))
    ray.answer = answer(failing(name, member, message=traceback(f"ValueError: {MARKUP}")))
    base = behind_prefix(stack, daemon) if prefixed else daemon.url
    reader.open(f"{base}/")
    reader.sees("#broken .what > a", f"{name} is down")

    for link in (
        f"{name} is down",
        '"><img src=x>\\u202e',
        "Incident",
        "Incidents",
        "Ray Serve status",
        "default",
    ):
        reader.click(link)
        reader.refresh()
        assert f"ValueError: {MARKUP}" in reader.text("main")
        assert page.locator("main script, main img").count() == 0
        assert "\u202e" not in page.content()
        targets = page.locator("a").evaluate_all("links => links.map((link) => link.href)")
        assert [url for url in targets if not url.startswith((f"{base}/", ray.address))] == []
    assert all(url.startswith(f"{base}/") for url in page.requested)
    assert page.faults == []


def test_an_unknown_address_gets_a_page_with_a_way_back(reader, watch):
    assert reader.open(watch(answer(serving())).url + "/no/such/page").status == 404
    reader.click("All clusters")
    assert reader.text("h1") == "Nothing is broken"


def test_no_page_grows_with_the_number_or_the_length_of_the_errors(ray, watch):
    def applications(broken):
        def members(count):
            for number in range(count):
                message = traceback(f"ValueError: {number}" + '"' * 3000, frames=200)
                yield (
                    deployment(f"M{number}", "", "UNHEALTHY", target=1, message=message)
                    if broken
                    else deployment(f"M{number}")
                )

        status = "UNHEALTHY" if broken else "RUNNING"
        return answer(*(app(f"app{n}", *members(1 if n else 150), status=status) for n in range(150)))

    daemon = watch(applications(broken=False))
    ray.answer = applications(broken=True)
    daemon.wait_polls()
    (incident,) = daemon.get("/api/v1/incidents?application=app0").json()["incidents"]
    paths = ["", "?q=m", "?cluster=default", "?application=app0", "incidents", f"incidents/{incident['id']}"]
    for path in [*paths, "?application=app0&broken=99&deployments=-1&until=nan&cursor=x"]:
        reply = daemon.get(f"/{path}")
        assert (reply.status_code, "ValueError" in reply.text) == (200, True)
        assert len(reply.content) < 500_000
