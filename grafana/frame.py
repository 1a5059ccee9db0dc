"""What every dashboard has around its panels: variables, links and annotations."""

from collections.abc import Sequence

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.models import dashboard as model

from grafana.links import TITLES, url
from grafana.panels import DATASOURCE, in_cluster
from grafana.queries.promql import IN_NAMESPACES, OF_SERVICES, selector

SHARED_VARIABLES = ("datasource", "job", "instance", "namespace", "service", "cluster")


def one_of(name: str, series: str, label: str) -> dashboard.QueryVariable:
    """A variable that holds a single value of a label, with no "All"."""
    return (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(DATASOURCE)
        .query(f"label_values({series}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )


def any_of(name: str, series: str, label: str, everything: str = ".*") -> dashboard.QueryVariable:
    """By default "All" also takes in the series that lack the label."""
    return (
        one_of(name, series, label)
        .multi(True)
        .include_all(True)
        .all_value(everything)
        .current(model.VariableOption(selected=True, text=["All"], value=["$__all"]))
    )


def _shared_variables() -> list[Builder[model.VariableModel]]:
    clusters = "rayserve_cluster_info"
    return [
        dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"),
        any_of("job", "rayserve_exporter_build_info", "job", ".+"),
        any_of("instance", 'rayserve_exporter_build_info{job=~"$job"}', "instance", ".+"),
        any_of("namespace", selector(clusters), "ray_namespace"),
        any_of("service", selector(clusters, IN_NAMESPACES), "ray_service").label("RayService"),
        any_of("cluster", selector(clusters, IN_NAMESPACES, OF_SERVICES), "ray_cluster"),
    ]


def framed(
    uid: str, description: str, panels: Sequence[Builder[model.Panel]], also_passed: Sequence[str] = ()
) -> dashboard.Dashboard:
    """Panels fill the grid from left to right. Links pass on the shared variables and `also_passed`."""
    board = (
        dashboard.Dashboard(f"Ray Serve / {TITLES[uid]}")
        .uid(uid)
        .description(description)
        .tags(["ray-serve-exporter"])
        .readonly()
        .time("now-1h", "now")
        .refresh("1m")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .variables(_shared_variables())
    )
    for other, title in TITLES.items():
        if other != uid:
            link = dashboard.DashboardLink(title).type(model.DashboardLinkType.LINK).icon("dashboard")
            board.link(link.url(url(other, [*SHARED_VARIABLES, *also_passed], {})).keep_time(True))
    for number, panel in enumerate(panels, 1):
        panel.build().id_val = number
        board.with_panel(panel)
    return board


class Marker(model.AnnotationQuery, Builder[model.AnnotationQuery]):
    """An annotation wherever a query has a value. The SDK lacks the fields of the Prometheus data source."""

    def __init__(self, name: str, colour: str, events: str, title: str = "{{event}}") -> None:
        super().__init__(name=name, datasource=DATASOURCE, icon_color=colour, expr=events)
        self._texts = {"titleFormat": title, "textFormat": in_cluster("deployment")}

    def build(self) -> model.AnnotationQuery:
        return self

    def to_json(self) -> dict[str, object]:
        return {**super().to_json(), "step": "15s", **self._texts}
