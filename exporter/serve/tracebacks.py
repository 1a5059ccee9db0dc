"""Finds the error in one of Ray's messages."""

import re
from typing import NamedTuple

from exporter.serve.error_text import installer_error, summarize, without_advice
from exporter.serve.process_list import without_process_list
from exporter.serve.redaction.words import is_jumbled

_LONGEST_ERROR = 500
_LONGEST_CLASS = 64
_LONGEST_LINE = 4000

_CHAIN_LINKS = (
    "\nThe above exception was the direct cause of the following exception:\n",
    "\nDuring handling of the above exception, another exception occurred:\n",
)
_GROUP_BORDER = re.compile(r" +\+(-\+)?-{16}")
_GROUP_MARGIN = re.compile(r"^ +\| ?")
_GROUP_HEADER = re.compile(r"\(\d+ sub-exceptions?\)$")
_FRAME = re.compile(r'  File "(.*)", line (\d+)')
# Ray puts this in the place of "Traceback (most recent call last):".
_TASK_HEADER = re.compile(r"\(\) \(pid=\d+, ip=")
# As in "ray.exceptions.RayTaskError(ValueError): text" or "app.build.<locals>.Refused".
_EXCEPTION = re.compile(r"(?:(?:\w+|<locals>)\.)*([^\W\d]\w*)(?:\([\w.]+\))?(?::(?: |$)|$)")
_NAMED_LIKE_EXCEPTION = re.compile(r"(?:\w+\.)*(?:[A-Z]\w*)?(?:Error|Exception)(?::|$)")
# What Ray gives when the replica's process ends in its constructor: the repr of its own exception.
_EXCEPTION_REPR = re.compile(r"""([A-Z]\w*(?:Error|Exception))\((?:error_message: )?(["']?)(.*)""")
_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\'": "'", '\\"': '"'}
_INTRODUCTION = re.compile(
    r"^(Exception when allocating|Health check for|Deployment actor) .{0,400}?(?:\)|'|failed): "
)
_SETUP_TIMEOUT = re.compile(r"Failed to install runtime_env within the timeout of \d+ seconds\.")


class Error(NamedTuple):
    """What went wrong, in one line."""

    text: str
    exception: str | None  # its class, without the module; None if the message names no exception


def find_error(message: str) -> Error | None:
    """The exception that ended the traceback, or else the telling sentence. `message` is redacted."""
    message = without_process_list(message).replace("\r\n", "\n")
    last_link = max(message.rfind(link) for link in _CHAIN_LINKS)
    lines = _lines(message[max(last_link, 0) :])
    error = _in_group(lines) or _after_frames(lines)
    if error is None:
        lines = _lines(message)
        error = _after_frames(lines) or _without_traceback(lines)
    if error is None:
        return None
    text = error.text
    if error.exception == "TimeoutError" and (timeout := _SETUP_TIMEOUT.search(message)):
        text = f"TimeoutError: {timeout[0]}"
    if len(text) > _LONGEST_ERROR:
        text = text[: _LONGEST_ERROR - 1].rstrip() + "…"
    return Error(text, error.exception and error.exception[:_LONGEST_CLASS])


def _lines(text: str) -> list[str]:
    return [line[:_LONGEST_LINE] for line in text.split("\n")]


def _in_group(lines: list[str]) -> Error | None:
    """The exceptions inside an exception group, under the class of the first."""
    if not any("+-+-" in line and _GROUP_BORDER.match(line) for line in lines):
        return None
    members: list[list[str]] = []
    for line in lines:
        if _GROUP_BORDER.match(line):
            members.append([])
        elif members and _GROUP_MARGIN.match(line):
            members[-1].append(_GROUP_MARGIN.sub("", line))
    found = [_after_frames(member) or _exception_at(member, 0) for member in members if member]
    errors = [error for error in dict.fromkeys(found) if error and not _GROUP_HEADER.search(error.text)]
    return Error("; ".join(error.text for error in errors), errors[0].exception) if errors else None


def _after_frames(lines: list[str]) -> Error | None:
    """The exception under the last frames. Where Ray wraps one traceback in another, that is the inner."""
    below = None  # the nearest line that is not indented
    for number in reversed(range(len(lines))):
        line = lines[number]
        frame = _FRAME.match(line)
        if below is not None and (frame or _is_header(line)):
            if error := _exception_at(lines, below):
                if frame and error.exception in ("SyntaxError", "IndentationError", "TabError"):
                    return _with_place(error, frame)
                return error
            below = None
        if line and not line[0].isspace():
            below = number
    return None


def _is_header(line: str) -> bool:
    if line[:1].isspace():
        return False
    return line.endswith("Traceback (most recent call last):") or bool(_TASK_HEADER.search(line))


def _with_place(error: Error, frame: re.Match[str]) -> Error:
    return error._replace(text=f"{error.text} ({frame[1].rpartition('/')[2]}, line {frame[2]})")


def _exception_at(lines: list[str], number: int) -> Error | None:
    line = lines[number]
    match = _EXCEPTION.match(line)
    if not match:
        return None
    name = match[0].rstrip(": ")
    # The class goes on /metrics, so a word of free text must not pass for one.
    if "." not in name and (name.isupper() or name.islower() or is_jumbled(name)):
        return None
    if name == match[0]:  # it has no text, so what follows is a note
        return Error(name, match[1])
    body = [line[match.end() :], *lines[number + 1 :]]
    if output := installer_error(body):
        return Error(output, match[1])
    text = summarize(body)
    return Error(f"{name}: {text}" if text else name, match[1])


def _without_traceback(lines: list[str]) -> Error | None:
    lines = [line for line in lines if line.strip()]
    if not lines:
        return None
    if len(lines) > 1 and lines[0].rstrip().endswith(("Error:", "exception:", "failed:")):
        del lines[0]
    if _is_header(lines[0]):  # of a traceback that is cut short, or that ends in no exception
        lines = [line for line in lines[1:] if not line[0].isspace()] or lines[-1:]
    lines[0] = _INTRODUCTION.sub("", lines[0].strip()) or lines[0]
    if shown := _EXCEPTION_REPR.match(lines[0]):
        return _from_repr(*shown.groups())
    for number in reversed(range(len(lines))):
        if _NAMED_LIKE_EXCEPTION.match(lines[number]) and not lines[number].startswith("Error:"):
            return _exception_at(lines, number)
    return Error(summarize(lines) or without_advice(lines[0]), None)


def _from_repr(name: str, quote: str, rest: str) -> Error:
    text = rest.removesuffix(")").removesuffix(quote)
    for escape, character in _ESCAPES.items():
        text = text.replace(escape, character)
    text = summarize(text.split("\n"))
    if not text and name in ("ActorDiedError", "RayActorError"):
        text = "the replica's actor died while it started, and Ray gives no traceback"
    return Error(f"{name}: {text}" if text else name, name)
