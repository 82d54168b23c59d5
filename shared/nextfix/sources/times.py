"""The one parser of times, for files and feeds: a column of anything to epoch milliseconds."""

import re
from collections.abc import Sequence
from math import nan

import numpy as np
import polars as pl
import pyarrow as pa

from nextfix.errors import NextfixError
from nextfix.sources.options import SPREADSHEET_DAYS, FeedOptions
from nextfix.sources.spellings import read_written
from nextfix.sources.zones import Zone
from nextfix.table import Array

Readings = tuple[Array, Array]
"""Milliseconds as float64, NaN where unread; and whether each is a local time, with no offset."""

_LATEST_MS = 7_258_118_400_000  # 2200
_SPREADSHEET_EPOCH_DAYS = 25_569
# An epoch's size gives its unit. Below the first bound (1973) it counts something else.
_EPOCH_BOUNDS = np.array([1e8, 1e11, 1e14, 1e17])
_EPOCH_TO_MS = np.array([nan, 1e3, 1, 1e-3, 1e-6])
# As epochs, digits such as 20260301080002 would be dates that no GPS fix has.
_RUN_TOGETHER = {"%Y%m%d%H%M%S": (1.98e13, 2.2e13), "%Y%m%d%H%M": (1.98e11, 2.2e11)}
_GROUPED_DIGITS = re.compile(r"[0-9]{1,3}([,.'\s][0-9]{3}){3,6}")

# Arrow reads ISO 8601 very fast but raises at the first fault, so it is given only what is sure
# to be a real time. The rest goes the long way, 29 February with it.
_ISO = (
    r"^(?:19[7-9]|2[01][0-9])[0-9]-"
    r"(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)"
    r"|(?:0[13578]|1[02])-31)[T ](?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,9})?)?"
)
_FEW_TIMES = 30  # are read sooner one by one than by a call to polars
_ISO_FORMS = (
    (_ISO + r"(?:Z|[-+](?:0[0-9]|1[0-4])(?::?[0-5][0-9])?)$", pa.timestamp("ns", "UTC")),
    (_ISO + "$", pa.timestamp("ns")),
)


