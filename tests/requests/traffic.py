"""Half an hour of one application's requests, as the series that real Ray exports for them.

As in Ray, a counter does not exist until it has counted something, and a gauge exists from the start.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

from tests.support.story import Story

SCRAPE_INTERVAL = 15
END = 1800
SECONDS = range(0, END + 1, SCRAPE_INTERVAL)

# The proxy's status in Ray 2.61 and in 2.9 (None: not counted), and the replica's exception.
ENDINGS = {
    "ok": ("200", "200", None),
    "not found": ("404", "404", None),
    "raises": ("500", "500", "RuntimeError"),
    "answers 503": ("503", "503", None),
    "times out": ("408", "timeout", "CancelledError"),
    "cancelled": ("499", "disconnection", "CancelledError"),
    "uncounted exception": (None, None, "RuntimeError"),
    "uncounted success": (None, None, None),
    "grpc ok": ("OK", "StatusCode.OK", None),
    "grpc raises": ("INTERNAL", "StatusCode.INTERNAL", "RuntimeError"),
    "grpc cancelled": ("CANCELLED", "StatusCode.CANCELLED", "CancelledError"),
}


@dataclass(frozen=True)
class Finish:
    """`count` requests end every `every` seconds."""

    ending: str
    count: int = 1
    every: int = 1
    start: int = 0
    stop: int = END
    deployment: str = "Model"

    def total_at(self, second):
        return self.count * (max(0, min(second, self.stop) - self.start) // self.every)

    def samples(self, second, old_ray):
        status, old_status, exception = ENDINGS[self.ending]
        status, total = (old_status, "") if old_ray else (status, "_total")
        protocol = "grpc" if self.ending.startswith("grpc") else "http"
        series = []
        if status:
            labels = {"status_code": status}
            series += [(f"num_{protocol}_requests{total}", labels)]
            series += [(f"{protocol}_request_latency_ms_count", labels)]
        if not (old_ray and exception == "CancelledError"):
            labels = {"deployment": self.deployment}
            series += [("deployment_processing_latency_ms_count", labels)]
            if exception and not old_ray:
                labels = {**labels, "exception_type": exception}
            series += [(f"deployment_{'error' if exception else 'request'}_counter{total}", labels)]
        count = self.total_at(second)
        return [(f"ray_serve_{name}", labels, count) for name, labels in series if count]


@dataclass(frozen=True)
class Hold:
    """Requests are in a deployment's replicas, or in the queue for them."""

    running: int
    queued: int = 0
    start: int = 0
    stop: int = END
    deployment: str = "Model"

    def samples(self, second, old_ray):
        held, labels = self.start <= second <= self.stop, {"deployment": self.deployment}
        return [
            ("ray_serve_replica_processing_queries", {**labels, "replica": "a"}, self.running * held),
            ("ray_serve_deployment_queued_queries", {**labels, "handle": "proxy"}, self.queued * held),
        ]


def ray_series(cluster, parts, old_ray=False, missed=()):
    """{series: {second: value}} for the application `shop`. `missed` holds the seconds of failed scrapes."""
    series = defaultdict(lambda: defaultdict(int))
    for second in set(SECONDS) - set(missed):
        for part in parts:
            for name, labels, value in part.samples(second, old_ray):
                labels = {**labels, "application": "shop", "ray_cluster": cluster, "SessionName": cluster}
                pairs = ",".join(f'{label}="{text}"' for label, text in labels.items())
                series[f"{name}{{{pairs}}}"][second] += value
    return series


def exporter_series(cluster, answers, **target):
    """What the real exporter says to the request rules. `answers` has Ray's answer from each second on."""
    story, series = Story(name=cluster, **target), defaultdict(dict)
    for second in SECONDS:
        story.see(answers[max(start for start in answers if start <= second)], after=SCRAPE_INTERVAL)
        for name, value in re.findall(r"(?m)^(rayserve_requests_muted\S.*) (\S+)$", story.text):
            series[name][second] = value
    return series
