"""Finds what looks like a credential, in text about which nothing else is known.

No pattern crosses a line, and each reads a character a bounded number of times.
"""

import re
from collections.abc import Iterator

from exporter.serve.redaction.words import WORD, is_jumbled, is_ordinary, suggests_credential

Span = tuple[int, int]

_URL = re.compile(r"(?:://|url: /)\S+")  # requests reports "with url: /path?query"
_HOST_AND_PORT = re.compile(r"(\[.*\]|[^:]*)(:\d+)?")
_QUERY = re.compile(r"""\?([^'"]*[^'".,:)])""")
_PREFIXED_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:(?:sk|pk|rk|hf|gh[pousr]|github_pat|gsk|npm|r8|whsec|shpat|dckr_pat|lsv2)[_-]"
    r"|(?:gl(?:pat|dt|rt|cbt)|xox[a-z]|xapp|pypi|nvapi|xai|pplx)-|(?:ya29|SG|hvs)\.|AKIA|ASIA|AIza|dapi)"
    r"([\w-]{8,}(?:\.[\w-]{16,})*)",
    re.ASCII,
)
_JWT = re.compile(r"eyJ[\w-]{8,}(?:\.[\w-]+)*", re.ASCII)
_SCHEME_AND_TOKEN = re.compile(r"(?:[Bb]earer|BEARER|Basic)(?: +|%20)([\w.~+/=-]{4,})")
_LONG_WORD = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{24,}")
_MANGLED_SYMBOL = re.compile(r"_Z\w+")
_CREDENTIAL_HINT = re.compile(r"pass|pw|secret|token|key|auth|cred|cookie|sig|jwt")
_KEY = re.compile(r"""(?<![\w-])(?:([\w-]+)\\?["']?(?:=(?!=)| = |: ?)|(--[\w-]+)(?: +|', '))""")
_VALUE = re.compile(
    r"""b?(\\?["'])((?:\\.|[^\\\n])*?)(?:\1|$)"""
    r"""|((?:(?:Bearer|Basic|Token) +)?[^\s"'](?:[^\s&;]|[&;](?![\w ]{1,40}=|\s|$))*)""",
    re.MULTILINE,
)
_CODE = re.compile(r"(self|os|args|config|settings|cfg)\.[\w.]+|[A-Za-z_][\w.]*[(\[].*|[<{$*\[(-].*")
_NO_VALUE = re.compile(
    r"none|null|true|false|str|required|missing|expired|invalid|empty|unset|denied|failed|unknown|revoked",
    re.IGNORECASE,
)


def lookalikes(text: str) -> Iterator[Span]:
    """Where the text has a credential, by its form or by the key before it."""
    yield from url_secrets(text)
    yield from tokens(text)
    yield from _assigned_values(text)


def url_secrets(text: str) -> Iterator[Span]:
    """The credentials and the query of each URL."""
    for match in _URL.finditer(text):
        if query := _QUERY.search(text, *match.span()):
            yield query.span(1)
            yield from (later.span(1) for later in _QUERY.finditer(text, query.end(), match.end()))
        # Without spaces, as in JSON, one match can hold several URLs.
        position = match.start()
        for number, url in enumerate(match[0].split("://")):
            if number and (length := credentials_length(url)):
                yield position, position + length
            position += len(url) + len("://")


def credentials_length(url: str) -> int:
    """How much of a URL, given without its scheme, is a user and a password."""
    authority = url.partition("/")[0]
    if "@" in authority:
        return authority.rindex("@")
    if "@" in url and not _HOST_AND_PORT.fullmatch(authority):
        return url.index("@")  # the password has a slash in it
    return 0


def tokens(text: str) -> Iterator[Span]:
    """What is a credential by its form alone."""
    for match in _PREFIXED_TOKEN.finditer(text):
        if any(len(word) >= 8 and not _is_lower_case_name(word) for word in WORD.findall(match[1])):
            yield match.span()
    yield from (match.span() for match in _JWT.finditer(text))
    for match in _SCHEME_AND_TOKEN.finditer(text):
        if not is_ordinary(match[1].rstrip(".")):
            yield match.span(1)
    # An undefined C++ symbol is as jumbled as a key, and is the whole point of its error.
    without_symbols = _MANGLED_SYMBOL.sub(_blank_symbol, text) if "symbol" in text else text
    for match in _LONG_WORD.finditer(without_symbols):
        if _is_random_key(match[0]):
            yield match.span()


def _blank_symbol(match: re.Match[str]) -> str:
    is_symbol = match.string.endswith("symbol: ", 0, match.start())
    return " " * len(match[0]) if is_symbol else match[0]


def _is_lower_case_name(word: str) -> bool:
    return word.islower() and is_ordinary(word)  # as in hf_transfer


def _is_random_key(text: str) -> bool:
    """Ids and hashes, which say much in an error, have letters of one case."""
    pieces = text.split("/")
    mixed = sum(
        len(piece) for piece in pieces if piece.lower() != piece != piece.upper() and is_jumbled(piece)
    )
    return mixed >= 20 and mixed >= len(text) / 2


def _assigned_values(text: str) -> Iterator[Span]:
    """As in password=x, 'api_key': 'x' and --token x."""
    offset = 0
    for line in text.split("\n"):
        if _CREDENTIAL_HINT.search(line.lower()):
            yield from ((offset + start, offset + end) for start, end in _assigned_in_line(line))
        offset += len(line) + 1


def _assigned_in_line(line: str) -> Iterator[Span]:
    position = 0
    while key := _KEY.search(line, position):
        position = key.end()
        name = key[1] or key[2]
        if not (_CREDENTIAL_HINT.search(name.lower()) and suggests_credential(name)):
            continue
        if key[0].endswith("', '"):
            position -= 1
        if value := _VALUE.match(line, position):
            position = value.end()
            if span := _secret_value(key, value):
                yield span


def _secret_value(key: re.Match[str], value: re.Match[str]) -> Span | None:
    name = (key[1] or key[2]).lower()
    quoted = value[1] is not None
    text = value[2] if quoted else value[3].rstrip(",.)]}'\"")
    start = value.start(2 if quoted else 3)
    if not WORD.search(text) or _NO_VALUE.fullmatch(text):
        return None
    words = WORD.findall(text)
    plain = all(map(is_ordinary, words))
    if plain and name in ("key", "keys", "tokens", "signature", "pass"):
        return None  # as in "missing key: 'model'"
    if not quoted and plain:
        if _CODE.fullmatch(text) or (text.isidentifier() and "_" in text and suggests_credential(text)):
            return None  # a line of source code, as in token=os.environ[...] and token=hf_token
        if text.lower() == name:
            return None
        sentence_goes_on = value.string[value.end() : value.end() + 2].strip().isalpha()
        if "=" not in key[0] and text.isalpha() and (sentence_goes_on or "pass" not in name):
            return None  # as in "invalid token: signature has expired"
    return start, start + len(text)
