"""Tells driving from standing, and from the jitter of a parked vehicle's fixes."""

import numpy as np

from nextfix.blocks import Windows
from nextfix.geo import length
from nextfix.jit import compiled
from nextfix.settings import MOVING_SPEED_MS
from nextfix.table import Array

JITTER_M = 60.0
"""How far apart the fixes of a parked vehicle may be."""
SETTLED_STEPS = 6
_WALKING_SPEED_MS = 3.5


def speed_ms(windows: Windows) -> Array:
    speed: Array = np.sqrt(windows.velocity[:, 0] ** 2 + windows.velocity[:, 1] ** 2)
    return speed


def is_moving(windows: Windows, step_s: int) -> Array:
    moving: Array = (speed_ms(windows) >= MOVING_SPEED_MS) & ~is_settled(windows, step_s)
    return moving


def is_settled(windows: Windows, step_s: int) -> Array:
    """Whether the vehicle has jittered around one spot for a while."""
    return _scatters(windows.recent, windows.still_s >= SETTLED_STEPS * step_s, 3.0)


def shows_no_sign_of_leaving(windows: Windows, step_s: int) -> Array:
    """Whether the vehicle may have been only jittering, for a while or since its track began."""
    is_young = windows.grid_known < SETTLED_STEPS
    stood = windows.still_s >= np.where(is_young, windows.recent[:, -1, 2], SETTLED_STEPS * step_s)
    return may_be_jitter(windows, among=stood)


def may_be_jitter(windows: Windows, among: Array) -> Array:
    """A quicker suspicion than `is_settled`, for a model that would magnify jitter twelve times."""
    east, north, age_s = windows.recent[:, -1].T
    net_m = np.sqrt(east * east + north * north)
    # Of a track's first few fixes, only a clear move can be told from jitter.
    too_soon = (age_s == windows.recent[:, -3, 2]) & (net_m <= JITTER_M / 2)
    too_soon &= speed_ms(windows) <= _WALKING_SPEED_MS
    suspect: Array = among & too_soon | _scatters(windows.recent, among, 1.5)
    return suspect


@compiled
def _scatters(recent: Array, among: Array, detour: float) -> Array:
    """Whether the recent fixes lie close together, on a way so many times longer than straight."""
    scatters = np.zeros(len(recent), np.bool_)
    for row in np.flatnonzero(among):
        east = north = walked = furthest = 0.0
        for fix in range(recent.shape[1]):
            walked += length(recent[row, fix, 0] - east, recent[row, fix, 1] - north)
            east, north = recent[row, fix, 0], recent[row, fix, 1]
            furthest = max(furthest, length(east, north))
        scatters[row] = furthest <= JITTER_M and walked > detour * length(east, north)
    return scatters
