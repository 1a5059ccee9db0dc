"""Logs a problem once, however often it is retried and however many clusters have it."""

import logging
import threading
import time

from exporter.log.throttle import LogThrottle

log = logging.getLogger(__name__)


class Problems:
    """Warns of each distinct sentence at most once in an interval. Threads may share it."""

    def __init__(self) -> None:
        self._throttle = LogThrottle()
        self._told_once: set[str] = set()
        self._lock = threading.Lock()

    def report(self, sentence: str) -> bool:
        """Whether it was logged this time."""
        with self._lock:
            due = self._throttle.allow(sentence, time.monotonic())
        if due:
            log.warning("%s", sentence)
        return due

    def report_once(self, sentence: str) -> bool:
        """Like `report`, for what discovery can do without, and so may have been chosen."""
        with self._lock:
            is_new = sentence not in self._told_once
            self._told_once.add(sentence)
        return is_new and self.report(sentence)
