"""Columns of raw values, from any file or feed, to `Pings`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nextfix.blocks import UNKNOWN, Pings
from nextfix.reasons import Reason
from nextfix.sources.limits import MAX_VEHICLE_CHARACTERS
from nextfix.sources.options import METRES_PER_SECOND
from nextfix.sources.times import TimeParser
from nextfix.table import Array

_OCCUPIED = dict.fromkeys(("true", "t", "yes", "y", "occupied", "hired", "busy"), 1.0)
_OCCUPIED |= dict.fromkeys(("false", "f", "no", "n", "vacant", "free", "empty"), 0.0)
_ABSENT = ["", "null", "none", "na", "n/a", "#n/a", "\\n", "-"]
# Control characters, and what stands in for bytes that were not text.
_NOT_PLAIN_TEXT = r"[\x00-\x1f\x7f-\x9f\ufffd]"
_SHARE_IDS_FROM_ROWS = 50_000


@dataclass(frozen=True)
class RawPings:
    fields: Mapping[str, pl.Series]
    """By the names in `Fields`, and of any type. One that is absent is all null."""
    fault: Array
    """The Reason of each row that is already known to be bad."""
    source_offset: Array
    received_ms: Array


def to_pings(raw: RawPings, times: TimeParser, speed_unit: str) -> Pings:
    count = len(raw.fault)
    nulls = pl.Series(dtype=pl.Float64).clear(count)
    vehicle, bad_vehicle = _vehicles(raw.fields.get("vehicle", nulls))
    time = raw.fields.get("time", nulls)
    time_ms = times.parse(time, vehicle, raw.received_ms)
    unread = np.isnan(time_ms)
    no_time = unread.copy()
    if time.dtype == pl.String and unread.any():
        no_time[unread] = _is_absent(time.filter(unread))
    elif unread.any():
        no_time = time.is_null().to_numpy()
    lat, no_lat, bad_lat = _coordinates(raw.fields.get("lat", nulls), "ns")
    lon, no_lon, bad_lon = _coordinates(raw.fields.get("lon", nulls), "ew")

    reason = raw.fault.astype(np.uint8)
    for fault, rows in (
        (Reason.BAD_VEHICLE, bad_vehicle),
        (Reason.NO_POSITION, no_lat | no_lon),
        (Reason.BAD_POSITION, bad_lat | bad_lon),
        (Reason.NO_TIME, no_time),
        (Reason.BAD_TIME, unread),
    ):
        reason[rows & (reason == Reason.ACCEPTED)] = fault

    speed = _numbers(raw.fields.get("speed", nulls)) * METRES_PER_SECOND[speed_unit]
    heading = _numbers(raw.fields.get("heading", nulls))
    return Pings(
        vehicle=vehicle,
        time_ms=np.where(unread, 0, time_ms).astype(np.int64),
        lat=lat,
        lon=lon,
        occupied=_occupancy(raw.fields.get("occupied", nulls)),
        # Devices write -1, 511 and the like for "unknown".
        speed=np.where((speed >= 0) & (speed < 1000), speed, np.nan).astype(np.float32),
        heading=np.where((heading >= 0) & (heading <= 360), heading, np.nan).astype(np.float32),
        reason=reason,
        source_offset=raw.source_offset,
        received_ms=raw.received_ms,
    )


def scalar_column(values: list[Any]) -> pl.Series:
    """A column of JSON's scalars. Where their types are mixed it is text, which loses nothing."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    try:
        if kinds == {int}:
            return pl.Series(values, dtype=pl.Int64)
        if kinds <= {int, float}:
            return pl.Series(values, dtype=pl.Float64)
    except (OverflowError, TypeError):  # a whole number of more than 64 bits
        pass
    if kinds != {str}:
        values = [value if value is None else str(value) for value in values]
    return pl.Series(values, dtype=pl.String)


def _vehicles(column: pl.Series) -> tuple[Array, Array]:
    is_flag = column.dtype == pl.Boolean
    if column.dtype.is_float():  # as pandas holds whole numbers when some are missing
        column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    ids = column.cast(pl.String).fill_null("")
    bad = ids.str.contains(_NOT_PLAIN_TEXT).to_numpy()
    lengths = ids.str.len_chars().to_numpy()
    bad = bad | (lengths > (0 if is_flag else MAX_VEHICLE_CHARACTERS))
    if len(ids) < _SHARE_IDS_FROM_ROWS:
        vehicle = ids.to_numpy()
    else:  # One Python string for each vehicle, not for each row.
        distinct = ids.unique()
        vehicle = distinct.to_numpy()[ids.cast(pl.Enum(distinct)).to_physical().to_numpy()]
    vehicle[bad] = ""
    return vehicle, bad


def _is_absent(text: pl.Series) -> Array:
    plain = pl.first().str.strip_chars().str.to_lowercase()
    return text.to_frame().select(plain.is_in(_ABSENT).fill_null(True)).to_series().to_numpy()


def _floats(column: pl.Series, hemispheres: str = "") -> pl.Series:
    """Null where a value is no number."""
    if column.dtype.is_numeric():
        return column.cast(pl.Float64)
    text = column.cast(pl.String)
    floats = text.cast(pl.Float64, strict=False)
    if floats.null_count() == text.null_count():
        return floats
    rows = np.flatnonzero(floats.is_null().to_numpy())
    plain = pl.first().str.to_lowercase().str.strip_chars()
    plain = plain.str.replace(",", ".", literal=True).str.replace("\u2212", "-", literal=True)
    if hemispheres:
        positive, negative = hemispheres
        plain = plain.str.replace(rf"^([0-9.]+)[° ]*{negative}$|^{negative} ?([0-9.]+)°?$", "-$1$2")
        plain = plain.str.strip_chars(f"{positive}° ")
    tidied = text.gather(rows).to_frame().select(plain.cast(pl.Float64, strict=False))
    return floats.scatter(rows, tidied.to_series())


def _numbers(column: pl.Series) -> Array:
    return _floats(column).to_numpy()


def _coordinates(column: pl.Series, hemispheres: str) -> tuple[Array, Array, Array]:
    """Degrees, and masks of the rows where they are missing and where they are no number."""
    floats = _floats(column, hemispheres)
    missing, bad = np.zeros((2, len(column)), bool)
    if floats.null_count():
        unread = floats.is_null().to_numpy()
        if floats.null_count() == column.null_count():
            missing = unread
        else:
            missing[unread] = _is_absent(column.filter(unread).cast(pl.String))
            bad = unread & ~missing
    return floats.to_numpy(writable=True), missing, bad


def _occupancy(column: pl.Series) -> Array:
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        level = column.cast(pl.Float64).to_numpy()
    else:
        text = column.cast(pl.String)
        spellings = text.unique().drop_nulls()
        words = spellings.str.strip_chars().str.to_lowercase()
        levels = _floats(words).fill_null(words.replace_strict(_OCCUPIED, default=None))
        level = text.replace_strict(spellings, levels, default=None).cast(pl.Float64).to_numpy()
    return np.where(level >= 0, level > 0, UNKNOWN).astype(np.int8)
