"""The one parser of times, for files and feeds: a column of anything to epoch milliseconds."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nextfix.blocks import NOT_RECEIVED
from nextfix.errors import NextfixError
from nextfix.sources.options import SPREADSHEET_DAYS, FeedOptions
from nextfix.sources.spellings import Spellings
from nextfix.table import Array

_LATEST_MS = 7_258_118_400_000  # 2200
_DAY_MS = 86_400_000
_SPREADSHEET_EPOCH_DAYS = 25_569
# An epoch's size gives its unit. Below the first bound (1973) it counts something else.
_EPOCH_BOUNDS = np.array([1e8, 1e11, 1e14, 1e17])
_EPOCH_TO_MS = np.array([np.nan, 1e3, 1, 1e-3, 1e-6])
# The commonest spellings, which polars reads several times faster than `Spellings` can.
_QUICK_FORMATS = {
    "%Y-%m-%dT%H:%M:%SZ": (20, False),
    "%Y-%m-%dT%H:%M:%S.%3fZ": (24, False),
    "%Y-%m-%d %H:%M:%S": (19, True),
    "%Y-%m-%dT%H:%M:%S": (19, True),
    "%Y-%m-%dT%H:%M:%S.%3f+00:00": (29, False),
    "%Y-%m-%dT%H:%M:%S+00:00": (25, False),
}


@dataclass
class _Readings:
    ms: Array  # float64; NaN where unread
    local: Array  # bool: read off a wall clock, with no offset


class TimeParser:
    """For a feed, each time is read on its own. A file's rows also settle what one leaves open:
    the order of day and month, and which pass of a repeated hour a time belongs to."""

    def __init__(self, options: FeedOptions, *, is_file: bool) -> None:
        self._options = options
        self._spellings = Spellings(options.date_order, infer_order=is_file)
        self._passes: dict[tuple[str, int], tuple[float, bool]] = {}
        self.saw_local_times = False
        try:  # Refuse a bad pattern or zone now, and not at the first record.
            self._from_text(pl.Series([""]))
            self._in_zone(np.zeros(1), "earliest")
        except pl.exceptions.PolarsError as error:
            cause = str(error).splitlines()[0]
            raise NextfixError(f"cannot use that --time-format or --timezone: {cause}") from error

    def parse(self, times: pl.Series, vehicle: Array, received_ms: Array) -> Array:
        """Whole milliseconds as float64, and NaN where a time is missing or cannot be read."""
        if isinstance(times.dtype, pl.Datetime):
            read = _from_datetimes(times)
        elif times.dtype.is_numeric() and not self._has_pattern:
            read = self._from_numbers(times.cast(pl.Float64).to_numpy())
        else:
            read = self._from_text(times.cast(pl.String))
        ms = np.where((read.ms >= 0) & (read.ms < _LATEST_MS), read.ms, np.nan)
        local = np.flatnonzero(read.local & ~np.isnan(ms))
        self.saw_local_times |= len(local) > 0
        if len(local) and self._options.timezone:
            ms[local] = self._localise(ms[local], vehicle[local], received_ms[local])
        return ms

    @property
    def _has_pattern(self) -> bool:
        return self._options.time_format not in (None, SPREADSHEET_DAYS)

    def _from_numbers(self, numbers: Array) -> _Readings:
        numbers = np.where(np.abs(numbers) < 1e20, numbers, np.nan)
        if self._options.time_format == SPREADSHEET_DAYS:
            seconds = np.round((numbers - _SPREADSHEET_EPOCH_DAYS) * 86_400)
            return _Readings(seconds * 1000, np.ones(len(numbers), bool))
        ms = numbers * _EPOCH_TO_MS[np.searchsorted(_EPOCH_BOUNDS, numbers, side="right")]
        # Floor, as for written times, but not down from a float that fell just short.
        read = _Readings(np.floor(ms + 0.001), np.zeros(len(ms), bool))
        # As epochs, digits such as 20260301080002 would be dates that no GPS fix has.
        for low, high, pattern in ((1.98e13, 2.2e13, "%S"), (1.98e11, 2.2e11, "")):
            rows = np.flatnonzero((numbers >= low) & (numbers < high))
            if len(rows):
                digits = pl.Series(numbers[rows].astype(np.int64)).cast(pl.String)
                read.ms[rows] = _strptime(digits, "%Y%m%d%H%M" + pattern).ms
                read.local[rows] = True
        return read

    def _from_text(self, text: pl.Series) -> _Readings:
        if self._has_pattern:
            return _strptime(text.str.strip_chars(), str(self._options.time_format))
        read = self._from_numbers(text.cast(pl.Float64, strict=False).to_numpy())
        lengths = text.str.len_bytes().to_numpy()
        for pattern, (length, local) in _QUICK_FORMATS.items():
            rows = np.flatnonzero((lengths == length) & np.isnan(read.ms))
            if len(rows):
                read.ms[rows] = _strptime(_take(text, rows), pattern).ms
                read.local[rows] = local
        rows = np.flatnonzero((lengths >= 10) & (lengths < 100) & np.isnan(read.ms))
        if len(rows):
            read.ms[rows], read.local[rows], grouped = self._spellings.parse(text.gather(rows))
            if len(numeric := np.flatnonzero(~np.isnan(grouped))):
                numbers = self._from_numbers(grouped[numeric])
                read.ms[rows[numeric]], read.local[rows[numeric]] = numbers.ms, numbers.local
        return read

    def _in_zone(self, wall_ms: Array, which: str) -> Array:
        wall = pl.Series(wall_ms.astype(np.int64)).cast(pl.Datetime("ms"))
        zone, ambiguous = self._options.timezone, pl.lit(which)
        return _from_datetimes(
            wall.dt.replace_time_zone(zone, ambiguous=ambiguous, non_existent="null")  # type: ignore[arg-type]
        ).ms

    def _localise(self, wall_ms: Array, vehicle: Array, received_ms: Array) -> Array:
        ms, later_ms = self._in_zone(wall_ms, "earliest"), self._in_zone(wall_ms, "latest")
        twice = np.flatnonzero(later_ms > ms)  # the hour that repeats when clocks go back
        if not len(twice):
            return ms
        first, second, received = ms[twice], later_ms[twice], received_ms[twice]
        if received[0] == NOT_RECEIVED:
            is_second = self._second_pass(first, vehicle[twice], float((second - first).max()))
        else:
            is_second = np.abs(received - second) < (second - first) / 2
        ms[twice] = np.where(is_second, second, first)
        return ms

    def _second_pass(self, ms: Array, vehicle: Array, repeat_ms: float) -> Array:
        """In a file, a vehicle's clock turns back once where the second pass begins."""
        by_vehicle = np.argsort(vehicle, kind="stable")
        steps = np.diff(ms[by_vehicle])[vehicle[by_vehicle][1:] == vehicle[by_vehicle][:-1]]
        direction = -1 if np.sign(steps).sum() < -1 else 1  # some files are newest first
        turned = np.zeros(len(ms), bool)
        for row, (name, now_ms) in enumerate(zip(vehicle, ms, strict=True)):
            night = (name, int(now_ms // (30 * _DAY_MS)))
            last_ms, has_turned = self._passes.get(night, (now_ms, False))
            turned[row] = has_turned or (last_ms - now_ms) * direction > repeat_ms / 4
            self._passes[night] = (now_ms, turned[row])
        return turned if direction == 1 else ~turned


def _take(column: pl.Series, rows: Array) -> pl.Series:
    return column if len(rows) == len(column) else column.gather(rows)


def _strptime(text: pl.Series, pattern: str) -> _Readings:
    return _from_datetimes(text.str.to_datetime(pattern, time_unit="ms", strict=False, cache=False))


def _from_datetimes(times: pl.Series) -> _Readings:
    assert isinstance(times.dtype, pl.Datetime)
    per_ms = {"ms": 1, "us": 1000, "ns": 1_000_000}[times.dtype.time_unit]
    ticks = times.cast(pl.Int64)
    ms = (ticks if per_ms == 1 else ticks // per_ms).cast(pl.Float64).to_numpy(writable=True)
    return _Readings(ms, np.full(len(ms), times.dtype.time_zone is None))
