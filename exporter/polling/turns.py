"""Answers take turns to be worked through.

Python runs one thread at a time anyway. When a thousand answers come at once, they wait here, asleep,
rather than for the interpreter, where a scrape would wait among them.
"""

import contextlib
import threading
from collections.abc import Iterator

_LARGE = 2**20  # bytes; such answers have a line of their own, so that they hold up no small one
_CROWD = 1

_small_answers, _large_answers = threading.Lock(), threading.Lock()
_in_line: list[int] = []  # the size of each answer


@contextlib.contextmanager
def turn(size: int) -> Iterator[None]:
    """For the work on an answer of that size. It must wait for neither network nor disk."""
    _in_line.append(size)
    try:
        with _large_answers if size > _LARGE else _small_answers:
            yield
    finally:
        _in_line.remove(size)


def crowded() -> bool:
    """Whether another poll would only make the line longer."""
    return len(_in_line) > _CROWD
