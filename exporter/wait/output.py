"""What `wait` prints: a line for each change, a live line on a terminal, and the result."""

import os
import shutil
import sys
from collections.abc import Iterator

import click

from exporter.status import phrases
from exporter.text import printable
from exporter.wait.outcome import ApplicationOutcome, Outcome

_NAMES_SHOWN, _CHANGES_SHOWN = 5, 10
_ERASE_LINE = "\r\x1b[K"


class Printer:
    """With JSON on standard output, all this goes to standard error."""

    def __init__(self, timeout: float, to_stderr: bool) -> None:
        self._timeout, self._to_stderr = timeout, to_stderr
        stream = sys.stderr if to_stderr else sys.stdout
        self._live = stream.isatty() and os.environ.get("TERM") != "dumb"
        self._colour = self._live and not os.environ.get("NO_COLOR")
        self._said: dict[str | None, str] = {}  # by application
        self._details: set[tuple[str, str]] = set()
        self._live_line_shows = False

    def changes(self, outcome: Outcome, seconds: float) -> None:
        """Prints what is new in it."""
        stamp = f"[{int(seconds):4}s] "
        if outcome.text and outcome.text != self._said.get(None):
            self._print(stamp + outcome.text)
        self._said[None] = outcome.text
        for each in outcome.applications:
            # One that ran from the start is no news.
            said = self._said.get(each.name, each.text if each.result == "succeeded" else None)
            details = [line for line in _details(each) if (each.name, line) not in self._details]
            if each.text != said or details:
                self._print(f"{stamp}{each.name}: {each.text}")
            for line in details:
                self._print(" " * (len(stamp) + 2) + line)
            self._said[each.name] = each.text
            self._details.update((each.name, line) for line in details)

    def tick(self, outcome: Outcome, seconds: float) -> None:
        """Redraws the live line."""
        if not self._live:
            return
        done = sum(each.result == "succeeded" for each in outcome.applications)
        count = f": {done} of {len(outcome.applications)} applications done" if outcome.applications else ""
        line = f"Waiting for {phrases.elapsed(seconds)} of {phrases.elapsed(self._timeout)}{count}"
        self._write(_ERASE_LINE + line[: shutil.get_terminal_size().columns - 1])
        self._live_line_shows = True

    def clear(self) -> None:
        """Takes the live line away."""
        if self._live_line_shows:
            self._write(_ERASE_LINE)
            self._live_line_shows = False

    def result(self, outcome: Outcome, withheld: bool) -> None:
        """The last lines, which stand on their own."""
        took = phrases.elapsed(outcome.seconds)
        if outcome.result == "succeeded":
            names = [each.name for each in outcome.applications]
            running = ", ".join(names) if 0 < len(names) <= _NAMES_SHOWN else f"{len(names)} applications"
            self._print(f"The release runs after {took}: {running}.", "green")
            return
        failed = outcome.result == "failed"
        heading = f"The release failed after {took}." if failed else f"Timed out after {took}. Still waiting:"
        self._print(heading, "red" if failed else "yellow")
        if outcome.text:
            self._print(f"  {outcome.text}")
        unfinished = [each for each in outcome.applications if each.result != "succeeded"]
        for each in sorted(unfinished, key=lambda each: each.result != "failed"):
            self._print(f"  {each.name}: {each.text}")
            for line in [*_error(each), *filter(None, [each.serving_text]), *_changes(each)]:
                self._print(f"    {line}")
        if withheld and any(each.reason for each in unfinished):
            self._print("  The exporter shows the error's text only if it is started with --web.token-file.")

    def _print(self, text: str, colour: str | None = None) -> None:
        self.clear()
        line = printable(text)
        self._write((click.style(line, fg=colour, bold=True) if colour and self._colour else line) + "\n")

    def _write(self, text: str) -> None:
        click.echo(text, nl=False, err=self._to_stderr, color=True)


def _details(application: ApplicationOutcome) -> list[str]:
    return [*_changes(application), *_error(application)]


def _error(application: ApplicationOutcome) -> list[str]:
    return [line for line in (application.error or application.exception or "").split("\n") if line]


def _changes(application: ApplicationOutcome) -> Iterator[str]:
    yield from (f"Changed {phrases.change(each)}" for each in application.changes[:_CHANGES_SHOWN])
    if len(application.changes) > _CHANGES_SHOWN:
        yield f"and {len(application.changes) - _CHANGES_SHOWN} more changes"
