"""Finds known secrets in text: whole, in part or respelt, at a cost that does not grow with their number.

Secrets and text are both folded: one byte for each character, in lower case, and with all punctuation alike.
That undoes most respelling, such as the folder that Ray names after a URL. The index holds windows of 8 such
bytes, and each stretch of text that its windows cover is a quotation, unless it is only ordinary words.
"""

import base64
import json
import re
import string
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote, quote_plus

from exporter.serve.redaction.configs import Secret
from exporter.serve.redaction.words import WORD, is_ordinary

_WINDOW = 8
_SHORTEST_CREDENTIAL = 3
_SHORTEST_WORD = 4  # of a value that is one word, and no credential
# Other values, and the two ends of any, count from this length. Each that is short costs a search of its own.
_SHORTEST_PIECE = 6
_MOST_PIECES = 200
# Ordinary words in a row that are this long are no coincidence.
_LONG_QUOTATION = 20
# Past this many (ten times as many for a credential), a secret's windows lie end to end, which keeps
# the index small. Its whole, its start and its end are still found.
_MOST_OVERLAPPING_WINDOWS = 4000

_GAP = ord("_")
_ALPHANUMERIC = frozenset(string.ascii_letters + string.digits)
_FOLD = bytes(
    byte if byte > 127 else ord(chr(byte).lower()) if chr(byte).isalnum() else _GAP for byte in range(256)
)
_AS_IN_A_FOLDER = str.maketrans("/:@+.", "_____")
_NEVER_ESCAPED = re.compile(r"[A-Za-z0-9_.-]*")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_ELLIPSIS = re.compile(r"\.{3,}|…|\*{2,}")
_ESCAPE = re.compile(r"\\[nrt]|%[0-9A-F]{2}")
_ENDS_WITH_ESCAPE = re.compile(f"({_ESCAPE.pattern})$")


class Found(NamedTuple):
    """Where a secret is in a text."""

    start: int
    end: int
    setting: str | None
    is_ordinary: bool  # so it may be there by chance


