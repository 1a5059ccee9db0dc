"""Which traffic pages, at the shipped durations, on both rulers."""

import functools
from dataclasses import dataclass, field

import pytest
import yaml

from tests.requests.rulers import RULES, promtool_expects, vmalert_firing
from tests.requests.traffic import END, SCRAPE_INTERVAL, SECONDS, Finish, Hold, exporter_series, ray_series
from tests.support.answers import answer, app, deployment

FAILING, HANGING, ABORTED, UNANSWERED = (
    f"RayServeRequests{what}" for what in ("Failing", "Hanging", "Aborted", "Unanswered")
)
ONSET = 600
MINUTES_TO_PAGE = {FAILING: 5, HANGING: 8, ABORTED: 5.5, UNANSWERED: 23}
ONE_IN_FOUR = SECONDS[3::4]


def shop(replicas, **fields):
    return answer(app("shop", deployment(replicas=replicas, **fields)))


def failed(replica):
    return answer(
        app(
            "shop",
            deployment(replicas={replica: "STARTING"}, status="UNHEALTHY", trigger="HEALTH_CHECK_FAILED"),
            status="UNHEALTHY",
        )
    )


SERVING = {0: shop("a")}
WAKES = {
    0: shop("", bounds=(0, 2)),
    ONSET: answer(app("shop", deployment(replicas={"a": "STARTING"}, status="UPSCALING", bounds=(0, 2)))),
    ONSET + 540: shop("a", bounds=(0, 2)),
}


@dataclass
class Case:
    alert: str | None
    parts: list
    old_ray: bool = False
    missed: range = range(0)
    answers: dict = field(default_factory=SERVING.copy)
    traffic_ratio: float = 1
    onset: int = ONSET

    def series(self, name):
        ours = exporter_series(name, self.answers, traffic_ratio=self.traffic_ratio)
        return ours | ray_series(name, self.parts, self.old_ray, self.missed)

    @property
    def paged_by(self):
        return self.onset + round(60 * MINUTES_TO_PAGE.get(self.alert, 0))


def then(ending, count=1, **options):
    return Finish(ending, count, start=ONSET, **options)


WAS_WELL = Finish("ok", stop=ONSET)
STUCK = Hold(5, 7, start=ONSET)


def rarely(ending, every, **options):
    """The first hangs in the second minute. `rate` sees none before the second."""
    first = Finish(ending, start=119, stop=120)
    parts = [Finish("ok", stop=60), first, Finish(ending, every=every, start=120), Hold(1, start=60)]
    return Case(UNANSWERED, parts, onset=every, **options)


