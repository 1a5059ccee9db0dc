"""The page that Prometheus scrapes."""

from collections.abc import Iterator, Sequence

from prometheus_client import REGISTRY, generate_latest

from exporter.metrics import catalog
from exporter.metrics.blocks import header, render
from exporter.metrics.cluster import Row, Rows

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_OWNERS_IN_A_CHUNK = 1000  # after compressing each chunk, a scrape waits for the interpreter
_HEADERS = [[header(metric) for metric in level] for level in catalog.CLUSTER_LEVELS]
_PROCESS_HEADERS = [header(metric) for metric in catalog.PROCESS]


def cluster_chunks(clusters: Sequence[Rows]) -> Iterator[bytes]:
    """In pieces, so that a slow reader of a large page holds little memory."""
    for level, headers in enumerate(_HEADERS):
        yield from _families(headers, [row for rows in clusters for row in rows[level]])


def page_chunks(clusters: Sequence[Rows], process: catalog.Process) -> Iterator[bytes]:
    """The body of /metrics, in pieces: the clusters, the exporter, then Python's own metrics."""
    yield from cluster_chunks(clusters)
    yield from _families(_PROCESS_HEADERS, [render(catalog.PROCESS, process, {}).texts])
    yield generate_latest(REGISTRY)


def _families(headers: Sequence[bytes], rows: Sequence[Row]) -> Iterator[bytes]:
    parts = [rows[start : start + _OWNERS_IN_A_CHUNK] for start in range(0, len(rows), _OWNERS_IN_A_CHUNK)]
    for index, head in enumerate(headers):
        for part in parts:
            if text := b"".join([row[index] for row in part]):
                if head:
                    yield head
                    head = b""
                yield text
