"""Scores a trip's destinations when it ends: those that were the newest at a few set times."""

from typing import Any

import numpy as np

from nextfix.blocks import Block
from nextfix.geo import length, offset_m
from nextfix.jit import compiled
from nextfix.settings import SCORED_ELAPSED_S
from nextfix.table import Array

TRIP_DURATION_S = (120, 7200)
"""Shorter and longer trips are mostly a meter left on or off by mistake."""
_MOMENTS = len(SCORED_ELAPSED_S)

PENDING = [
    ("trip_start_ms", "i8"),
    ("trip_model", "u2", _MOMENTS),
    # The vehicle's lat and lon, the destination's, and the three arrival times.
    ("trip_guess", "f8", (_MOMENTS, 7)),
]
_SCORE = np.dtype(
    [
        ("elapsed_s", "i4"),
        *((name, "f4") for name in ("error_m", "stay_put_m", "arrival_error_s")),
        ("model", "u2"),
        ("arrived_in_range", "?"),
    ],
    align=True,
)


def settle(pending: Array, slots: Array, block: Block, model: int) -> Array:
    fixes, trips, arrivals, found = block.fixes, block.trips, block.arrivals, block.destinations
    if found is None:
        has_guess, guesses = np.zeros_like(fixes.has_trip), np.empty((0, 7))
    else:
        has_guess = fixes.has_trip
        guesses = np.column_stack([trips.lat, trips.lon, found.lat, found.lon, found.arrival_ms])
    return _settle(
        pending,
        slots,
        has_guess,
        np.column_stack([trips.start_ms, trips.time_ms]),
        guesses,
        model,
        fixes.has_arrival,
        arrivals.points(),
        np.where(arrivals.seen_whole, arrivals.start_ms, -1),
    )


@compiled
def _settle(
    pending: Array,
    slots: Array,
    has_guess: Array,
    times_ms: Array,
    guesses: Array,
    model: int,
    has_arrival: Array,
    ends: Array,
    ended_start_ms: Array,
) -> Array:
    scores = np.empty(len(ends) * _MOMENTS, _SCORE)
    found = guess = end = 0
    for row in range(len(slots)):
        trip = pending[slots[row]]
        if has_arrival[row]:
            if trip.trip_start_ms == ended_start_ms[end]:
                found += _score(trip, ends[end], scores[found:])
            end += 1
        if has_guess[row]:
            start_ms, as_of_ms = times_ms[guess, 0], times_ms[guess, 1]
            if as_of_ms == start_ms:  # A trip is scored only if it was followed from its start.
                trip.trip_start_ms = start_ms
            for moment in range(_MOMENTS):
                if as_of_ms - start_ms <= SCORED_ELAPSED_S[moment] * 1000:
                    trip.trip_model[moment] = model
                    for column in range(guesses.shape[1]):
                        trip.trip_guess[moment, column] = guesses[guess, column]
            guess += 1
    return scores[:found]


@compiled
def _score(trip: Any, end: Array, scores: Array) -> int:
    duration_s = (end[0] - trip.trip_start_ms) / 1000
    if not TRIP_DURATION_S[0] <= duration_s <= TRIP_DURATION_S[1]:
        return 0
    for moment in range(_MOMENTS):
        if SCORED_ELAPSED_S[moment] >= duration_s:
            return moment
        guess, score = trip.trip_guess[moment], scores[moment]
        score.model, score.elapsed_s = trip.trip_model[moment], SCORED_ELAPSED_S[moment]
        score.stay_put_m = length(*offset_m(end[1], end[2], guess[0], guess[1]))
        score.error_m = length(*offset_m(end[1], end[2], guess[2], guess[3]))
        score.arrival_error_s = abs(guess[5] - end[0]) / 1000
        score.arrived_in_range = guess[4] <= end[0] <= guess[6]
    return _MOMENTS