CASES = {
    "every request raises": Case(FAILING, [WAS_WELL, then("raises")]),
    "raises from its first request": Case(FAILING, [then("raises")]),
    "raises under heavy load": Case(FAILING, [WAS_WELL, then("raises", 100), Hold(50, 500)]),
    "raises in two deployments": Case(
        FAILING, [WAS_WELL, then("raises"), then("uncounted exception", deployment="Ranker")]
    ),
    "a third answer 503": Case(FAILING, [Finish("ok", 2), then("answers 503")]),
    "Serve times requests out": Case(FAILING, [WAS_WELL, then("times out"), STUCK]),
    "half raise and half hang": Case(FAILING, [WAS_WELL, then("raises"), then("cancelled"), STUCK]),
    "gRPC raises": Case(FAILING, [Finish("grpc ok", stop=ONSET), then("grpc raises"), Hold(9)]),
    "HTTP and gRPC raise": Case(FAILING, [then("raises"), then("grpc raises")]),
    "raises while scrapes fail": Case(FAILING, [WAS_WELL, then("raises")], missed=ONE_IN_FOUR),
    "raises on Ray 2.9": Case(FAILING, [WAS_WELL, then("raises"), Hold(9)], old_ray=True),
    "gRPC raises on Ray 2.9": Case(FAILING, [then("grpc raises")], old_ray=True),
    "raises through a crash that is soon mended": Case(
        FAILING, [then("raises")], answers={**SERVING, 1200: failed("b"), 1230: shop("b")}
    ),
    "raises while one exporter cannot reach Ray": Case(
        FAILING, [then("raises")], answers={**SERVING, 60: None}
    ),
    "clients give up": Case(HANGING, [WAS_WELL, then("cancelled"), Hold(3, start=ONSET)]),
    "one client gives up again and again": Case(HANGING, [then("cancelled", every=10), Hold(1, start=ONSET)]),
    "clients give up but a probe is answered": Case(HANGING, [Finish("ok", every=30), then("cancelled", 2)]),
    "clients give up and a few requests raise": Case(HANGING, [then("cancelled"), then("raises", every=60)]),
    "clients wait for ever": Case(HANGING, [WAS_WELL, STUCK]),
    "clients wait from the first request": Case(HANGING, [STUCK]),
    "clients wait in the queue alone": Case(HANGING, [WAS_WELL, Hold(0, 20, start=ONSET)]),
    "clients wait ten minutes and give up": Case(
        HANGING, [WAS_WELL, STUCK, Finish("cancelled", start=ONSET + 570)]
    ),
    "clients wait while scrapes fail": Case(HANGING, [WAS_WELL, STUCK], missed=ONE_IN_FOUR),
    "one step of a pipeline hangs": Case(
        HANGING, [WAS_WELL, STUCK, Finish("uncounted success", deployment="Tokenizer")]
    ),
    "gRPC clients wait for ever": Case(HANGING, [Finish("grpc ok", stop=ONSET), STUCK]),
    "clients give up on Ray 2.9": Case(HANGING, [WAS_WELL, then("cancelled"), STUCK], old_ray=True),
    "streams break off": Case(ABORTED, [WAS_WELL, then("uncounted exception"), Hold(9)]),
    "gRPC clients give up": Case(ABORTED, [Finish("grpc ok", stop=ONSET), then("grpc cancelled"), STUCK]),
    "two requests a minute are given up": rarely("cancelled", 30),
    "a request is given up every seven minutes": rarely("cancelled", 420),
    "a request a minute is given up while scrapes fail": rarely("cancelled", 60, missed=ONE_IN_FOUR),
    "a request a minute times out": rarely("times out", 60),
    "a request a minute times out on Ray 2.9": rarely("times out", 60, old_ray=True),
    "a gRPC call a minute is given up": rarely("grpc cancelled", 60),
    "a scanner's 404s hide no quiet hang": Case(
        UNANSWERED, [Finish("not found", every=60), Finish("cancelled", every=60)], onset=60
    ),
    "healthy": Case(None, [Finish("ok", 100), Hold(50, 500)]),
    "idle": Case(None, [WAS_WELL, Hold(0)]),
    "one error in twenty": Case(None, [Finish("ok", 19), Finish("raises")]),
    "a minute of errors": Case(None, [Finish("ok"), then("raises", 50, stop=ONSET + 60)]),
    "a counter appears at 500": Case(None, [then("raises", 500, stop=ONSET + 1)]),
    "two requests a minute raise": Case(None, [then("raises", every=30)]),
    "a request a minute is given up for five minutes": Case(
        None, [Finish("cancelled", every=60, stop=300), Hold(1, stop=300)]
    ),
    "a quiet application answers now and then": Case(
        None, [Finish("cancelled", every=60), Finish("ok", stop=60), Finish("ok", every=900)]
    ),
    "a quiet application answers by gRPC": Case(
        None, [Finish("cancelled", every=60), Finish("grpc ok", every=300)]
    ),
    "a busy application with cancellations goes idle": Case(
        None, [Finish("ok", stop=120), Finish("cancelled", stop=150)]
    ),
    "a quiet hang on a cluster that takes no traffic": Case(
        None, [Finish("cancelled", every=60)], traffic_ratio=0
    ),
    "three requests hang": Case(None, [Hold(3)]),
    "clients ask for what is not there": Case(None, [Finish("not found", 10)]),
    "four clients in five cancel": Case(None, [Finish("ok"), Finish("cancelled", 4), Hold(20)]),
    "gRPC clients cancel": Case(None, [Finish("grpc ok"), Finish("grpc cancelled", 4), Hold(20)]),
    "streams of four minutes": Case(None, [Finish("ok", every=30, start=210), Hold(8)]),
    "batches of two minutes": Case(None, [Finish("ok", 8, every=120), Hold(8, 100)]),
    "a few streams break off": Case(None, [Finish("ok", 9), Finish("uncounted exception")]),
    "a fallback catches each exception": Case(
        None, [Finish("ok"), Finish("uncounted exception", 3, deployment="Cache")]
    ),
    "called by handle alone": Case(
        None, [Finish("uncounted success", 10), Finish("uncounted exception"), Hold(20)]
    ),
    "busy on Ray 2.9": Case(None, [Finish("ok"), Finish("cancelled", 4), Hold(20)], old_ray=True),
    "wakes from zero for nine minutes": Case(
        None, [Hold(0, 50, ONSET, ONSET + 540), then("cancelled", stop=ONSET + 540)], answers=WAKES
    ),
    "is down and paged for": Case(
        None, [WAS_WELL, then("answers 503")], answers={**SERVING, ONSET: failed("b")}
    ),
    "was down until just now": Case(
        None,
        [WAS_WELL, then("times out", stop=1200), Hold(0, 50, ONSET, 1200)],
        answers={**SERVING, ONSET: failed("b"), 1200: shop("b")},
    ),
    "has no proxy": Case(
        None,
        [WAS_WELL, STUCK],
        answers={**SERVING, ONSET: SERVING[0] | {"proxies": {"n": {"status": "UNHEALTHY"}}}},
    ),
    "takes no traffic": Case(None, [then("raises")], traffic_ratio=0),
    "Ray is not scraped": Case(None, []),
}
each_case = pytest.mark.parametrize("name", CASES)


@functools.cache
def series_of(name):
    return CASES[name].series(name)


@each_case
def test_on_prometheus(name, tmp_path):
    case = CASES[name]
    promtool_expects(tmp_path, series_of(name), case.alert, case.paged_by)


@pytest.fixture(scope="module")
def on_vmalert(tmp_path_factory):
    series = {key: samples for name in CASES for key, samples in series_of(name).items()}
    return vmalert_firing(tmp_path_factory.mktemp("vmalert"), series)


@each_case
def test_on_vmalert(name, on_vmalert):
    case, firing = CASES[name], on_vmalert[name]
    assert list(firing) == ([case.alert] if case.alert else [])
    for seconds in firing.values():
        assert seconds[0] <= case.paged_by
        assert seconds == list(range(seconds[0], END + 1, SCRAPE_INTERVAL))


def test_each_rule_is_one_short_expression_that_reads_no_other():
    (group,) = yaml.safe_load(RULES.read_text())["groups"]
    assert [rule["alert"] for rule in group["rules"]] == [FAILING, HANGING, ABORTED, UNANSWERED]
    for rule in group["rules"]:
        assert len(rule["expr"]) <= 500
        assert "ALERTS" not in rule["expr"]
