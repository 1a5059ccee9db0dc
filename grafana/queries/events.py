"""Event counts. Of several exporter replicas the highest count shows: that of the one that has seen most."""

from grafana.queries.promql import CLUSTER, DEPLOYMENT, OF_APPLICATIONS, highest, labelled, metric

_KIND = "level, event"
_BY_KIND = metric("events_by_kind_total")

# The counters as they stand, as in `status -v`.
BY_OWNER = "max by ({}, event) (\n{})".format(
    DEPLOYMENT,
    "\nor ".join(
        f"{metric(f'{level}_events_total', OF_APPLICATIONS)} > 0"
        for level in ("cluster", "application", "deployment")
    ),
)
BY_KIND = "sort_desc(sum by ({}) ({}) > 0\nor on () {})".format(
    _KIND,
    highest(f"{CLUSTER}, {_KIND}", "events_by_kind_total"),
    labelled(f"0 * group({metric('up')})", level="no", event="events"),
)

# Not increase(...[$__interval]), which would lose what happens between one step's samples and the next's.
EACH_STEP = (
    f"sum by ({_KIND}) (max by ({CLUSTER}, {_KIND}) (rate({_BY_KIND}[$__rate_interval]) > 0))"
    " * $__interval_ms / 1000"
)


def recent(levels: tuple[str, ...], kinds: tuple[str, ...], *matchers: str) -> str:
    """Has a value where an owner's counter has just risen."""
    of_kinds = f'event=~"{"|".join(kinds)}"'
    risen = (
        f"increase({metric(f'{level}_events_total', of_kinds, *matchers)}[$__rate_interval]) > 0"
        for level in levels
    )
    return f"group by ({DEPLOYMENT}, event) ({' or '.join(risen)})"
