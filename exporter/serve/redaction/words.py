"""What a key suggests, and what a word looks like."""

import re

WORD = re.compile(r"[A-Za-z0-9]+")

_KEY_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LONGEST_KEY = 200
# These count at the end of a word too, as in PGPASSWORD.
_CREDENTIAL_ENDINGS = re.compile(
    r"(password|passwd|passphrase|passcode|secret|credential|(api|access|secret|private|auth)key)s?$|token$"
)
_CREDENTIAL_WORDS = re.compile(
    r"o?auth[nz]?|authorization|authentication|basicauth|bearer|cookies?|creds?|hmac|jwt|keys?|netrc|otp|pass"
    r"|pat|pin|psk|pwd?|salt|sas|sig|signature|tokens|totp|webhooks?"
)
_NOT_THE_CREDENTIAL_ITSELF = ("error", "exception", "mode", "type", "method", "enabled", "timeout", "ttl")
# Beside one of these, a token is a language model's and a key is a table's or a dict's.
_OF_A_MODEL = re.compile(
    r"max|min|num|n|total|count|limit|budget|length|len|size|per|new|batched|special|stop|speculative"
    r"|eos|bos|pad|unk|sep|cls|mask|input|output|prompt|completion|classification|healing"
)
_OF_A_TABLE = re.compile(
    r"sort|partition|foreign|group|cache|input|output|text|label|column|index|metric|value"
)
_DESCRIBING_WORDS = re.compile(
    r"(model|name|source|path|dir|directory|folder|file|filename|type|dtype|backend|engine|format|mode|level"
    r"|region|zone|device|version|revision|commit|sha|digest|branch|tag|image|quantization|precision|host"
    r"|hostname|port|bucket|topic|queue|table|collection|index|database|db|schema|namespace|env|environment"
    r"|stage|tokenizer|task|method|class|cls|module|package|library|framework|provider|parser|strategy"
    r"|policy|function|adapter|checkpoint|dataset|repo|architecture|language|lang|locale|timezone|tz"
    r"|encoding|label|column|feature|metric|route|prefix|home|pythonpath|implementation|project"
    r"|app|application|service|deployment|entrypoint|handler|accelerator|algorithm|optimizer|scheduler|activation"
    r"|pooling|runtime|platform|protocol|loglevel|verbosity|sslmode|dbname|currency|country|tier|variant)s?"
)

_PLAIN_WORD = re.compile(r"([a-z]+|[A-Z]+|[a-z]{2,}(?:[A-Z][a-z]{2,})+|(?:[A-Z][a-z]+)+)\d{0,3}|\d{1,4}")
_HUMP = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_CAPITALIZED = re.compile(r"[A-Z](?=[a-z]{0,2}[aeiou])[a-z]{3,}")
_UNPRONOUNCEABLE = re.compile(r"[^aeiouy]{6}|q[^ul]|[jx][^aeiouycpthlmf]", re.IGNORECASE)
_LONGEST_ORDINARY_WORD = 15
# A capital that begins a word is no change of kind.
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])")
_UNLIKE_A_NAME = re.compile(r"[A-Z]{6}[a-z]|[A-Za-z](?!20)\d{6}|[b-df-hj-np-tv-xz]{7}|[a-z]{25}|[A-Z]{25}")


def suggests_credential(key: str) -> bool:
    """True for DB_PASSWORD, apiKey and X-Auth; not for max_tokens, tokenizer or sort_key."""
    words = _key_words(key)
    if words and words[-1] in _NOT_THE_CREDENTIAL_ITSELF:
        return False
    for number, word in enumerate(words):
        if not (_CREDENTIAL_ENDINGS.search(word) or _CREDENTIAL_WORDS.fullmatch(word)):
            continue
        neighbours = words[max(number - 1, 0) : number + 2]
        if word in ("token", "tokens") and any(map(_OF_A_MODEL.fullmatch, neighbours)):
            continue
        if word in ("key", "keys") and any(map(_OF_A_TABLE.fullmatch, neighbours)):
            continue
        return True
    return False


def is_describing_key(key: str) -> bool:
    """True for model_id, dtype and MODEL_DIR, whose values name a thing."""
    words = _key_words(key)
    if len(words) > 1 and words[-1] in ("id", "ids"):
        words.pop()
    if words[-2:] == ["alloc", "conf"]:  # PyTorch's; any other "conf" can hold anything
        return True
    return bool(words and _DESCRIBING_WORDS.fullmatch(words[-1]))


def is_ordinary(word: str) -> bool:
    """Whether any message might have this word, such as "connection", "ValueError" or "python3"."""
    if len(word) > 60 or not _PLAIN_WORD.fullmatch(word):
        return False
    return all(
        len(hump) <= _LONGEST_ORDINARY_WORD and (len(hump) < 6 or not _UNPRONOUNCEABLE.search(hump))
        for hump in _HUMP.findall(word)
    )


def looks_generated(word: str) -> bool:
    """Whether this word looks made by a machine, and not like "Qwen2VL" or "bfloat16"."""
    if len(word) < 8:
        return False
    return is_jumbled(word) or bool(_UNLIKE_A_NAME.search(word))


def could_be_a_name(text: str) -> bool:
    """Stricter than having no generated word, for a value whose key says nothing."""
    words = [_CAPITALIZED.sub("", word) for word in WORD.findall(text) if not word.isdigit()]
    odd = [word for word in words if len(word) >= 6 and not is_ordinary(word)]
    if any(len(word) > 12 or len(_CHANGE_OF_KIND.findall(word)) > 2 for word in odd):
        return False
    return len(_CHANGE_OF_KIND.findall(" ".join(words))) <= max(3, len(text) / 5)


def is_jumbled(word: str) -> bool:
    """Whether small letters, capitals and digits alternate as they do by chance."""
    changes = len(_CHANGE_OF_KIND.findall(word))
    return changes >= 3 and changes >= len(word) / 4


def _key_words(key: str) -> list[str]:
    return [word.lower() for word in _KEY_WORD.findall(key[-_LONGEST_KEY:])]
