"""Wall-clock times to UTC, across the changes of daylight saving."""

from typing import Literal

import numpy as np
import polars as pl

from nextfix.blocks import NOT_RECEIVED
from nextfix.errors import NextfixError
from nextfix.table import Array

_DAY_MS = 86_400_000


class Zone:
    def __init__(self, name: str) -> None:
        self._name = name
        # For each vehicle in a repeated hour of a file: its last time, and if its clock has turned.
        self._passes: dict[str, tuple[float, bool]] = {}
        try:
            self._convert(np.zeros(1), "earliest")
        except pl.exceptions.PolarsError as error:
            raise NextfixError(f"--timezone {name} is unknown") from error

    def to_utc(self, wall_ms: Array, vehicle: Array, received_ms: Array, is_file: bool) -> Array:
        """NaN in the hour that is skipped. In the hour that repeats, a feed's time is the one
        nearer to its record's timestamp, and a file's follows from the order of the rows."""
        ms, later_ms = self._convert(wall_ms, "earliest"), self._convert(wall_ms, "latest")
        twice = np.flatnonzero(later_ms > ms)
        if not len(twice):
            return ms
        first, second, received = ms[twice], later_ms[twice], received_ms[twice]
        if is_file:
            is_second = self._second_pass(first, vehicle[twice], float((second - first).max()))
        else:
            is_second = (received != NOT_RECEIVED) & (abs(received - second) < (second - first) / 2)
        ms[twice] = np.where(is_second, second, first)
        return ms

    def _convert(self, wall_ms: Array, which: Literal["earliest", "latest"]) -> Array:
        wall = pl.Series(wall_ms.astype(np.int64)).cast(pl.Datetime("ms"))
        zoned = wall.dt.replace_time_zone(self._name, ambiguous=which, non_existent="null")
        return zoned.cast(pl.Int64).cast(pl.Float64).to_numpy(writable=True)

    def _second_pass(self, ms: Array, vehicle: Array, repeat_ms: float) -> Array:
        """A vehicle's clock turns back once, where the second pass begins."""
        by_vehicle = np.argsort(vehicle, kind="stable")
        steps = np.diff(ms[by_vehicle])[vehicle[by_vehicle][1:] == vehicle[by_vehicle][:-1]]
        direction = -1 if np.sign(steps).sum() < -1 else 1  # some files are newest first
        turned = np.zeros(len(ms), bool)
        for row, (name, now_ms) in enumerate(zip(vehicle, ms, strict=True)):
            last_ms, has_turned = self._passes.get(name, (np.inf, False))
            if abs(last_ms - now_ms) < _DAY_MS:  # and not in another year
                turned[row] = has_turned or (last_ms - now_ms) * direction > repeat_ms / 4
            self._passes[name] = (now_ms, turned[row])
        return turned if direction == 1 else ~turned
