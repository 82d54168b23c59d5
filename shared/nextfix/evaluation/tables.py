"""Errors as tables: for a terminal, and as text for the report to lay out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from nextfix.settings import DEAD_RECKONING, SCORED_LEADS

Row = dict[str, Any]
Columns = dict[str, Callable[[Row], str]]

LABELS = {DEAD_RECKONING: "built-in"}
"""The built-in model holds parked vehicles still, so it is not quite the baseline of its name."""


def _metres(name: str) -> Callable[[Row], str]:
    return lambda row: f"{row[name]:,.1f}"


_LEAD: Columns = {
    "vehicles": lambda row: row["motion"],
    "lead": lambda row: f"{row['lead_s']:g} s",
}
_CASES: Columns = {"cases": lambda row: f"{row['cases']:,}"}
_BASELINES: Columns = {
    "dead reckoning": _metres("dead_reckoning_m"),
    "stays put": _metres("stay_put_m"),
}
_IN_RADIUS: Columns = {"in radius": lambda row: f"{row['coverage']:.1%}"}
_POSITIONS = _LEAD | _CASES | {"model": _metres("error_m")} | _BASELINES | _IN_RADIUS
_SPREAD: Columns = {
    **_LEAD,
    "median": _metres("median_m"),
    "95th percentile": _metres("p95_m"),
    **_IN_RADIUS,
    "radius loss": _metres("radius_loss_m"),
    "fallback": lambda row: f"{row['fallback']:.1%}",
}
_DESTINATIONS: Columns = {
    "into trip": lambda row: f"{row['elapsed_s'] // 60} min",
    **_CASES,
    "model": lambda row: f"{row['error_m']:,.0f}",
    "stays put": lambda row: f"{row['stay_put_m']:,.0f}",
    "arrival error": lambda row: f"{row['arrival_error_s']:,.0f} s",
    "in range": lambda row: f"{row['coverage']:.1%}",
}


@dataclass(frozen=True)
class TextTable:
    title: str
    columns: Columns
    rows: list[Row]


def comparison_tables(positions: pl.DataFrame, destinations: pl.DataFrame) -> list[TextTable]:
    """From the frames of a `Comparison`: all models' mean errors, then more on each."""
    tables = []
    positions = positions.with_columns(pl.col("model").replace(LABELS))
    by_model = positions.filter(pl.col("lead").is_in(SCORED_LEADS)).rows_by_key("model", named=True)
    if by_model:
        # Every model has the same cases, so their rows line up.
        side_by_side = [
            rows[0] | {f"by {name}": r["error_m"] for name, r in zip(by_model, rows, strict=True)}
            for rows in zip(*by_model.values(), strict=True)
        ]
        columns = _LEAD | _CASES | {name: _metres(f"by {name}") for name in by_model} | _BASELINES
        tables.append(TextTable("Mean position error in metres", columns, side_by_side))
    for name, rows in by_model.items():
        tables.append(TextTable(f"Spread and radii in metres, of {name}", _SPREAD, rows))
    for name, rows in destinations.rows_by_key("model", named=True).items():
        tables.append(
            TextTable(f"Mean destination error in metres, of {name}", _DESTINATIONS, rows)
        )
    return tables


def print_errors(errors: dict[str, list[Row]], on: str) -> None:
    """Print what `ErrorTotals.summary` gives. `on` says which data it is about."""
    positions = sorted(errors["positions"], key=lambda row: (row["motion"], row["lead_s"]))
    print_table(f"Mean position error in metres, {on}", _POSITIONS, positions)
    print_table(f"Mean destination error in metres, {on}", _DESTINATIONS, errors["destinations"])


def print_table(title: str, columns: Columns, rows: list[Row]) -> None:
    if not rows:
        return
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in columns:
        table.add_column(Text(heading), justify="right")
    for row in rows:
        table.add_row(*(Text(cell(row)) for cell in columns.values()))
    # As wide as it takes: a narrow terminal may wrap the lines, but no digit is cut off.
    Console(width=1000).print(Text(title), table)
