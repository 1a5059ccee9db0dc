"""One application: what clients see, beside its deployments, replicas and releases."""

from grafana_foundation_sdk.builders import statetimeline, table, timeseries
from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.models.common import LineInterpolation

from grafana import panels, requests, states, tables
from grafana.events import events_by_owner
from grafana.frame import Marker, any_of, framed, one_of
from grafana.links import APPLICATION_UID
from grafana.queries import events
from grafana.queries.promql import (
    APPLICATION,
    DEPLOYMENT,
    OF_APPLICATIONS,
    OF_DEPLOYMENTS,
    current,
    highest,
    metric,
    seconds_since,
)
from grafana.queries.statuses import APPLICATION_STATUS, AVAILABILITY, DEPLOYMENT_STATUS
from grafana.tables import Label, Value

CHOSEN = (OF_APPLICATIONS, OF_DEPLOYMENTS)
# Replica counts, with their metrics and the colours of their lines.
LINES = {
    "Updated": ("deployment_updated_replicas", "blue"),
    "Target": ("deployment_target_replicas", "text"),
    "Minimum": ("deployment_min_replicas", "light-blue"),
    "Maximum": ("deployment_max_replicas", "red"),
}


def _application_now() -> table.Panel:
    def label(title: str, name: str, source: str, look: tables.Look) -> Label:
        return Label(title, name, look, current(APPLICATION, name, f"application_{source}", OF_APPLICATIONS))

    def value(name: str) -> str:
        return highest(APPLICATION, f"application_{name}", OF_APPLICATIONS)

    since = metric("application_status_since_timestamp_seconds", OF_APPLICATIONS)
    listed = panels.value_map({"0": ("listed", "text"), "1": ("hidden by Ray", "orange")})
    return tables.table(
        "Application",
        "One row a cluster. While Ray hides the deployments, an earlier release may still be serving.",
        [
            *tables.CLUSTER_COLUMNS,
            Label("Application", "application"),
            Value(
                "Availability", AVAILABILITY.now(OF_APPLICATIONS), tables.coded_states(states.AVAILABILITIES)
            ),
            label("Status", "status", "status", tables.coloured_words(states.APPLICATION_STATUSES)),
            Value("For at least", seconds_since(f"min by ({APPLICATION}) ({since})"), tables.DURATION),
            label("Reason", "reason", "problem", {}),
            label("Last release", "result", "last_rollout_result", {}),
            Value("Last good one took", value("last_rollout_duration_seconds"), tables.DURATION),
            label("Route", "route_prefix", "info", {}),
            Value("Deployments", value("deployments_hidden"), {**tables.COUNT, **tables.in_colour(listed)}),
        ],
        order=["Availability"],
    ).height(5)


def _deployments_now() -> table.Panel:
    def label(title: str, name: str, source: str, look: tables.Look) -> Label:
        return Label(title, name, look, current(DEPLOYMENT, name, f"deployment_{source}", *CHOSEN))

    running = highest(DEPLOYMENT, "deployment_replicas", *CHOSEN, 'state="RUNNING"')
    return tables.table(
        "Deployments",
        "Replicas now. Updated ones run the release that is being deployed. "
        "Only an autoscaled deployment has a minimum and a maximum.",
        [
            *tables.CLUSTER_COLUMNS,
            Label("Application", "application", {"custom.hidden": True}),
            tables.DEPLOYMENT_COLUMN,
            label("Status", "status", "status", tables.coloured_words(states.DEPLOYMENT_STATUSES)),
            label("Reason", "reason", "problem", {}),
            label("Last failure", "cause", "last_failure", {}),
            Value("Running", running, tables.COUNT),
            *(
                Value(title, highest(DEPLOYMENT, name, *CHOSEN), tables.COUNT)
                for title, (name, _) in LINES.items()
            ),
        ],
    ).height(7)


def _status_timelines() -> list[statetimeline.Panel]:
    return [
        panels.timeline(
            "Application status",
            "Ray's status of the application in each cluster.",
            APPLICATION_STATUS.timeline(OF_APPLICATIONS),
            APPLICATION_STATUS.palette,
        ).height(5),
        panels.timeline(
            "Deployment status",
            "There is a gap while the application builds, or after its build failed: Ray lists none.",
            DEPLOYMENT_STATUS.timeline(*CHOSEN),
            DEPLOYMENT_STATUS.palette,
            "deployment",
        ).max_data_points(panels.POINTS // 2),
    ]


def _replica_graph() -> timeseries.Panel:
    by_state = f"sum by (state) ({highest(f'{DEPLOYMENT}, state', 'deployment_replicas', *CHOSEN)})"
    lines = {title: f"sum({highest(DEPLOYMENT, name, *CHOSEN)})" for title, (name, _) in LINES.items()}
    graph = panels.graph(
        "Replicas of $deployment",
        "Replicas by state, against the target and the autoscaler's bounds. Chosen clusters are added up.",
        "none",
        {"{{state}}": by_state, **lines},
    )
    panels.coloured(panels.stacked(graph), states.REPLICA_STATES)
    for title, (_, colour) in LINES.items():
        line = {
            "color": panels.fixed(colour).build(),
            "custom.stacking": {"mode": "none", "group": "A"},
            "custom.fillOpacity": 0,
            "custom.lineWidth": 2,
            "custom.lineStyle": {"fill": "solid"}
            if title == "Target"
            else {"fill": "dash", "dash": [10, 10]},
        }
        graph.override_by_name(title, panels.settings(line))
    graph.line_interpolation(LineInterpolation.STEP_AFTER).line_width(0)
    return graph.repeat("deployment").repeat_direction("h").max_per_row(2)


def _markers() -> list[Marker]:
    rolling_out = highest(
        APPLICATION, "application_last_rollout_result", OF_APPLICATIONS, 'result="in_progress"'
    )
    deploys = events.recent(("application",), ("created", "redeployed", "deleted"), OF_APPLICATIONS)
    failures = events.recent(("application", "deployment"), states.FAILURE_EVENTS, OF_APPLICATIONS)
    controller = events.recent(("cluster",), ("controller_restarted", "controller_replaced"))
    return [
        Marker("Deploys", "blue", deploys),
        Marker("Rollouts", "light-blue", rolling_out, "rolling out"),
        Marker("Failures", "red", failures),
        Marker("Controller", "orange", controller),
    ]


def build() -> Dashboard:
    """The Application dashboard: the present in tables, then requests, replicas and events over time."""
    board = framed(
        APPLICATION_UID,
        "The requests, deployments, replicas and releases of one Ray Serve application.",
        [
            _application_now(),
            _deployments_now(),
            panels.timeline(
                "Availability",
                "Whether requests had somewhere to go, in each cluster.",
                AVAILABILITY.timeline(OF_APPLICATIONS),
                AVAILABILITY.palette,
            ).height(5),
            *requests.graphs(),
            _replica_graph(),
            *_status_timelines(),
            events_by_owner(),
        ],
        also_passed=["application"],
    )
    board.with_variable(one_of("application", metric("application_availability"), "application"))
    board.with_variable(any_of("deployment", metric("deployment_status", OF_APPLICATIONS), "deployment"))
    has_it = metric("application_availability", OF_APPLICATIONS)
    board.with_variable(one_of("latency_cluster", has_it, "ray_cluster").label("Latency on"))
    for marker in _markers():
        board.annotation(marker)
    return board
