"""The router's stage: labels each window with its nearest representative trajectory."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nextfix.blocks import UNKNOWN, Block, Windows
from nextfix.geo import EARTH_RADIUS_M
from nextfix.jit import compiled
from nextfix.table import Array


@dataclass(frozen=True, eq=False)
class Router:
    model: str
    representatives: Array  # (clusters, points, 3), as `in_space` gives them; may be empty

    def assign(self, windows: Windows) -> Array:
        if not len(self.representatives):
            return np.full(len(windows), UNKNOWN, np.int32)
        return self.nearest(last_points(windows, self.representatives.shape[1]))

    def nearest(self, trajectories: Array) -> Array:
        """The cluster whose representative is at the least Hausdorff distance from each."""
        return _nearest(trajectories, self.representatives, self._box_sides)

    @cached_property
    def _box_sides(self) -> Array:
        corners = self.representatives.min(axis=1), self.representatives.max(axis=1)
        return np.ascontiguousarray(np.concatenate(corners, axis=1).T)


def route(router: Router, blocks: list[Block]) -> list[Block]:
    return [replace(b, model=router.model, clusters=router.assign(b.windows)) for b in blocks]


def last_points(windows: Windows, points: int) -> Array:
    """Each vehicle's positions at its last grid times, in space."""
    return in_space(windows.lat, windows.lon, np.ascontiguousarray(windows.grid[:, :points]))


@compiled
def in_space(lat: Array, lon: Array, offsets: Array) -> Array:
    """Offsets as metres from the Earth's centre, where distances hold for a fleet of any spread."""
    points = np.empty((len(lat), offsets.shape[1], 3), np.float32)
    for row in range(len(lat)):
        sin_lat, cos_lat = math.sin(math.radians(lat[row])), math.cos(math.radians(lat[row]))
        sin_lon, cos_lon = math.sin(math.radians(lon[row])), math.cos(math.radians(lon[row]))
        for point in range(offsets.shape[1]):
            east, north = offsets[row, point, 0], offsets[row, point, 1]
            from_axis = EARTH_RADIUS_M * cos_lat - north * sin_lat
            points[row, point, 0] = from_axis * cos_lon - east * sin_lon
            points[row, point, 1] = from_axis * sin_lon + east * cos_lon
            points[row, point, 2] = EARTH_RADIUS_M * sin_lat + north * cos_lat
    return points


@compiled
def hausdorff_m(some: Array, one: int, others: Array, other: int) -> float:
    """The Hausdorff distance between `some[one]` and `others[other]`, of equally many points."""
    furthest = np.float32(0)
    for i in range(some.shape[1]):
        to_other = to_one = np.float32(np.inf)
        for j in range(some.shape[1]):
            forth = back = np.float32(0)
            for axis in range(3):
                forth += (some[one, i, axis] - others[other, j, axis]) ** 2
                back += (some[one, j, axis] - others[other, i, axis]) ** 2
            to_other, to_one = min(to_other, forth), min(to_one, back)
        furthest = max(furthest, to_other, to_one)
    return math.sqrt(furthest)


@compiled
def _nearest(trajectories: Array, representatives: Array, box_sides: Array) -> Array:
    """An exact search. No side of two bounding boxes differs by more than the Hausdorff distance,
    so that cheap bound rules out all but a few representatives."""
    clusters = np.empty(len(trajectories), np.int32)
    bounds = np.empty(len(representatives), np.float32)
    for row in range(len(trajectories)):
        bounds.fill(0)
        for axis in range(3):
            low = high = trajectories[row, 0, axis]
            for point in range(1, trajectories.shape[1]):
                low = min(low, trajectories[row, point, axis])
                high = max(high, trajectories[row, point, axis])
            for cluster in range(len(bounds)):
                below = abs(box_sides[axis, cluster] - low)
                above = abs(box_sides[3 + axis, cluster] - high)
                bounds[cluster] = max(bounds[cluster], below, above)

        best = first = int(bounds.argmin())
        least = hausdorff_m(trajectories, row, representatives, best)
        for cluster in range(len(bounds)):
            if bounds[cluster] < least and cluster != first:
                distance = hausdorff_m(trajectories, row, representatives, cluster)
                if distance < least:
                    best, least = cluster, distance
        clusters[row] = best
    return clusters
