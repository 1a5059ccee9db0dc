"""What the Serve controller's log says of a replica that it stopped."""

import contextlib
import json
import re

# A record has a line of its own, and then perhaps a traceback. The log can also be JSON lines.
_RECORD_START = re.compile(r'^(?=1?(?:DEBUG|INFO|WARNING|ERROR|CRITICAL) \d{4}-|1?\{")', re.MULTILINE)


class ControllerLog:
    """The log's last lines."""

    def __init__(self, text: str) -> None:
        self._records = [_plain(record).partition("\n") for record in _RECORD_START.split(text)]

    def why_stopped(self, replica: str) -> tuple[str, str | None]:
        """The cause, and the traceback if there is one."""
        records = [(line, rest) for line, _, rest in self._records if _mentions(line, replica)]
        lines = "\n".join(line for line, _ in records)
        for line, rest in reversed(records):
            if "the replica will be stopped" in line:  # its reconfigure raised
                return "crashed", rest
            if "crashed, marking it unhealthy" in line:
                return "crashed", None
            if "temporarily unavailable after" in line:
                return "unknown", None
            if "failed health check, stopping it" not in lines:
                continue  # a check may fail once, and the replica go on
            if "Health check for" in line:
                return "health_check", f"{line.partition(' failed: ')[2]}\n{rest}"
            if "Didn't receive health check response" in line:
                return "health_check", None
        if "failed health check, stopping it" in lines:
            return "unknown", None
        if "draining node" in lines:
            return "drained", None
        return "stopped" if "Stopping " in lines else "unknown", None


def _mentions(line: str, replica: str) -> bool:
    return replica in line and bool(re.search(rf"['\s]{re.escape(replica)}['\s,.]", line))


def _plain(record: str) -> str:
    with contextlib.suppress(ValueError, RecursionError, LookupError, TypeError):
        fields = json.loads(record.removeprefix("1"))  # Ray 2.9 puts a status byte before the log
        return f"{fields['message']}\n{fields.get('exc_text') or ''}"
    return record
