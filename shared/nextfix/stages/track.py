"""What ingest remembers of one vehicle, and how an accepted fix extends it.

A point is (epoch ms, lat, lon). Lists of points have the newest first.
"""

import math
from typing import Any

import numpy as np

from nextfix.geo import length, offset_m, wrap_degrees
from nextfix.jit import compiled
from nextfix.settings import EARLIER_TRIPS, GRID_POINTS, RECENT_FIXES, TRIP_FIXES
from nextfix.table import Array

Point = tuple[float, float, float]
Track = Any  # one record of TRACK; Numba's records have no static type

HAUNT_STEPS = (10, 40, 160)
STILL_RADIUS_M = 80.0

TRACK = np.dtype(
    [
        ("touched_ms", "i8"),
        # The way here.
        ("recent", "f8", (RECENT_FIXES, 3)),
        ("grid", "f8", (GRID_POINTS, 2)),
        ("still", "f8", 3),  # where and since when the vehicle has stood
        ("haunts", "f4", (len(HAUNT_STEPS), 2)),
        ("fixes", "i4"),  # since the track last restarted; 0 for a new vehicle
        ("grid_known", "i1"),
        # For plausibility.py.
        ("hop_velocity", "f4", 2),
        ("before_restart_ms", "f8"),
        ("rival", "f8", 3),  # the newest fix that did not fit the track
        ("rival_velocity", "f4", 2),
        ("rival_fixes", "i4"),  # how many such fixes fit each other
        ("rival_run", "i4"),  # how many of those came since the last accepted fix
        # For trips.py.
        ("leg", "f8", 3),
        ("first", "f8", (TRIP_FIXES, 3)),
        ("last", "f8", (TRIP_FIXES, 3)),
        ("earlier", "f8", (EARLIER_TRIPS, 2, 3)),
        ("asked_ms", "f8"),
        ("travelled_m", "f4"),
        ("trip_fixes", "i4"),  # 0 between trips
        ("trip_gaps", "i4"),
        ("occupied", "i1"),
    ],
    align=True,
)


@compiled
def put(row: Array, point: Point) -> None:
    row[0], row[1], row[2] = point


@compiled
def point_at(row: Array) -> Point:
    return row[0], row[1], row[2]


@compiled
def make_room(rows: Array) -> None:
    """Drop the oldest row, so that a new one can go first."""
    for row in range(rows.shape[0] - 1, 0, -1):
        for column in range(rows.shape[1]):
            rows[row, column] = rows[row - 1, column]


@compiled
def hop_m(start: Point, end: Point) -> tuple[float, float]:
    return offset_m(start[1], start[2], end[1], end[2])


@compiled
def restart(track: Track, fix: Point) -> None:
    """Begin again at this fix, which also pads the history."""
    track.before_restart_ms = track.recent[0, 0]
    for row in range(RECENT_FIXES):
        put(track.recent[row], fix)
    for row in range(GRID_POINTS):
        track.grid[row, 0], track.grid[row, 1] = fix[1], fix[2]
    track.fixes, track.grid_known = 1, 0
    track.hop_velocity[0] = track.hop_velocity[1] = 0


@compiled
def extend(track: Track, fix: Point, step_ms: int) -> None:
    """Add a later fix, and the grid times that it and the one before it enclose."""
    start_ms, lat, lon = point_at(track.recent[0])
    span_ms = fix[0] - start_ms
    newest_slot = int(fix[0]) // step_ms
    first_slot = max(int(start_ms) // step_ms, newest_slot - GRID_POINTS) + 1
    for slot in range(first_slot, newest_slot + 1):
        share = (slot * step_ms - start_ms) / span_ms
        make_room(track.grid)
        track.grid[0, 0] = lat + share * (fix[1] - lat)
        track.grid[0, 1] = wrap_degrees(lon + share * wrap_degrees(fix[2] - lon))
        track.grid_known = min(track.grid_known + 1, GRID_POINTS)
    make_room(track.recent)
    put(track.recent[0], fix)
    track.fixes = min(track.fixes + 1, RECENT_FIXES)


@compiled
def remember_places(track: Track, previous: Point, fix: Point, step_ms: int) -> None:
    """Update where the vehicle has been lingering, and where it stands."""
    east, north = hop_m(previous, fix)
    steps = (fix[0] - previous[0]) / step_ms
    for row in range(len(HAUNT_STEPS)):
        kept = math.exp(-steps / HAUNT_STEPS[row])
        track.haunts[row, 0] = kept * (track.haunts[row, 0] - east)
        track.haunts[row, 1] = kept * (track.haunts[row, 1] - north)
    if length(*hop_m(point_at(track.still), fix)) > STILL_RADIUS_M:
        put(track.still, fix)
