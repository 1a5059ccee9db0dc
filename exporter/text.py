"""Words for numbers and times, and text that is safe to show."""

import re

from exporter.errors import UserError

_SECONDS = {"y": 31_536_000, "w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_DURATION_PART = r"(\d+(?:\.\d+)?|\.\d+)(ms|[ywdhms])"
_BYTES = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}


def parse_duration(text: str, longest: str = "1w") -> float:
    """Seconds, from Prometheus's notation."""
    if not re.fullmatch(f"(?:{_DURATION_PART})+", text.strip()):
        raise UserError(f"{text!r} is not a duration; write it with a unit, such as 2s, 500ms or 1m30s")
    if not _SECONDS["ms"] <= _seconds(text) <= _seconds(longest):
        raise UserError(f"{text!r} is out of range; it must be from 1ms to {longest}")
    return _seconds(text)


def _seconds(text: str) -> float:
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_DURATION_PART, text))


def parse_size(text: str) -> int:
    """The bytes in text such as 64MiB or 500kB. Raises UserError for anything else."""
    match = re.fullmatch(r"([1-9]\d{0,10}) ?([kmg]i?b|b)?", text.strip().lower())
    if not match:
        raise UserError(f"{text!r} is not a size, such as 64MiB")
    return int(match[1]) * _BYTES[match[2] or "b"]


def duration(seconds: float) -> str:
    """Rounded down to what a person cares about: 42s, 4m, 2h5m, 3d4h."""
    minutes, seconds = divmod(max(0, int(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d{hours}h" if hours else f"{days}d"
    if hours:
        return f"{hours}h{minutes}m" if minutes else f"{hours}h"
    return f"{minutes}m" if minutes else f"{seconds}s"


def lasted(seconds: float, at_least: bool = False) -> str:
    """Empty for what has only just been seen."""
    return ("at least " if at_least else "") + duration(seconds) if seconds >= 1 else ""


def printable(text: str) -> str:
    """One line that cannot steer a terminal: anything unprintable is spelled out, as in `\\x1b`."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
