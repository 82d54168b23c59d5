"""The second paper: a fleet, 25 steps ahead, with a model for each cluster."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.papers.common import TRAINING_SHARE, ingest, print_table, served, train_default
from benchmarks.papers.geohashes import Geohashes
from benchmarks.papers.markov import ClusteredMarkov, MarkovStepper
from benchmarks.papers.queries import MEAN_STEPS, STEPS, Predictor, Queries, Result
from nextfix.blocks import Block, Pings, Windows
from nextfix.models.backend import keras
from nextfix.models.clustered_lstm import ClusteredLstm
from nextfix.models.folder import load_model, read_manifest
from nextfix.models.hybrid_lstm import HybridLstm
from nextfix.models.model import Model
from nextfix.models.stepwise import TRAIL_POINTS, Stepper, Trails, between, phase, roll_out
from nextfix.stages.route import Router
from nextfix.table import Array
from nextfix.training import clustered_lstm, hybrid_lstm
from nextfix.training.history import History
from nextfix.training.options import TrainOptions
from nextfix.training.representatives import find_representatives
from nextfix.training.sampling import vehicle_hashes
from nextfix.training.stepwise import MoveExamples

SHOWN_STEPS = (1, 2, 5, 10, 25)
ROUTED_POINTS = (1, 2, 3, 4, 6)


@dataclass(frozen=True)
class Sizes:
    examples: int
    epochs: int
    queries: int
    clusters: tuple[int, ...]
    geohash: int


def compare(pings: Pings, step_s: int, sizes: Sizes, model_folder: Path | None) -> None:
    split_ms = np.quantile(pings.time_ms, TRAINING_SHARE)
    if model_folder:
        manifest = read_manifest(model_folder, step_s)
        last_fix = datetime.fromisoformat(manifest.trained_on["last_fix"])
        split_ms = max(split_ms, 1000 * last_fix.timestamp())
    earlier, later = pings[pings.time_ms <= split_ms], pings[pings.time_ms > split_ms]
    history = History([earlier], TrainOptions(step_s=step_s))
    test = ingest(later[np.argsort(vehicle_hashes(later.vehicle), kind="stable")], step_s)
    geohashes = Geohashes(sizes.geohash)
    queries = Queries.draw(test, sizes.queries, 3 * max(step_s, history.interval_s), geohashes)
    default = load_model(manifest, "cpu", False) if model_folder else train_default(earlier, step_s)

    random = np.random.default_rng(0)
    sample = history.sample(sizes.examples, random)
    sample = sample[np.isfinite(sample.futures[:, :2]).all(axis=(1, 2))]
    examples = MoveExamples.of(sample, step_s)
    held_out = MoveExamples.of(history.examples_in(history.held_out), step_s)

    def ask(stepper: Stepper) -> Result:
        return queries.ask(lambda windows: roll_out(stepper, Trails.of(windows, step_s), STEPS))

    by_clusters = {}
    for count in (1, *sizes.clusters):
        keras.utils.set_random_seed(0)
        whole = find_representatives(sample.windows, count, TRAIL_POINTS, random)
        router = _router(whole, clustered_lstm.ROUTED_POINTS)
        arrays = clustered_lstm.fit_clusters(examples, held_out, router, sizes.epochs, random)
        lstm = ClusteredLstm(arrays, router, "cpu")
        clustered = by_clusters[f"{len(whole)}"] = ask(lstm)
    by_points = {}
    for points in ROUTED_POINTS:  # As in the paper, only the queries are routed differently.
        lstm.router = _router(whole, points)
        by_points[f"{points}"] = ask(lstm)

    markov = ClusteredMarkov(examples, sample.windows.vehicle, router, geohashes)
    hybrid = HybridLstm(hybrid_lstm.fit(history, router, TrainOptions()), "cpu")
    results = {
        "stays where it is": queries.ask(_straight_on(0)),
        "dead reckoning": queries.ask(_straight_on(step_s)),
        "objectTra-MM": ask(MarkovStepper(markov, queries.windows.vehicle)),
        "one global LSTM": by_clusters["1"],
        "clustered LSTM": clustered,
        "hybrid LSTM": ask(hybrid),
        "the default model": queries.ask(partial(_served_path, default, test)),
    }
    print(
        f"\nSecond paper: {len(sample):,} examples from {len(earlier):,} pings; "
        f"{len(queries.windows):,} queries from {len(later):,} later pings, "
        f"{clustered.moving.mean():.0%} of them moving; geohashes of {sizes.geohash} characters."
    )
    _print_results(results)
    _print_sweep("clusters", by_clusters)
    _print_sweep("points routed on", by_points)


def _router(representatives: Array, points: int) -> Router:
    return Router("benchmark", np.ascontiguousarray(representatives[:, :points]))


def _straight_on(seconds_per_step: int) -> Predictor:
    seconds = seconds_per_step * np.arange(1, STEPS + 1)
    return lambda windows: windows.velocity[:, None] * seconds[:, None]


def _served_path(model: Model, block: Block, windows: Windows) -> Array:
    """Twelve grid times reach eleven whole steps past the fix."""
    forecast = served(model, replace(block, windows=windows)).forecast
    assert forecast is not None
    return between(forecast.offsets, phase(windows, block.step_s))


def _cell(result: Result, steps: slice, moving_only: bool) -> str:
    hits, error_m = (result.mean(v, steps, moving_only) for v in (result.hits, result.errors_m))
    return "-" if np.isnan(hits) else f"{hits:.1%}, {error_m:,.0f} m"


def _print_results(results: dict[str, Result]) -> None:
    print_table(
        "All vehicles, as in the paper: geohash accuracy and mean distance; CPU time for a path.",
        ["", "step 1", f"steps 1 to {MEAN_STEPS}", "in a batch", "alone"],
        (
            [
                name,
                *(_cell(result, slice(steps), moving_only=False) for steps in (1, MEAN_STEPS)),
                f"{result.batched_us:,.1f} µs",
                f"{result.alone_ms:,.1f} ms",
            ]
            for name, result in results.items()
        ),
    )
    print_table(
        "Moving vehicles, by step.",
        ["", *(f"step {step}" for step in SHOWN_STEPS)],
        (
            [name, *(_cell(result, slice(s - 1, s), moving_only=True) for s in SHOWN_STEPS)]
            for name, result in results.items()
        ),
    )


def _print_sweep(varied: str, results: dict[str, Result]) -> None:
    print_table(
        f"The clustered LSTM over steps 1 to {MEAN_STEPS}, by {varied}.",
        [varied, "all vehicles", "moving"],
        (
            [name, *(_cell(result, slice(MEAN_STEPS), only) for only in (False, True))]
            for name, result in results.items()
        ),
    )