class TimeParser:
    """In a feed, each time is read on its own. In files, the other rows may settle what one leaves
    open: the order of day and month, and which pass of a repeated hour it belongs to."""

    def __init__(self, options: FeedOptions, *, is_file: bool) -> None:
        self._is_file = is_file
        self._is_serial = options.time_format == SPREADSHEET_DAYS
        self._pattern = None if self._is_serial else options.time_format
        self._zone = Zone(options.timezone) if options.timezone else None
        self.date_order = options.date_order
        self.saw_local_times = False
        if self._pattern:
            # Python's %f is polars' %.f, which takes the dot with it.
            self._pattern = self._pattern.replace(".%f", "%.f")
            try:
                _strptime(pl.Series([""]), self._pattern)
            except pl.exceptions.PolarsError as error:
                cause = str(error).partition("\n")[0]
                raise NextfixError(f"cannot use that --time-format: {cause}") from error

    def parse(self, times: pl.Series, vehicle: Array, received_ms: Array) -> Array:
        """Whole milliseconds as float64, and NaN where a time is missing or cannot be read."""
        if isinstance(times.dtype, pl.Datetime):
            ms, is_local = _from_datetimes(times)
        elif self._pattern:
            text = times.cast(pl.String).str.strip_chars()
            is_whole = times.dtype.is_float()
            ms, is_local = _strptime(
                text.str.strip_suffix(".0") if is_whole else text, self._pattern
            )
        elif times.dtype.is_numeric():
            ms, is_local = self._from_numbers(times.cast(pl.Float64).to_numpy())
        else:
            ms, is_local = self._from_text(times.cast(pl.String))
        ms[(ms < 0) | (ms >= _LATEST_MS)] = nan
        local = np.flatnonzero(is_local & ~np.isnan(ms))
        self.saw_local_times |= len(local) > 0
        if len(local) and self._zone:
            ms[local] = self._zone.to_utc(
                ms[local], vehicle[local], received_ms[local], self._is_file
            )
        return ms

    def _from_numbers(self, numbers: Array) -> Readings:
        numbers = np.where(np.abs(numbers) < 1e20, numbers, nan)
        if self._is_serial:
            seconds = np.round((numbers - _SPREADSHEET_EPOCH_DAYS) * 86_400)
            return seconds * 1000, np.ones(len(numbers), bool)
        ms = numbers * _EPOCH_TO_MS[np.searchsorted(_EPOCH_BOUNDS, numbers, side="right")]
        # Round down, as for written times, but not from a float that fell just short.
        ms, is_local = np.floor(ms + 0.001), np.zeros(len(ms), bool)
        for pattern, (low, high) in _RUN_TOGETHER.items():
            if len(rows := np.flatnonzero((numbers >= low) & (numbers < high))):
                digits = pl.Series(numbers[rows].astype(np.int64)).cast(pl.String)
                ms[rows], is_local[rows] = _strptime(digits, pattern)
        return ms, is_local

    def _from_text(self, text: pl.Series) -> Readings:
        ms, is_local = np.full(len(text), nan), np.zeros(len(text), bool)
        rows = np.arange(len(text))
        if text.null_count():
            text, rows = text.drop_nulls(), rows[text.is_not_null().to_numpy()]
        for pattern, kind in _ISO_FORMS:
            if len(text) < _FEW_TIMES:
                break
            fits = text.str.contains(pattern)
            done = rows[fits.to_numpy()]
            stamps = text.filter(fits).to_arrow().cast(kind).cast(pa.int64()).to_numpy()
            ms[done], is_local[done] = stamps // 1_000_000, kind.tz is None
            text, rows = text.filter(~fits), rows[~fits.to_numpy()]
        if len(text):
            numbers = text.cast(pl.Float64, strict=False).to_numpy()
            ms[rows], is_local[rows] = self._from_numbers(numbers)
            if len(rows := rows[np.isnan(numbers)]):
                written = text.filter(pl.Series(np.isnan(numbers))).to_list()
                ms[rows], is_local[rows] = self._from_spellings(written)
        return ms, is_local

    def _from_spellings(self, written: Sequence[str]) -> Readings:
        index = {text: row for row, text in enumerate(dict.fromkeys(written))}
        distinct = list(index)
        year_first = self.date_order == "ymd"
        read = np.array([read_written(text, year_first) for text in distinct], np.float64)
        day_first, month_first = read[:, 0], read[:, 1]
        is_open, is_local = read[:, 2:].T.astype(bool)
        in_doubt = is_open & (np.nan_to_num(day_first) != np.nan_to_num(month_first))
        if self._is_file and not self.date_order and in_doubt.any():
            example = distinct[in_doubt.argmax()]
            self.date_order = _settle_order(day_first[in_doubt], month_first[in_doubt], example)
        ms = month_first if self.date_order == "mdy" else day_first
        if not self._is_file and not self.date_order:
            ms[is_open] = nan  # or the feed would work only on some days of the month

        if len(unread := np.flatnonzero(np.isnan(ms))):
            numbers = np.array([_spelled_number(distinct[row]) for row in unread])
            ms[unread], is_local[unread] = self._from_numbers(numbers)
        rows = np.fromiter(map(index.__getitem__, written), np.int64, len(written))
        return ms[rows], is_local[rows]


def _settle_order(day_first: Array, month_first: Array, example: str) -> str:
    only_dmy, only_mdy = np.isnan(month_first).sum(), np.isnan(day_first).sum()
    # One mistyped date must not turn round all the others.
    if min(only_dmy, only_mdy) == 0 and max(only_dmy, only_mdy) >= min(2, len(day_first)):
        return "dmy" if only_dmy else "mdy"
    raise NextfixError(
        f"in {example!r} the day or the month may come first: "
        "give --date-order dmy or --date-order mdy"
    )


def _spelled_number(text: str) -> float:
    text = text.strip()
    if _GROUPED_DIGITS.fullmatch(text):
        text = re.sub("[^0-9]", "", text)
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return nan


def _strptime(text: pl.Series, pattern: str) -> Readings:
    return _from_datetimes(text.str.to_datetime(pattern, time_unit="ms", strict=False))


def _from_datetimes(times: pl.Series) -> Readings:
    assert isinstance(times.dtype, pl.Datetime)
    per_ms = {"ms": 1, "us": 1000, "ns": 1_000_000}[times.dtype.time_unit]
    ms = (times.cast(pl.Int64) // per_ms).cast(pl.Float64).to_numpy(writable=True)
    return ms, np.full(len(ms), times.dtype.time_zone is None)
