"""The first dashboard to open: what is broken, anywhere."""

from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.builders.table import Panel

from grafana import panels, states, tables
from grafana.frame import framed
from grafana.links import FLEET_UID
from grafana.queries import broken
from grafana.queries.promql import APPLICATION, CLUSTER, metric, with_labels_of, with_path
from grafana.queries.statuses import APPLICATIONS, CLUSTER_STATE, DEPLOYMENTS
from grafana.tables import Label, Value


def _what_is_broken() -> Panel:
    blank_if_unknown = panels.value_map({str(broken.NO_DURATION): ("-", "text")})
    return tables.table(
        "What is broken",
        "Failures first, the longest on top. A failed application stays here while Ray retries it. "
        "A cluster that takes no traffic only warns. 'No data' means that no exporter reports a cluster.",
        [
            Label("Severity", "severity", tables.in_colour(panels.decoded(states.SEVERITIES))),
            *tables.CLUSTER_COLUMNS,
            tables.APPLICATION_COLUMN,
            Label("Status", "status"),
            tables.REASON_COLUMN,
            Value("For at least", broken.rows(), {**tables.DURATION, "mappings": blank_if_unknown}),
        ],
        highest_first=["Severity", "For at least"],
    )


def _clusters() -> Panel:
    state = with_labels_of(metric("cluster_info"), CLUSTER_STATE, CLUSTER, "ray_service, role, ray_version")
    applications = f"count by ({CLUSTER}) (group by ({APPLICATION}) ({metric('application_status')}))"
    traffic = f"max by ({CLUSTER}) ({metric('cluster_traffic_ratio')})"
    roles = panels.value_map({"active": ("active", "green"), "pending": ("pending", "blue")})
    return tables.table(
        "Clusters",
        "During an upgrade a RayService has two: the active one, and the pending one that replaces it.",
        [
            *tables.CLUSTER_COLUMNS,
            Label("RayService", "ray_service"),
            Label("Role", "role", tables.in_colour(roles)),
            Label("Ray", "ray_version"),
            Value(
                "State", state, {**tables.COUNT, **tables.in_colour(panels.decoded(states.CLUSTER_STATES))}
            ),
            Value("Traffic", traffic, {"unit": "percentunit", "decimals": 0}),
            Value("Applications", applications, tables.COUNT),
        ],
        highest_first=["State"],
    )


def build() -> Dashboard:
    by_status = [
        panels.counts(
            f"{level.name.capitalize()}s by status",
            f"How many {level.name}s have each status now. Those of a lost cluster drop out.",
            level.counts(),
            level.palette,
        ).span(12)
        for level in (APPLICATIONS, DEPLOYMENTS)
    ]
    return framed(
        FLEET_UID,
        "What is broken now, and the state of every Ray Serve cluster and application.",
        [
            _what_is_broken(),
            *by_status,
            panels.timeline(
                "Application status",
                "Ray's status of each application. A gap means that it did not exist, or was out of sight.",
                with_path(APPLICATIONS.timeline(), "application"),
                APPLICATIONS.palette,
            ).height(14),
            _clusters(),
            panels.timeline(
                "Cluster state",
                "Whether an exporter reached each cluster, and found a Serve controller there.",
                with_path(CLUSTER_STATE),
                states.CLUSTER_STATES,
            ).height(12),
        ],
    )
