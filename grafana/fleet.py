"""The first dashboard to open: what is broken, anywhere."""

from grafana_foundation_sdk.builders import stat
from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.builders.table import Panel
from grafana_foundation_sdk.models import dashboard as model

from grafana import panels, states, tables
from grafana.frame import framed
from grafana.links import FLEET_UID
from grafana.queries import broken, requests
from grafana.queries.promql import APPLICATION, CLUSTER, current, highest
from grafana.queries.requests import GRPC, HTTP
from grafana.queries.statuses import APPLICATION_STATUS, AVAILABILITY, CLUSTER_STATE
from grafana.tables import Label, Value


def _what_is_broken() -> Panel:
    any_address = model.DashboardRegexMapOptions("^.+$", model.ValueMappingResult(text="open", index=0))
    opens_incident = {
        "links": [{"title": "Open the incident", "url": "${__value.raw}", "targetBlank": True}],
        "mappings": [model.RegexMap(any_address)],
    }
    return tables.table(
        "What is broken",
        "The exporter's conditions, which the alerts also read: critical ones first, the longest on top. "
        "'No data' means that no exporter reports a cluster. For failing requests see the next table.",
        [
            Label("Severity", "severity", tables.coloured_words(states.SEVERITIES)),
            Label("Condition", "condition"),
            Value("For at least", broken.CONDITIONS, tables.DURATION),
            Label("Incident", "url", opens_incident),
            *tables.CLUSTER_COLUMNS,
            Label("RayService", "ray_service"),
            tables.APPLICATION_COLUMN,
            tables.DEPLOYMENT_COLUMN,
            Label("Replicas", "replicas"),
            Label("Reason", "reason"),
            Label("Exception", "exception"),
            Label("Last failure", "cause"),
        ],
        order=["Severity", "For at least"],
        more_rows=[broken.EXPORTER_TROUBLES, broken.ALL_IS_WELL],
    )


def _counts() -> list[stat.Panel]:
    available = highest(f"{APPLICATION}, availability", "application_availability")
    by_availability = panels.counts(
        "Applications by availability",
        "Whether requests have somewhere to go.",
        f"sum by (availability) ({available})",
        "availability",
        states.AVAILABILITIES,
    )
    by_status = [
        panels.counts(
            f"{owners.capitalize()} by status",
            f"How many {owners} have each of Ray's statuses now. Those of a lost cluster drop out.",
            f"sum by (status) ({highest(f'{CLUSTER}, status', f'cluster_{owners}')})",
            "status",
            palette,
        )
        for owners, palette in {
            "applications": states.APPLICATION_STATUSES,
            "deployments": states.DEPLOYMENT_STATUSES,
        }.items()
    ]
    return [panel.span(8) for panel in (by_availability, *by_status)]


def _applications() -> Panel:
    return tables.table(
        "Applications",
        "What clients got in the last 5 minutes. An error is a server error or a timeout. "
        "All but Availability comes from Ray's own metrics, and is absent unless Prometheus scrapes Ray.",
        [
            *tables.CLUSTER_COLUMNS,
            tables.APPLICATION_COLUMN,
            Value("Availability", AVAILABILITY.now(), tables.coded_states(states.AVAILABILITIES)),
            Value("Requests", requests.fleet_rate(), {"unit": "reqps", "decimals": 1}),
            Value("Error share", requests.fleet_share(HTTP, HTTP.errors), tables.SHARE),
            Value("Given up", requests.fleet_share(HTTP, HTTP.given_up), tables.SHARE),
            Value("gRPC error share", requests.fleet_share(GRPC, GRPC.errors), tables.SHARE),
            Value("Queued", requests.fleet_queue(), tables.COUNT),
        ],
        order=["Availability", "Error share"],
    ).height(10)


def _clusters() -> Panel:
    about = current(CLUSTER, "ray_service, role, ray_version", "cluster_info")
    applications = f"sum by ({CLUSTER}) ({highest(f'{CLUSTER}, status', 'cluster_applications')})"
    return tables.table(
        "Clusters",
        "During an upgrade a RayService has two: the active one, and the pending one that replaces it.",
        [
            *tables.CLUSTER_COLUMNS,
            Label("RayService", "ray_service", promql=about),
            Label("Role", "role", tables.coloured_words({"active": "green", "pending": "blue"})),
            Label("Ray", "ray_version"),
            Value("State", CLUSTER_STATE, tables.coded_states(states.CLUSTER_STATES)),
            Value("Traffic", highest(CLUSTER, "cluster_traffic_ratio"), {**tables.SHARE, "decimals": 0}),
            Value("Applications", applications, tables.COUNT),
        ],
        order=["State"],
    )


def build() -> Dashboard:
    """The Fleet dashboard: conditions first, then every application and cluster."""
    timelines = [
        panels.timeline(title, description, state.timeline(), state.palette, "application")
        .span(12)
        .height(14)
        for title, description, state in (
            (
                "Availability",
                "Whether requests had somewhere to go. A gap: gone, or out of sight.",
                AVAILABILITY,
            ),
            ("Application status", "Ray's status, which says how the last change went.", APPLICATION_STATUS),
        )
    ]
    return framed(
        FLEET_UID,
        "What is broken now, and the state of every Ray Serve cluster and application.",
        [
            _what_is_broken(),
            _applications(),
            *_counts(),
            *timelines,
            _clusters(),
            panels.timeline(
                "Cluster state",
                "Whether an exporter reached each cluster, and found a Serve controller there.",
                CLUSTER_STATE,
                states.CLUSTER_STATES,
            ).height(12),
        ],
    )
