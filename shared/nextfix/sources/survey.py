"""What a fleet's pings are like: how many, when, where, how often, and which are rejected."""

import numpy as np
import polars as pl

from nextfix.blocks import NOT_RECEIVED, UNKNOWN, Fixes, Pings
from nextfix.geo import distance_m
from nextfix.reasons import Reason
from nextfix.settings import DEFAULT_STEP_S, TrackSettings
from nextfix.sources.tally import Tally
from nextfix.stages.resample import Resampler
from nextfix.table import Array

ROUND_STEPS_S = np.array([1, 2, 5, 10, 15, 20, 30, 60, 120, 180, 300, 600, 900, 1800, 3600])
_SAMPLE_ROWS = 200_000


def reporting_interval_s(hops: pl.DataFrame) -> float | None:
    """From each hop's `vehicle` and `interval_s`: the median vehicle's median, so that a few
    vehicles that report very often do not speak for the fleet."""
    real = hops.filter(pl.col("interval_s").fill_nan(0) > 0)
    medians = real.group_by("vehicle").agg(pl.col("interval_s").median())["interval_s"]
    return float(np.median(medians.to_numpy())) if len(medians) else None


def round_step(interval_s: float | None) -> int:
    """The longest round step at which nearly every ping still opens a slot of its own."""
    if interval_s is None:
        return DEFAULT_STEP_S
    return int(ROUND_STEPS_S.max(where=1.12 * interval_s >= ROUND_STEPS_S, initial=1))


class Survey:
    """Counts are exact. Intervals, speeds and the area come from an even sample of the fixes."""

    def __init__(self) -> None:
        self.tally = Tally()
        self.first_reject: dict[Reason, int] = {}
        self.span_ms: tuple[int, int] | None = None
        self._resampler: Resampler | None = None
        self._newest = _frame(Pings.empty())
        self._sample = _hops(self._newest)
        self._keep_one_in = 1
        self._random = np.random.default_rng(0)

    def add(self, pings: Pings) -> None:
        if self._resampler is None:  # the step decides how long a silence restarts a track
            hops = _hops(_frame(pings[pings.reason == Reason.ACCEPTED]))
            step_s = round_step(reporting_interval_s(hops))
            self._resampler = Resampler(TrackSettings(step_s), max_vehicles=None)
        block = self._resampler.process(pings)
        self.tally.add(block)
        for reason, row in zip(*np.unique(block.rejects.reason, return_index=True), strict=True):
            self.first_reject.setdefault(Reason(reason), int(block.rejects.source_offset[row]))
        if len(block.fixes):
            times = [*(self.span_ms or ()), block.fixes.time_ms.min(), block.fixes.time_ms.max()]
            self.span_ms = int(min(times)), int(max(times))
            self._add_fixes(block.fixes)

    @property
    def vehicles(self) -> int:
        return len(self._newest)

    @property
    def interval_s(self) -> float | None:
        return reporting_interval_s(self._sample)

    @property
    def step_s(self) -> int:
        return round_step(self.interval_s)

    @property
    def has_occupancy(self) -> bool:
        return bool((self._sample["occupied"] != UNKNOWN).any())

    def quantiles(self, column: str, *shares: float) -> list[float] | None:
        """Of lat, lon, interval_s, delay_s, or speed_ratio: reported speed over measured speed."""
        values = self._sample[column].drop_nulls().drop_nans().to_numpy()
        return np.quantile(values, shares, method="nearest").tolist() if len(values) else None

    def _add_fixes(self, fixes: Fixes) -> None:
        known = pl.concat([self._newest, _frame(fixes)])
        hops = _hops(known)[len(self._newest) :]
        self._newest = known.unique("vehicle", keep="last")
        self._sample = pl.concat([self._sample, self._thinned(hops, self._keep_one_in)])
        if len(self._sample) > _SAMPLE_ROWS:
            self._sample = self._thinned(self._sample, 2)
            self._keep_one_in *= 2

    def _thinned(self, rows: pl.DataFrame, one_in: int) -> pl.DataFrame:
        return rows.filter(self._random.integers(one_in, size=len(rows)) == 0)


def _frame(fixes: Fixes | Pings) -> pl.DataFrame:
    names = ("time_ms", "lat", "lon", "occupied", "speed", "received_ms")
    vehicle = pl.Series(fixes.vehicle.tolist(), dtype=pl.String)
    return pl.DataFrame({"vehicle": vehicle, **{name: fixes.columns()[name] for name in names}})


def _hops(fixes: pl.DataFrame) -> pl.DataFrame:
    """Each fix, measured against its vehicle's one before."""
    before = fixes.select(pl.col("time_ms", "lat", "lon").shift().over("vehicle"))
    now_ms, lat, lon, speed, received_ms = _arrays(fixes, "time_ms lat lon speed received_ms")
    last_ms, last_lat, last_lon = _arrays(before, "time_ms lat lon")
    interval_s = np.where(now_ms > last_ms, (now_ms - last_ms) / 1000, np.nan)
    with np.errstate(all="ignore"):
        measured = distance_m(last_lat, last_lon, lat, lon) / interval_s
        # Only over a short hop at speed does the straight line tell how fast a vehicle went.
        speed_ratio = np.where((measured > 5) & (interval_s <= 30), speed / measured, np.nan)
    return fixes.select("vehicle", "lat", "lon", "occupied").with_columns(
        interval_s=interval_s,
        speed_ratio=speed_ratio,
        delay_s=np.where(received_ms == NOT_RECEIVED, np.nan, (received_ms - now_ms) / 1000),
    )


def _arrays(frame: pl.DataFrame, names: str) -> list[Array]:
    return [frame[name].to_numpy() for name in names.split()]
