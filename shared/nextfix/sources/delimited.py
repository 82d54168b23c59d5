"""CSV, TSV and their relatives. The standard `csv` module parses any batch that has quotes."""

import csv
from collections.abc import Iterator
from itertools import chain
from typing import IO

import numpy as np
import polars as pl

from nextfix.blocks import Pings
from nextfix.reasons import Reason
from nextfix.sources.headers import Head, read_head, split_line
from nextfix.sources.limits import MAX_RECORD_BYTES
from nextfix.sources.lines import line_batches
from nextfix.sources.tables import Reading
from nextfix.table import Array

_HEAD_LINES = 100
_CELL_END = "\x1f"

csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))  # a long trip's polyline


def read_delimited(stream: IO[bytes], reading: Reading) -> Iterator[Pings]:
    batches = line_batches(stream, reading.options.text_encoding)
    first = next(batches, [])
    if not any(map(str.strip, first)):
        return
    head = read_head([line[:20_000] for line in first[:_HEAD_LINES]], reading.options)
    places = {name: head.names.index(name) for name in reading.choose_columns(head.names)}
    done = head.lines
    for lines in chain([first[head.lines :]], batches):
        cells, line_index, fault = _split(lines, head)
        if len(cells):
            table = {
                name: cells.list.get(place, null_on_oob=True).str.strip_chars().replace("", None)
                for name, place in places.items()
            }
            yield reading.table_pings(table, line_index + done + 1, fault)
        done += len(lines)


def _split(lines: list[str], head: Head) -> tuple[pl.Series, Array, Array]:
    """The cells of each row that is not empty, the index of its first line, and its fault."""
    text = pl.Series(lines, dtype=pl.String)
    too_large = text.str.len_chars().to_numpy() > MAX_RECORD_BYTES
    if too_large.any():
        text = text.scatter(np.flatnonzero(too_large), "?")
    delimiter, line_index = head.delimiter, np.arange(len(lines))
    if delimiter == " " or text.str.contains('"', literal=True).any():
        rows, line_index = _unquote(text.to_list(), delimiter)
        text, delimiter = pl.Series(rows, dtype=pl.String), _CELL_END
    filled = text.str.strip_chars_end(delimiter + " \t\xa0")
    is_row = (filled != "").to_numpy()
    cells, line_index = filled.filter(is_row).str.split(delimiter), line_index[is_row]
    widths = cells.list.len().to_numpy()
    # An extra cell, such as from an unquoted decimal comma, may have moved the others.
    fault = np.where((widths > (head.width or np.inf)) | (widths == 1), Reason.MALFORMED, 0)
    return cells, line_index, np.where(too_large[line_index], Reason.TOO_LARGE, fault)


def _unquote(lines: list[str], delimiter: str) -> tuple[list[str], Array]:
    """Rows with `_CELL_END` between their cells, and the index of each one's first line."""
    ended = (line + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, starts = [], []
    done = 0
    while done < len(lines):
        try:
            for cells in reader:
                rows.append(_CELL_END.join(cells))
                starts.append(done)
                done = reader.line_num
        except csv.Error:
            # A stray quote must not swallow the rows after it: take those lines one by one.
            for index in range(done, reader.line_num):
                rows.append(_CELL_END.join(split_line(lines[index], delimiter)))
                starts.append(index)
            done = reader.line_num
    return rows, np.array(starts, np.int64)
