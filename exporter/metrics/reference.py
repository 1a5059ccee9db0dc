"""Prints docs/metrics.md."""

from collections.abc import Iterator, Sequence
from typing import Any

from exporter.metrics import catalog
from exporter.tracking import events

_INTRODUCTION = """\
# Metrics

<!-- Written by `make generate` from exporter/metrics/catalog.py and exporter/tracking/events.py. -->

```sh
curl --silent http://127.0.0.1:9265/metrics
```

Among the lines that come back:

```text
rayserve_up{ray_cluster="default"} 1.0
rayserve_application_availability{application="shop",availability="serving",ray_cluster="default"} 1.0
rayserve_application_status{application="shop",ray_cluster="default",status="RUNNING"} 1.0
rayserve_deployment_target_replicas{application="shop",deployment="Ranker",ray_cluster="default"} 2.0
```

A scrape gives what the last [poll](configuration.md#polling) found, and never waits for Ray. It is compressed
with gzip on request.

- Every series about a cluster has `ray_cluster`, and the labels that you gave that cluster. One that was
  [found on Kubernetes](kubernetes.md#discovery) also has `ray_namespace`, and `ray_service` if a RayService
  owns it. Its `ray_cluster` is unique only together with `ray_namespace`.
- No label holds the text of a message or an error, a replica id or a node id. Two hold other ids:
  `controller`, and a condition's `url`, which has its incident's.
- A status or state that the exporter does not know appears under Ray's name for it.
- After a failed poll, or an answer with no controller, the last state stays for `--poll.stale-after`. Then
  the gauges that describe Serve disappear. Counters stay.
- A counter exists, at 0, from when its cluster, application or deployment is first seen. When that is
  deleted or no longer watched, its gauges disappear at once, and its counters 15 minutes later, so that
  Prometheus gets the last increments.
- While an application's deployments are [hidden](alerts.md#availability), their gauges are absent and their
  counters stay.
"""


_CONDITION_LABELS = """\
A condition is one thing that is wrong. [Alerts](alerts.md#the-alerts) lists them. A label that does not apply
is left out.

| Label | Holds |
|---|---|
| `reason`, `cause` | [Why it is wrong, and why the last replica failed](runbooks.md#reasons). |
| `exception` | The error's class, such as `ConnectionError`, without its text. |
| `replicas` | Live and wanted replicas, such as `0/2`. For `proxies_failing`, working and all proxies. |
| `url` | The page of its [incident](history.md#incidents), or else of its application or cluster. |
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
            _CONDITION_LABELS,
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
