"""Makes the status document of many clusters."""

import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

import msgspec

from exporter.status import document as doc
from exporter.status import parts
from exporter.status.clusters import build_cluster
from exporter.verdict.model import HEALTHS
from exporter.verdict.view import ClusterView

_ONE_AT_A_TIME = threading.Lock()  # side by side, builds would be no faster and take more memory
_Kept = TypeVar("_Kept")


def build_status(
    views: Iterable[ClusterView],
    wall: float,
    application: str | None = None,
    withheld: str | None = None,
    trim: Callable[[doc.Cluster], doc.Cluster] = lambda cluster: cluster,
) -> doc.Status:
    """`withheld` is the reason to leave Ray's free text out, if there is one."""
    clusters = _clusters(views, wall, application, withheld, trim)
    return doc.Status(time=parts.time(wall), messages_withheld=withheld, clusters=clusters)


def status_json(
    views: Iterable[ClusterView], wall: float, application: str | None, withheld: str | None
) -> bytes:
    """The same document. Models take far more memory than JSON, so only one cluster's exist at a time."""
    clusters = _clusters(views, wall, application, withheld, lambda each: msgspec.Raw(each.model_dump_json()))
    frame = build_status([], wall, application, withheld).model_dump(mode="json")
    return msgspec.json.encode({**frame, "clusters": clusters})


def _clusters(
    views: Iterable[ClusterView],
    wall: float,
    application: str | None,
    withheld: str | None,
    keep: Callable[[doc.Cluster], _Kept],
) -> list[_Kept]:
    ranked = sorted(
        views, key=lambda view: (view.removed, HEALTHS.index(view.verdict.health), view.target.key)
    )
    with _ONE_AT_A_TIME:
        return [keep(build_cluster(view, wall, application, withheld is None)) for view in ranked]
