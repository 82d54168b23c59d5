"""Mean errors over any number of scores, in constant memory."""

from typing import Any

import polars as pl

from nextfix.scores import Scores

_POSITION_MEANS = ("error_m", "dead_reckoning_m", "stay_put_m", "coverage")
_DESTINATION_MEANS = ("error_m", "stay_put_m", "arrival_error_s", "coverage")


class ErrorTotals:
    def __init__(self, step_s: int) -> None:
        self._step_s = step_s
        self._positions: list[pl.DataFrame] = []
        self._destinations: list[pl.DataFrame] = []

    def add(self, scores: Scores) -> None:
        positions = pl.DataFrame(scores.positions.columns()).with_columns(
            lead_s=pl.col("lead").cast(pl.Int64) * self._step_s,
            motion=pl.when("moving").then(pl.lit("moving")).otherwise(pl.lit("parked")),
            coverage=pl.col("error_m") <= pl.col("radius_m"),
        )
        trips = pl.DataFrame(scores.destinations.columns()).rename({"arrived_in_range": "coverage"})
        self._positions.append(_sums(positions, ("motion", "lead_s"), _POSITION_MEANS))
        self._destinations.append(_sums(trips, ("elapsed_s",), _DESTINATION_MEANS))

    def summary(self) -> dict[str, list[dict[str, Any]]]:
        """Rows for "positions" and "destinations", as the monitor's /api/summary has them."""
        return {
            "positions": _means(self._positions, ("motion", "lead_s"), _POSITION_MEANS),
            "destinations": _means(self._destinations, ("elapsed_s",), _DESTINATION_MEANS),
        }


def _sums(cases: pl.DataFrame, by: tuple[str, ...], names: tuple[str, ...]) -> pl.DataFrame:
    return cases.group_by(by).agg(pl.len().alias("cases"), pl.col(names).cast(pl.Float64).sum())


def _means(
    sums: list[pl.DataFrame], by: tuple[str, ...], names: tuple[str, ...]
) -> list[dict[str, Any]]:
    if not sums:
        return []
    totals = pl.concat(sums).group_by(by).sum().sort(by)
    return totals.with_columns((pl.col(names) / pl.col("cases")).round(3)).to_dicts()
