"""Trains the default model: first its road memory, by counting, and then its network."""

from dataclasses import dataclass

import numpy as np

from nextfix.models.backend import weights_of
from nextfix.models.lstm.inputs import columns
from nextfix.models.lstm.network import build_network
from nextfix.stages.route import Router
from nextfix.table import Array, Arrays
from nextfix.training.fitting import fit_network, shuffled_batches
from nextfix.training.history import History
from nextfix.training.lstm.lessons import Lessons, prepare_lessons
from nextfix.training.lstm.loss import path_loss
from nextfix.training.options import TrainOptions

CLUSTERS = 128
ROUTED_POINTS = 4


@dataclass(frozen=True)
class Effort:
    examples: int
    """The most that the network is shown. The road memory counts them all."""
    showings: int
    passes: int
    """Over a small fleet's examples, before which `showings` would only teach them by heart."""


FULL = Effort(examples=1_800_000, showings=10_000_000, passes=8)
QUICK = Effort(examples=200_000, showings=300_000, passes=4)
_BATCH = 512
_MIN_STEPS = 400


def fit(history: History, router: Router, options: TrainOptions) -> Arrays:
    effort = QUICK if options.quick else FULL
    random = np.random.default_rng(options.seed)
    return teach(prepare_lessons(history, router, effort.examples, random), effort, random)


def teach(lessons: Lessons, effort: Effort, random: np.random.Generator) -> Arrays:
    (inputs, _), targets = lessons.training
    some = slice(None, None, 1 + len(targets) // 100_000)
    constants = lessons.constants | _input_scaling(inputs[some].astype(np.float32))
    network = build_network(constants)
    showings = min(effort.showings, effort.passes * len(targets))
    batch = int(np.clip(showings // _MIN_STEPS, 32, _BATCH))
    fit_network(
        network,
        path_loss(targets[some], float(constants["unit_m"])),
        shuffled_batches(lessons.training, batch, random),
        max(showings // batch, _MIN_STEPS),
        lessons.held_out,
        "Training positions",
    )
    return constants | weights_of(network)


def _input_scaling(inputs: Array) -> Arrays:
    """An input that never varied in training is shut off, for nothing has been learned of it."""
    spread = inputs.std(axis=0, dtype=np.float64)
    scale = 1 / np.maximum(spread, 0.2)
    mean = inputs.mean(axis=0, dtype=np.float64)
    scale[columns("memory")], mean[columns("memory")] = 1, 0  # it is in units already
    scale[spread < 1e-4] = 0
    return {"input_mean": mean.astype(np.float32), "input_scale": scale.astype(np.float32)}
