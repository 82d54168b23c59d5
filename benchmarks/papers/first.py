"""The first paper: one taxi's day, one step ahead."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from benchmarks.papers.common import TRAINING_SHARE, ingest, print_table, served, train_default
from benchmarks.papers.regressors import contestants
from nextfix.blocks import Block, Forecast, Pings, Windows
from nextfix.errors import NextfixError
from nextfix.models.dead_reckoning import DeadReckoning
from nextfix.models.model import Model, PositionModel
from nextfix.models.stepwise import Stepwise, Trails
from nextfix.motion import is_moving
from nextfix.paths import leads_s
from nextfix.stages.route import Router
from nextfix.stages.score import Scorer
from nextfix.table import Array
from nextfix.training.examples import path_examples
from nextfix.training.stationarity import ADF_MODELS, resampled, unbroken_tracks, unit_root_p
from nextfix.training.stepwise import MoveExamples

WITHIN_M = (11, 20, 30, 40)


@dataclass(frozen=True)
class Baseline:
    """Keeps this share of the velocity: 0 stays where it is, and 1 is dead reckoning."""

    share: float
    step_s: int

    def forecast(self, windows: Windows, clusters: Array) -> Forecast:
        leads = leads_s(windows.time_ms, self.step_s)
        offsets = self.share * windows.velocity[:, None] * leads[..., None]
        return replace(DeadReckoning(self.step_s).forecast(windows), offsets=offsets)


def busiest_day(pings: Pings, step_s: int, timezone: str, vehicle: str | None) -> Pings:
    """The pings of the vehicle and day with the most steps on the move."""
    if vehicle is not None:
        pings = pings[pings.vehicle == vehicle]

    def days_of(time_ms: Array) -> pl.Series:
        times = pl.Series(time_ms).cast(pl.Datetime("ms", "UTC"))
        return times.dt.convert_time_zone(timezone).dt.date()

    windows = ingest(pings, step_s).windows
    under_way = is_moving(windows, step_s)
    if not under_way.any():
        raise NextfixError("no such vehicle ever moves")
    vehicles, days = windows.vehicle[under_way].tolist(), days_of(windows.time_ms[under_way])
    counts = pl.DataFrame({"vehicle": vehicles, "day": days}).group_by("vehicle", "day").len()
    vehicle, day, _ = counts.sort("len", "day", "vehicle").row(-1)
    print(f"First paper: vehicle {vehicle} on {day}.")
    pings = pings[pings.vehicle == vehicle]
    return pings[(days_of(pings.time_ms) == day).to_numpy()]


def compare(day: Pings, step_s: int, epochs: int) -> None:
    real = ingest(day, step_s)
    tracks = [resampled(track, step_s) for track in unbroken_tracks(real.fixes)]
    shadow = ingest(_as_pings(day, *map(np.concatenate, zip(*tracks, strict=True))), step_s)
    examples = path_examples(shadow, step_s)
    examples = examples[(examples.windows.grid_known > 0) & ~np.isnan(examples.futures[:, 0, 0])]
    cut = int(TRAINING_SHARE * len(examples))
    earlier, later = examples[:cut], examples[cut:]
    split_ms = later.windows.time_ms[0]
    print(
        f"{len(day):,} pings give {len(earlier):,} moves to learn from and {len(later):,} to test "
        f"on, of which {is_moving(later.windows, step_s).mean():.0%} start on the move."
    )
    _print_unit_root_tests(max((places for _, places in tracks), key=len))

    moves = MoveExamples(Trails.of(earlier.windows, step_s), earlier.futures[:, 0])
    bare: dict[str, PositionModel] = {
        "stays where it is": Baseline(0, step_s),
        "dead reckoning": Baseline(1, step_s),
        **{name: Stepwise(stepper, step_s) for name, stepper in contestants(moves, epochs).items()},
    }
    default = train_default(day[day.time_ms < split_ms], step_s)
    models = {
        name: Model(name, default.settings, Router(name, np.empty((0, 1, 3))), positions)
        for name, positions in bare.items()
    } | {"the default model": default}

    rows = []
    for name, model in models.items():
        forecast = served(model, replace(shadow, windows=later.windows)).forecast
        assert forecast is not None
        errors_m = np.hypot(*(forecast.offsets[:, 0] - later.futures[:, 0]).T)
        shares = [f"{(errors_m <= metres).mean():.1%}" for metres in WITHIN_M]
        on_real_m = _errors_on_real_fixes(model, real, split_ms)
        on_real = f"{on_real_m.mean():.1f}" if len(on_real_m) else "-"
        rows.append([name, *shares, f"{errors_m.mean():.1f}", on_real])
    print_table(
        f"One step ahead. The last column has {len(on_real_m):,} cases.",
        ["", *(f"within {metres} m" for metres in WITHIN_M), "mean, m", "moving, real fixes, m"],
        rows,
    )


def _errors_on_real_fixes(model: Model, real: Block, split_ms: int) -> Array:
    """As `nextfix evaluate` has it: no input or truth is interpolated towards a later fix."""
    cases = Scorer(real.step_s, (1,)).score(served(model, real)).positions
    return cases.error_m[cases.moving & (cases.as_of_ms >= split_ms)]


def _as_pings(day: Pings, times_ms: Array, places: Array) -> Pings:
    """Resampled points as pings, each with the other fields of the ping before it."""
    before = day[day.time_ms.searchsorted(times_ms, side="right") - 1]
    return replace(
        before,
        time_ms=times_ms,
        lat=places[:, 0].copy(),
        lon=(places[:, 1] + 180) % 360 - 180,
        reason=np.zeros_like(before.reason),
    )


def _print_unit_root_tests(places: Array) -> None:
    lat, lon = places.T
    series = {
        "latitude": lat,
        "longitude": lon,
        "latitude, differenced": np.diff(lat),
        "longitude, differenced": np.diff(lon),
    }
    print_table(
        f"ADF p-values on the day's longest unbroken track, of {len(places):,} points.",
        ["", "constant and trend", "constant", "neither"],
        ([name, *(f"{unit_root_p(s, m):.3f}" for m in ADF_MODELS)] for name, s in series.items()),
    )
