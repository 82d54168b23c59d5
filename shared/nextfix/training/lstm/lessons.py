"""Fills the road memory, and turns examples into the network's inputs and targets."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nextfix.blocks import UNKNOWN
from nextfix.models.cells import NO_ROW, KeyIndex
from nextfix.models.lstm import memory
from nextfix.models.lstm.inputs import WIDTH, as_matrix, describe
from nextfix.models.lstm.situations import SITUATIONS, situations
from nextfix.motion import is_moving, speed_ms
from nextfix.progress import progress
from nextfix.stages.route import Router
from nextfix.table import Array, Arrays
from nextfix.training.examples import PathExamples
from nextfix.training.fitting import Batch
from nextfix.training.history import PERIODS, History
from nextfix.training.lstm.loss import TARGET_SHAPE, targets_of

MAX_SITUATIONS = 600_000
MAX_EMBEDDED = 32_768
VISITS_TO_EMBED = 200
MAX_HELD_OUT = 100_000
PARKED_SHARE = 0.3
"""Of examples that have long stood still, which teach little, this share is shown."""
BLANKED_SHARE = 0.03
"""Examples shown without occupancy, speed and heading, in case a live feed lacks them."""
STRANGER_SHARE = 0.05
"""Examples shown as if nothing were known of the place, as in a part of town not yet seen."""


@dataclass(frozen=True)
class Lessons:
    constants: Arrays
    training: Batch
    held_out: Batch


def prepare_lessons(
    history: History, router: Router, limit: int, random: np.random.Generator
) -> Lessons:
    with progress("Learning the roads", 3 * PERIODS) as advance:
        reader = _Reader(router, history.settings.step_s, _unit_m(history, random))
        keys, visits = _busiest_situations(reader, history, advance)
        index = KeyIndex(keys)
        totals = memory.empty_totals(len(keys))
        for period in history.periods():
            reader.add_visits(totals, index, period)
            advance(1)

        room = min(limit, history.example_count)
        inputs, rows = np.empty((room, WIDTH), np.float16), np.empty((room, len(SITUATIONS)), "i4")
        targets, filled = np.empty((room, *TARGET_SHAPE), np.float16), 0
        for period in history.periods():
            # The memory that an example is shown leaves out its own period. Otherwise the network
            # would find the answer in it, and trust it far more than it deserves tomorrow.
            own = memory.empty_totals(len(keys))
            reader.add_visits(own, index, period)
            shown = _choose(period, len(period) * room // history.example_count, reader, random)
            others = memory.means(np.subtract(totals, own, out=own))
            for examples in shown.chunks():
                at = slice(filled, filled := filled + len(examples))
                strangers = random.random(len(examples)) < STRANGER_SHARE
                batch = reader.batch(others, index, examples, strangers)
                (inputs[at], rows[at]), targets[at] = batch
            del period, shown, own, others  # before the next are made, which is the peak of memory
            advance(1)

    constants = {
        "unit_m": np.array(reader.unit_m),
        "situations": keys,
        "memory": memory.means(totals),
        "embedded_rows": np.array(min(MAX_EMBEDDED, (visits >= VISITS_TO_EMBED).sum())),
    }
    later = history.examples_in(history.held_out)
    later = later[random.permutation(len(later))[:MAX_HELD_OUT]]
    training = [inputs[:filled], rows[:filled]], targets[:filled]
    return Lessons(constants, training, reader.batch(constants["memory"], index, later, slice(0)))


@dataclass(frozen=True)
class _Reader:
    router: Router
    step_s: int
    unit_m: float

    def read(self, examples: PathExamples) -> tuple[Array, Array, Array]:
        """Inputs, situations and places."""
        windows = examples.windows
        inputs = describe(windows, self.step_s, self.unit_m)
        return inputs, *situations(windows, inputs, self.router.assign(windows), self.unit_m)

    def add_visits(self, totals: Array, index: KeyIndex, period: PathExamples) -> None:
        for examples in period.chunks():
            inputs, keys, places = self.read(examples)
            velocity = examples.windows.velocity * np.float32(self.step_s / self.unit_m)
            futures = examples.futures / np.float32(self.unit_m)
            memory.add_visits(totals, index.rows(keys), futures, inputs, velocity, places)

    def batch(
        self, remembered: Array, index: KeyIndex, examples: PathExamples, strangers: Array | slice
    ) -> Batch:
        """In 16 bits, which is precise enough to learn from and halves training's memory."""
        inputs, keys, places = self.read(examples)
        rows = index.rows(keys)
        rows[strangers] = NO_ROW
        memory.recall(remembered, rows, places, inputs)
        halved = as_matrix(inputs).clip(-1e4, 1e4).astype(np.float16)
        return [halved, rows], targets_of(examples, self.step_s, self.unit_m)


def _unit_m(history: History, random: np.random.Generator) -> float:
    windows = history.sample(50_000, random).windows
    speeds = speed_ms(windows)[is_moving(windows, history.settings.step_s)]
    return history.settings.step_s * (float(np.median(speeds)) if len(speeds) else 1.0)


def _busiest_situations(
    reader: _Reader, history: History, advance: Callable[[float], None]
) -> tuple[Array, Array]:
    """Their keys and visits, the most visited first."""
    keys: Array = np.empty(0, np.int64)
    visits: Array = np.empty(0)
    for period in history.periods():
        found = np.concatenate([reader.read(part)[1].ravel() for part in period.chunks()])
        found, counts = np.unique(found, return_counts=True)
        keys, merged = np.unique(np.concatenate([keys, found]), return_inverse=True)
        visits = np.bincount(merged, np.concatenate([visits, counts]))
        if len(keys) > 8 * MAX_SITUATIONS:  # to bound memory; the rarest would not be kept anyway
            kept = np.argsort(-visits, kind="stable")[: 6 * MAX_SITUATIONS]
            keys, visits = keys[kept], visits[kept]
        advance(1)
    busiest = np.argsort(-visits, kind="stable")[: min(MAX_SITUATIONS, (visits > 1).sum())]
    return keys[busiest], visits[busiest]


def _choose(
    period: PathExamples, limit: int, reader: _Reader, random: np.random.Generator
) -> PathExamples:
    long_parked = period.windows.still_s > 12 * reader.step_s
    useful = np.flatnonzero(~long_parked | (random.random(len(period)) < PARKED_SHARE))
    chosen = period[np.sort(random.permutation(useful)[:limit])]
    blank = random.random(len(chosen)) < BLANKED_SHARE
    chosen.windows.occupied[blank] = UNKNOWN
    chosen.windows.speed[blank] = chosen.windows.heading[blank] = np.nan
    return chosen
