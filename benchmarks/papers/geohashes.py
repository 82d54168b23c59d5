"""Geohash cells as numbers. Two places share a number exactly when they share a geohash."""

from dataclasses import dataclass

import numpy as np

from nextfix.geo import displace
from nextfix.table import Array


@dataclass(frozen=True)
class Geohashes:
    characters: int

    @property
    def _shape(self) -> tuple[int, int]:
        """A character is five bits, which halve the longitudes and the latitudes in turn."""
        bits = 5 * self.characters
        return 2 ** (bits // 2), 2 ** (bits - bits // 2)

    def at(self, lat: Array, lon: Array, offsets: Array) -> Array:
        """The cells of (n, points, 2) offsets from n places."""
        lat, lon = displace(lat[:, None], lon[:, None], offsets[..., 0], offsets[..., 1])
        rows, columns = self._shape
        row, column = np.floor((lat + 90) / 180 * rows), np.floor((lon + 180) / 360 * columns)
        return row.astype(np.int64) * columns + column.astype(np.int64)

    def centres(self, cells: Array) -> tuple[Array, Array]:
        rows, columns = self._shape
        row, column = np.divmod(cells, columns)
        return (row + 0.5) / rows * 180 - 90, (column + 0.5) / columns * 360 - 180
