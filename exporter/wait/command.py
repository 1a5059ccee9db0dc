"""`wait`'s loop: takes looks until the release is over or the time is up."""

import json
import queue
import threading
import time
from collections.abc import Callable

import click

from exporter.wait.outcome import Outcome
from exporter.wait.output import Printer
from exporter.wait.progress import Progress
from exporter.wait.sources import Reading, Source

_EXIT_CODES = {"succeeded": 0, "failed": 1, "timed_out": 3}
_TICK = 0.5


def follow(
    source: Source,
    progress: Progress,
    began: float,
    timeout: float,
    as_json: bool,
    add_detail: Callable[[Outcome], None] | None = None,
) -> int:
    """Prints the progress and the result, and gives the exit code."""
    deadline, printer = began + timeout, Printer(timeout, to_stderr=as_json)
    # In a thread, so that a request that hangs holds up neither the deadline nor the live line.
    readings: queue.SimpleQueue[Reading | Exception] = queue.SimpleQueue()
    threading.Thread(target=_read, args=(source, readings), daemon=True).start()

    outcome = Outcome(result="waiting", text="No poll of Ray has been answered since the wait began.")
    withheld = False
    try:
        while outcome.result == "waiting" and (left := deadline - time.monotonic()) > 0:
            printer.tick(outcome, time.monotonic() - began)
            try:
                reading = readings.get(timeout=min(left, _TICK))
            except queue.Empty:
                continue
            if isinstance(reading, Exception):
                raise reading
            if isinstance(reading.look, str):
                news = Outcome(result="waiting", text=reading.look) if reading.look else None
            else:
                news = progress.follow(reading.look, reading.asked_at)
                withheld = bool(reading.look.status.messages_withheld)
            if news and news.result != "failed":
                printer.changes(news, time.monotonic() - began)
            outcome = news or outcome
    finally:
        printer.clear()

    if outcome.result == "waiting":
        outcome.time_out()
    outcome.seconds = round(time.monotonic() - began, 1)
    if add_detail:
        add_detail(outcome)
    printer.result(outcome, withheld)
    if as_json:
        click.echo(json.dumps(outcome.model_dump(mode="json"), indent=2))  # ASCII, as in `status`
    return _EXIT_CODES[outcome.result]


def _read(source: Source, readings: "queue.SimpleQueue[Reading | Exception]") -> None:
    try:
        while True:
            reading = source()
            readings.put(reading)
            time.sleep(reading.rest)
    except Exception as error:
        readings.put(error)
