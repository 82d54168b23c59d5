"""Finds the router's representative trajectories, in time that is linear in the data."""

import numpy as np

from nextfix.blocks import Windows
from nextfix.jit import compiled
from nextfix.stages.route import hausdorff_m, last_points
from nextfix.table import Array

NEIGHBOURS = 40
CANDIDATES_PER_CLUSTER = 4


def find_representatives(
    windows: Windows, clusters: int, points: int, random: np.random.Generator
) -> Array:
    """Maximin random sampling picks base trajectories. Each one's nearest neighbours are its
    cluster, and their medoid is its representative."""
    size = min(len(windows), clusters * NEIGHBOURS)
    sample = last_points(windows[np.sort(random.choice(len(windows), size, replace=False))], points)
    clusters = max(1, size // NEIGHBOURS)

    # Maximin alone would pick outliers. So it only splits the data into routes, candidates are
    # drawn from each route in proportion to its traffic, and the most distinct of those are kept.
    _, route = _maximin(sample, clusters)
    by_route = np.lexsort([random.random(size), route])
    candidates = sample[by_route[:: max(1, size // (clusters * CANDIDATES_PER_CLUSTER))]]
    bases, _ = _maximin(candidates, clusters)

    medoids = [_medoid_of_neighbours(sample, candidates, base) for base in bases]
    return sample[np.unique(medoids)]


@compiled
def _maximin(trajectories: Array, count: int) -> tuple[Array, Array]:
    """Pick each next the trajectory furthest from those picked. Also gives each one's nearest."""
    picked = np.zeros(count, np.int64)
    nearest = np.zeros(len(trajectories), np.int64)
    least = np.full(len(trajectories), np.inf)
    for turn in range(count):
        picked[turn] = least.argmax()
        for row in range(len(trajectories)):
            distance = hausdorff_m(trajectories, row, trajectories, picked[turn])
            if distance < least[row]:
                least[row], nearest[row] = distance, turn
    return picked, nearest


def _medoid_of_neighbours(sample: Array, bases: Array, base: int) -> int:
    members = np.argsort(_distances(sample, bases[base : base + 1])[:, 0])[:NEIGHBOURS]
    return int(members[_distances(sample[members], sample[members]).sum(axis=1).argmin()])


@compiled
def _distances(some: Array, others: Array) -> Array:
    distances = np.empty((len(some), len(others)))
    for one in range(len(some)):
        for other in range(len(others)):
            distances[one, other] = hausdorff_m(some, one, others, other)
    return distances
