"""The fleet's local hour, weekday and kind of day."""

from datetime import date, timedelta
from enum import IntEnum
from functools import lru_cache
from importlib.resources import files

import holidays
import numpy as np
import polars as pl

from nextfix.table import Array

_HOUR_MS = 3_600_000
_EPOCH = date(1970, 1, 1)


class DayType(IntEnum):
    WORKDAY = 0
    WEEKEND = 1
    HOLIDAY = 2
    BEFORE_HOLIDAY = 3


def country_of(timezone: str) -> str:
    """The ISO code of a time zone's country, or "" if it has none whose holidays are known."""
    table = (files("tzdata.zoneinfo") / "zone.tab").read_text("utf-8")
    rows = (line.split("\t") for line in table.splitlines() if not line.startswith("#"))
    country = next((row[0] for row in rows if row[2] == timezone), "")
    return country if country in holidays.list_supported_countries() else ""


class Calendar:
    def __init__(self, timezone: str, country: str) -> None:
        self._timezone = timezone
        self._holidays = holidays.country_holidays(country) if country else holidays.HolidayBase()
        self._day_type = lru_cache(maxsize=1024)(self._look_up)

    def read(self, time_ms: Array) -> tuple[Array, Array, Array]:
        """The hour with its fraction, the weekday from Monday as 0, and the `DayType`."""
        local = pl.Series(time_ms).cast(pl.Datetime("ms", self._timezone))
        wall_ms = local.dt.replace_time_zone(None).cast(pl.Int64).to_numpy()
        days, of_day_ms = np.divmod(wall_ms, 24 * _HOUR_MS)
        distinct, which = np.unique(days, return_inverse=True)
        day_types = np.array([self._day_type(day) for day in distinct.tolist()], np.int32)
        return of_day_ms / _HOUR_MS, (days + _EPOCH.weekday()) % 7, day_types[which]

    def _look_up(self, epoch_day: int) -> DayType:
        day = _EPOCH + timedelta(epoch_day)
        if day in self._holidays:
            return DayType.HOLIDAY
        if day.weekday() in self._holidays.weekend:
            return DayType.WEEKEND
        return DayType.BEFORE_HOLIDAY if day + timedelta(1) in self._holidays else DayType.WORKDAY
