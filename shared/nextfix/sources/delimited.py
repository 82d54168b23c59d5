"""CSV, TSV and their relatives. The standard `csv` module parses any batch that has quotes."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import IO

import numpy as np
import polars as pl

from nextfix.blocks import Pings
from nextfix.errors import NextfixError
from nextfix.reasons import Reason
from nextfix.sources.limits import MAX_RECORD_BYTES
from nextfix.sources.lines import line_batches
from nextfix.sources.names import plain, usual_field
from nextfix.sources.options import FileOptions
from nextfix.sources.tables import Reading
from nextfix.table import Array

_DELIMITERS = ",;\t| "
_HEAD_LINES = 100
_CELL_END = "\x1f"

csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))  # a long trip's polyline


@dataclass(frozen=True)
class _Head:
    delimiter: str
    names: list[str]
    lines: int  # before the first row
    width: int | None  # the most cells that a row may fill


def read_delimited(stream: IO[bytes], reading: Reading) -> Iterator[Pings]:
    batches = line_batches(stream, reading.options.text_encoding)
    first = next(batches, [])
    if not any(map(str.strip, first)):
        return
    head = _read_head([line[:100_000] for line in first[:_HEAD_LINES]], reading.options)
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


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _read_head(lines: Sequence[str], options: FileOptions) -> _Head:
    """Find the delimiter, and the header below any title."""
    if "\0" in lines[0]:
        raise NextfixError("it is not UTF-8 text: give --text-encoding (utf-16?) or --format")
    tables = {d: [_cells(line, d) for line in lines] for d in options.delimiter or _DELIMITERS}
    if options.columns:
        return _head_for_columns(tables, list(options.columns))
    given = set(map(plain, options.fields.given().values()))

    def likeness(cells: list[str]) -> tuple[int, int]:
        fields = {usual[0] for cell in cells if (usual := usual_field(cell))}
        return len(fields) + len(given & set(map(plain, cells))), len(cells)

    heads = []
    for delimiter, rows in tables.items():
        for index, cells in enumerate(rows):
            known, width = likeness(cells)
            # A title may be made of the usual names too, but spaces part those.
            rank = (known >= 3 and delimiter != " ", known if known > 1 else 0, width > 2, -index)
            heads.append(
                (rank, _Head(delimiter, [cell.strip() for cell in cells], index + 1, width))
            )
    head = max(heads, key=lambda ranked: ranked[0])[1]
    numbers = [name for name in head.names if re.fullmatch(r"[-+0-9.,: /TZ]+", name)]
    if len(numbers) > 1 and not any(map(usual_field, head.names)):
        raise NextfixError(
            f"it has no header: name its {len(head.names)} columns in order, "
            "as in --columns vehicle,time,lat,lon"
        )
    return head


def _head_for_columns(tables: dict[str, list[list[str]]], names: list[str]) -> _Head:
    def fit(delimiter: str) -> tuple[int, int]:
        widths = [len(cells) for cells in tables[delimiter]]
        # Decimal commas can make a comma seem to fit, but not the reverse.
        return sum(width >= len(names) for width in widths), ";\t|, ".find(delimiter) * -1

    delimiter = max(tables, key=fit)
    if not fit(delimiter)[0]:
        raise NextfixError(f"--columns names {len(names)} columns, and no row has so many")
    rows = tables[delimiter]
    # A header or a title, which the given names replace, has no cell that starts with a digit.
    is_row = [any(re.match(r"[-+\[]*[0-9]", cell) for cell in cells) for cells in rows]
    head = _Head(delimiter, ["" if name == "_" else name for name in names], 0, None)
    return replace(head, lines=is_row.index(True)) if any(is_row) else head


def _split(lines: list[str], head: _Head) -> tuple[pl.Series, Array, Array]:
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
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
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
                rows.append(_CELL_END.join(_cells(lines[index], delimiter)))
                starts.append(index)
            done = reader.line_num
    return rows, np.array(starts, np.int64)
