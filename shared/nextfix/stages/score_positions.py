"""Scores paths against real fixes, never against interpolated ones.

The truth for a lead is the vehicle's fix nearest to that long after the prediction's own, if it is
within a fifth of the lead. The path is read at the true fix's time, and so are the baselines.
"""

from typing import Any

import numpy as np

from nextfix.blocks import Block
from nextfix.geo import length, offset_m
from nextfix.jit import compiled
from nextfix.motion import is_moving
from nextfix.prefetch import fetch_ahead
from nextfix.settings import PATH_POINTS
from nextfix.stages.track import Point, point_at, put
from nextfix.table import Array

LEAD_TOLERANCE = 0.2
MAX_VELOCITY_STEPS = 3
"""Dead reckoning from an older fix would be a straw man, so such predictions are not scored."""
_RING = PATH_POINTS + 1
_FULL_SCALE = 32_000

# A ring of a vehicle's open predictions, indexed by grid slot.
PENDING = [
    ("previous", "f8", 3),
    ("as_of_ms", "i8", _RING),  # 0 where there is none
    ("origin", "f8", (_RING, 2)),
    ("velocity", "f4", (_RING, 2)),
    ("cluster", "i4", _RING),
    ("model", "u2", _RING),
    ("moving", "u1", _RING),
    # East, north and radius in 16 bits, which halves the largest state per vehicle.
    ("unit_m", "f4", _RING),
    ("path", "i2", (_RING, PATH_POINTS, 3)),
]
_SCORE = np.dtype(
    [
        ("as_of_ms", "i8"),
        ("fix", "i4"),
        ("cluster", "i4"),
        *((name, "f4") for name in ("error_m", "radius_m", "dead_reckoning_m", "stay_put_m")),
        ("model", "u2"),
        ("lead", "u1"),
        ("moving", "?"),
    ],
    align=True,
)


def settle(pending: Array, slots: Array, block: Block, model: int, leads: Array) -> Array:
    fixes, windows, forecast = block.fixes, block.windows, block.forecast
    assert forecast is not None and block.clusters is not None, "the block is not yet predicted"
    span_s = windows.velocity_span_s
    return _settle(
        pending,
        slots,
        fixes.points(),
        fixes.follows_on,
        fixes.has_window,
        (span_s > 0) & (span_s <= MAX_VELOCITY_STEPS * block.step_s),
        windows.velocity,
        is_moving(windows, block.step_s),
        block.clusters,
        np.where(forecast.fallback, 0, model),
        np.ascontiguousarray(forecast.offsets),
        np.ascontiguousarray(forecast.radius_m),
        block.step_s * 1000,
        leads,
    )


@compiled
def _settle(
    pending: Array,
    slots: Array,
    points: Array,
    follows_on: Array,
    has_window: Array,
    is_case: Array,
    velocity: Array,
    moving: Array,
    clusters: Array,
    models: Array,
    offsets: Array,
    radius_m: Array,
    step_ms: int,
    leads: Array,
) -> Array:
    # Room for every case that is or will be open; pages that stay unused cost nothing.
    cases_open = len(is_case) + _RING * min(len(slots), len(pending))
    scores = np.empty(cases_open * len(leads) + 1, _SCORE)
    found = window = 0
    for row in range(len(slots)):
        fetch_ahead(pending, slots, row)
        cases, fix = pending[slots[row]], point_at(points[row])
        previous = point_at(cases.previous)
        newest_slot = int(previous[0]) // step_ms
        for lead in leads:
            # Only these predictions can be due between the previous fix and this one.
            last_slot = min(int(fix[0]) // step_ms - lead, newest_slot)
            for slot in range(newest_slot - lead, last_slot + 1):
                as_of_ms = cases.as_of_ms[slot % _RING]
                if as_of_ms != 0 and as_of_ms // step_ms == slot:
                    scores[found].fix = row
                    found += _score(
                        cases, slot, lead, previous, fix, follows_on[row], step_ms, scores[found]
                    )

        if not follows_on[row]:
            cases.as_of_ms.fill(0)
        put(cases.previous, fix)
        if has_window[row]:
            if is_case[window]:
                at = int(fix[0]) // step_ms % _RING
                cases.as_of_ms[at], cases.cluster[at] = int(fix[0]), clusters[window]
                cases.origin[at, 0], cases.origin[at, 1] = fix[1], fix[2]
                cases.velocity[at, 0] = velocity[window, 0]
                cases.velocity[at, 1] = velocity[window, 1]
                cases.model[at], cases.moving[at] = models[window], moving[window]
                cases.unit_m[at] = _quantise(offsets[window], radius_m[window], cases.path[at])
            window += 1
    return scores[:found]


@compiled
def _quantise(offsets: Array, radius_m: Array, path: Array) -> float:
    largest = 1.0
    for point in range(PATH_POINTS):
        largest = max(largest, abs(offsets[point, 0]), abs(offsets[point, 1]), radius_m[point])
    per_metre = _FULL_SCALE / largest
    for point in range(PATH_POINTS):
        path[point, 0] = np.rint(offsets[point, 0] * per_metre)
        path[point, 1] = np.rint(offsets[point, 1] * per_metre)
        path[point, 2] = np.rint(radius_m[point] * per_metre)
    return 1 / per_metre


@compiled
def _score(
    cases: Any,
    slot: int,
    lead: int,
    previous: Point,
    fix: Point,
    follows_on: bool,
    step_ms: int,
    score: Any,
) -> bool:
    """Score one case if it fell due between these two fixes and one of them is near enough."""
    at = slot % _RING
    as_of_ms, path_end_ms = cases.as_of_ms[at], (slot + PATH_POINTS) * step_ms
    due_ms = min(as_of_ms + lead * step_ms, path_end_ms)
    if not previous[0] < due_ms <= fix[0]:
        return False
    fix_is_nearer = fix[0] - due_ms <= due_ms - previous[0]
    truth = fix if follows_on and fix_is_nearer and fix[0] <= path_end_ms else previous
    if abs(truth[0] - due_ms) > LEAD_TOLERANCE * lead * step_ms:
        return False

    point = (int(truth[0]) - 1) // step_ms - slot  # the first one not before the truth
    start_ms = max((slot + point) * step_ms, as_of_ms)
    share = (truth[0] - start_ms) / ((slot + point + 1) * step_ms - start_ms)
    east, north = offset_m(cases.origin[at, 0], cases.origin[at, 1], truth[1], truth[2])
    seconds = (truth[0] - as_of_ms) / 1000
    east_ms, north_ms = cases.velocity[at, 0], cases.velocity[at, 1]

    score.error_m = length(
        _along(cases, at, point, share, 0) - east, _along(cases, at, point, share, 1) - north
    )
    score.radius_m = _along(cases, at, point, share, 2)
    score.dead_reckoning_m = length(east_ms * seconds - east, north_ms * seconds - north)
    score.stay_put_m = length(east, north)
    score.as_of_ms, score.lead, score.moving = as_of_ms, lead, cases.moving[at]
    score.model, score.cluster = cases.model[at], cases.cluster[at]
    return True


@compiled
def _along(cases: Any, at: int, point: int, share: float, column: int) -> float:
    """A path's value this share of the way to a point from the one before, or from its start."""
    before = float(cases.path[at, point - 1, column]) if point else 0.0
    return float(cases.unit_m[at] * (before + share * (cases.path[at, point, column] - before)))
