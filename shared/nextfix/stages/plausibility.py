"""Whether a ping can be believed: first on its own, then against its vehicle's track."""

import numpy as np

from nextfix.blocks import Pings
from nextfix.geo import length
from nextfix.jit import compiled
from nextfix.reasons import Reason
from nextfix.stages.track import Point, Track, hop_m, point_at, put
from nextfix.table import Array

MAX_AHEAD_MS = 600_000
DAY_MS = 86_400_000
ROAD_SPEED_MS = 60.0
"""Any vehicle may move this fast. Faster ones must keep to their own course."""
TOP_SPEED_MS = 350.0
NOISE_M = 30.0
RIVAL_FIXES_TO_WIN = 3

# Verdicts on a fix that is accepted. Any other verdict is a Reason, and those are not negative.
EXTEND = -1
RESTART = -2
RESTART_AT_SPEED = -3
FOLLOW_RIVAL = -4


def reasons_on_sight(pings: Pings) -> Array:
    """Each ping's Reason, as far as it shows without the track."""
    lat, lon = np.abs(pings.lat), np.abs(pings.lon)
    faults = {
        Reason.NO_VEHICLE: pings.vehicle == "",
        Reason.NOT_FINITE: ~np.isfinite(lat + lon),
        Reason.SWAPPED_COORDINATES: (lat > 90) & (lat <= 180) & (lon <= 90),
        Reason.OUT_OF_RANGE: (lat > 90) | (lon > 180),
        Reason.NULL_ISLAND: (lat == 0) & (lon == 0),
        Reason.FUTURE_TIME: pings.time_ms - MAX_AHEAD_MS > pings.received_ms,
    }
    reasons = pings.reason.copy()
    for reason, found in faults.items():
        reasons[found & (reasons == 0)] = reason
    return reasons


@compiled
def reachable(start: Point, velocity: Array, fix: Point) -> bool:
    """Whether a vehicle that left `start` at this velocity can be at the later fix."""
    seconds = (fix[0] - start[0]) / 1000
    east, north = hop_m(start, fix)
    reach = ROAD_SPEED_MS * seconds + NOISE_M
    if length(east, north) <= reach:
        return True
    off_course = length(east - velocity[0] * seconds, north - velocity[1] * seconds)
    return bool(off_course <= reach / 2 + length(velocity[0], velocity[1]) * seconds * 0.6)


@compiled
def can_be_flown(start: Point, fix: Point) -> bool:
    return length(*hop_m(start, fix)) <= TOP_SPEED_MS * (fix[0] - start[0]) / 1000


@compiled
def measure_velocity(velocity: Array, start: Point, fix: Point) -> None:
    east, north = hop_m(start, fix)
    # Over less than a second, noise would pass for speed.
    seconds = max((fix[0] - start[0]) / 1000, 1.0)
    velocity[0], velocity[1] = east / seconds, north / seconds


@compiled
def judge(track: Track, fix: Point, silence_ms: int) -> int:
    """The verdict on a fix. Only the track's memory of rivals changes."""
    if track.fixes == 0:
        return RESTART
    newest = point_at(track.recent[0])
    elapsed_ms = fix[0] - newest[0]
    if elapsed_ms > silence_ms:
        return RESTART
    if elapsed_ms <= 0:
        return _judge_untimely(track, newest, fix, silence_ms)
    if reachable(newest, track.hop_velocity, fix):
        return EXTEND

    lone_fix = track.fixes == 1
    at_rest = track.hop_velocity[0] == 0 and track.hop_velocity[1] == 0
    if lone_fix and at_rest and can_be_flown(newest, fix):
        # An aircraft, or one of the two fixes is wild. Draw nothing between them; the next tells.
        return RESTART_AT_SPEED
    if _rival_wins(track, fix, silence_ms, RIVAL_FIXES_TO_WIN - lone_fix):
        return FOLLOW_RIVAL
    return Reason.SHARED_ID.value if _rival_takes_turns(track) else Reason.JUMP.value


@compiled
def _judge_untimely(track: Track, newest: Point, fix: Point, silence_ms: int) -> int:
    if fix[0] < newest[0] - DAY_MS:
        if track.fixes == 1 and 0 < fix[0] - track.before_restart_ms <= silence_ms:
            return RESTART  # One date was wild, and here the old track goes on.
        if _rival_wins(track, fix, silence_ms, RIVAL_FIXES_TO_WIN):
            return FOLLOW_RIVAL  # The clock was set back, as by a GPS week rollover.
        return Reason.LATE.value
    for row in range(track.fixes):
        if point_at(track.recent[row]) == fix:
            return Reason.REPEAT.value
    if fix[0] < newest[0]:
        return Reason.LATE.value
    if length(*hop_m(newest, fix)) > ROAD_SPEED_MS + NOISE_M:
        _rival_wins(track, fix, silence_ms, RIVAL_FIXES_TO_WIN)
        if _rival_takes_turns(track):
            return Reason.SHARED_ID.value
    return Reason.FROZEN_TIME.value


@compiled
def _rival_wins(track: Track, fix: Point, silence_ms: int, needed: int) -> bool:
    """Add a fix to the rival track of those that did not fit; say if that is now the real one."""
    rival = point_at(track.rival)
    if track.rival_fixes > 0 and rival == fix:
        return False
    fits = track.rival_fixes > 0 and 0 < fix[0] - rival[0] <= silence_ms
    if fits and track.rival_fixes == 1:
        fits = can_be_flown(rival, fix) or reachable(rival, track.rival_velocity, fix)
    elif fits:
        fits = reachable(rival, track.rival_velocity, fix)

    if fits:
        track.rival_fixes += 1
        track.rival_run += 1
        if track.rival_run >= needed:
            return True
        measure_velocity(track.rival_velocity, rival, fix)
    else:
        track.rival_fixes = track.rival_run = 1
        track.rival_velocity[0] = track.rival_velocity[1] = 0
    put(track.rival, fix)
    return False


@compiled
def _rival_takes_turns(track: Track) -> bool:
    """Two consistent tracks that alternate are two vehicles."""
    return bool(track.rival_fixes > track.rival_run)
