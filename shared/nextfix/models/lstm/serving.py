"""The default model, answering windows."""

import numpy as np

from nextfix.blocks import Forecast, Windows
from nextfix.models.backend import BATCH_SIZES, Compiled, set_weights
from nextfix.models.cells import KeyIndex
from nextfix.models.lstm.inputs import WIDTH, as_matrix, describe
from nextfix.models.lstm.memory import recall
from nextfix.models.lstm.network import build_network
from nextfix.models.lstm.situations import SITUATIONS, situations
from nextfix.stages.route import Router
from nextfix.table import Array, Arrays


class Lstm:
    def __init__(self, arrays: Arrays, step_s: int, device: str) -> None:
        self._step_s, self._unit_m = step_s, float(arrays["unit_m"])
        self._index, self._memory = KeyIndex(arrays["situations"]), arrays["memory"]
        network = build_network(arrays)
        set_weights(network, arrays)
        example = np.empty((0, WIDTH), np.float32), np.empty((0, len(SITUATIONS)), np.int32)
        self._network = Compiled(lambda *batch: network(list(batch)), example, device)
        self._piece = 2 * BATCH_SIZES[device][-1]

    def forecast(self, windows: Windows, clusters: Array) -> Forecast:
        # In pieces whose inputs stay in the processor's cache.
        starts = range(0, len(windows), self._piece)
        pieces = (slice(start, start + self._piece) for start in starts)
        return Forecast.concat([self._forecast(windows[rows], clusters[rows]) for rows in pieces])

    def _forecast(self, windows: Windows, clusters: Array) -> Forecast:
        inputs = describe(windows, self._step_s, self._unit_m)
        keys, places = situations(windows, inputs, clusters, self._unit_m)
        rows = self._index.rows(keys)
        recall(self._memory, rows, places, inputs)
        paths = self._network(as_matrix(inputs), rows)
        offsets = np.stack([paths[:, 0], paths[:, 1]], axis=2)
        return Forecast(offsets, paths[:, 2].copy(), np.zeros(len(windows), np.uint8))


def load(arrays: Arrays, router: Router, step_s: int, device: str) -> Lstm:
    return Lstm(arrays, step_s, device)
