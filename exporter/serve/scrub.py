"""Takes secrets and terminal codes out of Ray's messages."""

import functools
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus, unquote

MARK = "[redacted]"
SHORTEST_SECRET = 8

# An error may quote any value under these keys, at any depth of a config.
_SECRET_KEYS = {"env_vars", "user_config", "args", "policy_kwargs", "run_options"}
_ESCAPE_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[@-Z\\-_])")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_URL = re.compile(r"(?:://|url: /)\S+")  # requests reports "with url: /path?query"
_PASSWORD = re.compile(rf"://[^:/\s]*:([^/\s]{{{SHORTEST_SECRET},}})@")
_QUERY = re.compile(r"""\?[^'"]+""")
# pydantic shortens the value that it refuses, so no secret would match it whole.
_REFUSED_INPUT = re.compile(r"input_value=.{0,200}?(?=, input_type=)")


def secrets_in(config: object, inside: bool = False) -> Iterator[str]:
    if isinstance(config, dict):
        for key, value in config.items():
            yield from secrets_in(value, inside or key in _SECRET_KEYS)
    elif isinstance(config, list):
        for value in config:
            yield from secrets_in(value, inside)
    elif inside and isinstance(config, str | int) and len(str(config)) >= SHORTEST_SECRET:
        yield str(config)


@functools.lru_cache(maxsize=64)
def spellings(secrets: frozenset[str]) -> list[str]:
    """The ways in which a traceback shows these values, longest first."""
    found = set()
    for secret in secrets:
        quoted = (repr(secret)[1:-1], repr(secret.encode())[2:-1], json.dumps(secret)[1:-1])
        found |= {each for password in _PASSWORD.findall(secret) for each in (password, unquote(password))}
        found |= {_plain(secret), *quoted, quote(secret, safe=""), quote_plus(secret)}
        found |= {
            part for line in _plain(secret).splitlines() if len(part := line.strip()) >= SHORTEST_SECRET
        }
    return sorted(filter(str.strip, found), key=len, reverse=True)


def scrub(message: str, secret_spellings: Iterable[str]) -> str:
    message = _plain(message)
    for spelling in secret_spellings:
        # A secret that is the start of a URL must not take with it the marks that show the rest to be one.
        message = message.replace(spelling, f"{MARK}://{MARK}" if "://" in spelling else MARK)
    message = _REFUSED_INPUT.sub(f"input_value={MARK}", message)
    if "://" in message or "url: /" in message:
        message = _URL.sub(_scrub_url, message)
    return message.replace(f"{MARK}://{MARK}", MARK)


def _plain(text: str) -> str:
    return _CONTROL.sub("", _ESCAPE_CODE.sub("", text))


def _scrub_url(match: re.Match[str]) -> str:
    # Without spaces, as in JSON, one match can hold several URLs.
    start, *urls = match[0].split("://")
    return _QUERY.sub(f"?{MARK}", "://".join([start, *map(_without_credentials, urls)]))


def _without_credentials(url: str) -> str:
    authority = url.partition("/")[0]
    if "@" in authority:
        end = authority.rindex("@")
    elif "@" in url and not re.fullmatch(r"(\[.*\]|[^:]*)(:\d+)?", authority):
        end = url.index("@")  # the password has a slash in it
    else:
        return url
    return f"{MARK}?{MARK}" if "?" in url[:end] else MARK + url[end:]
