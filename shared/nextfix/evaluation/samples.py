"""Even samples of a fixed size, for the report's map and tracks.

Everything seen draws a lot, and the lowest lots are kept.
"""

from dataclasses import dataclass

import numpy as np

from nextfix.blocks import Block, Fixes, Windows
from nextfix.geo import offsets_m
from nextfix.models.dead_reckoning import DeadReckoning
from nextfix.motion import is_moving
from nextfix.paths import leads_s
from nextfix.scores import PositionScores
from nextfix.table import Array

MAX_PLACES = 300_000
MAX_TRACKS = 120
PAST_POINTS = 6


class PlaceSample:
    """Where moving vehicles turned out to be, and how far off the prediction was."""

    def __init__(self, lead: int, size: int = MAX_PLACES) -> None:
        self._lead, self._size = lead, size
        self._random = np.random.default_rng(0)
        self._rows = np.empty((0, 4))
        self._highest_lot = 1.0

    def add(self, fixes: Fixes, cases: PositionScores) -> None:
        chosen = np.flatnonzero(cases.moving & (cases.lead == self._lead))
        lots, fix = self._random.random(len(chosen)), cases.fix[chosen]
        rows = np.column_stack([lots, fixes.lat[fix], fixes.lon[fix], cases.error_m[chosen]])
        self._rows = np.concatenate([self._rows, rows[lots < self._highest_lot]])
        if len(self._rows) > self._size:
            self._rows = self._rows[self._rows[:, 0].argpartition(self._size)[: self._size]]
            self._highest_lot = self._rows[:, 0].max()

    @property
    def places(self) -> Array:
        """(n, 3) lat, lon and error in metres."""
        return self._rows[:, 1:]


@dataclass(eq=False)
class Track:
    """One prediction by each model, and what then happened. Points are offsets from its fix."""

    lot: float
    window: Windows  # of one row
    leads_s: Array
    paths: list[Array]  # (PATH_POINTS, 2) for each model
    radius_m: Array  # the first model's
    dead_reckoning: Array
    truth: Array  # (n, 3): the later fixes' offset, and seconds since the prediction
    is_open: bool = True

    @property
    def past(self) -> Array:
        """Oldest first, up to the fix itself."""
        return np.vstack([self.window.grid[0, :PAST_POINTS][::-1], [0, 0]])

    @property
    def is_followed(self) -> bool:
        """Whether real fixes cover most of the path."""
        return len(self.truth) >= 3 and bool(self.truth[-1, 2] >= 0.7 * self.leads_s[-1])

    def error_m(self, path: Array) -> float:
        """The mean over the real fixes."""
        times_s, points = np.r_[0, self.leads_s], np.vstack([[0, 0], path])
        east, north = (np.interp(self.truth[:, 2], times_s, axis) for axis in points.T)
        return float(np.hypot(east - self.truth[:, 0], north - self.truth[:, 1]).mean())

    def follow(self, fixes: Fixes) -> None:
        window = self.window
        later = fixes[(fixes.vehicle == window.vehicle[0]) & (fixes.time_ms > window.time_ms[0])]
        seconds = (later.time_ms - window.time_ms[0]) / 1000
        on_path = np.logical_and.accumulate(later.follows_on & (seconds <= self.leads_s[-1]))
        offsets = offsets_m(window.lat, window.lon, later.lat, later.lon)
        self.truth = np.vstack([self.truth, np.column_stack([*offsets, seconds])[on_path]])
        # Files are in time order, so the path's time is over for this vehicle when it is for any.
        is_over = fixes.time_ms.max(initial=0) > window.time_ms[0] + 1000 * self.leads_s[-1]
        self.is_open = bool(on_path.all() and not is_over)


class TrackSample:
    def __init__(self, size: int = MAX_TRACKS) -> None:
        self._size = size
        self._random = np.random.default_rng(0)
        self._tracks: list[Track] = []

    def add(self, predicted: list[Block]) -> None:
        """The same block, as each model predicted it."""
        windows = predicted[0].windows
        under_way = is_moving(windows, predicted[0].step_s) & (windows.grid_known >= PAST_POINTS)
        lots = np.where(under_way, self._random.random(len(windows)), 1)
        highest = self._tracks[-1].lot if len(self._tracks) == self._size else 1
        drawn = [row for row in lots.argsort()[: self._size] if lots[row] < highest]
        self._tracks += [_track(lots[row], predicted, row) for row in drawn]
        self._tracks = sorted(self._tracks, key=lambda track: track.lot)[: self._size]
        for track in self._tracks:
            if track.is_open:
                track.follow(predicted[0].fixes)

    def from_best_to_worst(self) -> list[Track]:
        followed = [track for track in self._tracks if track.is_followed]
        return sorted(followed, key=lambda track: track.error_m(track.paths[0]))


def _track(lot: float, predicted: list[Block], row: int) -> Track:
    rows, step_s = np.array([row]), predicted[0].step_s  # an array, as a slice would keep the block
    window = predicted[0].windows[rows]
    forecasts = [block.forecast[rows] for block in predicted if block.forecast is not None]
    return Track(
        lot=lot,
        window=window,
        leads_s=leads_s(window.time_ms, step_s)[0],
        paths=[forecast.offsets[0] for forecast in forecasts],
        radius_m=forecasts[0].radius_m[0],
        dead_reckoning=DeadReckoning(step_s).forecast(window).offsets[0],
        truth=np.empty((0, 3)),
    )
