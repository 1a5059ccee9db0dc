"""Wires the parts together, and owns the signals."""

import functools
import logging
import os
import signal
from collections.abc import Sequence
from typing import NoReturn

from exporter import __version__, tuning
from exporter.discovery.sharding import Shard
from exporter.discovery.source import Source
from exporter.discovery.static import FileSource
from exporter.fleet import Fleet
from exporter.scheduler import Scheduler
from exporter.target import PollSettings
from exporter.watch import now
from exporter.web.server import WebServer, WebSettings

_HOUSEKEEPING = 1.0

log = logging.getLogger(__name__)


def run(sources: Sequence[Source], polling: PollSettings, web: WebSettings, shard: Shard) -> NoReturn:
    tuning.allow_a_connection_for_each_cluster()
    tuning.reuse_freed_memory()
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
    scheduler.every(_HOUSEKEEPING, server.renew_certificate)
    tuning.spare_the_collector()
    scheduler.start()
    server.run()

    log.info("Stopped.")
    logging.shutdown()
    os._exit(0)  # an ordinary exit would wait for polls that hang, and there is nothing to save
