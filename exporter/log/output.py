"""The log's two formats."""

import json
import logging
import time

from exporter.text import printable

log = logging.getLogger("exporter")


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        message = record.getMessage().strip()
        if record.exc_info:
            message += "\n" + self.formatException(record.exc_info)
        fields = getattr(record, "fields", {})
        if self._as_json:
            return json.dumps({"time": when, "level": record.levelname.lower(), "message": message, **fields})
        cluster = f"[{fields['cluster']}] " if fields else ""
        return printable(f"{when} {record.levelname:7} {cluster}{message}")


def configure(level: str, as_json: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json))
    # Libraries stay quiet at every level: they log URLs, headers and bodies.
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    # Neither format shows these, and finding them is a third of a line's cost.
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging._srcfile = None
    log.setLevel(level.upper())
