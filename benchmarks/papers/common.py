"""What both comparisons use."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from nextfix.blocks import Block, Fallback, Pings
from nextfix.errors import NextfixError
from nextfix.models.model import Model
from nextfix.settings import TrackSettings
from nextfix.stages.predict import predict
from nextfix.stages.resample import Resampler
from nextfix.training.options import TrainOptions
from nextfix.training.train import train_model

TRAINING_SHARE = 0.8
"""Both papers' split. Here it is always by time."""


def ingest(pings: Pings, step_s: int) -> Block:
    return Resampler(TrackSettings(step_s), max_vehicles=None).process(pings)


def train_default(pings: Pings, step_s: int) -> Model:
    """The product as users get it, guard and all."""
    options = TrainOptions(step_s=step_s, destinations=False, device="cpu")
    with tempfile.TemporaryDirectory() as folder:
        trained = train_model([pings], Path(folder) / "model", options)
    for note in trained.notes:
        print(f"The default model: {note}")
    return trained.model


def served(model: Model, block: Block) -> Block:
    """The predictor would hide a model that fails behind dead reckoning; a benchmark must not."""
    block = predict(model, [block])[0]
    assert block.forecast is not None
    if (block.forecast.fallback == Fallback.MODEL_FAILED).any():
        raise NextfixError(f"{model.name} failed to predict")
    return block


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [headings, ["---"] * len(headings), *rows]
    print(f"\n{title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
