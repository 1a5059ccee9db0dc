"""Prints docs/metrics.md."""

from collections.abc import Iterator, Sequence
from typing import Any

from exporter.metrics import catalog
from exporter.tracking import events

_INTRODUCTION = """\
# Metrics

<!-- Written by `make generate` from exporter/metrics/catalog.py and exporter/tracking/events.py. -->

`/metrics` serves Prometheus text, with gzip on request. A scrape never waits for Ray.

- Every series about a cluster has `ray_cluster` and that cluster's own labels. A discovered cluster also has
  `ray_namespace` and `ray_service`, and its `ray_cluster` is unique only together with `ray_namespace`.
- No label holds a message, a replica id or a node id. A status or state that the exporter does not know
  appears under its own name.
- After a failed poll, or an answer with no controller, the last state stays for `--poll.stale-after`. Then
  the gauges that describe Serve are stale. Counters stay.
- Counters exist at 0 from when their owner is first seen. A deleted application, deployment or cluster loses
  its gauges at once and its counters 15 minutes later, so that Prometheus gets the last increments.
- While Ray lists no deployment of an application, their gauges are absent and their counters stay.
"""


def _section(
    title: str, metrics: Sequence[catalog.Metric[Any]], labels: Sequence[str], kinds: dict[str, events.Kind]
) -> Iterator[str]:
    yield f"## {title}\n\n| Metric | Type | Labels | Meaning |\n|---|---|---|---|"
    for metric in metrics:
        names = ", ".join(f"`{label}`" for label in (*labels, *metric.labels))
        kind = "counter" if metric.is_counter else "gauge"
        yield f"| `{catalog.PREFIX}{metric.name}` | {kind} | {names} | {metric.help} |"
    if kinds:
        yield "\n| `event` | Counts one when |\n|---|---|"
        yield from (f"| `{name}` | {kind.counts_when} |" for name, kind in kinds.items())
    yield ""


def reference() -> str:
    """The whole page as Markdown, with a table for each level of metrics and of events."""
    return "\n".join(
        [
            _INTRODUCTION,
            *_section("Clusters", catalog.CLUSTER, [], events.CLUSTER_EVENTS),
            *_section("Conditions", catalog.CONDITIONS, [], {}),
            "[Alerts](alerts.md#the-alerts) lists the conditions. A label that does not apply is left out.\n",
            *_section(
                "Applications",
                (*catalog.AVAILABILITY, *catalog.APPLICATION),
                ["application"],
                events.APPLICATION_EVENTS,
            ),
            *_section(
                "Deployments", catalog.DEPLOYMENT, ["application", "deployment"], events.DEPLOYMENT_EVENTS
            ),
            *_section("The exporter", catalog.PROCESS, [], {}),
            "The usual `process_` and `python_` metrics follow. See also [events](events.md).\n",
        ]
    )


if __name__ == "__main__":
    print(reference(), end="")
