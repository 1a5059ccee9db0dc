"""The sample lines of one owner. Only a line whose value changed is formatted again."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from prometheus_client import generate_latest
from prometheus_client.samples import Sample

from exporter.metrics.catalog import PREFIX, Metric, Owner, Samples


class Block(NamedTuple):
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
    samples = tuple([metric.samples(owner) if gauges or metric.is_counter else {} for metric in metrics])
    old_samples, old_texts = before or (({},) * len(metrics), (b"",) * len(metrics))
    if before and samples == old_samples:
        return before

    # Formatting goes in one call, since each has a fixed cost.
    wanted: list[Sample] = []
    gaps: list[tuple[list[bytes], int]] = []
    rewritten: dict[int, list[bytes]] = {}
    kept = list(old_samples)
    for index, (metric, new, old) in enumerate(zip(metrics, samples, old_samples, strict=True)):
        if new == old:
            continue
        kept[index] = new
        old_lines = dict(zip(old, old_texts[index].split(b"\n"), strict=False))
        lines = rewritten[index] = []
        for key, value in new.items():
            if old.get(key) == value:
                lines.append(old_lines[key])
            else:
                own = zip(metric.labels, (key,) if isinstance(key, str) else key, strict=True)
                wanted.append(
                    Sample(PREFIX + metric.name, {**labels, **{k: v for k, v in own if v is not None}}, value)
                )
                gaps.append((lines, len(lines)))
                lines.append(b"")

    formatted = generate_latest(_Family("_", "gauge", "", wanted)).split(b"\n")[2:]  # past HELP and TYPE
    for (lines, position), line in zip(gaps, formatted, strict=False):
        lines[position] = line
    texts = list(old_texts)
    for index, lines in rewritten.items():
        texts[index] = b"\n".join([*lines, b""])
    return Block(tuple(kept), tuple(texts))
