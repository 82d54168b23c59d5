"""The situations that a window is in, as keys: "in this cell heading north", and the like."""

import math

import numpy as np

from nextfix.blocks import Windows
from nextfix.jit import compiled
from nextfix.models.cells import cell, mix, on_map, vehicle_keys
from nextfix.models.lstm.inputs import DAY_MS
from nextfix.table import Array

SITUATIONS = (
    # The road memory keeps these, each with the vehicle's heading.
    "lane",
    "road",
    "road and where it came from",
    "road, pace and occupancy",
    "road ahead",
    "district",
    "district and time of day",
    "district and vehicle",
    # These have only an embedding.
    "vehicle",
    "cluster",
)
_BLOCK_M = 70.0


def situations(
    windows: Windows, inputs: Array, clusters: Array, unit_m: float
) -> tuple[Array, Array]:
    """Each window's keys, in the order of SITUATIONS, and its place on the map in units."""
    return _situations(
        inputs,
        windows.time_ms,
        windows.lat,
        windows.lon,
        windows.grid,
        windows.occupied,
        vehicle_keys(windows.vehicle),
        clusters,
        unit_m,
    )


@compiled
def _situations(
    inputs: Array,
    time_ms: Array,
    lat: Array,
    lon: Array,
    grid: Array,
    occupied: Array,
    vehicles: Array,
    clusters: Array,
    unit_m: float,
) -> tuple[Array, Array]:
    keys = np.empty((len(inputs), len(SITUATIONS)), np.int64)
    places = np.empty((len(inputs), 2))
    # Streets are no wider for a fleet that reports seldom, so the small cells grow more slowly.
    road_m = math.sqrt(_BLOCK_M * unit_m)
    for i, row in enumerate(inputs):
        east, north = on_map(lat[i], lon[i])
        places[i, 0], places[i, 1] = east / unit_m, north / unit_m
        turn = 1 + math.atan2(row.heading[1], row.heading[0]) / (2 * math.pi)
        quarter, eighth = int(turn * 4 + 0.5) % 4, int(turn * 8 + 0.5) % 8
        gear = (row.pace > 0.1) + (row.pace > 0.7) + (row.pace > 1.4)
        came_from = cell(quarter, east + grid[i, 4, 0], north + grid[i, 4, 1], 2.5 * unit_m)
        ahead_east = east + 1.5 * unit_m * row.heading[0]
        ahead_north = north + 1.5 * unit_m * row.heading[1]
        watch = time_ms[i] % DAY_MS // (4 * 3_600_000)

        # No two sizes are alike, so that no two situations have their borders in the same places.
        found = (
            cell(mix(0, eighth), east, north, 0.35 * road_m),
            cell(mix(0, int(turn * 12 + 0.5) % 12), east, north, 0.8 * road_m),
            cell(came_from, east, north, 1.3 * road_m),
            cell(mix(mix(mix(0, eighth), gear), occupied[i]), east, north, 1.1 * road_m),
            cell(mix(0, eighth), ahead_east, ahead_north, unit_m),
            cell(mix(0, eighth), east, north, 4 * road_m),
            cell(mix(mix(0, eighth), watch), east, north, 2.3 * road_m),
            cell(mix(mix(0, quarter), vehicles[i]), east, north, 2.9 * road_m),
            mix(0, vehicles[i]),
            mix(0, clusters[i]),
        )
        for situation in range(len(SITUATIONS)):
            keys[i, situation] = mix(found[situation], situation)
    return keys, places
