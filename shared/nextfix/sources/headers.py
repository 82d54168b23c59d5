"""The top of a delimited file: its delimiter, its header below any title, or the lack of one."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan

from nextfix.errors import NextfixError
from nextfix.sources.names import plain, usual_field
from nextfix.sources.options import FileOptions
from nextfix.sources.spellings import read_written

# Decimal commas can make a comma seem to be the delimiter, but not the reverse.
_DELIMITERS = ";\t|, "
_STARTS_A_NUMBER = re.compile(r"[-+\[]*[0-9]")

Rows = list[list[str]]


@dataclass(frozen=True)
class Head:
    delimiter: str
    names: list[str]
    lines: int  # before the first row
    width: int | None  # the most cells that a row may fill


def split_line(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def read_head(lines: Sequence[str], options: FileOptions) -> Head:
    tables = {d: [split_line(line, d) for line in lines] for d in options.delimiter or _DELIMITERS}
    if options.columns:
        return _head_for_columns(tables, options.columns)
    given = set(map(plain, options.fields.given().values()))

    def rank(place: tuple[str, int]) -> tuple[object, ...]:
        delimiter, index = place
        cells, following = tables[delimiter][index], tables[delimiter][index + 1 :][:10]
        words = [cell for cell in cells if not _is_value(cell)]
        fields = {usual[0] for word in words if (usual := usual_field(word))}
        known = len(fields) + len(given.intersection(map(plain, words)))
        is_table = len(cells) > 2 and (len(cells) in map(len, following) or not following)
        # A title may be made of the usual names too, but spaces part those.
        return (
            known > 2 and delimiter != " ",
            known > 1 and known,
            is_table,
            delimiter != " ",
            -index,
        )

    delimiter, index = max(((d, index) for d in tables for index in range(len(lines))), key=rank)
    names = [cell.strip() for cell in tables[delimiter][index]]
    if not any(map(usual_field, names)) and sum(map(_is_value, names)) > 1:
        raise NextfixError(
            f"it has no header: name its {len(names)} columns in order, perhaps "
            f"--columns {_guess_columns(tables[delimiter][index:])} (check which is lat)"
        )
    # Rows above the header, as in files that were joined, are no title.
    above = (at for at, cells in enumerate(tables[delimiter][:index]) if _is_row(cells, len(names)))
    return Head(delimiter, names, next(above, index + 1), len(names))


def _is_row(cells: list[str], width: int) -> bool:
    return len(cells) == width and sum(map(_is_value, cells)) > 2


def _is_value(cell: str) -> bool:
    return _STARTS_A_NUMBER.match(cell) is not None


def _head_for_columns(tables: dict[str, Rows], columns: Sequence[str]) -> Head:
    def fitting_rows(delimiter: str) -> int:
        return sum(len(cells) >= len(columns) for cells in tables[delimiter])

    most = max(map(fitting_rows, tables))
    if not most:
        raise NextfixError(f"--columns names {len(columns)} columns, and no row has so many")
    delimiter = next(d for d in tables if fitting_rows(d) > most / 2)
    rows = tables[delimiter]
    # A title, or a header that the given names replace, holds no values.
    first = next((index for index, cells in enumerate(rows) if any(map(_is_value, cells))), 0)
    return Head(delimiter, ["" if name == "_" else name for name in columns], first, None)


def _guess_columns(rows: Rows) -> str:
    """Only ever suggested: where both are under 90, nothing tells latitude from longitude."""
    columns = list(zip(*(row for row in rows if len(row) == len(rows[0])), strict=True))

    def matching(pattern: str) -> list[int]:
        shares = [
            sum(bool(re.fullmatch(pattern, c)) for c in cells) / len(cells) for cells in columns
        ]
        return [index for index, share in enumerate(shares) if share > 0.5]

    written = [i for i, cells in enumerate(columns) if not isnan(read_written(cells[0])[0])]
    times, degrees = written or matching(r"1\d{9}(\d{3})?"), matching(r"-?\d{1,3}[.,]\d{3,}")
    prefixes = ["pickup_", "dropoff_"] if len(times) > 1 and len(degrees) > 3 else [""]
    names = {index: prefix + "time" for index, prefix in zip(times, prefixes, strict=False)}
    for prefix, lat, lon in zip(prefixes, degrees[::2], degrees[1::2], strict=False):
        if re.match(r"-?(9\d|1\d\d|[7-8]\d)[.,]", columns[lat][0]):  # few fleets drive so far north
            lat, lon = lon, lat
        names |= {lat: prefix + "lat", lon: prefix + "lon"}
    if 0 not in names:
        names[0] = "vehicle"
    if flags := [index for index in matching("[01]") if index not in names and not prefixes[0]]:
        names[flags[0]] = "occupied"
    return ",".join(names.get(index, "_") for index in range(max(names) + 1))
