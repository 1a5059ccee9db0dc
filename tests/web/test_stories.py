"""The pages through long stories, with a clock that the test moves and no browser."""

import html
import re
from types import SimpleNamespace

import pytest
from fastapi import Request

from exporter.discovery.sharding import Shard
from exporter.history.reading import Scope, Window
from exporter.metrics.catalog import Process
from exporter.web.pages.application import application_page
from exporter.web.pages.cluster import cluster_page
from exporter.web.pages.fleet import fleet_page, search_page
from exporter.web.pages.incidents import incident_page
from exporter.web.pages.visit import Visit
from tests.history import past
from tests.support.answers import answer, app, deployment
from tests.support.recordings import polls
from tests.web.fleets import serving


class Watched:
    """One cluster's story, with its history in memory."""

    def __init__(self, time):
        self.process = past.Process(folder=None, time=time)
        self.story = self.process.watch()
        self.fleet = SimpleNamespace(
            views=self.views,
            history=self.process.history,
            ready=True,
            process=lambda: Process(Shard(), time, clusters=1),
        )

    def views(self):
        return [self.story.store.view]

    def page(self, show, *arguments, query=""):
        request = Request({"type": "http", "raw_path": b"/", "query_string": query.encode(), "headers": []})
        return show(Visit(request, now=self.story.now), self.fleet, *arguments).body.decode()


@pytest.mark.parametrize("version", ["2.9.3", "2.61.0"])
def test_every_page_shows_each_state_of_a_recorded_ray_and_no_secret(version):
    answers = polls(version, every=5)
    watched, badges = Watched(answers[0][0]), set()
    history = watched.fleet.history
    for time, body in answers:
        watched.process.see(body, after=time - watched.story.time)
        (view,) = watched.views()
        pages = [watched.page(fleet_page, [view], None), watched.page(cluster_page, view)]
        pages.append(watched.page(search_page, "e"))
        for name in view.state.applications:
            pages.append(watched.page(application_page, view, name))
            badges.update(re.findall(r"<h1>.*>([a-z ]+)</span></h1>", pages[-1]))
        for incident in history.incidents(Scope(), Window(limit=2), None).incidents:
            pages.append(watched.page(incident_page, history.incident(incident.id, None)))
        assert not [page for page in pages if "CANARY" in page or ">None" in page]
        assert all(
            condition.application in pages[0]
            for condition in view.verdict.conditions
            if condition.application
        )
    assert badges >= {"serving", "starting", "down", "out of date", "not listed"}


def test_a_timeline_with_more_outages_than_events_loses_and_repeats_nothing():
    watched = Watched(1.8e9)
    watched.process.see(answer(serving()))
    for turn in range(60):
        ranker = deployment("Ranker", "abc" if turn // 10 % 2 else "ab")
        watched.process.see(None, *[answer(app("shop", ranker))] * 2)

    lines, query = [], ""
    while query is not None:
        page = watched.page(cluster_page, watched.story.store.view, query=query)
        lines += re.findall(r"<b>(unknown|serving)</b>|<p>(Scaled)", page.partition('id="timeline"')[2])
        older = re.search(r'href="\?([^"#]*)#timeline" data-key="older"', page)
        query = older and html.unescape(older[1])
    changes = [availability for availability, _ in lines if availability]
    assert changes == ["serving", "unknown"] * 60 + ["serving"]
    assert sum(bool(scaled) for _, scaled in lines) == 5


def test_like_events_in_a_row_take_one_line():
    watched = Watched(1.8e9)
    watched.process.see(
        *(answer(app("shop", deployment("Ranker", "a", target=each))) for each in range(1, 6))
    )
    page = watched.page(application_page, watched.story.store.view, "shop")
    timeline = page.partition('id="timeline"')[2].partition("</section>")[0]
    assert timeline.count("Scaled shop/Ranker up.") == 1
    assert re.search(r"4 times since <time[^>]*>08:00:04<", timeline)


def test_a_fleet_without_applications_says_which_are_not_watched():
    watched = Watched(1.8e9)
    watched.process.see(answer())
    assert "--ray.api-type=all" in watched.page(fleet_page, watched.views(), None)
    watched.process.see(answer(serving()))
    assert "--ray.api-type=all" not in watched.page(fleet_page, watched.views(), None)
