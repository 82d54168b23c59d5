"""The report's maps. They need no tiles: the fleet's own fixes draw the streets."""

from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator

from nextfix.evaluation.drawing import (
    DEAD_RECKONING_COLOUR,
    INK,
    as_svg,
    model_colour,
    new_axes,
)
from nextfix.evaluation.samples import Track
from nextfix.geo import offsets_m
from nextfix.table import Array

_REGION_M = 100_000
"""A fleet that works in several regions is mapped in its busiest."""
_ASPECT = 1.75
_CASES_PER_CELL = 6
_HEAT = LinearSegmentedColormap.from_list("heat", ["#0d9488", "#a7d8c0", "#fbbf24", "#dc2626"])
_RADII_AT = (2, 5)


@dataclass(frozen=True)
class ErrorMap:
    svg: Markup
    lat: float
    lon: float
    cell_m: float
    share_shown: float


def error_map(places: Array) -> ErrorMap:
    """The mean error in square cells. `places` has rows of lat, lon and error."""
    lat, lon = _busiest_place(places)
    east, north = offsets_m(lat, lon, places[:, 0], places[:, 1])
    near = np.hypot(east, north) < _REGION_M
    reach_m = np.maximum(abs(east[near]) / _ASPECT, abs(north[near]))
    half_m = max(1.15 * float(np.quantile(reach_m, 0.85)), 200)

    # The finest cells in which most cases have company, so that a colour is more than chance.
    for rows in (200, 140, 100, 70, 50, 35, 24):
        edges = (
            np.linspace(-half_m, half_m, rows + 1),
            np.linspace(-_ASPECT * half_m, _ASPECT * half_m, round(_ASPECT * rows) + 1),
        )
        cases = np.histogram2d(north, east, edges)[0]
        if cases[cases >= _CASES_PER_CELL].sum() >= 0.75 * cases.sum():
            break
    mean_m = np.histogram2d(north, east, edges, weights=places[:, 2])[0] / np.maximum(cases, 1)
    low_m, high_m = np.quantile(mean_m, [0.05, 0.95], weights=cases, method="inverted_cdf")

    axes = new_axes(10.6, 5.7)
    scale = ScalarMappable(Normalize(low_m, high_m), _HEAT)
    pixels = scale.to_rgba(mean_m)
    pixels[..., 3] = np.minimum(cases / _CASES_PER_CELL, 1)
    extent = (-_ASPECT * half_m, _ASPECT * half_m, -half_m, half_m)
    axes.imshow(pixels, origin="lower", extent=extent, interpolation="none")
    bar = axes.figure.colorbar(scale, ax=axes, shrink=0.5, aspect=22, pad=0.015, format="{x:,g} m")
    bar.outline.set_visible(False)
    _as_map(axes)
    share = cases.sum() / len(places)
    return ErrorMap(as_svg(axes), float(lat), float(lon), 2 * half_m / rows, share)


def track_map(track: Track) -> Markup:
    axes = new_axes(3.4, 2.9)
    axes.plot(*track.past.T, color="#cbd5e1", linewidth=3.5)
    axes.plot(*_from_fix(track.truth[:, :2]), "o-", color=INK, linewidth=1, markersize=2.5)
    for index, path in reversed(list(enumerate(track.paths))):
        axes.plot(*_from_fix(path), color=model_colour(index))
    axes.plot(0, 0, "o", color="white", markeredgecolor=INK, markeredgewidth=1.5, markersize=6.5)

    # The view is fitted before the baseline and the radii are drawn, as those may reach far.
    points = np.vstack([track.past, track.truth[:, :2], *track.paths])
    east, north = (points.min(axis=0) + points.max(axis=0)) / 2
    half_m = 0.62 * max(*np.ptp(points, axis=0), 50)
    axes.set(
        xlim=(east - 1.17 * half_m, east + 1.17 * half_m), ylim=(north - half_m, north + half_m)
    )
    axes.plot(*_from_fix(track.dead_reckoning), color=DEAD_RECKONING_COLOUR, lw=1.2, zorder=1.5)
    for point in _RADII_AT:
        centre, radius_m = tuple(track.paths[0][point]), track.radius_m[point]
        axes.add_patch(Circle(centre, radius_m, color=model_colour(0), alpha=0.09, linewidth=0))
    _as_map(axes)
    return as_svg(axes)


def _busiest_place(places: Array) -> tuple[Array, Array]:
    """The middle of the cases in the degree of latitude and longitude that has the most."""
    degrees, counts = np.unique(places[:, :2].round(), axis=0, return_counts=True)
    near = (abs(places[:, :2] - degrees[counts.argmax()]) <= 1).all(axis=1)
    lat, lon = np.quantile(places[near, :2], 0.5, axis=0, method="lower")
    return lat, lon


def _from_fix(offsets: Array) -> Array:
    return np.vstack([[0, 0], offsets]).T


def _as_map(axes: Axes) -> None:
    """No axes, and a scale bar."""
    axes.set_aspect("equal")
    axes.set_axis_off()
    width_m = float(np.ptp(axes.get_xlim()))
    bar_m = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(0, width_m)[1]
    label = f"{bar_m / 1000:g} km" if bar_m >= 1000 else f"{bar_m:g} m"
    ends = [0.03, 0.03 + bar_m / width_m]
    axes.plot(ends, [0.03, 0.03], color=DEAD_RECKONING_COLOUR, lw=1, transform=axes.transAxes)
    axes.text(0.03, 0.045, label, transform=axes.transAxes, va="bottom")
