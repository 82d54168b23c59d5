"""The few kinds of panel that the dashboards are made of."""

from string import ascii_uppercase
from typing import Any

from grafana_foundation_sdk.builders import (
    bargauge,
    common,
    dashboard,
    prometheus,
    stat,
    timeseries,
)
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model

DATASOURCE = options.DataSourceRef("prometheus", "${datasource}")
METRES = "lengthm"
SHARE = "percentunit"

Queries = dict[str, str]
"""PromQL by legend."""


def board(uid: str, title: str, panels: list[Any]) -> dashboard.Dashboard:
    """Panels fill rows of 24 columns, in order."""
    changes_of_model = (
        dashboard.AnnotationQuery()
        .name("Changes of model")
        .datasource(DATASOURCE)
        .enable(True)
        .icon_color("purple")
        .expr("min by (model) (nextfix_model_since_timestamp_seconds) * 1000")
        .use_value_for_time(True)
        .title_format("Serving {{model}}")
        .placement(None)  # in sight, not in a menu
    )
    links = dashboard.DashboardLink("nextfix").type(model.DashboardLinkType.DASHBOARDS)
    built = (
        dashboard.Dashboard(title)
        .uid(uid)
        .tags(["nextfix"])
        .refresh("30s")
        .time("now-1h", "now")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").type("prometheus"))
        .annotation(changes_of_model)
        .link(links.tags(["nextfix"]).keep_time(True).placement(None))
    )
    for number, panel in enumerate(panels, start=1):
        built.with_panel(panel.id(number))
    return built


def figure(title: str, unit: str, queries: Queries, colours: dict[float, str] | None = None) -> Any:
    """The present value. `colours` start at their thresholds, and it is red below the first."""
    steps = [model.Threshold(None, "red" if colours else "blue")]
    steps += [model.Threshold(value, colour) for value, colour in (colours or {}).items()]
    return (
        _panel(stat.Panel(), title, unit, queries, instant=True)
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(options.BigValueGraphMode.NONE)
        .span(4)
        .height(4)
    )


def names(title: str, queries: Queries) -> Any:
    return figure(title, "none", queries).text_mode(options.BigValueTextMode.NAME)


def graph(title: str, unit: str, queries: Queries, span: int = 8) -> Any:
    """Baselines are dashed."""
    dashed = model.DynamicConfigValue("custom.lineStyle", {"fill": "dash", "dash": [6, 6]})
    legend = common.VizLegendOptions().show_legend(True)
    return (
        _panel(timeseries.Panel(), title, unit, queries, instant=False)
        .override_by_regexp("/.*(dead reckoning|staying put)/", [dashed])
        .legend(legend.placement(options.LegendPlacement.BOTTOM))
        .axis_soft_min(0)
        .span(span)
        .height(8)
    )


def bars(title: str, unit: str, queries: Queries) -> Any:
    return (
        _panel(bargauge.Panel(), title, unit, queries, instant=True)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .orientation(options.VizOrientation.HORIZONTAL)
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color("blue"))
        .min(0)
        .span(8)
        .height(8)
    )


def _panel(panel: Any, title: str, unit: str, queries: Queries, instant: bool) -> Any:
    for ref_id, (legend, expression) in zip(ascii_uppercase, queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(ref_id).expr(expression).legend_format(legend)
        panel.with_target(query.instant() if instant else query.range())
    return panel.title(title).unit(unit).datasource(DATASOURCE)
