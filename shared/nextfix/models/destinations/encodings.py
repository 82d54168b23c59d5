"""Keeps the encoder's output, which does not change between a pick-up and its drop-off."""

from collections.abc import Callable

import numpy as np

from nextfix.blocks import Trips
from nextfix.jit import compiled
from nextfix.models.cells import mix, vehicle_keys
from nextfix.table import Array

SLOTS = 1 << 16


class Encodings:
    """A cache of fixed size. Its key is all that the encoder reads, so it changes no result."""

    def __init__(
        self, encode: Callable[[Trips], Array], shape: tuple[int, ...], slots: int = SLOTS
    ) -> None:
        self._encode = encode
        self._keys = np.zeros(slots, np.int64)
        self._values = np.zeros((slots, *shape), np.float32)

    def of(self, trips: Trips) -> Array:
        stops = np.hstack([trips.first[:, 0], trips.earlier.reshape(len(trips), -1)])
        keys = _digests(vehicle_keys(trips.vehicle), stops.view(np.int64))
        slots = keys % len(self._keys)
        values = self._values.take(slots, axis=0)
        missing = np.flatnonzero(self._keys[slots] != keys)
        if len(missing):
            _, first, which = np.unique(keys[missing], return_index=True, return_inverse=True)
            values[missing] = self._encode(trips[missing[first]])[which]
            stored = missing[np.unique(slots[missing], return_index=True)[1]]
            self._keys[slots[stored]], self._values[slots[stored]] = keys[stored], values[stored]
        return values


@compiled
def _digests(keys: Array, words: Array) -> Array:
    for row in range(len(keys)):
        for word in words[row]:
            keys[row] = mix(keys[row], word)
    return keys
