"""Answers take turns to be worked through.

Python runs one thread at a time anyway. When a thousand answers come at once, they wait here, asleep,
rather than for the interpreter, where a scrape would wait among them.
"""

import asyncio
import contextlib
import threading
import time
from collections.abc import AsyncIterator, Iterator

_LARGE = 2**20  # bytes; such answers have a line of their own, so that they hold up no small one
_CROWD = 1

_small_answers, _large_answers = threading.Lock(), threading.Lock()
_first_place = threading.Lock()  # only the head of the small answers' line ever waits for it, or a scrape
_in_line: list[int] = []  # the size of each answer


@contextlib.contextmanager
def turn(size: int) -> Iterator[None]:
    """For the work on an answer of that size. It must wait for neither network nor disk."""
    _in_line.append(size)
    try:
        if size > _LARGE:
            with _large_answers:
                yield
        else:
            with _small_answers, _first_place:
                yield
    finally:
        _in_line.remove(size)


class ScrapeTurns:
    """A scrape goes ahead of the line. Then the line gets as much time, so that scrapes cannot stop polls."""

    def __init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()
        self._not_before = 0.0

    @contextlib.asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        """For the work on one page. Like an answer's, it must not wait."""
        async with self._one_at_a_time:
            await asyncio.sleep(self._not_before - time.monotonic())
            with _first_place:
                began = time.monotonic()
                yield
                ended = time.monotonic()
            self._not_before = ended + (ended - began)


def crowded() -> bool:
    """Whether another poll would only make the line longer."""
    return len(_in_line) > _CROWD
