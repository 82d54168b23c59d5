"""Errors as tables for a terminal."""

from collections.abc import Callable
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

Row = dict[str, Any]
Columns = dict[str, Callable[[Row], str]]

_POSITIONS: Columns = {
    "vehicles": lambda row: row["motion"],
    "lead": lambda row: f"{row['lead_s']:g} s",
    "cases": lambda row: f"{row['cases']:,}",
    "model": lambda row: f"{row['error_m']:,.1f}",
    "dead reckoning": lambda row: f"{row['dead_reckoning_m']:,.1f}",
    "stays put": lambda row: f"{row['stay_put_m']:,.1f}",
    "in radius": lambda row: f"{row['coverage']:.1%}",
}
_DESTINATIONS: Columns = {
    "into trip": lambda row: f"{row['elapsed_s'] // 60} min",
    "cases": lambda row: f"{row['cases']:,}",
    "model": lambda row: f"{row['error_m']:,.0f}",
    "stays put": lambda row: f"{row['stay_put_m']:,.0f}",
    "arrival error": lambda row: f"{row['arrival_error_s']:,.0f} s",
    "in range": lambda row: f"{row['coverage']:.1%}",
}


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
    Console().print(Text(title), table)
