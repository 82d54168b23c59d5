"""The report's charts. In `positions` and `destinations` the models are in the entrants' order."""

from itertools import pairwise

import numpy as np
import polars as pl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from nextfix.evaluation.comparison import SHOWN_LEAD, Comparison
from nextfix.evaluation.drawing import (
    DEAD_RECKONING_COLOUR,
    INK,
    STAY_PUT_COLOUR,
    as_svg,
    model_colour,
    new_axes,
)
from nextfix.evaluation.histogram import UPPER_EDGES_M
from nextfix.settings import COVERAGE

_RADIUS_GROUPS = 10


def error_by_lead(rows: pl.DataFrame) -> Markup:
    """Of the rows of one motion."""
    axes = new_axes()
    by_model = rows.partition_by("model")
    first = by_model[0]
    axes.plot(first["lead_s"], first["stay_put_m"], color=STAY_PUT_COLOUR)
    axes.plot(first["lead_s"], first["dead_reckoning_m"], color=DEAD_RECKONING_COLOUR)
    for index, model in enumerate(by_model):
        _plot_model(axes, index, model["lead_s"], model["error_m"])
    axes.set(xlabel="Seconds ahead", ylabel="Mean error, metres", xlim=0, ylim=0)
    axes.yaxis.set_major_formatter("{x:,g}")
    return as_svg(axes)


def error_distribution(comparison: Comparison, lead: int = SHOWN_LEAD) -> Markup:
    """The share of moving vehicles' predictions that were within each distance."""
    axes = new_axes()
    series = [
        (comparison.stay_put, STAY_PUT_COLOUR),
        (comparison.dead_reckoning, DEAD_RECKONING_COLOUR),
        *reversed([(e.errors, model_colour(i)) for i, e in enumerate(comparison.entrants)]),
    ]
    for errors, colour in series:
        counts = errors.counts[1, lead]
        axes.plot(UPPER_EDGES_M, counts.cumsum() / counts.sum(), color=colour)
    furthest_m = max(errors.quantile(0.97)[1, lead] for errors, _ in series)
    axes.set(xlabel="Error, metres", ylabel="Share within", xlim=(0, furthest_m), ylim=(0, 1.01))
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return as_svg(axes)


def coverage_by_lead(positions: pl.DataFrame) -> Markup:
    axes = new_axes()
    for index, model in enumerate(positions.partition_by("model")):
        for (motion,), rows in model.partition_by("motion", as_dict=True).items():
            _plot_model(axes, index, rows["lead_s"], rows["coverage"], dotted=motion == "parked")
    axes.set(xlabel="Seconds ahead", xlim=0)
    return _against_the_promise(axes)


def coverage_by_radius(comparison: Comparison) -> Markup:
    """Moving vehicles' radii at all leads, in equal groups from the tightest to the widest."""
    axes = new_axes()
    for index, entrant in enumerate(comparison.entrants):
        held = entrant.moving_radii.counts[1]
        stated = entrant.moving_radii.counts.sum(axis=0)
        ends = stated.cumsum().searchsorted(np.linspace(0, stated.sum(), _RADIUS_GROUPS + 1)[1:])
        groups = [slice(*edges) for edges in pairwise([0, *np.unique(ends + 1)])]
        radii = [np.average(UPPER_EDGES_M[group], weights=stated[group]) for group in groups]
        shares = [held[group].sum() / stated[group].sum() for group in groups]
        _plot_model(axes, index, pl.Series(radii), pl.Series(shares))
    axes.set(xlabel="Stated radius, metres", xscale="log")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.xaxis.set_minor_locator(NullLocator())
    low, high = axes.get_xlim()
    axes.set_xticks([t for p in range(-2, 8) for t in (10**p, 3 * 10**p) if low <= t <= high])
    return _against_the_promise(axes)


def destination_error(destinations: pl.DataFrame, names: list[str], column: str) -> Markup:
    axes = new_axes()
    for (name,), rows in destinations.partition_by("model", as_dict=True).items():
        _plot_model(axes, names.index(name), rows["elapsed_s"] / 60, rows[column])
    if column == "error_m":
        axes.plot(rows["elapsed_s"] / 60, rows["stay_put_m"], color=STAY_PUT_COLOUR)
    unit = "metres" if column == "error_m" else "seconds"
    axes.set(xlabel="Minutes into the trip", ylabel=f"Mean error, {unit}")
    axes.set_ylim(0, 1.08 * axes.get_ylim()[1])
    axes.yaxis.set_major_formatter("{x:,g}")
    return as_svg(axes)


def _plot_model(axes: Axes, index: int, x: pl.Series, y: pl.Series, dotted: bool = False) -> None:
    """Earlier models are drawn on top."""
    style = ":" if dotted else "o-"
    axes.plot(x, y, style, color=model_colour(index), markersize=3.5, zorder=100 - index)


def _against_the_promise(axes: Axes) -> Markup:
    axes.axhline(COVERAGE, color=INK, linewidth=0.8, linestyle=(0, (4, 3)))
    axes.set(ylabel="Real fixes within the radius", ylim=(min(0.7, axes.get_ylim()[0]), 1.005))
    axes.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return as_svg(axes)
