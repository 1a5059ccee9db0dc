"""Each kind of panel, with the options that all three dashboards share."""

from collections.abc import Mapping
from typing import TypeVar

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, statetimeline
from grafana_foundation_sdk.builders import table as table_panel
from grafana_foundation_sdk.builders import timeseries as timeseries_panel
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import QueryEditorMode

from grafana import states

DATASOURCE = model.DataSourceRef(type_val="prometheus", uid="${datasource}")

# A query's cost grows with its points. These give a step of 30 s for an hour, and of 10 minutes for a day.
POINTS = 120

Panel = TypeVar(
    "Panel", bargauge.Panel, stat.Panel, statetimeline.Panel, table_panel.Panel, timeseries_panel.Panel
)


def query(promql: str, index: int = 0) -> prometheus.Dataquery:
    """One query of a panel. `index` gives its letter, by which transformations name it."""
    return (
        prometheus.Dataquery()
        .datasource(DATASOURCE)
        .ref_id(chr(ord("A") + index))
        .editor_mode(QueryEditorMode.CODE)
        .expr(promql)
    )


def legend(*labels: str) -> str:
    """Names a series. Spaces leave no trace of a label that it lacks."""
    return " ".join(f"{{{{{label}}}}}" for label in labels)


def in_cluster(*labels: str) -> str:
    """A legend that begins with the cluster."""
    return legend("ray_namespace", "ray_cluster", *labels)


def titled(panel: Panel, title: str, description: str, unit: str) -> Panel:
    """Gives a panel what each one needs: its words, unit and data source, and a default size."""
    return panel.title(title).description(description).unit(unit).datasource(DATASOURCE).span(24).height(8)


def settings(properties: Mapping[str, object]) -> list[model.DynamicConfigValue]:
    """Field properties, in the form that an override takes."""
    return [model.DynamicConfigValue(id_val=name, value=value) for name, value in properties.items()]


def fixed(colour: str) -> dashboard.FieldColor:
    """One colour, whatever the value."""
    return dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color(colour)


def coloured(panel: Panel, palette: states.Palette) -> Panel:
    """Gives each series that is named after a state that state's colour."""
    for state, colour in palette.items():
        panel.override_by_name(state, settings({"color": fixed(colour).build()}))
    return panel


def value_map(looks: Mapping[str, tuple[str, str]]) -> list[model.ValueMapping]:
    """For each value, the text and the colour to show."""
    results = {
        value: model.ValueMappingResult(text=text, color=colour, index=index)
        for index, (value, (text, colour)) in enumerate(looks.items())
    }
    return [model.ValueMap(options=results)]


def decoded(palette: states.Palette) -> list[model.ValueMapping]:
    """Turns the numbers that a query gives for states back into their names and colours."""
    return value_map({str(states.code(palette, state)): (state, palette[state]) for state in palette})


def _legend_below() -> common.VizLegendOptions:
    return (
        common.VizLegendOptions()
        .show_legend(True)
        .display_mode(options.LegendDisplayMode.LIST)
        .placement(options.LegendPlacement.BOTTOM)
    )


def _tooltip(mode: options.TooltipDisplayMode) -> common.VizTooltipOptions:
    return common.VizTooltipOptions().mode(mode).sort(options.SortOrder.DESCENDING)


def _last_value() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"]).values(False)


def counts(title: str, description: str, promql: str, label: str, palette: states.Palette) -> stat.Panel:
    """One number for each value of `label`. A 0 has no colour, so that red always means trouble."""
    panel = (
        titled(stat.Panel(), title, description, "none")
        .with_target(query(promql).instant().legend_format(legend(label)))
        .reduce_options(_last_value())
        .text_mode(options.BigValueTextMode.VALUE_AND_NAME)
        .color_mode(options.BigValueColorMode.VALUE)
        .graph_mode(options.BigValueGraphMode.NONE)
        .orientation(options.VizOrientation.AUTO)
        .color_scheme(fixed("text"))
        .mappings(value_map({"0": ("0", "text")}))
        .height(4)
    )
    return coloured(panel, palette)


def bars(title: str, description: str, promql: str, name: str) -> bargauge.Panel:
    """A horizontal bar for each series, as of the end of the time range."""
    return (
        titled(bargauge.Panel(), title, description, "none")
        .with_target(query(promql).instant().legend_format(name))
        .reduce_options(_last_value())
        .orientation(options.VizOrientation.HORIZONTAL)
        .display_mode(options.BarGaugeDisplayMode.BASIC)
        .name_placement(options.BarGaugeNamePlacement.LEFT)
        .min(0)
    )


def timeline(
    title: str, description: str, promql: str, palette: states.Palette, *labels: str
) -> statetimeline.Panel:
    """One row for each series, which is named after its cluster and `labels`."""
    return (
        titled(statetimeline.Panel(), title, description, "none")
        .with_target(query(promql).range().legend_format(in_cluster(*labels)))
        .mappings(decoded(palette))
        # Under the default scheme, thresholds, this panel ignores value mappings.
        .color_scheme(fixed("text"))
        .merge_values(True)
        .show_value(options.VisibilityMode.AUTO)
        .fill_opacity(80)
        .per_page(20)
        .max_data_points(POINTS)
        .legend(_legend_below())
        .tooltip(_tooltip(options.TooltipDisplayMode.SINGLE))
    )


def graph(title: str, description: str, unit: str, queries: Mapping[str, str]) -> timeseries_panel.Panel:
    """`queries` maps each legend to its PromQL."""
    return (
        titled(timeseries_panel.Panel(), title, description, unit)
        .targets(
            [query(queries[name], index).range().legend_format(name) for index, name in enumerate(queries)]
        )
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
        .min(0)
        .max_data_points(POINTS)
        .show_points(options.VisibilityMode.NEVER)
        .legend(_legend_below())
        .tooltip(_tooltip(options.TooltipDisplayMode.MULTI))
    )


def stacked(panel: timeseries_panel.Panel) -> timeseries_panel.Panel:
    """Piles a graph's series up, for whole numbers that add up to a total."""
    stacking = common.StackingConfig().mode(options.StackingMode.NORMAL).group("A")
    return panel.stacking(stacking).fill_opacity(60).decimals(0)


def transformation(name: str, **values: object) -> model.DataTransformerConfig:
    """A step that Grafana applies to the results, by its id, with its options."""
    return model.DataTransformerConfig(id_val=name, options=values)
