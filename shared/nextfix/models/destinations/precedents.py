"""How earlier trips in the same situation ended: plain averages, looked up by key.

A network learns this map slowly, and mostly by heart. A table of it is exact and costs little.
"""

import math

import numpy as np

from nextfix.geo import length
from nextfix.jit import compiled
from nextfix.models.cells import KeyIndex, cell, mix
from nextfix.models.destinations.features import Progress
from nextfix.table import Array

SITUATIONS = 8


class Precedents:
    def __init__(self, keys: Array, averages: Array) -> None:
        """`averages` has a first row of zeros, for a situation that is new."""
        self._index, self._averages = KeyIndex(keys), averages.astype(np.float32)
        self.width = SITUATIONS * averages.shape[1]

    def look_up(self, progress: Progress) -> Array:
        rows = self._index.rows(situations(progress))
        return self._averages.take(rows, axis=0).reshape(len(progress), -1)


def situations(progress: Progress) -> Array:
    """(n, SITUATIONS) keys, which describe each trip in more or less detail."""
    return _situations(progress.ends, progress.trail, progress.state)


@compiled
def _situations(ends: Array, trail: Array, state: Array) -> Array:
    keys = np.empty((len(ends), SITUATIONS), np.int64)
    # Far apart, since `mix` adds its arguments and all kinds share one table.
    kind = np.arange(SITUATIONS) << 40
    for row in range(len(ends)):
        x, y, from_x, from_y = ends[row, 0, 0], ends[row, 0, 1], ends[row, 1, 0], ends[row, 1, 1]
        heading = _octant(trail[row, 0, 2], trail[row, 0, 3], 0.15)
        lately = _octant(trail[row, 2, 0], trail[row, 2, 1], 0.2)
        bearing = _octant(x - from_x, y - from_y, 0.05)
        at_pick_up = int(state[row, 8])
        come = min(int(state[row, 2] * 2), 5)
        shift = _octant(state[row, 9], state[row, 10], 0.0)
        day_off = int(state[row, 13])
        keys[row, 0] = cell(mix(kind[0], at_pick_up), x, y, 1 / 40)
        keys[row, 1] = cell(mix(mix(kind[1], at_pick_up), heading), x, y, 1 / 20)
        keys[row, 2] = cell(mix(mix(kind[2], heading), bearing), x, y, 1 / 10)
        keys[row, 3] = cell(mix(mix(mix(kind[3], heading), lately), at_pick_up), x, y, 1 / 7)
        keys[row, 4] = cell(cell(kind[4], from_x, from_y, 1 / 2), x, y, 1 / 8)
        keys[row, 5] = cell(cell(kind[5], from_x, from_y, 1 / 9), x, y, 1 / 3)
        keys[row, 6] = cell(mix(mix(mix(kind[6], shift), day_off), bearing), x, y, 1 / 5)
        keys[row, 7] = cell(mix(mix(kind[7], bearing), come), x, y, 1 / 2.5)
    return keys


@compiled
def _octant(east: float, north: float, least: float) -> int:
    """One of eight directions, or a ninth value for a vector too short to have one."""
    if length(east, north) <= least:
        return 8
    return math.floor(math.atan2(north, east) * 4 / math.pi) % 8
