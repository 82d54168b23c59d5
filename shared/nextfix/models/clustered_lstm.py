"""The `clustered-lstm` kind: an LSTM for each of the router's clusters, chosen again every step.

After "A deep learning based approach for trajectory estimation using geographically clustered
data". docs/papers.md says where it departs from that.
"""

import math
from itertools import accumulate
from typing import Any

import numpy as np

from nextfix.jit import compiled
from nextfix.models.backend import Compiled, Tensor, keras, set_weights
from nextfix.models.stepwise import TRAIL_POINTS, Stepwise, Trails
from nextfix.stages.route import Router
from nextfix.table import Array, Arrays

UNITS = 8
SEQUENCE = (TRAIL_POINTS - 1, 4)
"""Oldest first: each move, and where it ended as seen from the cluster's representative."""
_LIMIT = 5.0
_SHAPES = (SEQUENCE[1] + UNITS, 4 * UNITS), (1, 4 * UNITS), (UNITS, 2), (1, 2)
"""One cluster's weights: the gates' kernel and bias, then the output's."""
_ENDS = list(accumulate(map(math.prod, _SHAPES)))

ops = keras.ops


class StackedLstm(keras.layers.Layer):  # type: ignore[misc]
    """Many LSTMs, each with a linear output. Their weights are the rows of one table, so that a
    batch may mix clusters freely."""

    def __init__(self, clusters: int) -> None:
        super().__init__()
        self.table = self.add_weight((clusters, _ENDS[-1]), _initial_table)

    def call(self, sequences: Tensor, clusters: Tensor) -> Tensor:
        """From (n, pack, *SEQUENCE) to (n, pack, 2), where each pack is of one cluster."""
        parts = ops.split(ops.take(self.table, clusters, axis=0), _ENDS[:-1], axis=1)
        kernel, bias, head, head_bias = (
            ops.reshape(part, (-1, *shape)) for part, shape in zip(parts, _SHAPES, strict=True)
        )
        state = memory = ops.tile(ops.zeros_like(sequences[:, :, 0, :1]), (1, 1, UNITS))
        for step in range(SEQUENCE[0]):
            joined = ops.concatenate([sequences[:, :, step], state], axis=2)
            enter, keep, candidate, show = ops.split(ops.matmul(joined, kernel) + bias, 4, axis=2)
            memory = ops.sigmoid(keep + 1) * memory + ops.sigmoid(enter) * ops.tanh(candidate)
            state = ops.sigmoid(show) * ops.tanh(memory)
        return ops.matmul(state, head) + head_bias


def _initial_table(shape: tuple[int, int], dtype: str) -> Tensor:
    """Only the gates' kernel is random, so a cluster that is never trained predicts no move."""
    kernel = ops.reshape(keras.initializers.GlorotUniform()(_SHAPES[0], dtype), (1, -1))
    return ops.tile(ops.pad(kernel, ((0, 0), (0, _ENDS[-1] - _ENDS[0]))), (shape[0], 1))


def build_network(clusters: int, pack: int) -> Any:
    inputs = keras.Input((pack, *SEQUENCE)), keras.Input((), dtype="int32")
    return keras.Model(inputs, StackedLstm(clusters)(*inputs))


def sequences_of(trails: Trails, centres: Array, reach_m: Array, unit_m: float) -> Array:
    """The network's input. `centres` are (n, 2) offsets, with the reach of each one's cluster."""
    places = (trails.points[:, :-1] - centres[:, None]) / reach_m[:, None, None]
    sequences = np.concatenate([trails.moves / unit_m, places], axis=2)[:, ::-1]
    return sequences.clip(-_LIMIT, _LIMIT)


def centres_of(trails: Trails, router: Router, clusters: Array) -> Array:
    """The offset of the newest point of each cluster's representative."""
    return _offsets(trails.lat, trails.lon, router.representatives[clusters, 0])


@compiled
def _offsets(lat: Array, lon: Array, in_space: Array) -> Array:
    """The reverse of the router's `in_space`."""
    offsets = np.empty((len(lat), 2), np.float32)
    for row in range(len(lat)):
        sin_lat, cos_lat = math.sin(math.radians(lat[row])), math.cos(math.radians(lat[row]))
        sin_lon, cos_lon = math.sin(math.radians(lon[row])), math.cos(math.radians(lon[row]))
        x, y, z = in_space[row, 0], in_space[row, 1], in_space[row, 2]
        offsets[row, 0] = y * cos_lon - x * sin_lon
        offsets[row, 1] = z * cos_lat - (x * cos_lon + y * sin_lon) * sin_lat
    return offsets


def clusters_of(trails: Trails, router: Router) -> Array:
    return router.nearest(trails.in_space(router.representatives.shape[1]))


class ClusteredLstm:
    def __init__(self, arrays: Arrays, router: Router, device: str) -> None:
        self.router = router
        self._reach_m, self._unit_m = arrays["reach_m"], float(arrays["unit_m"])
        network = build_network(len(self._reach_m), pack=1)
        set_weights(network, arrays)
        example = np.zeros((1, 1, *SEQUENCE), np.float32), np.zeros(1, np.int32)
        self._network = Compiled(lambda *inputs: network(inputs), example, device)

    def next_move(self, trails: Trails, clusters: Array | None) -> Array:
        if clusters is None:
            clusters = clusters_of(trails, self.router)
        centres = centres_of(trails, self.router, clusters)
        sequences = sequences_of(trails, centres, self._reach_m[clusters], self._unit_m)
        return self._unit_m * self._network(sequences[:, None], clusters)[:, 0]


def load(arrays: Arrays, router: Router, step_s: int, device: str) -> Stepwise:
    return Stepwise(ClusteredLstm(arrays, router, device), step_s)
