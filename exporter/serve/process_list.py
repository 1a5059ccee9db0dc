"""Ray's out-of-memory text lists the node's processes, whose command lines can hold anyone's secrets."""

import re

_START = re.compile(r"Top \d+ memory users:|The top \d+ memory consumers are:|PID(?:\t|\\t)MEM")
_END = re.compile(
    r"Refer to the documentation on how to address the out of memory|In addition, up to [\d.]+ GiB"
)


def without_process_list(text: str) -> str:
    """If the list's end cannot be found, all the rest goes: a command line can look like anything."""
    if "memory users:" not in text and "memory consumers" not in text and "MEM" not in text:
        return text
    kept = []
    position = 0
    while start := _START.search(text, position):
        kept.append(text[position : start.start()] + "[redacted: list of processes]\n")
        end = _END.search(text, start.end())
        position = end.start() if end else len(text)
    return "".join(kept) + text[position:]
