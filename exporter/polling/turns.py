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


def next_turn() -> contextlib.AbstractContextManager[bool]:
    """Goes ahead of the line, so that a scrape does not share the processor with all that is in it."""
    return _first_place


def crowded() -> bool:
    """Whether another poll would only make the line longer."""
    return len(_in_line) > _CROWD
