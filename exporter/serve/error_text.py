"""Picks, from the lines of an exception's text, what says what went wrong."""

import re
from collections.abc import Callable, Sequence

_MOST_LINES = 200

_BORDER = re.compile(r"[\W_]*$")
_HINT = re.compile(
    r"\(?(https?://\S+$|(hint|note|tip|help):|see |for (more|further|debugging|help)|refer to|to debug"
    r"|please (see|refer|check|visit|read|report)|check ?out|visit |learn more|read more|background on this"
    r"|important: please read|traceback \(most recent|file \"|(info|warning|error) \d{4}-\d\d-\d\d)",
    re.IGNORECASE,
)
# Sentences that Ray and PyTorch add to the line that tells. Each is the same whatever happened.
_ADVICE = re.compile(
    r"(This may be (due to|caused by)|This deployment will be|Use `ray status`|See (Serve )?controller logs"
    r"|Some common causes|There are some potential root causes|If the process was killed by the kernel"
    r"|\(\d\) |Consider increasing|If reserved (but unallocated )?memory is|See documentation for)"
)
_SENTENCE_END = re.compile(r"(?<=[.!?]) +")
_UNFINISHED = re.compile(r"([:,(\[{]|\b(the|an?|of|to|in|on|at|and|or|for|with|is|that|but|by|from))$")
_ONLY_A_STATUS = re.compile(r"\(?\d{3}\)?( (Client|Server) Error\.?)?( \(Request ID: [^)]*\))?")

_PYDANTIC = re.compile(r"\d+ validation errors? for ")
_PYDANTIC_DETAILS = re.compile(r" \[type=(\w+), input_value=(.*), input_type=[^\]]*\]$")
_GRPC_FIELD = re.compile(r"\s+(?:status|details) = (.*)")
_RAY_PREAMBLES = (
    "The actor died unexpectedly before finishing this task.",
    "Failed to set up runtime environment.",
    "Could not create the actor because its associated runtime env failed to be created.",
)
_ACTOR_FIELD = re.compile(r"\t(class_name|actor_id|pid|name|namespace|ip): ")

_INSTALLER = re.compile(r"Run cmd\[\d+\] failed|Failed to install conda environment")
# The first kind that the output has tells the most. \xd7 is the cross that pip and uv put before a failure.
_INSTALLER_ERRORS = (
    re.compile(r"ERROR: (?!.*for help visit)"),
    re.compile(r"[\w.]*[A-Z]\w*(Error|Exception|NotFound):"),
    re.compile(r"\xd7 "),
    re.compile(r"error: "),
)
_INSTALLER_CAUSE = re.compile(r"(?:[╰├]─[▶>]|cause:|Caused by:|-) (.*)")


def summarize(lines: Sequence[str]) -> str:
    """One line: the first, unless it only introduces the others."""
    lines = [line.rstrip() for line in lines[:_MOST_LINES]]
    for number, line in enumerate(lines):
        if not _BORDER.match(line) and not line.startswith("IMPORTANT: PLEASE READ"):
            return _reader_for(line)(lines[number:])
    return lines[0].strip() if lines else ""  # as in KeyError: '/'


def without_advice(line: str) -> str:
    """The line without the stock advice, and the pointers to links, that follow its first sentence."""
    first, *others = _SENTENCE_END.split(line.strip())
    kept = [each for each in others if not (_ADVICE.match(each) or (_HINT.match(each) and "://" in each))]
    return line.strip() if kept == others else " ".join([first, *kept])


def installer_error(lines: Sequence[str]) -> str | None:
    """What pip, uv or conda said, if these lines are Ray's report that it failed."""
    if not _INSTALLER.match(lines[0]):
        return None
    output = [line for line in lines[1:] if line.strip()]
    for kind in _INSTALLER_ERRORS:
        for number in reversed(range(len(output))):
            if kind.match(output[number].strip()):
                return _with_causes(output[number], output[number + 1 : number + _MOST_LINES])
    telling = [line.strip() for line in output if _tells(line) and not line.endswith(":")]
    return telling[-1] if telling else None


def _with_causes(line: str, following: Sequence[str]) -> str:
    text = without_advice(line).removeprefix("\xd7 ")
    cause_indent = None
    for each in following:
        indent = len(each) - len(each.lstrip())
        if _HINT.match(each.strip()):
            break
        if cause := _INSTALLER_CAUSE.match(each.strip()):
            text += (
                f", {cause[1]}"
                if cause_indent is not None
                else f"{'' if text.endswith(':') else ':'} {cause[1]}"
            )
            cause_indent = indent
        elif cause_indent is not None and indent > cause_indent:  # uv wraps its lines
            text += f" {each.strip()}"
        else:
            break
    return text


def _reader_for(first: str) -> Callable[[list[str]], str]:
    if _PYDANTIC.match(first):
        return _pydantic
    if "of RPC that terminated with:" in first:
        return _grpc
    if first.endswith(_RAY_PREAMBLES):
        return _ray
    if first.startswith(("while scanning", "while parsing", "while constructing")):
        return _yaml
    return _plain


def _tells(line: str) -> bool:
    return not (_BORDER.match(line) or _HINT.match(line.strip()))


def _plain(lines: list[str]) -> str:
    text = without_advice(lines[0])
    is_list = text.endswith((":", "(", "[", "{")) or bool(_ONLY_A_STATUS.fullmatch(text))
    taken = 0
    for line in lines[1:]:
        if not line and not taken and is_list:
            continue
        if not _tells(line) or not (is_list or _UNFINISHED.search(text[-8:])):
            break
        # The items of a list are indented or bulleted. Any other line ends what the first began.
        is_list = is_list and line.startswith((" ", "\t", "- ", "* "))
        text += " " + without_advice(line)
        taken += 1
    return text


def _pydantic(lines: list[str]) -> str:
    problems = []
    field = ""
    for line in filter(_tells, lines[1:]):
        if not line.startswith(" "):
            field = f"{line}: "
            continue
        problem = line.strip()
        if details := _PYDANTIC_DETAILS.search(problem):
            kind, value = details.groups()
            problem = problem[: details.start()] + ("" if kind == "missing" else f" (input_value={value})")
        problems.append(field + problem)
        field = ""
    if field and not problems:  # a validator's text of several lines
        problems.append(field.removesuffix(": "))
    return f"{lines[0]}: {'; '.join(problems)}" if problems else lines[0]


def _grpc(lines: list[str]) -> str:
    fields = [field[1].strip('"') for line in lines[1:4] if (field := _GRPC_FIELD.match(line))]
    return ": ".join(filter(None, fields)) or lines[0]


def _ray(lines: list[str]) -> str:
    """Ray begins with stock sentences and the actor's ids, and then gives the reason."""
    rest = [
        line for line in lines[1:] if line and line not in _RAY_PREAMBLES and not _ACTOR_FIELD.match(line)
    ]
    if not rest:
        return lines[0]
    detail = [line.strip() for line in rest[1:2] if line.startswith("\t")]
    reason = " ".join([_plain(rest), *detail])
    return f"{lines[0]} {reason}" if "runtime environment" in lines[0] else reason


def _yaml(lines: list[str]) -> str:
    return " ".join(line.strip() for line in lines if _tells(line) and not line.startswith("    "))