class SecretIndex:
    """The secrets of one application."""

    def __init__(self) -> None:
        self._secrets: set[Secret] = set()
        self._windows: dict[int, Secret] = {}
        self._shared_windows: set[int] = set()
        self._whole: dict[bytes, Secret] = {}  # those that are too short for a long quotation
        self._short: dict[str, Secret] = {}  # what is too short for a window
        self._words: dict[str, Secret] = {}  # as short, but looked up, so that there can be thousands
        self._starts: dict[bytes, Secret] = {}
        self._ends: dict[bytes, Secret] = {}

    def add(self, secrets: Iterable[Secret]) -> bool:
        """Returns whether any was new."""
        new = set(secrets) - self._secrets
        self._secrets |= new
        for secret in sorted(new, key=lambda each: (not each.is_credential, len(each.text), each)):
            if len(secret.text) >= (_SHORTEST_CREDENTIAL if secret.is_credential else _WINDOW):
                self._add(secret)
            else:
                self._add_short_value(secret)
        return bool(new)

    def find(self, text: str) -> Iterator[Found]:
        """Every quotation. None crosses a line, and they may overlap."""
        if not self._secrets:
            return
        folded = _fold(text)
        for start, end, windows in self._stretches(text, folded):
            yield from self._quotations(text, folded, start, end, windows)
        yield from self._short_secrets(text)
        yield from self._beside_ellipses(text, folded)

    def _add(self, secret: Secret) -> None:
        room = _MOST_OVERLAPPING_WINDOWS * (10 if secret.is_credential else 1) - len(self._windows)
        overlap = len(secret.text) < room
        for line in secret.text.split("\n"):
            self._add_spelling(line.strip(), secret, overlap)
        for spelling in _escaped(secret.text):
            self._add_spelling(spelling, secret, overlap=False)
        for spelling in _in_base64(secret.text, 3 if overlap else 1):
            self._add_spelling(spelling, secret, overlap=False)
        if overlap and " " not in secret.text:
            folded = _fold(secret.text)
            for length in range(_SHORTEST_CREDENTIAL, _WINDOW):
                self._starts.setdefault(folded[:length], secret)
                self._ends.setdefault(folded[-length:], secret)
            for piece in (secret.text[:_SHORTEST_PIECE], secret.text[-_SHORTEST_PIECE:]):
                if piece.isalnum() and not is_ordinary(piece) and not _is_phrase(secret.text[:200]):
                    self._add_piece(piece, secret)

    def _add_short_value(self, secret: Secret) -> None:
        text = secret.text
        is_word = bool(WORD.fullmatch(text))
        if is_word and len(text) >= _SHORTEST_WORD:
            self._words.setdefault(text, secret)
        if len(text) >= _SHORTEST_PIECE and not (is_word and is_ordinary(text)):
            self._add_piece(text, secret)

    def _add_piece(self, piece: str, secret: Secret) -> None:
        if len(self._short) < _MOST_PIECES and "\n" not in piece:
            self._short.setdefault(piece, secret)

    def _add_spelling(self, spelling: str, secret: Secret, overlap: bool) -> None:
        folded = _fold(spelling)
        core = folded.strip(b"_")
        if len(core) < _WINDOW or core.count(b"_") > len(core) / 2:
            is_whole = len(spelling) >= len(secret.text)
            if len(spelling) >= _WINDOW or (secret.is_credential and is_whole):
                self._short.setdefault(spelling, secret)
                self._short.setdefault(spelling.translate(_AS_IN_A_FOLDER), secret)
            if len(core) < _WINDOW:
                return
        if len(core) < _LONG_QUOTATION:
            self._whole.setdefault(core, secret)
        for window in _windows_of(core, overlap):
            if self._windows.setdefault(window, secret).setting != secret.setting:
                self._shared_windows.add(window)

    def _stretches(self, text: str, folded: bytes) -> Iterator[tuple[int, int, list[int]]]:
        """Each stretch of a line that windows cover, with those windows."""
        hits: list[tuple[int, int]] = []
        for offset in range(min(_WINDOW, len(folded))):
            usable = (len(folded) - offset) // _WINDOW * _WINDOW
            # Read as integers, the windows are looked up with no loop in Python.
            windows = memoryview(folded)[offset : offset + usable].cast("Q")
            if not self._windows.keys().isdisjoint(windows):
                hits += [
                    (offset + n * _WINDOW, each) for n, each in enumerate(windows) if each in self._windows
                ]
        start = end = 0
        covering: list[int] = []
        for position, window in sorted(hits):
            if covering and position > end:
                yield from _by_line(text, start, end, covering)
                covering = []
            if not covering:
                start = position
            covering.append(window)
            end = position + _WINDOW
        if covering:
            yield from _by_line(text, start, end, covering)

    def _quotations(
        self, text: str, folded: bytes, start: int, end: int, windows: list[int]
    ) -> Iterator[Found]:
        stretch = folded[start:end]
        start, end = end - len(stretch.lstrip(b"_")), start + len(stretch.rstrip(b"_"))
        if end - start < _WINDOW - 2:
            return
        own = [window for window in windows if window not in self._shared_windows] or windows
        secret = (
            self._whole.get(folded[start:end])
            or Counter(map(self._windows.__getitem__, own)).most_common(1)[0][0]
        )
        outer_start, outer_end = _word_start(text, start), _word_end(text, end)
        words = WORD.findall(text, outer_start, outer_end)
        is_odd = not text[start:end].isascii() or not all(map(is_ordinary, words))
        if is_odd or _is_in_odd_word(text[start:end], secret):
            yield Found(*_with_punctuation(text, outer_start, outer_end, secret), secret.setting, False)
            return
        # Only whole words count: "production" is not quoted in "reproduction".
        if outer_start < start:
            following = WORD.search(text, _word_end(text, start), end)
            start = following.start() if following else end
        if outer_end > end:
            end = start + len(folded[start : _word_start(text, end)].rstrip(b"_"))
        if end - start >= _WINDOW and _is_quotation(text, folded, start, end, secret):
            yield Found(*_with_punctuation(text, start, end, secret), secret.setting, True)
        elif end - start >= _WINDOW:
            yield from self._whole_secrets(text, folded, start, end)

    def _whole_secrets(self, text: str, folded: bytes, start: int, end: int) -> Iterator[Found]:
        words = list(WORD.finditer(text, start, end))
        for number, first in enumerate(words):
            for last in words[number:]:
                if secret := self._whole.get(folded[first.start() : last.end()]):
                    yield Found(
                        *_with_punctuation(text, first.start(), last.end(), secret), secret.setting, True
                    )

    def _short_secrets(self, text: str) -> Iterator[Found]:
        for spelling, secret in (*self._short.items(), *self._words_in(text)):
            start = text.find(spelling)
            ordinary = start >= 0 and (len(spelling) < 5 or _is_phrase(spelling))
            while start >= 0:
                end = start + len(spelling)
                if not ordinary or _stands_alone(text, start, end):
                    yield Found(_word_start(text, start), _word_end(text, end), secret.setting, ordinary)
                start = text.find(spelling, end)

    def _words_in(self, text: str) -> list[tuple[str, Secret]]:
        if not self._words:
            return []
        words = {*WORD.findall(text), *WORD.findall(_ESCAPE.sub(" ", text))}
        return [(word, self._words[word]) for word in sorted(self._words.keys() & words)]

    def _beside_ellipses(self, text: str, folded: bytes) -> Iterator[Found]:
        """The few characters that are left in "sk-ab...wxyz"."""
        for ellipsis in _ELLIPSIS.finditer(text):
            before, after = ellipsis.span()
            for length in range(_SHORTEST_CREDENTIAL, _WINDOW):
                start, end = max(before - length, 0), after + length
                for secret, span in (
                    (self._starts.get(folded[start:before]), (start, before)),
                    (self._ends.get(folded[after:end]), (after, min(end, len(text)))),
                ):
                    if secret and _stands_alone(text, *span) and "\n" not in text[span[0] : span[1]]:
                        yield Found(*span, secret.setting, False)


