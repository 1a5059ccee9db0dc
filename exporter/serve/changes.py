"""What differs between two configs of an application."""

import heapq
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from exporter.serve.redaction.configs import Place, secrets_in
from exporter.serve.redaction.scrubber import Scrubber, mark
from exporter.text import printable

_MOST_CHANGES = 50
_MOST_ITEMS = 10
_LONGEST_VALUE = 200
_LONGEST_PATH = 200
_DEEPEST_PATH = 32
_CUT = "…"


class Change(NamedTuple):
    """One setting that a release added, removed or gave another value."""

    path: str  # such as import_path, or deployments.Model.num_replicas
    before: Any  # a JSON value that holds no secret; None if the path was absent
    after: Any


class _Difference(NamedTuple):
    keys: tuple[str | int, ...]
    place: Place
    before: Any
    after: Any


def config_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> tuple[Change, ...]:
    """Sorted by path. Of very many the least deep are kept, and a last path says "… and N more"."""
    differences = list(_differences((), Place(), dict(before), dict(after)))
    if not differences:
        return ()
    kept = differences
    if len(differences) > _MOST_CHANGES:
        # Ray's own settings come first: import_path says more than the thousandth of args.
        kept = heapq.nsmallest(
            _MOST_CHANGES - 1, kept, key=lambda each: (each.place.is_free_form, len(each.keys))
        )
    # A secret stays one where another setting, or a key, repeats it.
    scrubber = Scrubber(secrets_in([dict(before), dict(after)]))
    changes = sorted((_change(each, scrubber) for each in kept), key=lambda change: change.path)
    if len(kept) < len(differences):
        changes.append(Change(f"{_CUT} and {len(differences) - len(kept)} more", None, None))
    return tuple(changes)


def _differences(keys: tuple[str | int, ...], place: Place, before: Any, after: Any) -> Iterator[_Difference]:
    if _same(before, after):
        return
    sides = [side for side in (before, after) if side is not None]
    if len(keys) >= _DEEPEST_PATH:
        yield _Difference(keys, place, before, after)
    elif all(isinstance(side, dict) for side in sides):
        old, new = before or {}, after or {}
        for key in {**old, **new}:
            name = mark(None) if place.hides_key(key) else key
            inner = max(
                place.of_field(old, key), place.of_field(new, key), key=lambda each: each.is_credential
            )
            yield from _differences((*keys, name), inner, old.get(key), new.get(key))
    elif all(isinstance(side, list) for side in sides) and any(map(_holds_containers, sides)):
        yield from _item_differences(keys, place, before or [], after or [])
    else:
        yield _Difference(keys, place, before, after)


def _item_differences(
    keys: tuple[str | int, ...], place: Place, before: list[Any], after: list[Any]
) -> Iterator[_Difference]:
    old, new = _by_name(before), _by_name(after)
    if old is None or new is None or place.is_credential:
        for number in range(max(len(before), len(after))):
            old_item, new_item = (side[number] if number < len(side) else None for side in (before, after))
            previous = [side[number - 1] for side in (before, after) if 0 < number <= len(side)]
            inner = max([place, *map(place.of_item, previous)], key=lambda each: each.is_credential)
            yield from _differences((*keys, number), inner, old_item, new_item)
        return
    for name in {**old, **new}:
        # A deployment's name is no key: one called "auth" holds no more secrets than another.
        shown = mark(None) if place.is_free_form and place.hides_key(name) else name
        yield from _differences((*keys, shown), place, old.get(name), new.get(name))


def _by_name(items: list[Any]) -> dict[str, Any] | None:
    """None unless each item has a name of its own."""
    named = {
        item["name"]: item for item in items if isinstance(item, dict) and isinstance(item.get("name"), str)
    }
    return named if len(named) == len(items) else None


def _holds_containers(items: list[Any]) -> bool:
    return any(isinstance(item, dict | list) for item in items)


def _same(before: Any, after: Any) -> bool:
    if isinstance(before, dict) and isinstance(after, dict):
        return False  # their fields will tell, since to Python True equals 1 and NaN differs from itself
    if isinstance(before, list) and isinstance(after, list):
        return not _holds_containers(before) and len(before) == len(after) and all(map(_same, before, after))
    if isinstance(before, bool) != isinstance(after, bool):
        return False
    return bool(before == after or (before != before and after != after))


def _change(difference: _Difference, scrubber: Scrubber) -> Change:
    keys, place, before, after = difference
    path = "".join(f"[{key}]" if isinstance(key, int) else f".{scrubber.scrub(key)}" for key in keys)
    return Change(
        _cut(printable(path.removeprefix(".")), _LONGEST_PATH),
        _shown(before, after, place, scrubber),
        _shown(after, before, place, scrubber),
    )


def _shown(value: Any, other: Any, place: Place, scrubber: Scrubber) -> Any:
    if not isinstance(value, list):
        return _shown_item(value, place, scrubber)
    items = list(zip([None, *value], value, strict=False))
    if len(items) > _MOST_ITEMS and isinstance(other, list):
        # Of a long list, show what the other lacks.
        common = set(map(repr, other))
        items = [(previous, item) for previous, item in items if repr(item) not in common]
    shown = [_shown_item(item, place.of_item(previous), scrubber) for previous, item in items[:_MOST_ITEMS]]
    return shown if len(shown) == len(value) else [*shown, _CUT]


def _shown_item(value: Any, place: Place, scrubber: Scrubber) -> Any:
    if value is None:
        return None
    hidden = mark(scrubber.scrub(place.setting))
    if place.is_credential:
        return hidden
    if isinstance(value, dict | list):  # it took the place of a value of another type
        return f"{{{_CUT}}}" if isinstance(value, dict) else f"[{_CUT}]"
    if isinstance(value, str):
        is_url = "://" in value and len(value.split()) == 1
        secrets = [secret.text for secret in secrets_in(value, place)]
        if value.strip() in secrets or (secrets and place.is_free_form and not is_url):
            return hidden
        return _cut(scrubber.scrub(value), _LONGEST_VALUE)
    text = str(value)
    if scrubber.scrub(text) != text:
        return hidden
    is_json = len(text) < 20 if isinstance(value, int) else math.isfinite(value)
    return value if is_json else _cut(text, _LONGEST_VALUE)


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + _CUT
