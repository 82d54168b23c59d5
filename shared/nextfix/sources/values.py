"""Columns of raw values, from any file or feed, to `Pings`.

A column is converted whole. Only the values that this leaves unread are looked at one by one.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from math import nan
from typing import Any
from unicodedata import normalize

import numpy as np
import polars as pl

from nextfix.blocks import UNKNOWN, Pings
from nextfix.reasons import Reason
from nextfix.sources.limits import MAX_VEHICLE_CHARACTERS
from nextfix.sources.options import METRES_PER_SECOND
from nextfix.sources.times import TimeParser
from nextfix.table import Array

NOT_TEXT = "\ufffd"
"""Stands in for bytes that were not text, and for a list or an object in a field's place."""

_OCCUPIED = dict.fromkeys(("true", "t", "yes", "y", "occupied", "hired", "busy"), 1.0)
_OCCUPIED |= dict.fromkeys(("false", "f", "no", "n", "vacant", "free", "empty"), 0.0)
_ABSENT = ("", "null", "none", "na", "n/a", "#n/a", "\\n", "-")
_NOT_AN_ID = re.compile(rf"[\x00-\x1f\x7f-\x9f{NOT_TEXT}]")
_SHARE_IDS_FROM_ROWS = 50_000
_HEMISPHERES = {"lat": ("n", "s"), "lon": ("e", "w")}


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
    vehicle, bad_vehicle = _vehicles(raw.fields.get("vehicle"), count)
    lat, no_lat, bad_lat = _coordinates(raw, "lat")
    lon, no_lon, bad_lon = _coordinates(raw, "lon")
    time = raw.fields.get("time")
    time_ms = np.full(count, nan) if time is None else times.parse(time, vehicle, raw.received_ms)
    unread = np.isnan(time_ms)
    no_time = unread.copy()
    if time is not None and unread.sum() > time.null_count():
        no_time[unread] = list(map(_is_absent, _texts(time, unread)))

    reason = raw.fault.astype(np.uint8)
    for fault, rows in (
        (Reason.BAD_VEHICLE, bad_vehicle),
        (Reason.NO_POSITION, no_lat | no_lon),
        (Reason.BAD_POSITION, bad_lat | bad_lon),
        (Reason.NO_TIME, no_time),
        (Reason.BAD_TIME, unread),
    ):
        reason[rows & (reason == Reason.ACCEPTED)] = fault

    speed = _measures(raw.fields.get("speed"), count, 2000) * METRES_PER_SECOND[speed_unit]
    return Pings(
        vehicle=vehicle,
        time_ms=np.where(unread, 0, time_ms).astype(np.int64),
        lat=lat,
        lon=lon,
        occupied=_occupancy(raw.fields.get("occupied"), count),
        speed=speed.astype(np.float32),
        heading=_measures(raw.fields.get("heading"), count, 360).astype(np.float32),
        reason=reason,
        source_offset=raw.source_offset,
        received_ms=raw.received_ms,
    )


def scalar_column(values: list[Any], field: str) -> pl.Series:
    """A column of JSON's scalars. Where their types are mixed it is text, which loses nothing."""
    kinds = set(map(type, values)) - {type(None)}
    if field == "vehicle" and kinds & {bool, float}:
        return pl.Series(list(map(_id_text, values)), dtype=pl.String)
    if kinds == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    try:
        if kinds <= {int, float}:
            return pl.Series(values, dtype=pl.Float64 if float in kinds else pl.Int64)
    except (OverflowError, TypeError):  # a whole number of more than 64 bits
        pass
    if int in kinds:
        values = [str(value) if type(value) is int else value for value in values]
    return pl.Series(values, dtype=pl.String, strict=False)


def _id_text(value: str | float | None) -> str | None:
    if isinstance(value, bool):
        return NOT_TEXT
    if value is None or value != value:  # NaN, as pandas marks a missing number
        return None
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def vehicle_ids(texts: tuple[str, ...]) -> tuple[str, ...]:
    """As a ping with each of these would be known; "" where it would be rejected."""
    return tuple(_checked_ids(np.array(texts, object))[0])


def _vehicles(column: pl.Series | None, count: int) -> tuple[Array, Array]:
    if column is None:
        return np.full(count, "", object), np.zeros(count, bool)
    if column.dtype.is_float() or column.dtype == pl.Boolean:
        column = scalar_column(column.to_list(), "vehicle")
    column = column.cast(pl.String)
    if count < _SHARE_IDS_FROM_ROWS:
        ids = column.to_numpy()
        return _checked_ids(np.where(ids.astype(bool), ids, "") if column.null_count() else ids)
    column = column.fill_null("")
    distinct = column.unique()  # one Python string for each vehicle, not for each row
    ids, bad = _checked_ids(distinct.to_numpy())
    codes = column.cast(pl.Enum(distinct)).to_physical().to_numpy()
    return ids[codes], bad[codes]


