"""What the papers' kinds share: they predict one move, which is fed back for the next.

Their steps are counted from the newest fix rather than along the grid. The last grid time may be
almost a step old, and a model that started there would throw its best information away.
"""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from nextfix.blocks import Fallback, Forecast, Windows
from nextfix.models.dead_reckoning import radius_m
from nextfix.motion import speed_ms
from nextfix.paths import leads_s
from nextfix.settings import PATH_POINTS
from nextfix.stages.route import in_space
from nextfix.table import Array, Table

TRAIL_POINTS = 6


@dataclass(frozen=True, eq=False)
class Trails(Table):
    """Vehicles' last positions, a step apart."""

    lat: Array
    lon: Array
    points: Array  # (n, TRAIL_POINTS, 2) offsets, newest first

    @classmethod
    def of(cls, windows: Windows, step_s: int) -> Self:
        earlier = between(windows.grid[:, :TRAIL_POINTS], 1 - phase(windows, step_s))
        return cls(windows.lat, windows.lon, _from_the_fix(earlier))

    @property
    def moves(self) -> Array:
        """The differences of the points, newest first."""
        moves: Array = self.points[:, :-1] - self.points[:, 1:]
        return moves

    def in_space(self, points: int) -> Array:
        """The newest points, as the router takes them."""
        return in_space(self.lat, self.lon, np.ascontiguousarray(self.points[:, :points]))

    def after(self, move: Array) -> Self:
        newest = self.points[:, :1] + move[:, None].astype(np.float32)
        return replace(self, points=np.concatenate([newest, self.points[:, :-1]], axis=1))


class Stepper(Protocol):
    def next_move(self, trails: Trails, clusters: Array | None) -> Array:
        """(n, 2) metres east and north. `clusters` is None where nobody has routed the trails."""


@dataclass(frozen=True)
class Stepwise:
    stepper: Stepper
    step_s: int

    def forecast(self, windows: Windows, clusters: Array) -> Forecast:
        path = roll_out(self.stepper, Trails.of(windows, self.step_s), PATH_POINTS, clusters)
        return Forecast(
            offsets=between(_from_the_fix(path), 1 - phase(windows, self.step_s)),
            # Neither paper has a radius. Calibration scales this one to the network's errors.
            radius_m=radius_m(speed_ms(windows)[:, None], leads_s(windows.time_ms, self.step_s)),
            fallback=np.full(len(windows), Fallback.NONE, np.uint8),
        )


def roll_out(stepper: Stepper, trails: Trails, steps: int, clusters: Array | None = None) -> Array:
    """(n, steps, 2) offsets, a whole number of steps after the trails' ends."""
    path = np.empty((len(trails), steps, 2), np.float32)
    for step in range(steps):
        trails = trails.after(stepper.next_move(trails, clusters if step == 0 else None))
        path[:, step] = trails.points[:, 0]
    return path


def phase(windows: Windows, step_s: int) -> Array:
    """How far each fix is into its grid slot, from 0 to 1."""
    share: Array = windows.time_ms % (step_s * 1000) / (step_s * 1000)
    return share.astype(np.float32)


def between(points: Array, share: Array) -> Array:
    """Each row's points, moved its share of the way to the next point. The last one is dropped."""
    moved: Array = points[:, :-1] + share[:, None, None] * np.diff(points, axis=1)
    return moved


def _from_the_fix(offsets: Array) -> Array:
    return np.pad(offsets, ((0, 0), (1, 0), (0, 0)))
