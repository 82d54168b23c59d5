"""The `hybrid-lstm` kind: the newest difference of a resampled track predicts the next one.

After "Vehicle Location Prediction Based on Spatiotemporal Feature Transformation and Hybrid LSTM
Neural Network". docs/papers.md says where it departs from that.
"""

from typing import Any

import numpy as np

from nextfix.models.backend import Compiled, keras, set_weights
from nextfix.models.stepwise import Stepwise, Trails
from nextfix.stages.route import Router
from nextfix.table import Array, Arrays

UNITS = 6
LSTM_LAYERS = 2
DENSE_LAYERS = 4

layers = keras.layers


def build_network() -> Any:
    """The published stack, from (n, 1, 2) to (n, 2). Its dropout layers were tuned to 0."""
    hidden = difference = keras.Input((1, 2))
    for depth in range(1, LSTM_LAYERS + 1):
        lstm = layers.LSTM(UNITS, return_sequences=depth < LSTM_LAYERS, unroll=True)
        hidden = layers.Activation("softsign")(lstm(hidden))
    for _ in range(DENSE_LAYERS):
        hidden = layers.Dense(UNITS, "softsign")(hidden)
    return keras.Model((difference,), layers.Dense(2)(hidden))


def newest_difference(trails: Trails, order: int) -> Array:
    """(n, 1, 2): the last move for an order of 1, and its change for 2."""
    moves = trails.moves
    return moves[:, :1] if order == 1 else moves[:, :1] - moves[:, 1:2]


def carried_move(trails: Trails, order: int) -> Array:
    """What turns the next difference into the next move, when added to it."""
    return trails.moves[:, 0] * (order - 1)


class HybridLstm:
    def __init__(self, arrays: Arrays, device: str) -> None:
        self._order, self._unit_m = int(arrays["order"]), float(arrays["unit_m"])
        network = build_network()
        set_weights(network, arrays)
        self._network = Compiled(lambda x: network((x,)), [np.zeros((1, 1, 2), np.float32)], device)

    def next_move(self, trails: Trails, clusters: Array | None) -> Array:
        difference = self._network(newest_difference(trails, self._order) / self._unit_m)
        move: Array = carried_move(trails, self._order) + self._unit_m * difference
        return move


def load(arrays: Arrays, router: Router, step_s: int, device: str) -> Stepwise:
    return Stepwise(HybridLstm(arrays, device), step_s)
