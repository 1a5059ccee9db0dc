"""One application, deployment by deployment."""

from grafana_foundation_sdk.builders import table, timeseries
from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.models.common import LineInterpolation

from grafana import panels, states, tables
from grafana.events import events_by_owner
from grafana.frame import Marker, any_of, framed, one_of
from grafana.links import APPLICATION_UID
from grafana.queries import events
from grafana.queries.promql import (
    APPLICATION,
    CLUSTER,
    DEPLOYMENT,
    OF_APPLICATIONS,
    OF_DEPLOYMENTS,
    WATCH,
    metric,
    with_labels_of,
    with_path,
)
from grafana.queries.statuses import APPLICATIONS, DEPLOYMENTS, in_status_for
from grafana.tables import Label, Value

CHOSEN = (OF_APPLICATIONS, OF_DEPLOYMENTS)
BOUNDS = {"Target": ("target", "text"), "Minimum": ("min", "light-blue"), "Maximum": ("max", "red")}


def _bound(name: str) -> str:
    return f"max by ({DEPLOYMENT}) ({metric(f'deployment_{name}_replicas', *CHOSEN)})"


def _replicas(*matchers: str) -> str:
    """All states come from one exporter: mixed, a Ray replica could be both STARTING and RUNNING."""
    freshest = f"topk by ({CLUSTER}) (1, {metric('last_success_timestamp_seconds')})"
    replicas = metric("deployment_replicas", *CHOSEN, *matchers)
    return f"max by ({DEPLOYMENT}, state) ({replicas} and on ({WATCH}) {freshest})"


def _application_now() -> table.Panel:
    status = with_labels_of(
        APPLICATIONS.current(OF_APPLICATIONS), in_status_for(OF_APPLICATIONS), APPLICATION, "status"
    )
    routed = with_labels_of(metric("application_info", OF_APPLICATIONS), status, APPLICATION, "route_prefix")
    hidden = f"max by ({APPLICATION}) ({metric('application_deployments_hidden', OF_APPLICATIONS)})"
    listed = panels.value_map({"0": ("listed", "text"), "1": ("hidden by Ray", "orange")})
    return tables.table(
        "Application",
        "One row a cluster. While Ray hides the deployments, an earlier release may still be serving.",
        [
            *tables.CLUSTER_COLUMNS,
            Label("Application", "application"),
            Label("Route", "route_prefix"),
            tables.status_column(APPLICATIONS.palette),
            tables.REASON_COLUMN,
            Value("For at least", APPLICATIONS.with_reason(routed, OF_APPLICATIONS), tables.DURATION),
            Value("Deployments", hidden, {**tables.COUNT, **tables.in_colour(listed)}),
        ],
    ).height(5)


def _deployments_now() -> table.Panel:
    running = f"""sum by ({DEPLOYMENT}) ({_replicas('state="RUNNING"')})"""
    with_status = with_labels_of(DEPLOYMENTS.current(*CHOSEN), running, DEPLOYMENT, "status")
    return tables.table(
        "Deployments",
        "Replicas now. Only an autoscaled deployment has a minimum and a maximum.",
        [
            *tables.CLUSTER_COLUMNS,
            Label("Application", "application", {"custom.hidden": True}),
            tables.DEPLOYMENT_COLUMN,
            tables.status_column(DEPLOYMENTS.palette),
            tables.REASON_COLUMN,
            Value("Running", DEPLOYMENTS.with_reason(with_status, *CHOSEN), tables.COUNT),
            *(Value(title, _bound(name), tables.COUNT) for title, (name, _) in BOUNDS.items()),
        ],
    ).height(7)


def _replica_graph() -> timeseries.Panel:
    bounds = {title: f"sum({_bound(name)})" for title, (name, _) in BOUNDS.items()}
    graph = panels.graph(
        "Replicas of $deployment",
        "Replicas by state, against the target and the autoscaler's bounds. Chosen clusters are added up.",
        "none",
        {"{{state}}": f"sum by (state) ({_replicas()})", **bounds},
    )
    panels.coloured(panels.stacked(graph), states.REPLICA_STATES)
    for title, (name, colour) in BOUNDS.items():
        line = {
            "color": panels.fixed(colour).build(),
            "custom.stacking": {"mode": "none", "group": "A"},
            "custom.fillOpacity": 0,
            "custom.lineWidth": 2,
            "custom.lineStyle": {"fill": "solid"} if name == "target" else {"fill": "dash", "dash": [10, 10]},
        }
        graph.override_by_name(title, panels.settings(line))
    graph.line_interpolation(LineInterpolation.STEP_AFTER).line_width(0)
    return graph.repeat("deployment").repeat_direction("h").max_per_row(2)


def _marker(name: str, colour: str, kinds: tuple[str, ...], *matchers: str) -> Marker:
    happened = events.per_step(f'event=~"{"|".join(kinds)}"', *matchers)
    return Marker(name, colour, with_path(happened, "application", "deployment"))


def build() -> Dashboard:
    board = framed(
        APPLICATION_UID,
        "The deployments, replicas and events of one Ray Serve application.",
        [
            _application_now(),
            _deployments_now(),
            panels.timeline(
                "Application status",
                "Ray's status of the application in each cluster.",
                with_path(APPLICATIONS.timeline(OF_APPLICATIONS)),
                APPLICATIONS.palette,
            ).height(5),
            panels.timeline(
                "Deployment status",
                "There is a gap while the application builds, or after its build failed: Ray lists none.",
                with_path(DEPLOYMENTS.timeline(*CHOSEN), "deployment"),
                DEPLOYMENTS.palette,
            ),
            _replica_graph(),
            events_by_owner(),
        ],
        also_passed=["application"],
    )
    return (
        board.with_variable(one_of("application", metric("application_status"), "application"))
        .with_variable(any_of("deployment", metric("deployment_status", OF_APPLICATIONS), "deployment"))
        .annotation(_marker("Deploys", "blue", ("created", "redeployed", "deleted"), OF_APPLICATIONS))
        .annotation(_marker("Failures", "red", states.FAILURE_EVENTS, OF_APPLICATIONS))
        .annotation(_marker("Controller", "orange", ("controller_restarted", "controller_replaced")))
    )
