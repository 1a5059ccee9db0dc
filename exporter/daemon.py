"""Wires the parts together, and owns the signals."""

import contextlib
import functools
import gc
import logging
import os
import resource
import signal
from collections.abc import Sequence
from typing import NoReturn

from exporter import __version__
from exporter.discovery.sharding import Shard
from exporter.discovery.source import Source
from exporter.discovery.static import FileSource
from exporter.fleet import Fleet
from exporter.scheduler import Scheduler
from exporter.target import PollSettings
from exporter.watch import now
from exporter.web.server import WebServer, WebSettings

_HOUSEKEEPING = 1.0
_MOST_OPEN_FILES = 65_536

log = logging.getLogger(__name__)


def run(sources: Sequence[Source], polling: PollSettings, web: WebSettings, shard: Shard) -> NoReturn:
    _allow_a_connection_for_each_cluster()
    scheduler = Scheduler()
    fleet = Fleet(scheduler, polling, shard)
    server = WebServer(web, fleet)

    def reload(*_: object) -> None:
        for source in sources:
            if isinstance(source, FileSource):
                source.ask_reload()

    signal.signal(signal.SIGHUP, reload)
    for ending in (signal.SIGTERM, signal.SIGINT):
        signal.signal(ending, lambda *_: server.stop())

    log.info("ray-serve-exporter %s listens on %s", __version__, server.url)
    for source in sources:
        fleet.refresh(source)
        scheduler.every(_HOUSEKEEPING, functools.partial(fleet.refresh, source), _HOUSEKEEPING)
    scheduler.every(_HOUSEKEEPING, lambda: fleet.tick(now()))
    _spare_the_collector()
    scheduler.start()
    server.run()

    log.info("Stopped.")
    logging.shutdown()
    os._exit(0)  # an ordinary exit would wait for polls that hang, and there is nothing to save


def _allow_a_connection_for_each_cluster() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_OPEN_FILES if hard == resource.RLIM_INFINITY else hard
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _spare_the_collector() -> None:
    """An answer is thousands of objects with no cycle among them; by default each would set it off."""
    gc.freeze()
    gc.set_threshold(100_000)
