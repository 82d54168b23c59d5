"""The first paper's preparation of a track: resample it, and test it for a unit root."""

import warnings
from collections.abc import Iterable, Iterator
from heapq import nlargest
from itertools import pairwise

import numpy as np
from statsmodels.tsa.stattools import adfuller

from nextfix.blocks import Block, Fixes
from nextfix.table import Array

SIGNIFICANCE = 0.05
ADF_MODELS = ("ct", "c", "n")
"""With a constant and a trend, with a constant, and with neither: the paper's order."""
_TESTED_TRACKS = 20
_TESTED_POINTS = (100, 2000)


def unbroken_tracks(fixes: Fixes) -> Iterator[Fixes]:
    """Of fixes in which one vehicle's follow another's."""
    starts = np.flatnonzero(~fixes.follows_on | (fixes.vehicle != np.roll(fixes.vehicle, 1)))
    edges = np.unique([0, *starts, len(fixes)])
    return (fixes[start:end] for start, end in pairwise(edges))


def resampled(track: Fixes, step_s: int) -> tuple[Array, Array]:
    """The grid times that a track spans, and its (n, 2) lat and lon then, by interpolation.

    Longitudes go on past 180 degrees rather than jump.
    """
    step_ms = step_s * 1000
    times_ms = (
        np.arange(-(-track.time_ms[0] // step_ms), track.time_ms[-1] // step_ms + 1) * step_ms
    )
    degrees = track.lat, np.unwrap(track.lon, period=360)
    return times_ms, np.column_stack([np.interp(times_ms, track.time_ms, d) for d in degrees])


def unit_root_p(series: Array, model: str) -> float:
    """The augmented Dickey-Fuller test's p-value. A low one says that the series is stationary."""
    if np.ptp(series) == 0:
        return 0.0
    with warnings.catch_warnings(action="ignore"):  # of exact fits, as to a parked vehicle
        return float(adfuller(series, regression=model)[1])


def is_stationary(series: Array) -> bool:
    return any(unit_root_p(series, model) < SIGNIFICANCE for model in ADF_MODELS)


def differencing_order(blocks: Iterable[Block], step_s: int) -> int:
    """1 if the moves along most of the longest tracks are stationary, else 2.

    Never 0, though a vehicle that circles one route passes the test as it is: six neurons cannot
    hold a map to the metre.
    """
    fewest, most = _TESTED_POINTS
    tracks = (track for block in blocks for track in unbroken_tracks(block.fixes))
    longest = (resampled(track, step_s)[1] for track in nlargest(_TESTED_TRACKS, tracks, key=len))
    moves = [np.diff(places[:most], axis=0) for places in longest if len(places) >= fewest]
    verdicts = [is_stationary(axis) for track in moves for axis in track.T]
    return 1 if 2 * sum(verdicts) >= len(verdicts) else 2
