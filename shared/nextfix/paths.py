"""The times and places of predicted paths."""

import numpy as np

from nextfix.blocks import Forecast, Windows
from nextfix.geo import displace
from nextfix.settings import PATH_POINTS
from nextfix.table import Array


def path_times_ms(time_ms: Array, step_s: int) -> Array:
    """The grid times after each fix."""
    step_ms = step_s * 1000
    times: Array = (time_ms[:, None] // step_ms + np.arange(1, PATH_POINTS + 1)) * step_ms
    return times


def leads_s(time_ms: Array, step_s: int) -> Array:
    """Seconds from each fix to the grid times after it."""
    into_slot_s = (time_ms % (step_s * 1000)).astype(np.float32) / 1000
    leads: Array = np.arange(1, PATH_POINTS + 1, dtype=np.float32) * step_s - into_slot_s[:, None]
    return leads


def path_places(windows: Windows, forecast: Forecast) -> tuple[Array, Array]:
    """The latitudes and longitudes of each path."""
    east, north = forecast.offsets[..., 0], forecast.offsets[..., 1]
    return displace(windows.lat[:, None], windows.lon[:, None], east, north)
