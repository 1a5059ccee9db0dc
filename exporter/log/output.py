"""The log's two formats, and a way out that never makes the daemon wait."""

import contextlib
import functools
import json
import logging
import os
import select
import sys
import threading
import time
from collections import deque
from collections.abc import Mapping

from exporter.text import printable

_BACKLOG = 20_000  # lines
_LAST_WORDS = 1.0  # seconds
_GATHERING = 0.01  # seconds that a line waits for others, since a write costs more than a line

log = logging.getLogger("exporter")


class Line(logging.LogRecord):
    """A record without its source file, thread and process, which take longer to find than all the rest."""

    _BLANK = vars(logging.makeLogRecord({"name": log.name}))

    def __init__(self, level: int, text: str, fields: Mapping[str, object]) -> None:
        self.__dict__ = self._BLANK.copy()
        self.levelno, self.levelname, self.created = level, logging.getLevelName(level), time.time()
        self.msg, self.fields = text, fields


@functools.lru_cache(1)
def _timestamp(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        when = _timestamp(int(record.created))
        message = record.getMessage().strip()
        if record.exc_info:
            message += "\n" + self.formatException(record.exc_info)
        fields = getattr(record, "fields", {})
        if self._as_json:
            return json.dumps({"time": when, "level": record.levelname.lower(), "message": message, **fields})
        cluster = f"[{fields['cluster']}] " if fields else ""
        return printable(f"{when} {record.levelname:7} {cluster}{message}")


class _Handler(logging.Handler):
    """Writes to stderr from a thread of its own. If nobody reads that, lines are dropped and counted."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: deque[str] = deque()
        self._dropped = 0
        self._waiting = threading.Event()
        self._writing = threading.Lock()
        threading.Thread(target=self._write_for_ever, name="log", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        if len(self._lines) >= _BACKLOG:
            self._dropped += 1
            return
        if self._dropped:
            text = f"Dropped {self._dropped} lines, because nothing read the log."
            self._lines.append(self.format(Line(logging.WARNING, text, {})))
            self._dropped = 0
        self._lines.append(self.format(record))
        if not self._waiting.is_set():
            self._waiting.set()

    def flush(self) -> None:
        """Called as the process ends, which a reader that is stuck must not prevent."""
        writer = threading.Thread(target=self._write, daemon=True)
        with contextlib.suppress(RuntimeError):  # Python 3.12 starts no thread while it exits
            writer.start()
            writer.join(_LAST_WORDS)

    def _write_for_ever(self) -> None:
        while self._waiting.wait():
            select.select([], [], [], _GATHERING)  # a relative wait, which no clock setting can move
            self._waiting.clear()
            self._write()

    def _write(self) -> None:
        with self._writing, contextlib.suppress(OSError):
            text = "".join([f"{self._lines.popleft()}\n" for _ in range(len(self._lines))])
            # Past sys.stderr's buffer, whose lock a stuck write would keep.
            data = memoryview(text.encode(errors="replace"))
            while data:
                data = data[os.write(sys.stderr.fileno(), data) :]


def configure(level: str, as_json: bool) -> None:
    """Sends the exporter's log to stderr."""
    handler = _Handler()
    handler.setFormatter(_Formatter(as_json))
    # Libraries stay quiet at every level: they log URLs, headers and bodies.
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    logging.captureWarnings(True)
    log.setLevel(level.upper())
