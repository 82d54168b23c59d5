"""What the papers' kinds learn from: trails, each with the move that came next."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nextfix.errors import NextfixError
from nextfix.models.backend import Tensor, keras
from nextfix.models.stepwise import Trails, between, phase
from nextfix.table import Array
from nextfix.training.examples import PathExamples
from nextfix.training.history import History

MAX_EXAMPLES = 1_000_000
MAX_HELD_OUT = 50_000

ops = keras.ops


@dataclass(frozen=True)
class MoveExamples:
    trails: Trails
    moves: Array  # (n, 2)

    @classmethod
    def of(cls, examples: PathExamples, step_s: int) -> Self:
        moves = between(examples.futures[:, :2], phase(examples.windows, step_s))[:, 0]
        known = ~np.isnan(moves[:, 0])
        if not known.any():
            raise NextfixError("too little data: this kind needs tracks that last over two steps")
        return cls(Trails.of(examples.windows, step_s)[known], moves[known])


def move_examples(
    history: History, random: np.random.Generator, limit: int = MAX_EXAMPLES
) -> tuple[MoveExamples, MoveExamples]:
    """Those to learn from, and later ones to stop by."""
    step_s = history.settings.step_s
    held_out = history.examples_in(history.held_out)
    held_out = held_out[random.permutation(len(held_out))[:MAX_HELD_OUT]]
    return MoveExamples.of(history.sample(limit, random), step_s), MoveExamples.of(held_out, step_s)


def unit_of(offsets: Array) -> float:
    """A length that scales these (n, 2) to about 1, however many are parked or wild."""
    lengths = np.hypot(*offsets.T)
    return float(np.quantile(lengths[lengths > 1], 0.9)) if (lengths > 1).any() else 1.0


def distance_loss(wanted: Tensor, predicted: Tensor) -> Tensor:
    """The distance itself, which both papers report. Its square would chase the wild fixes."""
    return ops.sqrt(ops.sum(ops.square(predicted - wanted), axis=-1) + 1e-5)
