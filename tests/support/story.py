"""Drives the product's own path from answer to page, with no socket and a clock that the test moves."""

import json
import re

from exporter.discovery.target import Target
from exporter.errors import FetchError
from exporter.metrics.cluster import ClusterSamples
from exporter.metrics.page import cluster_chunks
from exporter.net.endpoint import Endpoint, NoToken
from exporter.polling.lookups import Lookups
from exporter.polling.store import ClusterStore
from exporter.serve.reader import SnapshotReader
from exporter.status.build import build_status
from exporter.tracking.clock import Moment
from tests.support.daemon import Metrics

STALE_AFTER = 60
EXTERNAL_URL = "http://exporter.example:9265"


def refuse(path):
    raise FetchError("http_error", "it answered HTTP 404")


def target(name="default", **fields):
    return Target(name, Endpoint("http://ray.example:8265", NoToken("")), **fields)


def page(*watches):
    """The clusters' part of /metrics, rendered from scratch."""
    samples = [ClusterSamples(EXTERNAL_URL) for _ in watches]
    for each, watch in zip(samples, watches, strict=True):
        each.update(watch.view)
    return b"".join(cluster_chunks([each.rows() for each in samples])).decode()


def without_ended_conditions(text):
    """Those are on a page only if an earlier scrape had them."""
    text = re.sub(r"(?m)^rayserve_condition_duration_seconds\{.* 0\.0\n", "", text)
    return re.sub(r"(?m)^# HELP rayserve_condition_.*\n.*\n(?!rayserve_condition_)", "", text)


class Story:
    """`look_up` stands for Ray's other endpoints: it gets a path, and gives bytes or raises FetchError."""

    def __init__(
        self, *answers, api_type="declarative", listeners=(), look_up=refuse, time=1.8e9, **target_fields
    ):
        self.time = time
        self.look_up = look_up
        self.samples = ClusterSamples(EXTERNAL_URL)
        self.store = ClusterStore(target(**target_fields), STALE_AFTER, [self.samples.update, *listeners])
        self._reader = SnapshotReader(api_type)
        self._lookups = Lookups(self.store, self._reader.redactor, lambda: self.now)
        self.see(*answers)

    @property
    def now(self):
        return Moment(self.time, self.time)

    def see(self, *answers, after=2):
        """Each is a dict, a body, or None for a failed poll."""
        for said in answers:
            self.time += after
            try:
                if said is None:
                    raise FetchError("unreachable", "connection refused", "Check the head.")
                body = json.dumps(said) if isinstance(said, dict) else said
                self._reader.wanted_configs = self.store.view.target.wanted_configs
                self.store.answered(self._reader.read(body.encode()), 0.005, self.now)
                self._lookups.round(self.look_up)
            except FetchError as error:
                self.store.failed(error, 0.005, self.now)
        return self

    @property
    def text(self):
        return b"".join(cluster_chunks([self.samples.rows()])).decode()

    @property
    def metrics(self):
        return Metrics(self.text)

    @property
    def events(self):
        return self.metrics.events()

    def status(self, **options):
        return build_status([self.store.view], self.time, **options)
