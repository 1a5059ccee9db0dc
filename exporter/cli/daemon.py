"""Wires the parts together, and owns the signals."""

import functools
import logging
import os
import signal
from collections.abc import Sequence
from typing import NoReturn

from exporter import __version__
from exporter.cli import tuning
from exporter.discovery.sharding import Shard
from exporter.discovery.source import Source
from exporter.discovery.static import FileSource
from exporter.history.settings import StorageSettings
from exporter.history.store import Store
from exporter.polling.fleet import Fleet
from exporter.polling.scheduler import Scheduler
from exporter.polling.settings import PollSettings
from exporter.tracking.clock import now
from exporter.web.server import WebServer, WebSettings

_HOUSEKEEPING = 1.0

log = logging.getLogger(__name__)


def run(
    sources: Sequence[Source], polling: PollSettings, web: WebSettings, storage: StorageSettings, shard: Shard
) -> NoReturn:
    """Polls and serves until SIGTERM or SIGINT, then writes the last history and ends the process."""
    tuning.raise_open_file_limit()
    tuning.tune_malloc()
    scheduler = Scheduler()
    server = WebServer(web)
    past = Store(storage)
    past.start()
    fleet = Fleet(scheduler, polling, shard, server.external_url, past)
    server.attach(fleet)

    def reload(*_: object) -> None:
        for source in sources:
            if isinstance(source, FileSource):
                source.ask_reload()

    signal.signal(signal.SIGHUP, reload)
    for ending in (signal.SIGTERM, signal.SIGINT):
        signal.signal(ending, lambda *_: server.stop())

    log.info("ray-serve-exporter %s listens on %s", __version__, server.url)
    log.info("History goes to %s", storage.folder or "memory")
    for source in sources:
        fleet.refresh(source)
        scheduler.every(_HOUSEKEEPING, functools.partial(fleet.refresh, source), _HOUSEKEEPING)
    scheduler.every(_HOUSEKEEPING, lambda: fleet.tick(now()))
    scheduler.every(_HOUSEKEEPING, server.renew_certificate)
    tuning.tune_gc()
    scheduler.start()
    server.run()

    past.stop()
    log.info("Stopped.")
    logging.shutdown()
    os._exit(0)  # an ordinary exit would wait for polls that hang
