"""The default model's layers."""

from typing import Any

import numpy as np

from nextfix.models.backend import Tensor, keras
from nextfix.models.lstm.inputs import MOVES, WIDTH, columns
from nextfix.models.lstm.situations import SITUATIONS
from nextfix.settings import PATH_POINTS
from nextfix.table import Arrays

LSTM_UNITS = 16
HIDDEN_UNITS = 128
EMBEDDING_UNITS = 4
MIN_RADIUS_M = 1.0

layers, ops = keras.layers, keras.ops


def build_network(constants: Arrays) -> Any:
    """From inputs and their situations' rows to (n, 3, PATH_POINTS): east, north and radius."""
    inputs = keras.Input((WIDTH,))
    rows = keras.Input((len(SITUATIONS),), dtype="int32")
    scaled = ops.clip((inputs - constants["input_mean"]) * constants["input_scale"], -8, 8)

    # Two moves a step halves the LSTM's cost, and loses nothing.
    moves = ops.reshape(scaled[:, columns("moves")], (-1, MOVES // 2, 6))
    summary = layers.LSTM(LSTM_UNITS, unroll=True)(moves)
    newest_moves_and_the_rest = scaled[:, columns("moves").stop - 6 :]

    # Rows are in order of traffic. Only busy situations have enough of it to learn a vector from.
    embedded = int(constants["embedded_rows"])
    embedding = layers.Embedding(embedded + 1, EMBEDDING_UNITS, embeddings_initializer="zeros")
    is_busy = ops.cast((rows > 0) & (rows <= embedded), "float32")
    vectors = embedding(ops.minimum(rows, embedded)) * is_busy[:, :, None]

    joined = layers.Concatenate()([newest_moves_and_the_rest, summary, layers.Flatten()(vectors)])
    hidden = layers.Dense(HIDDEN_UNITS, "hard_silu")(joined)
    hidden += layers.Dense(HIDDEN_UNITS, "hard_silu")(hidden)
    head = layers.Dense(4 * PATH_POINTS, kernel_initializer="zeros")(hidden)
    return keras.Model([inputs, rows], _path(head, inputs, float(constants["unit_m"])))


def _path(head: Tensor, inputs: Tensor, unit_m: float) -> Tensor:
    """The head gives each step's move and the growth of the radius. Add them up, on the map."""
    ahead, left, momentum, spread = ops.split(head, 4, axis=1)
    ahead += (0.5 + momentum) * inputs[:, columns("pace")]
    east, north = ops.split(inputs[:, columns("heading")], 2, axis=1)

    # The first step is only what is left of the newest fix's slot.
    first_step = np.eye(PATH_POINTS, dtype=np.float32)[0]
    duration = 1 - inputs[:, columns("phase")] * first_step
    running_sum_m = unit_m * np.triu(np.ones((PATH_POINTS, PATH_POINTS), np.float32))
    steps = ahead * east - left * north, ahead * north + left * east, ops.square(0.8 + spread)
    east_m, north_m, radius_m = (ops.matmul(step * duration, running_sum_m) for step in steps)
    return ops.stack([east_m, north_m, radius_m + MIN_RADIUS_M], axis=1)
