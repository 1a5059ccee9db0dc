"""Decides which values of a config are secrets, and which parts of them."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import unquote

from exporter.serve.redaction.lookalikes import credentials_length, lookalikes, tokens
from exporter.serve.redaction.vocabulary import is_known_word
from exporter.serve.redaction.words import (
    WORD,
    could_be_a_name,
    is_describing_key,
    is_ordinary,
    looks_generated,
    suggests_credential,
)

# Under these keys, at any depth, users put what they like. Everything else is in Ray's own schema.
_FREE_FORM = re.compile(r"env_vars|variables|user_config|run_options|(\w+_)?(kw)?args")
# Any other key of a runtime_env belongs to a plugin.
_RUNTIME_ENV_KEYS = re.compile(
    r"working_dir|py_modules|py_executable|pip|uv|conda|container|image_uri|config|excludes|java_jars|nsight"
    r"|worker_process_setup_hook|_\w+"
)
_LONGEST_SETTING = 80
_DEEPEST_NESTING = 4  # of values inside values, such as a URL in JSON in an option

_URL = re.compile(r"://([^\s\"']+)")
_ONLY_URL = re.compile(r"[\w+.:-]{1,40}://[^\s\"']*")
_PATH = re.compile(r"(~|\.{1,2})?/[\w./@:*-]*")
_PAIR = re.compile(
    r"""(?<![\w.-])(?:([\w.-]+)["']?(?: ?= ?(?!=)|: +|(?<=["']):)|(--[\w-]+) +(?![\w.-]+=|-))"""
    r"""("[^"\n]*"|'[^'\n]*'|\{[^{}\n]*\}(?=;|$)|(?:(?:Bearer|Basic|Token) +)?"""
    r"""(?:[^\s;&]|[;&](?![\w .-]{1,40}=|\s|$))+)"""
)
_NEXT_WORD = re.compile(r" [A-Za-z]+\b(?![\w.-]*[:=])")
_BETWEEN_PAIRS = re.compile(r"(?:[\s;&,]|-e\b|--env\b|export\b)*")
_SCHEME = re.compile(r"(?:bearer|basic|token|apikey) +(\S+)", re.IGNORECASE)
_PART = re.compile(r"""[^\s,;:=|&"'{}\[\]]+""")
_LOGIN = re.compile(r"^[\w.-]+:(?!//)([^\s@]+)@(?!sha256:)|(?:^| )(?:-u|--user) [A-Za-z][\w.@-]*:(\S+)")
_ARMOUR = re.compile(r"-----(?:BEGIN|END) [A-Z ]+-----")
_HASH = re.compile(r"[0-9a-f]{7,64}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_NAME = re.compile(r"[\w./:@+,=<>~*-]+( [\w./:@+,()-]+){0,3}")
_DESCRIBING_FORM = re.compile(
    r"""[-+]?\d{1,19}(\.\d+)*(e[-+]?\d+)?(,\ ?\d{1,5})*         # 0.9 or 0,1
    | \d{1,9}(\.\d+)?\ ?(%|[num]?s|min|[hdwbx]|px|[kmgt]i?b?)    # 30s or 2GiB
    | v\d{1,3} | v?\d+(\.\d+)+([-+.]?(a|b|rc|dev|post|alpha|beta|cpu|cu|rocm)\d*)?  # a version
    | \d+(\.\d+){3}:\d+                                         # an address
    | \d{4}-\d\d-\d\d([T\ ][\d:.+Z-]+)?                         # a date
    | (torch\.)?(b?float|u?int|fp|bf)\d+(_e\dm\d\w*)?           # a dtype
    | (cuda|cpu|mps|xpu|localhost)(:\d+)?
    | [a-z]{2}-(north|south|east|west|central){1,2}-\d[a-z]?    # a region
    | [\w.-]+(/[\w.-]+)+(:[\w.-]+)?                             # a model, an image or a relative path
    | [a-z_]\w*(\.\w+)+:(app|application|build\w*|main)         # an import path; not user.name:password
    | [\w.-]+\.(py|json|ya?ml|txt|csv|parquet|pt|pth|bin|onnx|safetensors|gguf|pkl|zip|whl)
    | ([a-z0-9-]+\.)+(com|org|net|io|local|internal|svc)(:\d+)? # a host
    | (?-i:--[a-z]+(-[a-z]+)*|-[a-z]{1,2})                      # a flag
    | ([a-z]+[\d.]*[-_])+(\d+x)?[\d.]+b([-_][\w.]+){0,5}          # a model, by its size or its family
    | (gpt|llama|qwen|mistral|gemma|yolo)-?v?\d(\.\d)?[a-z]?([-_][\w.]+){0,5} | resnet-?\d{2,3}
    | (bert|roberta|mistral|whisper)-(tiny|small|base|medium|large)([-_][\w.]+){0,5}
    | (?-i:[AHLTVB]\d{1,3}[GS]?(-\d+GB?)?)                      # an accelerator
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LONGEST_NAME = 300


class Secret(NamedTuple):
    """A value, or a part of one, that must not be shown."""

    text: str
    setting: str  # for its mark
    is_credential: bool  # or else it is only not known to be harmless


class Place(NamedTuple):
    """What the keys above a value say about it."""

    key: str = ""
    setting: str = ""
    is_free_form: bool = False
    is_credential: bool = False

    def under(self, key: str) -> "Place":
        """The place of this key's value."""
        if _FREE_FORM.fullmatch(key) and (key == "env_vars" or not self.is_free_form):
            return Place(key, key, True, self.is_credential)
        name = "*" if self.hides_key(key) else key
        setting = f"{self.setting}.{name}" if self.is_free_form else name
        if len(setting) > _LONGEST_SETTING:
            setting = "…" + setting[-_LONGEST_SETTING:]
        of_plugin = self.key == "runtime_env" and not _RUNTIME_ENV_KEYS.fullmatch(key)
        is_credential = self.is_credential or suggests_credential(key)
        return Place(key, setting, self.is_free_form or of_plugin, is_credential)

    def hides_key(self, key: str) -> bool:
        """A key can be a secret too, as in a table from token to customer."""
        if not re.fullmatch(r"[\w./: -]*", key) or _UUID.search(key):
            return True
        words = WORD.findall(key)
        if self.is_credential and any(len(word) > 4 and not is_ordinary(word) for word in words):
            return True
        return any(map(looks_generated, words)) or (len(key) > 10 and any(tokens(key)))

    def of_item(self, previous: object) -> "Place":
        """The place of a list's item, as in ["--password", "x"]."""
        if isinstance(previous, str) and previous.startswith("--") and re.fullmatch(r"[\w-]+", previous):
            return self.inside(previous)
        return self

    def of_field(self, fields: Mapping[str, object], key: str) -> "Place":
        """Like `under`, and knows {"name": "DB_PASSWORD", "value": "x"}."""
        name = fields.get("name") if key == "value" else None
        return self.under(name if isinstance(name, str) else key)

    def inside(self, key: str) -> "Place":
        """The place of a key within a value. Its mark still names the setting."""
        return Place(key, self.setting, self.is_free_form, self.is_credential or suggests_credential(key))


def secrets_in(value: object, place: Place = Place(), depth: int = 0) -> Iterator[Secret]:  # noqa: B008
    """Every secret in a config, or in the part of one that is at this place."""
    pending = [(value, place)]
    while pending:
        value, place = pending.pop()
        if isinstance(value, dict):
            for key, item in value.items():
                if place.hides_key(key):
                    yield from _in_text(key, place._replace(key="", is_free_form=True), depth)
                inner = place.of_field(value, key)
                pending.append((item, inner._replace(setting=place.setting) if depth else inner))
        elif isinstance(value, list):
            pending += [
                (item, place.of_item(before)) for before, item in zip([None, *value], value, strict=False)
            ]
        elif isinstance(value, str):
            yield from _in_text(value, place, depth)
        elif place.is_credential and isinstance(value, int | float) and not isinstance(value, bool):
            yield Secret(str(value), place.setting, True)


def _in_text(text: str, place: Place, depth: int) -> Iterator[Secret]:
    text = text.strip()
    if not text:
        return
    if depth > _DEEPEST_NESTING:
        yield Secret(text, place.setting, True)
        return
    if (parsed := _as_json(text)) is not None:
        yield from secrets_in(parsed, place, depth + 1)
        return
    if "://" in text:
        for url in _URL.findall(text):
            yield from _in_url(url, place)
    if place.is_credential or _SCHEME.fullmatch(text):
        yield from _in_credential(text, place, depth)
        return
    for start, end in tokens(text):
        yield Secret(text[start:end], place.setting, True)
        if end - start == len(text):
            return
    if _ONLY_URL.fullmatch(text) and ";" not in text:
        return
    if place.is_free_form and (login := _LOGIN.search(text)):
        yield Secret(login[1] or login[2], place.setting, True)
    pairs = list(_pairs(text, place))
    for value, inner in pairs:
        yield from _in_text(value, inner, depth + 1)
    if "PRIVATE KEY-----" in text:
        yield from _in_credential(text, place, depth)
    elif place.is_free_form and not (pairs and _is_only_pairs(text, place)):
        yield from _unless_it_describes(text, place)


def _as_json(text: str) -> object:
    if not text.startswith(("{", "[")):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _pairs(text: str, place: Place) -> Iterator[tuple[str, Place]]:
    """The values in a DSN, a header, an option, a .env file or YAML."""
    if "=" not in text and ":" not in text and "--" not in text:
        return
    credentials_indent = None  # of the YAML key that the lines are under, if it suggests a credential
    for line in text.splitlines():
        indent = len(line) - len(line.lstrip(" -"))
        if credentials_indent is not None and indent > credentials_indent:
            yield line.strip(" -").split(": ", 1)[-1].strip("\"'"), place._replace(is_credential=True)
            continue
        opens_block = line.rstrip(" |>-").endswith(":") and suggests_credential(line)
        credentials_indent = indent if opens_block else None
        for pair in _PAIR.finditer(line):
            inner = place.inside(pair[1] or pair[2])
            if inner.is_credential or not _begins_a_sentence(pair):
                yield pair[3].rstrip(",}").strip("\"'{"), inner


def _begins_a_sentence(pair: re.Match[str]) -> bool:
    """As in a prompt's "Note: connection errors are rare", whose first word is no value."""
    return ": " in pair[0] and is_ordinary(pair[3]) and bool(_NEXT_WORD.match(pair.string, pair.end()))


def _is_only_pairs(text: str, place: Place) -> bool:
    if any(place.hides_key(key or flag) for key, flag, _ in _PAIR.findall(text)):
        return False
    return bool(_BETWEEN_PAIRS.fullmatch(_PAIR.sub("", text)))


def _in_credential(text: str, place: Place, depth: int) -> Iterator[Secret]:
    if text.lower() in ("true", "false", "none", "null", "yes", "off"):
        return
    if scheme := _SCHEME.fullmatch(text):
        text = scheme[1]
    # The folders of a key's file, and the host of a webhook, are also those of other things.
    is_location = _ONLY_URL.fullmatch(text) or (_PATH.fullmatch(text) and not _generated_words(text))
    yield Secret(text, place.setting, not is_location)
    if is_location:
        return
    for part in _PART.findall(_ARMOUR.sub(" ", text)):
        if part != text and len(part) >= 4 and not (is_ordinary(part) and _is_label(part)):
            yield Secret(part, place.setting, True)
    for value, _ in _pairs(text, place):
        yield Secret(value, place.setting, True)
    if decoded := _from_base64(text):
        yield from _in_text(decoded, place._replace(is_credential=True), depth + 1)


def _is_label(word: str) -> bool:
    return (
        suggests_credential(word) or is_describing_key(word) or word.lower() in ("user", "username", "basic")
    )


def _from_base64(text: str) -> str | None:
    """As in Basic authentication, or a key file kept in a variable."""
    try:
        decoded = base64.b64decode(text, validate=True).decode("ascii")
    except ValueError:
        return None
    return decoded if len(decoded) >= 6 and decoded.replace("\n", "").isprintable() else None


def _in_url(url: str, place: Place) -> Iterator[Secret]:
    """`url` comes without its scheme."""
    found = []
    for piece in url.split("://"):
        if (length := credentials_length(piece)) and piece[:length] != "git":
            user, colon, password = piece[:length].partition(":")
            # Ray names a folder after the URL. There a plain word is known by its neighbour.
            host = piece[length + 1 :].partition("/")[0]
            yield Secret(piece[:length] if colon else f"{user}@{host}", place.setting, bool(colon))
            found.append(password)
            if not password or not all(map(is_ordinary, WORD.findall(user))):
                found.append(user)
    path, _, query = url[credentials_length(url) :].replace("#", "?").partition("?")
    for parameter in re.split(r"[&;?]", query):
        key, equals, value = parameter.partition("=")
        given = value if equals else key
        if suggests_credential(key) or not _describes(unquote(given), key):
            if is_ordinary(given) and not suggests_credential(key):
                yield Secret(given, place.setting, False)
            else:
                found.append(given)
    path = path.partition("/")[2]
    # A hash in the address of code or a model is its version. Anywhere else it may be what grants access.
    is_version = not place.is_credential and (not place.is_free_form or is_describing_key(place.key))
    found += [word for word in _generated_words(path) if not (is_version and _HASH.fullmatch(word))]
    found += re.findall(r"(?:^|/)t/([\w-]{8,})/", path)  # conda's token
    if not is_version:
        found += _UUID.findall(path)
    for text in filter(None, found):
        yield Secret(text, place.setting, True)
        if (decoded := unquote(text)) != text:
            yield Secret(decoded, place.setting, True)


def _unless_it_describes(text: str, place: Place) -> Iterator[Secret]:
    if _describes(text, place.key):
        return
    if _PATH.fullmatch(text) and re.match(r"[~.]*/[a-z]{3,12}/", text):
        generated = [word for word in _generated_words(text) if not _HASH.fullmatch(word)]
        yield from (Secret(word, place.setting, False) for word in generated)
        return
    yield Secret(text, place.setting, False)
    if "=" in text or ":" in text:
        yield from (Secret(text[start:end], place.setting, True) for start, end in lookalikes(text))
    if re.fullmatch(r"[\w.@-]+:\S{4,}", text):  # user:password
        yield Secret(text.partition(":")[2], place.setting, False)


def _describes(text: str, key: str) -> bool:
    if len(text) > _LONGEST_NAME:
        return False
    if generated := _generated_words(text):
        names_a_version = re.search(r"revision|commit|sha|digest|image|version|tag", key.lower())
        return bool(names_a_version and is_describing_key(key) and all(map(_HASH.fullmatch, generated)))
    if is_known_word(text) or (_NAME.fullmatch(text) and is_describing_key(key)):
        return True
    has_form = _PATH.fullmatch(text) or _DESCRIBING_FORM.fullmatch(text)
    return bool(has_form) and could_be_a_name(text)


def _generated_words(text: str) -> list[str]:
    return [word for word in WORD.findall(text) if looks_generated(word)]
