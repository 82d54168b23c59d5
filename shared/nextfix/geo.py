"""Distances and offsets on a spherical Earth.

An offset is metres east and north on the plane that touches its origin, and `displace` undoes
`offset_m` exactly. Longitudes wrap, so the antimeridian is no special place.
"""

import math

import numpy as np

from nextfix.jit import compiled
from nextfix.table import Array

EARTH_RADIUS_M = 6_371_008.8
METRES_PER_DEGREE = EARTH_RADIUS_M * math.pi / 180


def distance_m(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Array:
    """The great-circle distance."""
    across = np.sin(np.radians(lon2 - lon1) / 2) ** 2
    along = np.sin(np.radians(lat2 - lat1) / 2) ** 2
    haversine = along + np.cos(np.radians(lat1)) * np.cos(np.radians(lat2)) * across
    distance: Array = 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(haversine, 1)))
    return distance


def displace(lat: Array, lon: Array, east_m: Array, north_m: Array) -> tuple[Array, Array]:
    moved_lon = lon + east_m / (METRES_PER_DEGREE * np.cos(np.radians(lat)))
    moved_lat = lat + north_m / np.float64(METRES_PER_DEGREE)
    return np.clip(moved_lat, -90, 90), moved_lon - 360 * np.rint(moved_lon / 360)


def offsets_m(lat: Array, lon: Array, to_lat: Array, to_lon: Array) -> tuple[Array, Array]:
    """`offset_m` for arrays."""
    east_degrees = (to_lon - lon + 180) % 360 - 180
    east = east_degrees * METRES_PER_DEGREE * np.cos(np.radians(lat))
    return east, (to_lat - lat) * METRES_PER_DEGREE


@compiled
def wrap_degrees(degrees: float) -> float:
    if degrees > 180:
        return degrees - 360
    return degrees + 360 if degrees < -180 else degrees


@compiled
def metres_per_degree_east(lat: float) -> float:
    return METRES_PER_DEGREE * math.cos(math.radians(lat))


@compiled
def offset_m(lat: float, lon: float, to_lat: float, to_lon: float) -> tuple[float, float]:
    east = wrap_degrees(to_lon - lon) * metres_per_degree_east(lat)
    return east, (to_lat - lat) * METRES_PER_DEGREE


@compiled
def length(east: float, north: float) -> float:
    """`math.hypot`, without its slow care for overflow."""
    return math.sqrt(east * east + north * north)
