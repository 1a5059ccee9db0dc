"""The sample lines of one owner. Names and labels are formatted once, and a value when it changes."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct
from prometheus_client import generate_latest
from prometheus_client.samples import Sample
from prometheus_client.utils import floatToGoString

from exporter.metrics.catalog import PREFIX, Metric, Owner, Samples, Series


class Block(Struct, frozen=True, gc=False):
    """One entry for each metric of the owner's level."""

    samples: tuple[Samples, ...]
    texts: tuple[bytes, ...]


class _Family(NamedTuple):
    """What prometheus-client reads from a metric family, and a collector of just itself."""

    name: str
    type: str
    documentation: str
    samples: Sequence[Sample]

    def collect(self) -> Any:
        return (self,)


def header(metric: Metric[Any]) -> bytes:
    """The HELP and TYPE lines."""
    name = PREFIX + metric.name.removesuffix("_total")
    return generate_latest(_Family(name, "counter" if metric.is_counter else "gauge", metric.help, ()))


def render(
    metrics: Sequence[Metric[Owner]],
    owner: Owner,
    labels: Mapping[str, str],
    before: Block | None = None,
    gauges: bool = True,
) -> Block:
    """`before` must have been rendered with the same labels."""
    samples: list[Samples] = list(before.samples) if before else [None] * len(metrics)
    texts = list(before.texts) if before else [b""] * len(metrics)
    for index, metric in enumerate(metrics):
        new = metric.samples(owner) if gauges or metric.is_counter or metric.lingers else None
        old = samples[index]
        if new is old or new == old:
            continue
        samples[index] = new
        if new is None:
            texts[index] = b""
        elif old is None or metric.labels:
            texts[index] = _text(metric, labels, _series(new), _series(old), texts[index])
        else:
            texts[index] = _with_value(texts[index], new) + b"\n"
    return Block(tuple(samples), tuple(texts))


def _series(samples: Samples) -> Series:
    if samples is None:
        return {}
    return {(): samples} if isinstance(samples, (int, float)) else samples


def _text(metric: Metric[Any], labels: Mapping[str, str], new: Series, old: Series, old_text: bytes) -> bytes:
    """Formats only the series that the old text lacks."""
    lines = old_text.split(b"\n")
    if [*new] == [*old]:
        for position, (key, value) in enumerate(new.items()):
            if value != old[key]:
                lines[position] = _with_value(lines[position], value)
        return b"\n".join(lines)
    known = dict(zip(old, lines, strict=False))
    unknown = {key: value for key, value in new.items() if key not in known}
    formatted = dict(zip(unknown, _format(metric, labels, unknown), strict=False))
    lines = [formatted.get(key) or _with_value(known[key], value) for key, value in new.items()]
    return b"\n".join([*lines, b""])


def _format(metric: Metric[Any], labels: Mapping[str, str], samples: Series) -> Iterable[bytes]:
    series = []
    for key, value in samples.items():
        own = zip(metric.labels, (key,) if isinstance(key, str) else key, strict=True)
        given = {name: text for name, text in own if text is not None}
        series.append(Sample(PREFIX + metric.name, {**labels, **given}, value))
    return generate_latest(_Family("_", "gauge", "", series)).split(b"\n")[2:]  # past HELP and TYPE


def _with_value(line: bytes, value: Samples) -> bytes:
    return line.rpartition(b" ")[0] + _value_text(value)


@functools.lru_cache(1024)
def _value_text(value: float) -> bytes:
    return f" {floatToGoString(value)}".encode()  # type: ignore[no-untyped-call]
