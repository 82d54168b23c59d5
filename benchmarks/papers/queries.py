"""The second paper's test: partial trajectories, and where each vehicle then was."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchmarks.papers.geohashes import Geohashes
from nextfix.blocks import Block, Windows
from nextfix.errors import NextfixError
from nextfix.geo import offsets_m
from nextfix.models.stepwise import TRAIL_POINTS
from nextfix.motion import is_moving
from nextfix.table import Array

STEPS = 25
MEAN_STEPS = 5
"""The paper's averages are over the first five steps."""

Predictor = Callable[[Windows], Array]
"""Gives (n, steps, 2) offsets, a whole number of steps after each fix."""


@dataclass(frozen=True)
class Result:
    errors_m: Array  # (queries, STEPS), like the next; NaN where the truth or the path has ended
    hits: Array
    moving: Array
    batched_us: float
    alone_ms: float

    def mean(self, values: Array, steps: slice, moving_only: bool) -> float:
        chosen = values[self.moving if moving_only else slice(None), steps]
        return float(np.nanmean(chosen)) if np.isfinite(chosen).any() else np.nan


@dataclass(frozen=True)
class Queries:
    windows: Windows
    truth: Array  # (n, STEPS, 2) offsets
    moving: Array
    geohashes: Geohashes

    @classmethod
    def draw(
        cls, block: Block, count: int, longest_gap_s: float, geohashes: Geohashes
    ) -> "Queries":
        """The block has one vehicle's rows after another's."""
        rows = np.flatnonzero(block.windows.grid_known >= TRAIL_POINTS)
        rows = np.random.default_rng(0).permutation(rows)[: 4 * count]
        truth = _later_places(block, np.flatnonzero(block.fixes.has_window)[rows], longest_gap_s)
        known = np.flatnonzero(np.isfinite(truth[:, :MEAN_STEPS]).all(axis=(1, 2)))[:count]
        if not len(known):
            raise NextfixError("no track of the test period is long enough: is --step too short?")
        windows = block.windows[rows[known]]
        return cls(windows, truth[known], is_moving(windows, block.step_s), geohashes)

    def ask(self, predictor: Predictor) -> Result:
        started = time.process_time()
        path = predictor(self.windows)
        batched_us = (time.process_time() - started) / len(path) * 1e6
        started = time.process_time()
        predictor(self.windows[:1])
        alone_ms = (time.process_time() - started) * 1e3

        path = np.pad(path, ((0, 0), (0, STEPS - path.shape[1]), (0, 0)), constant_values=np.nan)
        errors_m = np.linalg.norm(path - self.truth, axis=2)
        predicted, true = (
            self.geohashes.at(self.windows.lat, self.windows.lon, np.nan_to_num(offsets))
            for offsets in (path, self.truth)
        )
        hits = np.where(np.isnan(errors_m), np.nan, predicted == true)
        return Result(errors_m, hits, self.moving, batched_us, alone_ms)


def _later_places(block: Block, origins: Array, longest_gap_s: float) -> Array:
    """Offsets at whole steps after these fixes, interpolated; NaN in a gap or past the end."""
    fixes = block.fixes
    follows_on = fixes.follows_on & (fixes.vehicle == np.roll(fixes.vehicle, 1))
    # One clock for all tracks, with more than a whole path's time between one and the next.
    gaps_s = np.where(follows_on, np.diff(fixes.time_ms, prepend=0) / 1000, 1e6)
    clock_s = gaps_s.cumsum()
    due_s = clock_s[origins, None] + block.step_s * np.arange(1, STEPS + 1)
    lon = np.unwrap(fixes.lon, period=360)
    later = (np.interp(due_s, clock_s, degrees) for degrees in (fixes.lat, lon))
    offsets = np.stack(offsets_m(fixes.lat[origins, None], lon[origins, None], *later), axis=2)
    offsets[np.append(gaps_s, np.inf)[clock_s.searchsorted(due_s)] > longest_gap_s] = np.nan
    return offsets
