"""What happened, and whether the exporter was in a state to see it."""

from grafana_foundation_sdk.builders import bargauge, table, timeseries
from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.models.common import BarAlignment, GraphDrawStyle
from grafana_foundation_sdk.models.dashboard import FieldColorModeId

from grafana import panels, states, tables
from grafana.frame import any_of, framed
from grafana.links import EVENTS_UID
from grafana.queries import events
from grafana.queries.promql import (
    CLUSTER,
    EXPORTER,
    exporter_metric,
    highest,
    metric,
    seconds_since,
    selector,
)
from grafana.tables import Label, Value

KIND = "{{level}} {{event}}"


def events_by_owner() -> table.Panel:
    """A table of the counters, with a row for each cluster, application or deployment and event."""
    return tables.table(
        "Events by owner",
        "Exact counts from the exporter's start to the end of the time range, as in the summary of "
        "'status -v'. A deleted application stays for 15 minutes.",
        [
            *tables.CLUSTER_COLUMNS,
            tables.APPLICATION_COLUMN,
            tables.DEPLOYMENT_COLUMN,
            Label("Event", "event"),
            Value("Count", events.BY_OWNER, tables.COUNT),
        ],
        order=["Count"],
    )


def _by_meaning(panel: panels.Panel, mode: FieldColorModeId) -> panels.Panel:
    """Red for a failure, green for a recovery and blue for routine."""
    failures = "|".join([*states.FAILURE_EVENTS, "proxy_.*", "controller_.*"])
    for kinds, colour in {failures: "red", "recovered": "green"}.items():
        look = {"color": panels.fixed(colour).mode(mode).build()}
        panel.override_by_regexp(f"/ ({kinds})$/", panels.settings(look))
    return panel.color_scheme(panels.fixed("blue").mode(mode))


def _totals() -> bargauge.Panel:
    description = "Exact counts from the exporter's start to the end of the time range, of all applications."
    panel = panels.bars("Events by kind", description, events.BY_KIND, KIND)
    return _by_meaning(panel, FieldColorModeId.FIXED).span(8).height(12)


def _over_time() -> timeseries.Panel:
    graph = panels.graph(
        "Events over time",
        "Of all applications. An estimate, as from increase(): the bars need not add up to the exact counts.",
        "none",
        {KIND: events.EACH_STEP},
    )
    _by_meaning(graph, FieldColorModeId.SHADES).draw_style(GraphDrawStyle.BARS)
    # A shorter step would spread one event over several bars.
    return panels.stacked(graph).bar_alignment(BarAlignment.BEFORE).interval("1m").span(16).height(12)


def _poll_health() -> list[timeseries.Panel]:
    def per_second(counter: str, key: str) -> str:
        return f"max by ({key}) (rate({metric(counter)}[$__rate_interval]) > 0)"

    def worst(values: str) -> dict[str, str]:
        return {panels.in_cluster(): f"topk(10, {values})"}

    last_answer = f"max by ({CLUSTER}) ({metric('last_success_timestamp_seconds')} > 0)"
    failures = f"sum by (reason) ({per_second('poll_failures_total', f'{CLUSTER}, reason')})"
    graphs = [
        panels.graph(
            "Polls",
            "All polls, and the failed ones by reason. Of several exporter replicas, the highest rate shows.",
            "reqps",
            {"all": f"sum({per_second('polls_total', CLUSTER)})", "{{reason}}": failures},
        ),
        panels.graph(
            "Poll duration",
            "The ten slowest clusters. The exporter polls less often while a cluster's answers stay slow.",
            "s",
            worst(highest(CLUSTER, "poll_duration_seconds")),
        ),
        panels.graph(
            "Age of the last answer",
            "The ten oldest. It includes the time since the last scrape.",
            "s",
            worst(seconds_since(last_answer)),
        ),
    ]
    return [graph.span(8) for graph in graphs]


def _exporters() -> table.Panel:
    def own(name: str) -> str:
        return f"max by ({EXPORTER}) ({exporter_metric(name)})"

    def with_label(name: str, label: str) -> str:
        return f"group by ({EXPORTER}, {label}) ({exporter_metric(name)})"

    verdict = {
        **tables.COUNT,
        **tables.in_colour(panels.value_map({"0": ("failing", "red"), "1": ("OK", "green")})),
    }
    return tables.table(
        "Exporters",
        "One row for each process. Config and Discovery are empty where it uses no file, or no Kubernetes.",
        [
            Label("Job", "job"),
            Label("Instance", "instance"),
            Label("Version", "version", promql=with_label("build_info", "version")),
            Label("Shard", "shard", promql=with_label("shards", "shard")),
            Value("Up for", seconds_since(own("start_timestamp_seconds")), tables.DURATION),
            Value("Clusters", own("clusters"), tables.COUNT),
            Value("Config", own("config_last_reload_successful"), verdict),
            Value("Discovery", own("discovery_up"), verdict),
        ],
    ).height(6)


def _process(title: str, unit: str, values: str) -> timeseries.Panel:
    ours = f"{values} and on ({EXPORTER}) {exporter_metric('build_info')}"
    return panels.graph(title, "Of each exporter process, on Linux.", unit, {"{{instance}}": ours}).span(12)


def build() -> Dashboard:
    """The Events and exporter dashboard: counts first, then polls and processes."""
    cpu = f"rate({selector('process_cpu_seconds_total')}[$__rate_interval])"
    board = framed(
        EVENTS_UID,
        "Exact counts of Ray Serve's events, and the health of the exporter that counts them.",
        [
            _totals(),
            _over_time(),
            events_by_owner().height(10),
            *_poll_health(),
            _exporters(),
            _process("Exporter CPU", "percentunit", cpu),
            _process("Exporter memory", "bytes", selector("process_resident_memory_bytes")),
        ],
    )
    return board.with_variable(any_of("application", metric("application_events_total"), "application"))
