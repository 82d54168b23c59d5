"""The map that trips are drawn on, and the zones in which they end."""

from dataclasses import dataclass

import numpy as np

from nextfix.geo import METRES_PER_DEGREE, displace, metres_per_degree_east
from nextfix.jit import compiled
from nextfix.table import Array


@dataclass(frozen=True)
class Plane:
    """A flat map whose unit is a typical trip's length, so that one network suits any fleet."""

    lat: float
    lon: float
    unit_m: float

    def project(self, lat: Array, lon: Array) -> Array:
        """(..., 2) units east and north."""
        degrees_east = lon - self.lon
        degrees_east -= 360 * np.rint(degrees_east / 360)
        east = degrees_east * (metres_per_degree_east(self.lat) / self.unit_m)
        north = (lat - self.lat) * (METRES_PER_DEGREE / self.unit_m)
        return np.stack([east, north], axis=-1)

    def degrees(self, places: Array) -> tuple[Array, Array]:
        metres = places.astype(np.float64) * self.unit_m
        return displace(np.array(self.lat), np.array(self.lon), metres[..., 0], metres[..., 1])


def nearest_zone(places: Array, centroids: Array) -> Array:
    flat = np.ascontiguousarray(places.reshape(-1, 2), np.float32)
    return _nearest(flat, np.ascontiguousarray(centroids.T)).reshape(places.shape[:-1])


@compiled
def _nearest(places: Array, centroids: Array) -> Array:
    zones, least = np.zeros(len(places), np.int32), np.full(len(places), np.inf, np.float32)
    east, north = places[:, 0].copy(), places[:, 1].copy()
    for start in range(0, len(places), 1024):  # The inner loop is over places, which vectorises.
        rows = slice(start, start + 1024)
        x, y, best, found = east[rows], north[rows], least[rows], zones[rows]
        for zone in range(centroids.shape[1]):
            zone_x, zone_y = centroids[0, zone], centroids[1, zone]
            for row in range(len(x)):
                dx, dy = x[row] - zone_x, y[row] - zone_y
                square = dx * dx + dy * dy
                found[row] = zone if square < best[row] else found[row]
                best[row] = min(square, best[row])
    return zones
