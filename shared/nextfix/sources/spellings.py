"""Dates and times as people and spreadsheets write them: 1 Mar 2026 8:00:02 PM, 01.03.26 20:00."""

import numpy as np
import polars as pl

from nextfix.errors import NextfixError
from nextfix.table import Array

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_PART = r"[0-9]{1,4}|[a-z]{3,9}"
_GAP = r"(?:st|nd|rd|th)?[-/., 年月]+"
_WRITTEN = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
    rf"(?<a>{_PART}){_GAP}(?<b>{_PART}){_GAP}(?<c>[0-9]{{1,4}})(?:[t_:日, ]+| at | - )"
    r"(?<hour>[0-9]{1,2})[:.](?<minute>[0-9]{2})"
    r"(?:[:.](?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]+))?)? ?(?:(?<half>[ap])\.?m\.?)? ?"
    r"(?<utc>z|utc|gmt)? ?(?:(?<sign>[-+])(?<zone_h>[0-9]{1,2}):?(?<zone_m>[0-9]{2})?)?"
    r"(?: utc| \(.*\)|\[.*\])?$"
)
_COMPACT = r"^([0-9]{4})([0-9]{2})([0-9]{2})[t_ ]([0-9]{2}):?([0-9]{2}):?([0-9]{2})"
_GROUPED = r"^[0-9]{1,3}([,.' ][0-9]{3}){3,}$"


class Spellings:
    def __init__(self, order: str | None, *, infer_order: bool) -> None:
        self._order, self._infer_order = order, infer_order

    def parse(self, written: pl.Series) -> tuple[Array, Array, Array]:
        """Milliseconds or NaN; whether each lacks an offset; and those that are only numbers."""
        ms, number = np.full((2, len(written)), np.nan)
        local = np.zeros(len(written), bool)
        rows = np.flatnonzero(written.str.contains("[0-9]{2}").to_numpy())
        if not len(rows):
            return ms, local, number
        text = pl.first().str.strip_chars().str.to_lowercase().str.replace_all(r"\s+", " ")
        parts = (
            written.gather(rows)
            .to_frame()
            .select(text=text)
            .select(
                pl.first().str.replace(_COMPACT, "$1-$2-$3 $4:$5:$6").str.extract_groups(_WRITTEN),
                number=pl.when(pl.first().str.contains(_GROUPED))
                .then(pl.first().str.replace_all("[^0-9]", ""))
                .otherwise(pl.first().str.replace(",", "."))
                .cast(pl.Float64, strict=False),
            )
            .unnest("text")
        )
        number[rows] = parts["number"].to_numpy()
        if parts["a"].null_count() < len(parts):
            clock_ms, local[rows] = _clock(parts)
            ms[rows] = self._days(parts) * 86_400_000 + clock_ms
        return ms, local, number

    def _days(self, parts: pl.DataFrame) -> Array:
        a, b, c = (_DatePart(parts[name]) for name in "abc")
        by_order = {"dmy": _date(c, b, a), "mdy": _date(c, a, b), "ymd": _date(a, b, c)}
        year_first = a.digits == 4
        is_open = ~year_first & (a.digits > 0) & (b.digits > 0)  # no month's name settles it
        named = by_order["ymd"] if self._order == "ymd" else by_order["dmy"]
        days = np.where(year_first, by_order["ymd"], np.where(a.digits, named, by_order["mdy"]))
        if not is_open.any():
            return days
        if not self._order and self._infer_order:
            dmy, mdy = by_order["dmy"][is_open], by_order["mdy"][is_open]
            if np.array_equal(dmy, mdy, equal_nan=True):
                return days
            self._order = _settle_order(dmy, mdy, parts.filter(is_open))
        return np.where(is_open, by_order[self._order] if self._order else np.nan, days)


class _DatePart:
    def __init__(self, text: pl.Series) -> None:
        self.number = _numbers(text)
        self.digits = np.where(np.isnan(self.number), 0, text.str.len_bytes().to_numpy())
        self.month = self.number
        if np.isnan(self.number).sum() > text.null_count():
            names = text.str.head(3).replace_strict(_MONTHS, range(1, 13), default=None)
            self.month = np.where(self.digits, self.number, _numbers(names))


def _numbers(column: pl.Series) -> Array:
    return column.cast(pl.Float64, strict=False).to_numpy()


def _date(year: _DatePart, month: _DatePart, day: _DatePart) -> Array:
    """Days since the epoch, or NaN where there is no such date."""
    years = year.number + np.where(year.digits == 2, np.where(year.number < 70, 2000, 1900), 0)
    valid = (years >= 1970) & (month.month >= 1) & (month.month <= 12) & (day.number >= 1)
    months = np.where(valid, (years - 1970) * 12 + month.month - 1, 0).astype(np.int64)
    start, end = (np.stack([months, months + 1]).astype("M8[M]").astype("M8[D]")).astype(np.int64)
    return np.where(valid & (day.number <= end - start), start + day.number - 1, np.nan)


def _settle_order(dmy: Array, mdy: Array, parts: pl.DataFrame) -> str:
    only_dmy, only_mdy = np.isnan(mdy) & ~np.isnan(dmy), np.isnan(dmy) & ~np.isnan(mdy)
    if only_dmy.any() != only_mdy.any():
        evidence = (only_dmy | only_mdy).sum()
        # One mistyped date must not turn round all the others.
        if evidence > 1 or len(parts) < 10:
            return "dmy" if only_dmy.any() else "mdy"
    example = parts.row(int(np.argmax(np.nan_to_num(dmy) != np.nan_to_num(mdy))), named=True)
    raise NextfixError(
        f"in dates such as {example['a']}/{example['b']}/{example['c']} the day or the month "
        "may come first: give --date-order dmy or --date-order mdy"
    )


def _clock(parts: pl.DataFrame) -> tuple[Array, Array]:
    """Milliseconds from the date's midnight in UTC, and whether no offset was written."""
    hour, minute = _numbers(parts["hour"]), _numbers(parts["minute"])
    second, zone_h, zone_m = (
        np.nan_to_num(_numbers(parts[n])) for n in ("second", "zone_h", "zone_m")
    )
    fraction_ms = np.nan_to_num(_numbers(parts["fraction"].str.head(3).str.pad_end(3, "0")))
    has_half = parts["half"].is_not_null().to_numpy()
    valid = (hour <= np.where(has_half, 12, 23)) & (minute < 60) & (second <= 60)
    valid &= (zone_h <= 14) & (zone_m < 60)
    hour = np.where(has_half, hour % 12 + 12 * parts["half"].eq_missing("p").to_numpy(), hour)
    east_min = (zone_h * 60 + zone_m) * np.where(parts["sign"].eq_missing("-").to_numpy(), -1, 1)
    ms = ((hour * 60 + minute - east_min) * 60 + second) * 1000 + fraction_ms
    return np.where(valid, ms, np.nan), (
        parts["utc"].is_null() & parts["sign"].is_null()
    ).to_numpy()
