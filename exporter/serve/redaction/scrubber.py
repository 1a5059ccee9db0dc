"""Puts a mark in the place of each secret in a text."""

import re
from collections.abc import Iterable

from exporter.serve.process_list import without_process_list
from exporter.serve.redaction.configs import Place, Secret, secrets_in
from exporter.serve.redaction.index import Found, SecretIndex
from exporter.serve.redaction.lookalikes import lookalikes
from exporter.serve.redaction.words import WORD, is_ordinary

_FEWEST_LINES_REMEMBERED = 512

_ESCAPE_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[@-Z\\-_])")
_CONTROL_CHARACTERS = dict.fromkeys([*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0)])
_MARK = re.compile(r"\[redacted(?:: [^\]\n]{1,100})?\]")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:(?:\s|\\+[nr]|\|)*"
    r"(?:[A-Za-z0-9+/=]{16,}|\[redacted[^\]\n]{0,100}\]|(?:Proc-Type|DEK-Info): [\w,-]+))*"
    r"(?:[\s\\A-Za-z0-9+/=|]{0,40}-----END [A-Z ]{0,50}-----)?"
)
_REFUSED_INPUT = re.compile(r"input_value=(.{0,400}?)(?=, input_type=)")
# A string in a repr, with its key if it has one. A colon after it makes it a key itself.
_STRING_IN_A_REPR = re.compile(r"""(?:(?:'(\w+)': |\b(\w+)=)\[?)?('[^']*'|"[^"]*")(:?)""")
# The words of Python and Ray that give a message its structure. A password "line" or "ray" leaves them alone.
_STRUCTURE = re.compile(
    r"""^[ |]*File\ ".*",\ line\ \d+.*
    | ^[ |]*(?:\w+\.)*(?:[A-Z]\w*)?(?:Error|Exception|Group|Exit|Interrupt|Timeout)(?::|$)
    | Traceback\ \(most\ recent\ call\ last\): | ray::[^\s(]{1,400}\(\)\ \(pid=\d+,\ ip=
    | The\ above\ exception\ was\ the\ direct\ cause\ of\ the\ following\ exception:
    | During\ handling\ of\ the\ above\ exception,\ another\ exception\ occurred:
    | ^(?:The\ deployment|A\ replica)\ failed\ to\ start | \[type=\w+,\ input_value= | ,\ input_type=""",
    re.VERBOSE | re.MULTILINE,
)
# Until Ray hashed them, a downloaded package's folder was its URL, credentials and all.
_FOLDER_OF_A_URL = re.compile(r'/(?:https?|s3|gs|azure|abfss|file)_[^/"\n]*')


def mark(setting: str | None) -> str:
    """What stands in the place of a secret."""
    return f"[redacted: {setting}]" if setting else "[redacted]"


class Scrubber:
    """Takes the secrets that it was given, and whatever looks like one, out of text. Not thread-safe."""

    def __init__(self, secrets: Iterable[Secret] = ()) -> None:
        self._index = SecretIndex()
        # Hashes of lines that had no secret. From one poll to the next, few lines of a traceback change.
        self._clean_lines: set[int] = set()
        self.lines_remembered = _FEWEST_LINES_REMEMBERED
        self.add(secrets)

    def add(self, secrets: Iterable[Secret]) -> None:
        """Makes these known too."""
        plain = (
            each if each.text.isprintable() else each._replace(text=_plain(each.text)) for each in secrets
        )
        if self._index.add(plain):
            self._clean_lines.clear()

    def scrub(self, text: str) -> str:
        """The text without secrets, terminal codes and control characters."""
        lines = without_process_list(_plain(text)).split("\n")
        if len(self._clean_lines) > max(self.lines_remembered, _FEWEST_LINES_REMEMBERED):
            self._clean_lines.clear()
        unseen = [line for line in dict.fromkeys(lines) if hash(line) not in self._clean_lines]
        marked = {}
        if unseen:
            for line, result in zip(unseen, self._with_marks("\n".join(unseen)).split("\n"), strict=True):
                if result == line:
                    self._clean_lines.add(hash(line))
                else:
                    marked[line] = result
        text = "\n".join([marked.get(line, line) for line in lines] if marked else lines)
        if "PRIVATE KEY" in text:
            text = _PRIVATE_KEY.sub(lambda key: _first_mark(key[0]), text)
        if "input_value=" in text:
            text = _without_refused_secrets(text)
        return text

    def _with_marks(self, text: str) -> str:
        found = list(self._index.find(text))
        if found:
            found = _outside_structure(text, found)
        found += [Found(start, end, None, False) for start, end in lookalikes(text)]
        pieces = []
        position = 0
        for start, end, setting in _merged(found):
            pieces += [text[position:start], mark(setting)]
            position = end
        return "".join(pieces) + text[position:]


