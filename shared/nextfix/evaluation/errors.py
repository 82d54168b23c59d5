"""Mean errors over any number of scores, in constant memory."""

from typing import Any

import polars as pl

from nextfix.scores import Scores
from nextfix.settings import COVERAGE


class ErrorTotals:
    def __init__(self, step_s: int) -> None:
        self._step_s = step_s
        self._positions = _Means(
            ("motion", "lead_s"),
            ("error_m", "dead_reckoning_m", "stay_put_m", "coverage", "radius_loss_m", "fallback"),
        )
        self._destinations = _Means(
            ("elapsed_s",), ("error_m", "stay_put_m", "arrival_error_s", "coverage")
        )

    def add(self, scores: Scores) -> None:
        beyond = pl.col("error_m") - pl.col("radius_m")
        is_trained = len(scores.models) > 1  # the first is always dead reckoning
        positions = pl.DataFrame(scores.positions.columns()).with_columns(
            lead_s=pl.col("lead").cast(pl.Int64) * self._step_s,
            motion=pl.when("moving").then(pl.lit("moving")).otherwise(pl.lit("parked")),
            coverage=beyond <= 0,
            # The pinball loss, which is least for radii that are both honest and tight.
            radius_loss_m=pl.max_horizontal(COVERAGE * beyond, (COVERAGE - 1) * beyond),
            fallback=(pl.col("model") == 0) & is_trained,
        )
        trips = pl.DataFrame(scores.destinations.columns()).rename({"arrived_in_range": "coverage"})
        self._positions.add(positions)
        self._destinations.add(trips)

    def summary(self) -> dict[str, list[dict[str, Any]]]:
        """Rows for "positions" and "destinations", as the monitor's /api/summary has them."""
        return {name: frame.to_dicts() for name, frame in self.frames().items()}

    def frames(self) -> dict[str, pl.DataFrame]:
        return {"positions": self._positions.frame(), "destinations": self._destinations.frame()}


class _Means:
    def __init__(self, by: tuple[str, ...], names: tuple[str, ...]) -> None:
        self._by, self._names = by, names
        self._sums: list[pl.DataFrame] = []  # one frame, once anything has been added

    def add(self, cases: pl.DataFrame) -> None:
        count = pl.len().cast(pl.Int64).alias("cases")
        sums = cases.group_by(self._by).agg(count, pl.col(self._names).cast(pl.Float64).sum())
        self._sums = [pl.concat([*self._sums, sums]).group_by(self._by).sum()]

    def frame(self) -> pl.DataFrame:
        if not self._sums:
            return pl.DataFrame()
        means = (pl.col(self._names) / pl.col("cases")).round(3)
        return self._sums[0].with_columns(means).sort(self._by)
