"""Finds the error in one of Ray's messages."""

from typing import NamedTuple

_LONGEST_ERROR = 500


class Error(NamedTuple):
    text: str
    exception: str | None  # its class, without the module; None if the message holds no traceback


def find_error(message: str) -> Error | None:
    """`message` is already redacted."""
    line = message.strip().rpartition("\n")[2].strip()[:_LONGEST_ERROR]
    name = line.partition(":")[0].rpartition(".")[2]
    return Error(line, name if name.isidentifier() and "\n" in message else None) if line else None
