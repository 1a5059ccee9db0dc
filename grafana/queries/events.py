"""Exact event counts.

`increase` extrapolates, and ignores whatever a series' first sample already holds. These queries subtract
samples, step by step. A step is the `$__interval` that follows the time of evaluation: Grafana and Prometheus
round that time down, so a step that looked back would leave out the newest events.
"""

from grafana.queries.promql import (
    CLUSTER,
    DEPLOYMENT,
    EXPORTER,
    WATCH,
    exporter_metric,
    first_of,
    in_clusters,
    labelled,
    metric,
)

EVENT = f"{DEPLOYMENT}, event"
COUNTER = f"{EXPORTER}, {EVENT}"  # without a cluster's own labels, which can change while it counts on
STARTED = exporter_metric("start_timestamp_seconds")
AT_STEP_END = "offset -$__interval"
LONGEST_GAP_SECONDS = 900


def _in_step(series: str) -> str:
    return f"last_over_time({series}[$__interval] {AT_STEP_END})"


def _before_step(series: str) -> str:
    return f"last_over_time({series}[{LONGEST_GAP_SECONDS}s])"


def _started(samples: str) -> str:
    return f"max by ({EXPORTER}) ({samples})"


def _growth(counters: str) -> str:
    """How much each exporter's counters grew in the step. A new series or process grows from 0."""
    started_after, started_before = _started(_in_step(STARTED)), _started(_before_step(STARTED))
    # Most counters are 0, and dropping them first makes all that follows cheap.
    after = f"({_in_step(counters)} > 0)"
    # A failed scrape ends every series. Only then does an ended one still say where counting stood.
    last_known = f"{counters} > 0\n  or ({_before_step(counters)} > 0 unless on ({EXPORTER}) {STARTED})"
    before = (
        f"max by ({COUNTER}) ({last_known})\n  unless on ({EXPORTER}) {started_after} != {started_before}"
    )
    # With no earlier sample, an old process's counts could be of any age.
    back_from_long_gap = f"{started_after} < time() - {LONGEST_GAP_SECONDS} unless {started_before}"
    grown = first_of(COUNTER, f"{after} - on ({COUNTER}) group_left () ({before}) >= 0", after)
    return f"({grown}) > 0\nunless on ({EXPORTER}) ({back_from_long_gap})"


def _followers() -> str:
    """The exporters that do not count for a cluster in this step.

    Replicas can report one event in different steps, so the greatest of them would count it twice. The oldest
    that reaches the cluster all through the step counts alone. Without one, the oldest that reaches it at
    the end counts, and so does any that dropped out on the way.
    """
    up = metric("up")
    at_end = (
        f"max by ({WATCH}) ({up} {AT_STEP_END} == 1)\n"
        f"  * on ({EXPORTER}) group_left () {_started(f'{STARTED} {AT_STEP_END}')}"
    )
    steady = f"{at_end} < time() and on ({WATCH}) {up} == 1"
    leader = first_of(CLUSTER, *(f"bottomk by ({CLUSTER}) (1, {each})" for each in (steady, at_end)))
    return (
        f"(max by ({WATCH}) ({_in_step(up)}) and on ({CLUSTER}) ({steady})\nor {at_end})\n"
        f"unless on ({WATCH}) ({leader})"
    )


def per_step(*matchers: str) -> str:
    """Events of each owner and kind, for a range query."""
    counters = in_clusters(
        "", '__name__=~"rayserve_(cluster|application|deployment)_events_total"', *matchers
    )
    return f"max by ({EVENT}) (\n{_growth(counters)}\nunless on ({WATCH}) ({_followers()}))"


def in_range(*matchers: str) -> str:
    """The sum of the steps that overlap the dashboard's range, for an instant query."""
    overlaps = "vector(time() * 1000) > $__from - $__interval_ms < $__to"
    range_and_one_step = "${__range_s}s${__interval_ms}ms"
    return f"sum_over_time(({per_step(*matchers)}\nand on () {overlaps})[{range_and_one_step}:$__interval])"


def by_kind(events: str) -> str:
    """Applications and deployments share some event names, so `level` keeps them apart."""
    events = labelled(events, level="cluster")
    for level in ("application", "deployment"):
        events = f'label_replace({events}, "level", "{level}", "{level}", ".+")'
    return f"sum by (level, event) ({events})"
