"""Drives the product's own path from answer to page, with no socket and a clock that the test moves."""

import json

from exporter.discovery.target import Target
from exporter.errors import FetchError
from exporter.metrics.cluster import ClusterSamples
from exporter.metrics.page import cluster_chunks
from exporter.net.endpoint import Endpoint, NoToken
from exporter.polling.store import ClusterStore
from exporter.serve.reader import SnapshotReader
from exporter.status.build import build_status
from exporter.tracking.state import Moment
from tests.support.daemon import Metrics

STALE_AFTER = 60


def target(name="default", **fields):
    return Target(name, Endpoint("http://ray.example:8265", NoToken("")), **fields)


def page(*watches):
    """The clusters' part of /metrics, rendered from scratch."""
    samples = [ClusterSamples() for _ in watches]
    for each, watch in zip(samples, watches, strict=True):
        each.update(watch.view)
    return b"".join(cluster_chunks([each.rows() for each in samples])).decode()


class Story:
    def __init__(self, *answers, api_type="declarative", listeners=(), **target_fields):
        self.time = 1_800_000_000.0
        self.samples = ClusterSamples()
        self.store = ClusterStore(target(**target_fields), STALE_AFTER, [self.samples.update, *listeners])
        self._reader = SnapshotReader(api_type)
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
                self.store.answered(self._reader.read(body.encode()), 0.005, self.now)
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
