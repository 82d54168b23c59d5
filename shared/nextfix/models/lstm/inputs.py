"""A window as the network reads it.

Vectors are turned so that the vehicle heads along the first axis: a left turn then looks the same
on every street. They are measured in *units*, the fleet's usual move in one step, so that one set
of defaults fits a ping a second and a ping in five minutes.
"""

import math
from typing import Any

import numpy as np

from nextfix.blocks import Windows
from nextfix.geo import length
from nextfix.jit import compiled
from nextfix.table import Array

MOVES = 8
HOPS = 3
MEMORIES = 8
MEMORY_WIDTH = 16
DAY_MS = 86_400_000

INPUT = np.dtype(
    [
        ("moves", "f4", (MOVES, 3)),  # between grid points, oldest first: vector, root of length
        ("heading", "f4", 2),  # a unit vector, east and north
        ("phase", "f4"),  # how far into its slot the newest fix is
        ("pace", "f4"),  # units a step along the heading
        ("speed", "f4", 3),  # the pace across the heading, the log of the speed, its time span
        ("hops", "f4", (HOPS, 3)),  # between the newest raw fixes: velocity and duration
        ("track_known", "f4"),
        ("far_back", "f4", (5, 2)),  # two old grid points, and the haunts
        ("standing", "f4"),
        ("leg", "f4", 3),
        ("occupancy", "f4", 2),
        ("clock", "f4", 4),
        ("reported", "f4", 4),  # the feed's own speed and heading
        ("memory", "f4", (MEMORIES, MEMORY_WIDTH)),  # see memory.py
    ]
)
WIDTH = INPUT.itemsize // 4


def columns(field: str) -> slice:
    """Where a field lies in `as_matrix`."""
    assert INPUT.fields is not None
    kind, start = INPUT.fields[field][:2]
    return slice(start // 4, (start + kind.itemsize) // 4)


def as_matrix(inputs: Array) -> Array:
    return inputs.view(np.float32).reshape(len(inputs), WIDTH)


def describe(windows: Windows, step_s: int, unit_m: float) -> Array:
    """INPUT records, with the memory left blank."""
    inputs = np.zeros(len(windows), INPUT)
    _headings(inputs, windows.velocity, windows.grid)
    _motion(inputs, windows.grid, windows.grid_known, windows.recent, step_s, unit_m)
    _speeds(inputs, windows.velocity, windows.velocity_span_s, step_s, unit_m)
    _long_ago(inputs, windows.grid, windows.haunts, windows.leg, windows.still_s, step_s, unit_m)
    _context(
        inputs, windows.time_ms, windows.occupied, windows.speed, windows.heading, step_s, unit_m
    )
    return inputs


@compiled
def turned(row: Any, east: float, north: float) -> tuple[float, float]:
    """A vector as its parts ahead of the vehicle and to its left."""
    ahead_east, ahead_north = row.heading[0], row.heading[1]
    return east * ahead_east + north * ahead_north, north * ahead_east - east * ahead_north


@compiled
def _headings(inputs: Array, velocity: Array, grid: Array) -> None:
    """A slow vehicle's velocity is mostly noise, so it faces the way that it last came."""
    for i, row in enumerate(inputs):
        east, north = velocity[i, 0], velocity[i, 1]
        if length(east, north) < 1.5:
            for point in range(grid.shape[1]):
                if length(grid[i, point, 0], grid[i, point, 1]) > 25:
                    east, north = -grid[i, point, 0], -grid[i, point, 1]
                    break
        size = length(east, north)
        row.heading[0] = east / size if size else 1
        row.heading[1] = north / size if size else 0


@compiled
def _motion(
    inputs: Array, grid: Array, grid_known: Array, recent: Array, step_s: int, unit_m: float
) -> None:
    for i, row in enumerate(inputs):
        row.track_known = min(grid_known[i], MOVES) / MOVES
        for move in range(MOVES):
            point = MOVES - 1 - move
            east = (grid[i, point, 0] - grid[i, point + 1, 0]) / unit_m
            north = (grid[i, point, 1] - grid[i, point + 1, 1]) / unit_m
            row.moves[move, 0], row.moves[move, 1] = turned(row, east, north)
            row.moves[move, 2] = math.sqrt(length(east, north))

        east = north = age_s = 0.0
        for hop in range(HOPS):
            seconds = recent[i, hop, 2] - age_s
            if seconds > 0:
                per_metre = step_s / max(seconds, 1) / unit_m
                ahead, left = turned(row, east - recent[i, hop, 0], north - recent[i, hop, 1])
                row.hops[hop, 0], row.hops[hop, 1] = ahead * per_metre, left * per_metre
                row.hops[hop, 2] = min(seconds / step_s, 4)
            east, north, age_s = recent[i, hop, 0], recent[i, hop, 1], recent[i, hop, 2]


@compiled
def _speeds(inputs: Array, velocity: Array, span_s: Array, step_s: int, unit_m: float) -> None:
    for i, row in enumerate(inputs):
        east, north = velocity[i, 0] * step_s / unit_m, velocity[i, 1] * step_s / unit_m
        row.pace, row.speed[0] = turned(row, east, north)
        row.speed[1] = math.log(0.01 + length(east, north))
        row.speed[2] = min(span_s[i] / step_s, 4)


@compiled
def _long_ago(
    inputs: Array,
    grid: Array,
    haunts: Array,
    leg: Array,
    still_s: Array,
    step_s: int,
    unit_m: float,
) -> None:
    for i, row in enumerate(inputs):
        for k, point in enumerate((11, 15)):
            far = _far(row, grid[i, point, 0], grid[i, point, 1], unit_m)
            row.far_back[k, 0], row.far_back[k, 1] = far
        for k in range(haunts.shape[1]):
            far = _far(row, haunts[i, k, 0], haunts[i, k, 1], unit_m)
            row.far_back[2 + k, 0], row.far_back[2 + k, 1] = far
        row.leg[0], row.leg[1] = _far(row, leg[i, 0], leg[i, 1], unit_m)
        row.leg[2] = math.log(1 + leg[i, 2] / step_s)
        row.standing = math.log(1 + still_s[i] / step_s)


@compiled
def _far(row: Any, east_m: float, north_m: float, unit_m: float) -> tuple[float, float]:
    """A far offset keeps its direction, and about the root of its length."""
    per_metre = 1 / unit_m / math.sqrt(1 + length(east_m, north_m) / unit_m)
    return turned(row, east_m * per_metre, north_m * per_metre)


@compiled
def _context(
    inputs: Array,
    time_ms: Array,
    occupied: Array,
    speed: Array,
    heading: Array,
    step_s: int,
    unit_m: float,
) -> None:
    for i, row in enumerate(inputs):
        row.phase = time_ms[i] % (step_s * 1000) / (step_s * 1000)
        row.occupancy[0], row.occupancy[1] = occupied[i] == 1, occupied[i] == 0
        angle = 2 * math.pi * (time_ms[i] % DAY_MS) / DAY_MS
        sin, cos = math.sin(angle), math.cos(angle)
        row.clock[0], row.clock[1] = sin, cos
        row.clock[2], row.clock[3] = 2 * sin * cos, cos * cos - sin * sin
        if speed[i] >= 0:
            row.reported[0], row.reported[1] = 1, min(speed[i] * step_s / unit_m, 10)
        if math.isfinite(heading[i]):
            angle = math.radians(heading[i])
            row.reported[2], row.reported[3] = turned(row, math.sin(angle), math.cos(angle))
