"""What the readers of all files and frames share: named columns to pings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from nextfix.blocks import NOT_RECEIVED, Pings
from nextfix.errors import NextfixError
from nextfix.sources.formats import FILE_NAME
from nextfix.sources.names import plain, recognise
from nextfix.sources.options import FileOptions
from nextfix.sources.times import TimeParser
from nextfix.sources.trips import polyline_pings, trip_end_pings
from nextfix.sources.values import RawPings, to_pings
from nextfix.table import Array

BATCH_ROWS = 500_000
_CLOCK_ALONE = r"(?i)^\s*[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+)?)?\s*([ap]m|z)?\s*$"


@dataclass
class Reading:
    """The reading of one file or frame, and what has been understood of it so far."""

    name: str
    """The vehicle's id, where there is no column of them."""
    options: FileOptions
    times: TimeParser
    format: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    speed_unit: str = "m/s"

    def choose_columns(self, names: Sequence[str]) -> list[str]:
        """Work out the layout, and return the columns that are needed."""
        layout = recognise(names, self.options.fields.given())
        self.columns, self.speed_unit = layout.columns, layout.speed_unit
        return [name for name in dict.fromkeys(self.columns.values()) if name != FILE_NAME]

    def table_pings(
        self, table: Mapping[str, pl.Series], rows: Array, fault: Array | None = None
    ) -> Pings:
        fields = {field: table[name] for field, name in self.columns.items() if name != FILE_NAME}
        for name, column in fields.items():
            if name != "polyline" and (column.dtype.is_nested() or column.dtype == pl.Object):
                raise NextfixError(f"the column {self.columns[name]!r} holds no plain values")
        if "date" in fields:
            fields["time"] = _with_dates(fields["time"], fields.pop("date"))
        return self.pings(fields, rows, fault)

    def pings(self, fields: dict[str, pl.Series], rows: Array, fault: Array | None = None) -> Pings:
        count = len(rows)
        if self.columns.get("vehicle") == FILE_NAME:
            fields["vehicle"] = pl.repeat(self.name, count, eager=True)
        fault = np.zeros(count, np.uint8) if fault is None else fault
        raw = RawPings(fields, fault, rows.astype(np.int64), np.full(count, NOT_RECEIVED))
        if "polyline" in fields:
            return polyline_pings(raw, self.times, self.options.polyline_interval_s)
        if "pickup_time" in fields:
            return trip_end_pings(raw, self.times)
        pings = to_pings(raw, self.times, self.options.speed_unit or self.speed_unit)
        self._refuse_row_numbers(pings)
        return pings

    def _refuse_row_numbers(self, pings: Pings) -> None:
        column = self.columns.get("vehicle", "")
        if self.options.fields.vehicle or plain(column) != "id" or len(pings) < 10:
            return
        if len(set(pings.vehicle)) == len(pings):
            raise NextfixError(
                f"the column {column!r} differs in every row, so it may not be the vehicle's id: "
                f"give --vehicle-field, which is {FILE_NAME} if each file is one vehicle"
            )


def _with_dates(times: pl.Series, dates: pl.Series) -> pl.Series:
    """Join a column of dates to the times that have none."""
    if times.dtype not in (pl.String, pl.Time):
        return times
    times = times.cast(pl.String)
    dates = dates.cast(pl.String).str.replace(r"[T ]00:00:00(\.0+)?$", "")
    return (dates + " " + times).zip_with(times.str.contains(_CLOCK_ALONE).fill_null(False), times)
