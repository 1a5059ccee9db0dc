"""Tables, declared column by column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from grafana_foundation_sdk.builders import table as table_panel
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from grafana import states
from grafana.links import APPLICATION_UID, url
from grafana.panels import query, settings, titled, transformation, value_map

Look = Mapping[str, object]

COUNT: Look = {"unit": "none", "decimals": 0}
DURATION: Look = {"unit": "s", "decimals": 1}


@dataclass(frozen=True)
class Label:
    title: str
    name: str
    look: Look = field(default_factory=dict)


@dataclass(frozen=True)
class Value:
    title: str
    promql: str
    look: Look


def in_colour(mappings: object) -> Look:
    return {"mappings": mappings, "custom.cellOptions": {"type": "color-text"}}


def status_column(palette: states.Palette) -> Label:
    return Label("Status", "status", in_colour(value_map({name: (name, palette[name]) for name in palette})))


def _opens_application() -> Look:
    # Without a format Grafana would leave the & and # of a name as they are.
    row = {
        variable: f"${{__data.fields.{label}:percentencode}}"
        for variable, label in {
            "namespace": "ray_namespace",
            "cluster": "ray_cluster",
            "application": "application",
        }.items()
    }
    address = url(APPLICATION_UID, ("datasource", "job", "instance"), row) + "&${__url_time_range}"
    return {"links": [{"title": "Open this application", "url": address}]}


CLUSTER_COLUMNS = (Label("Namespace", "ray_namespace"), Label("Cluster", "ray_cluster"))
APPLICATION_COLUMN = Label("Application", "application", _opens_application())
DEPLOYMENT_COLUMN = Label("Deployment", "deployment")
REASON_COLUMN = Label("Reason", "reason")


def table(
    title: str, description: str, columns: Sequence[Label | Value], highest_first: Sequence[str] = ()
) -> table_panel.Panel:
    """Joins the values' queries on the labels that they share. `highest_first` holds column titles."""
    values = [column for column in columns if isinstance(column, Value)]
    targets = [
        query(value.promql, i).instant().format(PromQueryFormat.TABLE) for i, value in enumerate(values)
    ]
    value_names = (f"Value #{chr(ord('A') + i)}" if len(values) > 1 else "Value" for i in range(len(values)))
    fields = {column.name if isinstance(column, Label) else next(value_names): column for column in columns}
    names = {column.title: name for name, column in fields.items()}
    # The unit keeps a name such as 007 from being shown, and linked to, as a number.
    panel = titled(table_panel.Panel(), title, description, "string").targets([*targets]).filterable(True)
    panel.with_transformation(transformation("merge"))
    # Grafana sorts by one field at a time, and keeps the order of equal rows.
    for heading in reversed(highest_first):
        panel.with_transformation(transformation("sortBy", sort=[{"field": names[heading], "desc": True}]))
    panel.with_transformation(
        transformation(
            "organize",
            excludeByName={"Time": True},
            indexByName={name: index for index, name in enumerate(fields)},
            renameByName={name: column.title for name, column in fields.items()},
        )
    )
    for column in columns:
        if column.look:
            panel.override_by_name(column.title, settings(column.look))
    return panel
