"""Where the fleet is predicted to be, in the fleet's own time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nextfix.geo import displace
from nextfix.settings import PATH_POINTS
from nextfix.stages.plausibility import MAX_AHEAD_MS
from nextfix.table import Array, Table
from nextfix_services.monitor.fleet import Fleet

Box = tuple[float, float, float, float]
"""West, south, east, north. West is greater than east where the box crosses longitude 180."""
WORLD: Box = (-180, -90, 180, 90)


@dataclass(frozen=True, eq=False)
class Positions(Table):
    slot: Array
    lat: Array
    lon: Array
    radius_m: Array

    def within(self, box: Box) -> "Positions":
        west, south, east, north = box
        width = east - west if west <= east else east - west + 360
        return self[(self.lat >= south) & (self.lat <= north) & ((self.lon - west) % 360 <= width)]


def clock_offset_ms(fleet: Fleet) -> int:
    """How far the fleet's clock is ahead of the monitor's. Replayed pings may be years old.

    The vehicles that were heard last decide. A high quantile keeps up with a fast replay, and a
    few clocks that run fast do not move it.
    """
    heard_at = fleet.column("predicted_at")
    if not heard_at.any():
        return 0
    lately = np.flatnonzero(heard_at >= heard_at.max() - max(fleet.step_s, 10))
    offsets_ms = fleet.newest["time_ms"][lately] - heard_at[lately] * 1000
    return round(float(np.quantile(offsets_ms, 0.9, method="lower")))


@dataclass(frozen=True)
class Outlook:
    fleet: Fleet
    now_ms: int

    @cached_property
    def slots(self) -> Array:
        """Of the vehicles that have a prediction, however old."""
        return np.flatnonzero(self.fleet.column("predicted_at"))

    def path_end_ms(self, as_of_ms: Array) -> Array:
        end_ms: Array = (as_of_ms // self.fleet.step_ms + PATH_POINTS) * self.fleet.step_ms
        return end_ms

    def is_live(self, slots: Array) -> Array:
        """Whether the path reaches the present."""
        return self.path_end_ms(self.fleet.newest["time_ms"][slots]) >= self.now_ms

    def covering(self, time_ms: int) -> Array:
        """The slots whose path spans that time.

        Unless the time is past, a vehicle that has just reported, or whose clock runs fast,
        counts as being at its fix.
        """
        as_of_ms = self.fleet.newest["time_ms"][self.slots]
        leeway_ms = MAX_AHEAD_MS if time_ms >= self.now_ms - self.fleet.step_ms else 0
        spans = (as_of_ms - leeway_ms <= time_ms) & (time_ms <= self.path_end_ms(as_of_ms))
        slots: Array = self.slots[spans]
        return slots

    def positions(self, slots: Array, time_ms: int | Array) -> Positions:
        """Interpolated along each path, from its fix. Beyond either end, that end."""
        newest, step_ms = self.fleet.newest, self.fleet.step_ms
        as_of_ms = newest["time_ms"][slots]
        time_ms = np.clip(time_ms, as_of_ms, self.path_end_ms(as_of_ms))
        ahead = np.minimum(time_ms // step_ms - as_of_ms // step_ms, PATH_POINTS - 1)
        until_ms = (as_of_ms // step_ms + ahead + 1) * step_ms
        from_ms = np.maximum(until_ms - step_ms, as_of_ms)
        share = (time_ms - from_ms) / (until_ms - from_ms)
        share_behind = (1 - share) * (ahead > 0)  # the fix has no offset and no radius

        def along(path: Array) -> Array:
            value: Array = path[slots, ahead] * share + path[slots, ahead - 1] * share_behind
            return value

        east_m, north_m = along(newest["offsets"][..., 0]), along(newest["offsets"][..., 1])
        lat, lon = displace(newest["lat"][slots], newest["lon"][slots], east_m, north_m)
        return Positions(slots, lat, lon, along(newest["radius_m"]))

    def present(self) -> Positions:
        """Each vehicle where it should be now, or at its last fix if its path has run out."""
        as_of_ms = self.fleet.newest["time_ms"][self.slots]
        return self.positions(self.slots, np.where(self.is_live(self.slots), self.now_ms, as_of_ms))
