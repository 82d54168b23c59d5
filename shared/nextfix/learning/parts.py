"""One file of the archive: its name, its columns, and what its footer remembers."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Self

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from nextfix.blocks import NOT_RECEIVED, UNKNOWN, Fixes, Located, Pings
from nextfix.errors import NextfixError
from nextfix.table import Array

FORMAT_VERSION = 1
_FOOTER_KEY = "nextfix"
_DAY = r"\d{4}-\d\d-\d\d"
_NAME = re.compile(rf"day=({_DAY})/([\w.-]+)_({_DAY})_(\d+)\.parquet")


@dataclass(frozen=True, eq=False)
class Kept(Located):
    """The columns of a fix that are archived."""

    occupied: Array
    speed: Array
    heading: Array

    @classmethod
    def of(cls, fixes: Fixes | Pings) -> Self:
        return cls(**{name: fixes.columns()[name] for name in cls.__dataclass_fields__})


@dataclass(frozen=True, order=True)
class PartName:
    day: date
    """Of its fixes, in UTC."""
    stream: str
    """A deployment's partition. One archiver at a time writes it."""
    arrived: date
    """Retention counts from here, so that old data is kept as long as live data."""
    number: int = 0

    def __str__(self) -> str:
        return f"day={self.day}/{self.stream}_{self.arrived}_{self.number:05}.parquet"

    @classmethod
    def parse(cls, name: str) -> Self | None:
        if not (match := _NAME.fullmatch(name)):
            return None
        day, stream, arrived, number = match.groups()
        return cls(date.fromisoformat(day), stream, date.fromisoformat(arrived), int(number))


class Footer(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    step_s: int
    appended: int
    """Rows, erased ones included, so that a full file stays full."""
    last_offset: int
    newest_ms: int
    """The last entry's offset, and the latest time at which any was made."""


def encode(rows: pa.Table, footer: Footer) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(
        rows.replace_schema_metadata({_FOOTER_KEY: msgspec.json.encode(footer)}),
        sink,
        compression="zstd",
        use_dictionary=["vehicle"],
        write_statistics=["time"],  # those of `vehicle` would name vehicles in the footer
    )
    return bytes(sink.getvalue())


def decode(name: object, data: bytes, columns: list[str] | None = None) -> tuple[pa.Table, Footer]:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        footer = msgspec.json.decode(file.metadata.metadata[_FOOTER_KEY.encode()], type=Footer)
        if footer.format_version != FORMAT_VERSION:
            raise ValueError(f"it has format {footer.format_version}, not {FORMAT_VERSION}")
        return file.read(columns, use_threads=False), footer
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise NextfixError(f"cannot read {name} in the archive: {error}") from error


def as_rows(fixes: Kept) -> pa.Table:
    return pa.table(
        {
            "vehicle": pa.array(fixes.vehicle, pa.string()),
            "time": pa.array(fixes.time_ms, pa.timestamp("ms", "UTC")),
            "lat": fixes.lat,
            "lon": fixes.lon,
            "occupied": pa.array(fixes.occupied == 1, mask=fixes.occupied == UNKNOWN),
            "speed": pa.array(fixes.speed, pa.float32(), from_pandas=True),
            "heading": pa.array(fixes.heading, pa.float32(), from_pandas=True),
        }
    )


def as_pings(rows: pa.Table) -> Pings:
    frame = pl.DataFrame(rows.drop_columns("vehicle"))
    # One string for each vehicle, not for each row.
    vehicles = rows["vehicle"].combine_chunks().dictionary_encode()
    return Pings(
        vehicle=np.array(vehicles.dictionary.to_pylist(), object)[vehicles.indices.to_numpy()],
        time_ms=frame["time"].cast(pl.Int64).to_numpy(),
        occupied=frame["occupied"].cast(pl.Int8).fill_null(UNKNOWN).to_numpy(),
        reason=np.zeros(len(frame), np.uint8),
        source_offset=np.arange(len(frame)),
        received_ms=np.full(len(frame), NOT_RECEIVED),
        **{name: frame[name].to_numpy() for name in ("lat", "lon", "speed", "heading")},
    )
