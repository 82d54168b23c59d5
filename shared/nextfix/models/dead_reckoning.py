"""The built-in model: every vehicle keeps its velocity, and a parked one stays where it is."""

from dataclasses import dataclass

import numpy as np

from nextfix.blocks import Fallback, Forecast, Windows
from nextfix.geo import length
from nextfix.jit import compiled
from nextfix.paths import leads_s
from nextfix.settings import MOVING_SPEED_MS
from nextfix.table import Array

JITTER_M = 75.0
"""How far apart the fixes of a parked vehicle may be."""


@dataclass(frozen=True)
class DeadReckoning:
    step_s: int

    def forecast(self, windows: Windows, clusters: Array | None = None) -> Forecast:
        leads = leads_s(windows.time_ms, self.step_s)
        goes_on = is_moving(windows) & ~is_jitter(windows)
        velocity = windows.velocity * goes_on[:, None]
        return Forecast(
            offsets=velocity[:, None, :] * leads[:, :, None],
            radius_m=radius_m(speed_ms(windows)[:, None], leads),
            fallback=np.full(len(windows), Fallback.NONE, np.uint8),
        )


def radius_m(speed: Array, lead_s: Array) -> Array:
    """Fitted by benchmarks/radius_rule.py to hold nine in ten fixes of four taxi fleets."""
    radius: Array = 15 + (3 + 0.5 * speed) * lead_s**1.1
    return radius


def speed_ms(windows: Windows) -> Array:
    speed: Array = np.sqrt(windows.velocity[:, 0] ** 2 + windows.velocity[:, 1] ** 2)
    return speed


def is_moving(windows: Windows) -> Array:
    return speed_ms(windows) >= MOVING_SPEED_MS


def is_jitter(windows: Windows) -> Array:
    """Whether the recent fixes scatter around one spot, rather than lead anywhere."""
    return _scatters(windows.recent)


@compiled
def _scatters(recent: Array) -> Array:
    scatters = np.zeros(len(recent), np.bool_)
    for row in range(len(recent)):
        east = north = walked = furthest = 0.0
        for fix in range(recent.shape[1]):
            walked += length(recent[row, fix, 0] - east, recent[row, fix, 1] - north)
            east, north = recent[row, fix, 0], recent[row, fix, 1]
            furthest = max(furthest, length(east, north))
        scatters[row] = furthest <= JITTER_M and walked > 1.3 * length(east, north)
    return scatters
