"""Several models and both baselines on the same cases, by the services' own stages."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl

from nextfix.blocks import Block, Pings
from nextfix.errors import NextfixError
from nextfix.evaluation.errors import ErrorTotals
from nextfix.evaluation.histogram import Histograms
from nextfix.evaluation.samples import PlaceSample, TrackSample
from nextfix.learning.store import load, opened
from nextfix.models.folder import load_model, read_manifest
from nextfix.models.model import Model
from nextfix.offline import BLOCK_PINGS
from nextfix.progress import progress
from nextfix.scores import PositionScores
from nextfix.settings import DEAD_RECKONING, DEFAULT_STOP_S, PATH_POINTS, TrackSettings
from nextfix.sources.tally import Tally
from nextfix.stages.predict import predict
from nextfix.stages.resample import Resampler
from nextfix.stages.score import Scorer

LEADS = tuple(range(1, PATH_POINTS + 1))
SHOWN_LEAD = 3
"""The lead of the report's figures that have room for only one."""


def load_together(
    models: Sequence[Model | str | Path],
    step_s: int | None = None,
    stop_s: int = DEFAULT_STOP_S,
    device: str = "auto",
    destinations: bool = True,
) -> list[Model]:
    """Each model once. Dead reckoning takes the settings that the others must all share."""
    with ExitStack() as stack:
        fixed = {
            at: model if isinstance(model, Model) else stack.enter_context(opened(model, step_s))
            for at, model in enumerate(models)
            if model != DEAD_RECKONING
        }
        first, *others = fixed.values() or [read_manifest(DEAD_RECKONING, step_s, stop_s)]
        for other in others:
            if other.settings != first.settings:
                raise NextfixError(
                    f"models are compared on the same cases, but {first.name} has "
                    f"{first.settings} and {other.name} has {other.settings}"
                )
        built_in = read_manifest(DEAD_RECKONING, first.settings.step_s, first.settings.stop_s)
        loaded: dict[str, Model] = {}
        for at in range(len(models)):
            if not isinstance(model := fixed.get(at, built_in), Model):
                model = (load if fixed else load_model)(model, device, destinations)
            loaded.setdefault(model.name, model)
    return list(loaded.values())


class Entrant:
    """One model and what is known of its errors. Histograms are indexed by moving, then lead."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.totals = ErrorTotals(model.settings.step_s)
        self.errors = Histograms(2, PATH_POINTS + 1)
        self.moving_radii = Histograms(2)  # that missed, and that held
        self._scorer = Scorer(model.settings.step_s, LEADS)

    def score(self, predicted: Block) -> PositionScores:
        scores = self._scorer.score(predicted)
        cases = scores.positions
        self.totals.add(scores)
        self.errors.add((cases.moving, cases.lead), cases.error_m)
        held = cases.error_m <= cases.radius_m
        self.moving_radii.add((held[cases.moving],), cases.radius_m[cases.moving])
        return cases

    def frames(self) -> dict[str, pl.DataFrame]:
        frames = self.totals.frames()
        rows = frames["positions"]
        lead = rows["lead_s"] // self.model.settings.step_s
        index = (rows["motion"] == "moving").to_numpy().astype(int), lead.to_numpy()
        frames["positions"] = rows.select("motion", lead=lead).with_columns(
            *rows.drop("motion"),
            median_m=self.errors.quantile(0.5)[index].round(2),
            p95_m=self.errors.quantile(0.95)[index].round(2),
        )
        name = pl.lit(self.model.name).alias("model")
        return {task: frame.select(name, pl.all()) for task, frame in frames.items()}


class Comparison:
    """Memory grows with the fleet, but not with the number of pings."""

    def __init__(self, models: Sequence[Model]) -> None:
        self.settings: TrackSettings = models[0].settings
        self.entrants = [Entrant(model) for model in models]
        self.dead_reckoning = Histograms(2, PATH_POINTS + 1)
        self.stay_put = Histograms(2, PATH_POINTS + 1)
        self.places = PlaceSample(SHOWN_LEAD)
        self.tracks = TrackSample()
        self.tally = Tally()
        self.first_ms, self.last_ms = np.iinfo(np.int64).max, 0
        self._resampler = Resampler(self.settings, max_vehicles=None)

    @property
    def vehicles(self) -> int:
        return len(self._resampler)

    def add(self, pings: Pings) -> None:
        block = self._resampler.process(pings)
        predicted = [predict(entrant.model, [block])[0] for entrant in self.entrants]
        cases, *_ = [e.score(b) for e, b in zip(self.entrants, predicted, strict=True)]
        self.dead_reckoning.add((cases.moving, cases.lead), cases.dead_reckoning_m)
        self.stay_put.add((cases.moving, cases.lead), cases.stay_put_m)
        self.places.add(block.fixes, cases)
        self.tracks.add(predicted)
        self.tally.add(block)
        self.first_ms = int(block.fixes.time_ms.min(initial=self.first_ms))
        self.last_ms = int(block.fixes.time_ms.max(initial=self.last_ms))

    def frames(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Position errors by model, motion and lead; destination errors by model and moment."""
        frames = [entrant.frames() for entrant in self.entrants]
        return (
            pl.concat(frame["positions"] for frame in frames),
            pl.concat(frame["destinations"] for frame in frames),
        )


def compare(models: Sequence[Model], pings: Iterable[Pings]) -> Comparison:
    """The models are as `load_together` gives them."""
    comparison = Comparison(models)
    with progress("Evaluating") as advance:
        for block in pings:
            for chunk in block.chunks(BLOCK_PINGS):
                comparison.add(chunk)
                advance(len(chunk))
    if not comparison.tally.accepted or all(frame.is_empty() for frame in comparison.frames()):
        raise NextfixError(
            "no prediction could be scored: it takes vehicles that report about once a step, "
            f"which is {comparison.settings.step_s} s. {comparison.tally.summary()}"
        )
    return comparison
