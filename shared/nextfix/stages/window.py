"""A track as models see it: in metres from its newest fix."""

from typing import Any

import numpy as np

from nextfix.geo import METRES_PER_DEGREE, metres_per_degree_east, wrap_degrees
from nextfix.jit import compiled
from nextfix.settings import GRID_POINTS, RECENT_FIXES
from nextfix.stages.track import HAUNT_STEPS, Point, Track, point_at, put

WINDOW_ROW = np.dtype(
    [
        ("grid", "f4", (GRID_POINTS, 2)),
        ("recent", "f4", (RECENT_FIXES - 1, 3)),
        ("velocity", "f4", 2),
        ("velocity_span_s", "f4"),
        ("haunts", "f4", (len(HAUNT_STEPS), 2)),
        ("still_s", "f4"),
        ("leg", "f4", 3),
        ("grid_known", "i1"),
        ("occupied", "i1"),
    ],
    align=True,
)


@compiled
def write_window(track: Track, window: Any, step_ms: int) -> None:
    now = point_at(track.recent[0])
    now_ms, east_per_degree = now[0], metres_per_degree_east(now[1])

    for row in range(GRID_POINTS):
        place = now_ms, track.grid[row, 0], track.grid[row, 1]
        window.grid[row, 0], window.grid[row, 1], _ = _seen_from(now, place, east_per_degree)
    for row in range(RECENT_FIXES - 1):
        put(window.recent[row], _seen_from(now, point_at(track.recent[row + 1]), east_per_degree))
    put(window.leg, _seen_from(now, point_at(track.leg), east_per_degree))
    for row in range(len(HAUNT_STEPS)):
        window.haunts[row, 0], window.haunts[row, 1] = track.haunts[row, 0], track.haunts[row, 1]
    window.still_s = (now_ms - track.still[0]) / 1000
    window.grid_known, window.occupied = track.grid_known, track.occupied

    east, north, span_s = _half_a_step_back(window, int(now_ms) % step_ms / 1000, step_ms / 1000)
    window.velocity_span_s = span_s
    window.velocity[0] = -east / span_s if span_s else 0
    window.velocity[1] = -north / span_s if span_s else 0


@compiled
def _seen_from(now: Point, then: Point, east_per_degree: float) -> tuple[float, float, float]:
    """A point's offset and age."""
    east = wrap_degrees(then[2] - now[2]) * east_per_degree
    return east, (then[1] - now[1]) * METRES_PER_DEGREE, (now[0] - then[0]) / 1000


@compiled
def _half_a_step_back(window: Any, into_slot_s: float, step_s: float) -> tuple[float, float, float]:
    """The offset and age of the newest point that is old enough to measure a velocity from."""
    for row in range(RECENT_FIXES - 1):
        if window.recent[row, 2] >= step_s / 2:
            return point_at(window.recent[row])
    # The vehicle reports so often that all its recent fixes are younger.
    for row in range(min(window.grid_known, 2)):
        age_s = into_slot_s + row * step_s
        if age_s >= step_s / 2:
            return window.grid[row, 0], window.grid[row, 1], age_s
    return 0.0, 0.0, 0.0
