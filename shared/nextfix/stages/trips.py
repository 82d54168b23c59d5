"""Cuts a vehicle's fixes into trips: by occupancy where it is known, else from stop to stop."""

from typing import Any

import numpy as np

from nextfix.blocks import UNKNOWN
from nextfix.geo import length
from nextfix.jit import compiled
from nextfix.settings import EARLIER_TRIPS, TRIP_FIXES
from nextfix.stages.track import STILL_RADIUS_M, Point, Track, hop_m, make_room, point_at, put

TRIPS_APART_MS = 3 * 3_600_000
"""Earlier trips are forgotten after a longer pause."""
DESTINATION_EVERY_MS = 30_000

TRIP_ROW = np.dtype(
    [
        ("start_ms", "i8"),
        ("first", "f8", (TRIP_FIXES, 3)),
        ("last", "f8", (TRIP_FIXES, 3)),
        ("earlier", "f8", (EARLIER_TRIPS, 2, 3)),
        ("travelled_m", "f4"),
    ],
    align=True,
)
ARRIVAL_ROW = np.dtype(
    [("time_ms", "i8"), ("lat", "f8"), ("lon", "f8"), ("start_ms", "i8"), ("seen_whole", "?")],
    align=True,
)


@compiled
def forget_trips(track: Track, fix: Point) -> None:
    track.earlier.fill(np.nan)
    track.trip_fixes = 0
    track.occupied = UNKNOWN
    put(track.leg, fix)


@compiled
def end_trip(
    track: Track, fix: Point, occupied: int, stop_ms: int, silence_ms: int, arrival: Any
) -> bool:
    """If a fix that the track does not yet have shows the trip to be over, write its arrival."""
    if track.trip_fixes == 0:
        return False
    unheard_ms = fix[0] - track.recent[0, 0]
    if track.occupied == UNKNOWN:
        end = point_at(track.still)
        stood = fix[0] - end[0] >= stop_ms and length(*hop_m(end, fix)) <= STILL_RADIUS_M
        if not stood and unheard_ms <= max(stop_ms, silence_ms):
            return False
    else:
        end = fix
        if occupied != 0 or not 0 < unheard_ms <= TRIPS_APART_MS:
            return False
        # A record of only the pick-up and the drop-off has no gap.
        track.trip_gaps += unheard_ms > silence_ms and track.trip_fixes > 1

    arrival.time_ms, arrival.lat, arrival.lon = int(end[0]), end[1], end[2]
    arrival.start_ms, arrival.seen_whole = int(track.first[0, 0]), track.trip_gaps == 0
    make_room(track.earlier[:, 0])
    make_room(track.earlier[:, 1])
    put(track.earlier[0, 0], point_at(track.first[0]))
    put(track.earlier[0, 1], end)
    put(track.leg, end)
    track.trip_fixes = 0
    return True


@compiled
def follow_trip(track: Track, fix: Point, occupied: int, is_new: bool, silence_ms: int) -> bool:
    """Start or extend a trip with a fix that the track has, and say if a destination is due."""
    if occupied != UNKNOWN:
        track.occupied = occupied
    if track.trip_fixes == 0:
        drove_off = track.still[0] == fix[0] and not is_new
        if not (drove_off if track.occupied == UNKNOWN else track.occupied == 1):
            return False
        _start_trip(track, fix)
    else:
        previous = point_at(track.last[0])
        track.travelled_m += length(*hop_m(previous, fix))
        track.trip_gaps += fix[0] - previous[0] > silence_ms
        if track.occupied == 0:  # Occupancy came to be known in the middle of a drive.
            track.trip_fixes = 0
            return False

    if track.trip_fixes < TRIP_FIXES:
        put(track.first[track.trip_fixes], fix)
        track.trip_fixes += 1
    make_room(track.last)
    put(track.last[0], fix)
    if fix[0] - track.asked_ms < DESTINATION_EVERY_MS:
        return False
    track.asked_ms = fix[0]
    return True


@compiled
def _start_trip(track: Track, fix: Point) -> None:
    if fix[0] - track.earlier[0, 1, 0] > TRIPS_APART_MS:
        track.earlier.fill(np.nan)
    track.first.fill(np.nan)
    track.last.fill(np.nan)
    # How the vehicle came to the pick-up, and whether it waited there, says where it may go.
    for row in range(1, min(track.fixes, TRIP_FIXES)):
        put(track.last[row - 1], point_at(track.recent[row]))
    track.travelled_m, track.trip_gaps, track.asked_ms = 0, 0, -np.inf
    put(track.leg, fix)


@compiled
def write_trip(track: Track, trip: Any) -> None:
    trip.start_ms, trip.travelled_m = int(track.first[0, 0]), track.travelled_m
    for row in range(TRIP_FIXES):
        put(trip.first[row], point_at(track.first[row]))
        put(trip.last[row], point_at(track.last[row]))
    for row in range(EARLIER_TRIPS):
        put(trip.earlier[row, 0], point_at(track.earlier[row, 0]))
        put(trip.earlier[row, 1], point_at(track.earlier[row, 1]))