def _checked_ids(ids: Array) -> tuple[Array, Array]:
    """Padding and non-breaking spaces would split one vehicle in two, so they go."""
    names = ids.tolist()
    bad = np.zeros(len(ids), bool)
    if max(map(len, names), default=0) > MAX_VEHICLE_CHARACTERS:
        bad = np.fromiter(map(len, names), np.int64, len(ids)) > MAX_VEHICLE_CHARACTERS
        ids[bad] = ""
        names = ids.tolist()
    joined = "".join(names)
    is_plain = joined.isprintable() and NOT_TEXT not in joined
    if " " in joined or not is_plain:
        ids[:] = names = list(map(str.strip, names))
    if not is_plain:
        for row in [
            r for r, name in enumerate(names) if NOT_TEXT in name or not name.isprintable()
        ]:
            bad[row] = _NOT_AN_ID.search(names[row]) is not None
            ids[row] = "" if bad[row] else names[row].replace("\xa0", " ")
    return ids, bad


def _texts(column: pl.Series, rows: Array) -> list[str | None]:
    return column.filter(pl.Series(rows)).cast(pl.String).to_list()


def _is_absent(text: str | None) -> bool:
    return text is None or text.strip().lower() in _ABSENT


def _spelled_float(text: str | None, hemispheres: tuple[str, str] = ("", "")) -> float | None:
    """Such as 39,9042 or 122.4° W."""
    if text is None:
        return None
    text = text.replace(",", ".").strip().lower()
    if not text.isascii():
        text = normalize("NFKC", text).replace("\u2212", "-")
    positive, negative = hemispheres
    if negative and (text.startswith(negative) or text.endswith(negative)):
        text = "-" + text.strip(f"° {negative}")
    try:
        return float(text if text == "nan" else text.strip(f"° {positive}"))
    except ValueError:
        return None


def _floats(column: pl.Series, hemispheres: tuple[str, str] = ("", "")) -> tuple[Array, Array]:
    """NaN where there is no number, and a mask of the rows that hold something else."""
    if not column.dtype.is_numeric():
        column = column.cast(pl.String)
    cast = column.cast(pl.Float64, strict=False)
    floats, bad = cast.to_numpy(writable=True), np.zeros(len(column), bool)
    if cast.null_count() > column.null_count():
        unread = np.isnan(floats)
        texts = _texts(column, unread)
        numbers = [_spelled_float(text, hemispheres) for text in texts]
        floats[unread] = numbers
        if None in numbers:
            bad[unread] = [
                n is None and not _is_absent(t) for n, t in zip(numbers, texts, strict=True)
            ]
    return floats, bad


def _coordinates(raw: RawPings, field: str) -> tuple[Array, Array, Array]:
    """Degrees, and masks of the rows where they are missing and where they are no number."""
    column, count = raw.fields.get(field), len(raw.fault)
    if column is None:
        return np.full(count, nan), np.ones(count, bool), np.zeros(count, bool)
    degrees, bad = _floats(column, _HEMISPHERES[field])
    missing = np.isnan(degrees) & ~bad
    if missing.sum() > column.null_count():  # a real NaN has its own reason, further on
        missing[missing.copy()] = list(map(_is_absent, _texts(column, missing)))
    return degrees, missing, bad


def _measures(column: pl.Series | None, count: int, most: float) -> Array:
    """Devices write -1, 511 and the like for "unknown"."""
    values = np.full(count, nan) if column is None else _floats(column)[0]
    return np.where((values >= 0) & (values <= most), values, nan)


def _occupancy(column: pl.Series | None, count: int) -> Array:
    if column is None:
        return np.full(count, UNKNOWN, np.int8)
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        level = column.cast(pl.Float64).to_numpy()
    else:
        texts = column.cast(pl.String).to_list()
        levels = {text: _level(text or "") for text in set(texts)}
        level = np.fromiter(map(levels.__getitem__, texts), np.float64, count)
    return np.where(level >= 0, level > 0, UNKNOWN).astype(np.int8)


def _level(text: str) -> float:
    level = _OCCUPIED.get(text.strip().lower(), _spelled_float(text))
    return nan if level is None else level
