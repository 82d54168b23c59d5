"""From the zones' probabilities to a few distinct places."""

import numpy as np
from scipy import sparse

from nextfix.geo import distance_m
from nextfix.jit import compiled
from nextfix.settings import CANDIDATES
from nextfix.table import Array

CANDIDATE_RADIUS_M = 500.0
"""A candidate's probability is that of the trip ending this near it. Candidates are twice as far
from each other, so no trip ends at two."""


class Candidates:
    def __init__(self, lat: Array, lon: Array, shares: Array) -> None:
        """`shares[i, j]` is how many of the trips that end in zone j end near centroid i."""
        self._places = np.column_stack([lat, lon])
        self._shares = sparse.csr_array(shares)
        self._apart = distance_m(lat[:, None], lon[:, None], lat, lon) >= 2 * CANDIDATE_RADIUS_M

    def choose(self, probabilities: Array) -> Array:
        """(n, CANDIDATES, 3) lat, lon and probability, the likeliest first."""
        near = np.ascontiguousarray((self._shares @ probabilities.T).T)
        return _choose(near, self._apart, self._places)


@compiled
def _choose(near: Array, apart: Array, places: Array) -> Array:
    chosen = np.zeros((len(near), CANDIDATES, 3))
    for row in range(len(near)):
        # Floats that are not negative are ordered as their bits are, and integers compare faster.
        left = near[row].view(np.int32)
        for rank in range(CANDIDATES):
            most = np.int32(0)
            for zone in range(len(left)):
                most = max(most, left[zone])
            if most == 0:
                break
            best = 0
            while left[best] != most:
                best += 1
            chosen[row, rank, 0], chosen[row, rank, 1] = places[best, 0], places[best, 1]
            chosen[row, rank, 2] = min(near[row, best], 1.0)
            for zone in range(len(left)):
                left[zone] *= apart[best, zone]
    return chosen
