"""Trains the `hybrid-lstm` kind on a fleet: in batches, where the paper has batches of one."""

import numpy as np

from nextfix.models.backend import weights_of
from nextfix.models.hybrid_lstm import build_network, carried_move, newest_difference
from nextfix.stages.route import Router
from nextfix.table import Array, Arrays
from nextfix.training.fitting import Batch, fit_network, shuffled_batches
from nextfix.training.history import History
from nextfix.training.options import TrainOptions
from nextfix.training.stationarity import differencing_order
from nextfix.training.stepwise import MoveExamples, distance_loss, move_examples, unit_of

# The network does not use the router's clusters. They only label its records.
CLUSTERS = 64
ROUTED_POINTS = 3

BATCH = 256
STEPS, QUICK_STEPS = 10_000, 1000


def fit(history: History, router: Router, options: TrainOptions) -> Arrays:
    random = np.random.default_rng(options.seed)
    order = differencing_order(history.blocks(), history.settings.step_s)
    examples, held_out = move_examples(history, random)
    unit_m = unit_of(_next_difference(examples, order))

    def scaled(some: MoveExamples) -> Batch:
        inputs = newest_difference(some.trails, order)
        return [inputs / unit_m], _next_difference(some, order) / unit_m

    network = build_network()
    fit_network(
        network,
        distance_loss,
        shuffled_batches(scaled(examples), BATCH, random),
        QUICK_STEPS if options.quick else STEPS,
        scaled(held_out),
        "Learning moves",
        learning_rate=0.01,
        weight_decay=0,
    )
    return weights_of(network) | {"order": np.array(order), "unit_m": np.array(unit_m)}


def _next_difference(examples: MoveExamples, order: int) -> Array:
    difference: Array = examples.moves - carried_move(examples.trails, order)
    return difference