def _fold(text: str) -> bytes:
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda match: chr(128 + ord(match[0]) % 128), text)
    return text.encode("latin-1").translate(_FOLD)


def _windows_of(folded: bytes, overlap: bool) -> Iterable[int]:
    last = len(folded) - _WINDOW
    pieces = [folded[start : start + _WINDOW] for start in (*range(0, last, 1 if overlap else _WINDOW), last)]
    if b"___" in folded:  # any text has runs of spaces and punctuation
        pieces = [piece for piece in pieces if piece.count(b"_") < _WINDOW - 1]
    return memoryview(b"".join(pieces)).cast("Q")


def _escaped(text: str) -> set[str]:
    """How tracebacks, JSON and URLs spell it, where that differs."""
    if _NEVER_ESCAPED.fullmatch(text):
        return set()
    raw = text.encode(errors="replace")
    once = {*_in_quotes(text), repr(raw)[2:-1]}
    twice = {spelling for each in once for spelling in _in_quotes(each)}
    return {*once, *twice, quote(raw, safe=""), quote(raw), quote_plus(raw)} - {text}


def _in_quotes(text: str) -> set[str]:
    # repr escapes a single quote only in a text that has a double one too.
    return {repr(text)[1:-1], repr(text + '"')[1:-2], json.dumps(text)[1:-1]}


def _in_base64(text: str, alignments: int) -> Iterator[str]:
    """Within a longer text, such as "user:password", the encoding depends on where the secret begins."""
    raw = text.encode(errors="replace")
    for skipped in range(alignments):
        whole_groups = raw[skipped : skipped + (len(raw) - skipped) // 3 * 3]
        if len(whole_groups) >= 6:
            yield base64.b64encode(whole_groups).decode()


def _by_line(text: str, start: int, end: int, windows: list[int]) -> Iterator[tuple[int, int, list[int]]]:
    lines = text[start:end].split("\n")
    share = len(windows) / (end - start)
    position = start
    for line in lines:
        first = int((position - start) * share)
        yield (
            position,
            position + len(line),
            windows[first : first + int(len(line) * share) + 1] or windows[-1:],
        )
        position += len(line) + 1


def _is_quotation(text: str, folded: bytes, start: int, end: int, secret: Secret) -> bool:
    """Whether these ordinary words come from the secret, though they may not be all of it."""
    if secret.is_credential or end - start >= _LONG_QUOTATION or not _is_phrase(secret.text[:200]):
        return True
    if _ELLIPSIS.match(text, end) or text.endswith(("...", "…"), 0, start):
        return True
    # A start or an end that breaks one of the secret's words was cut from it.
    piece = folded[start:end]
    head, tail = _fold(secret.text[: len(piece) + 1]), _fold(secret.text[-len(piece) - 1 :])
    return (head.startswith(piece) and head[-1] != _GAP) or (tail.endswith(piece) and tail[0] != _GAP)


def _is_in_odd_word(piece: str, secret: Secret) -> bool:
    """A piece of a random key can read like a word by chance."""
    piece = piece.lower()
    return any(piece in word.lower() and not is_ordinary(word) for word in WORD.findall(secret.text[:200]))


def _is_phrase(text: str) -> bool:
    """Such as a prompt, which shares words with any error."""
    return " " in text or all(map(is_ordinary, filter(None, re.split(r"[-_./:@\n]", text))))


def _with_punctuation(text: str, start: int, end: int, secret: Secret) -> tuple[int, int]:
    """Takes in the punctuation that the secret begins or ends with, which the index leaves out."""
    edge = secret.text[:_WINDOW]
    leading = edge[: len(edge) - len(edge.lstrip(string.punctuation))]
    edge = secret.text[-_WINDOW:]
    trailing = edge[len(edge.rstrip(string.punctuation)) :]
    if text.endswith(leading, 0, start):
        start -= len(leading)
    return start, end + len(trailing) if text.startswith(trailing, end) else end


def _word_start(text: str, position: int) -> int:
    """Looks no further than a word can be long, so that a text that is one huge word stays cheap."""
    limit = max(position - 64, 0)
    while position > limit and text[position - 1] in _ALPHANUMERIC and not _after_escape(text, position):
        position -= 1
    return position


def _word_end(text: str, position: int) -> int:
    word = WORD.match(text, position, position + 64)
    return word.end() if word else position


def _after_escape(text: str, position: int) -> bool:
    return bool(_ENDS_WITH_ESCAPE.search(text, max(position - 3, 0), position))


def _stands_alone(text: str, start: int, end: int) -> bool:
    """Not inside a word or a name: a password "get" leaves get_metadata alone."""
    joining = _ALPHANUMERIC if "_" in text[start:end] else _ALPHANUMERIC | {"_"}
    joined_before = text[start - 1 : start] in joining and not _after_escape(text, start)
    return not joined_before and text[end : end + 1] not in joining
