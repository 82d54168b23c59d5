"""Where a model was trained: a set of large map cells, so a fleet may span a continent."""

from typing import Self

import numpy as np

from nextfix.jit import compiled
from nextfix.models.cells import NO_ROW, KeyIndex, cell, on_map
from nextfix.table import Array

MIN_VISITS = 3
"""Fewer fixes in a cell may all be wild."""


class Area:
    def __init__(self, cells: Array, cell_m: float) -> None:
        self.cells, self.cell_m = cells, cell_m
        self._index = KeyIndex(cells)

    @classmethod
    def around(cls, lat: Array, lon: Array, cell_m: float) -> Self:
        """The cells of these places, and the cells next to those."""
        _, first, visits = np.unique(_cells(lat, lon, cell_m, 0, 0), True, return_counts=True)
        lat, lon = lat[first[visits >= MIN_VISITS]], lon[first[visits >= MIN_VISITS]]
        rings = [
            _cells(lat, lon, cell_m, east, north) for east in (-1, 0, 1) for north in (-1, 0, 1)
        ]
        return cls(np.unique(np.concatenate(rings)), cell_m)

    def contains(self, lat: Array, lon: Array) -> Array:
        inside: Array = self._index.rows(_cells(lat, lon, self.cell_m, 0, 0)) != NO_ROW
        return inside


@compiled
def _cells(lat: Array, lon: Array, size_m: float, cells_east: int, cells_north: int) -> Array:
    keys = np.empty(len(lat), np.int64)
    for row in range(len(lat)):
        east, north = on_map(lat[row], lon[row])
        keys[row] = cell(0, east + cells_east * size_m, north + cells_north * size_m, size_m)
    return keys
