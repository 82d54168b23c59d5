"""The distribution of any number of distances, in constant memory."""

import numpy as np

from nextfix.table import Array

_BINS_PER_E = 200
_BINS = 18 * _BINS_PER_E  # e to the 18th metres is more than once around the Earth
UPPER_EDGES_M = np.expm1(np.arange(1, _BINS + 1) / _BINS_PER_E)
"""Bins are 5 mm wide near zero, and half a percent wide further out."""


class Histograms:
    """One histogram for each index of an array of this shape."""

    def __init__(self, *shape: int) -> None:
        self.counts = np.zeros((*shape, _BINS), np.int64)

    def add(self, index: tuple[Array, ...], metres: Array) -> None:
        bins = np.minimum(np.log1p(metres) * _BINS_PER_E, _BINS - 1).astype(np.intp)
        np.add.at(self.counts.ravel(), np.ravel_multi_index((*index, bins), self.counts.shape), 1)

    def quantile(self, share: float) -> Array:
        """For each histogram, the middle of the bin in which this share is reached."""
        below = self.counts.cumsum(axis=-1)
        bins = (below >= share * below[..., -1:]).argmax(axis=-1)
        middles: Array = np.expm1((bins + 0.5) / _BINS_PER_E)
        return middles