def _plain(text: str) -> str:
    if "\x1b" in text:
        text = _ESCAPE_CODE.sub("", text)
    return text.translate(_CONTROL_CHARACTERS)


def _outside_structure(text: str, found: list[Found]) -> list[Found]:
    """Leaves out ordinary words that are part of a frame, a header or an exception's class."""
    if not any(each.is_ordinary for each in found):
        return found
    is_structure = bytearray(len(text))
    for match in _STRUCTURE.finditer(text):
        is_structure[match.start() : match.end()] = b"\x01" * len(match[0])
    for match in _FOLDER_OF_A_URL.finditer(text):
        is_structure[match.start() : match.end()] = bytes(len(match[0]))
    kept = []
    for each in found:
        start = is_structure.find(0, each.start, each.end) if each.is_ordinary else each.start
        if start > each.start:  # it begins in the structure, which stays
            word = WORD.search(text, start, each.end)
            start = word.start() if word else -1
        if start >= 0:
            kept.append(each._replace(start=start))
    return kept


def _merged(found: list[Found]) -> list[tuple[int, int, str | None]]:
    merged: list[tuple[int, int, str | None]] = []
    for start, end, setting, _ in sorted(found, key=lambda each: (each.start, -each.end)):
        if merged and start <= merged[-1][1]:
            first, last, name = merged[-1]
            merged[-1] = first, max(end, last), name or setting
        else:
            merged.append((start, end, setting))
    return merged


def _first_mark(text: str) -> str:
    named = [each for each in _MARK.findall(text) if each != mark(None)]
    return named[0] if named else mark(None)


def _without_refused_secrets(text: str) -> str:
    """pydantic quotes the value that it refuses, which may come from the environment, not the config."""
    lines = text.split("\n")
    field = ""
    for number, line in enumerate(lines):
        if refused := _REFUSED_INPUT.search(line):
            value = refused[1]
            rest = line[refused.end() :]
            if not _is_harmless(value, field):
                value = _first_mark(value)
            # In a repr the whole error is on one line, and no field can be told.
            rest = _REFUSED_INPUT.sub(lambda later: f"input_value={_first_mark(later[1])}", rest)
            lines[number] = line[: refused.start(1)] + value + rest
        elif not line.lstrip(" |").startswith("For further information"):
            field = line.strip(" |")
    return "\n".join(lines)


def _is_harmless(value: str, field: str) -> bool:
    if "..." in value:  # pydantic cut out the middle, and with it perhaps the key that would tell
        return False
    place = Place(is_free_form=True).inside(field)
    if value[:1] in ("'", '"'):
        return not any(secrets_in(value[1:-1], place))
    if place.is_credential:
        return value in ("None", "{}", "[]")
    unmarked = _MARK.sub("", value)
    for key, argument, string, colon in _STRING_IN_A_REPR.findall(unmarked):
        if not colon and any(secrets_in(string[1:-1], place.inside(key or argument or field))):
            return False
    return all(len(word) < 6 or word.isdigit() or is_ordinary(word) for word in WORD.findall(unmarked))
