"""Tables, declared column by column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from grafana_foundation_sdk.builders import table as table_panel
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from grafana import states
from grafana.links import APPLICATION_UID, url
from grafana.panels import decoded, query, settings, titled, transformation, value_map

Look = Mapping[str, object]

COUNT: Look = {"unit": "none", "decimals": 0}
DURATION: Look = {"unit": "s", "decimals": 1}
SHARE: Look = {"unit": "percentunit", "decimals": 1}


@dataclass(frozen=True)
class Label:
    """A column that shows a label. It has a query if no other column's query has that label."""

    title: str
    name: str
    look: Look = field(default_factory=dict)
    promql: str = ""


@dataclass(frozen=True)
class Value:
    """A column that shows a query's value."""

    title: str
    promql: str
    look: Look


def in_colour(mappings: object) -> Look:
    """Shows a column's values as the words and colours of these value mappings."""
    return {"mappings": mappings, "custom.cellOptions": {"type": "color-text"}}


def coloured_words(palette: states.Palette) -> Look:
    """For a label whose values are states."""
    return in_colour(value_map({name: (name, palette[name]) for name in palette}))


def coded_states(palette: states.Palette) -> Look:
    """For a value that is a state's code."""
    return {**COUNT, **in_colour(decoded(palette))}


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


def table(
    title: str,
    description: str,
    columns: Sequence[Label | Value],
    order: Sequence[str] = (),
    more_rows: Sequence[str] = (),
) -> table_panel.Panel:
    """Joins the columns' queries on the labels that they share.

    `order` holds column titles; a value sorts downwards, a label upwards. `more_rows` holds further queries.
    """
    queries = [*(column.promql for column in columns if column.promql), *more_rows]
    targets = [query(promql, i).instant().format(PromQueryFormat.TABLE) for i, promql in enumerate(queries)]
    values = {
        promql: f"Value #{chr(ord('A') + i)}" if len(queries) > 1 else "Value"
        for i, promql in enumerate(queries)
    }
    fields = {
        column.name if isinstance(column, Label) else values[column.promql]: column for column in columns
    }
    names = {column.title: name for name, column in fields.items()}
    # The unit keeps a name such as 007 from being shown, and linked to, as a number.
    panel = titled(table_panel.Panel(), title, description, "string").targets([*targets]).filterable(True)
    panel.with_transformation(transformation("merge"))
    # Grafana sorts by one field at a time, and keeps the order of equal rows.
    for name in (names[heading] for heading in reversed(order)):
        sort = {"field": name, "desc": isinstance(fields[name], Value)}
        panel.with_transformation(transformation("sortBy", sort=[sort]))
    panel.with_transformation(
        transformation(
            "organize",
            excludeByName={name: True for name in ("Time", *values.values()) if name not in fields},
            indexByName={name: index for index, name in enumerate(fields)},
            renameByName={name: column.title for name, column in fields.items()},
        )
    )
    for column in columns:
        if column.look:
            panel.override_by_name(column.title, settings(column.look))
    return panel
