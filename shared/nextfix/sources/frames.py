"""Pings from a pandas or polars frame."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from nextfix.blocks import Pings
from nextfix.errors import NextfixError
from nextfix.sources.options import FileOptions
from nextfix.sources.ordering import in_time_order
from nextfix.sources.tables import BATCH_ROWS, Reading
from nextfix.sources.times import TimeParser


def frame_pings(frame: Any, options: FileOptions = FileOptions()) -> Iterator[Pings]:  # noqa: B008
    """Blocks in time order. `source_offset` is the row's position in the frame, from 0."""
    reading = Reading("vehicle", options, TimeParser(options, is_file=True))
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        frame = flattened(frame)
        table = frame.select(reading.choose_columns(frame.columns))
    elif hasattr(frame, "reset_index"):
        frame = frame.reset_index([n for n in frame.index.names if n and n not in frame.columns])
        frame = frame.rename(columns=str)
        names = reading.choose_columns(list(frame.columns))
        table = pl.DataFrame({name: _from_pandas(frame[name]) for name in names})
    else:
        raise NextfixError(f"expected a pandas or polars frame, not {type(frame).__name__}")
    rows = np.arange(len(table))
    return in_time_order(
        reading.table_pings(table[at : at + BATCH_ROWS].to_dict(), rows[at : at + BATCH_ROWS])
        for at in range(0, len(table), BATCH_ROWS)
    )


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """Each member of a struct becomes a column, named by its dotted path."""
    while structs := [name for name, kind in frame.schema.items() if kind == pl.Struct]:
        frame = frame.unnest(structs, separator=".")
    return frame


def _from_pandas(column: Any) -> pl.Series:
    try:
        return pl.Series(pl.from_pandas(column))
    except (TypeError, ValueError, OverflowError):  # objects of mixed types
        return pl.Series(pl.from_pandas(column.astype("string")))
