"""Map cells as 64-bit keys, and a table that finds a key's row."""

import math
import zlib

import numpy as np

from nextfix.geo import METRES_PER_DEGREE, metres_per_degree_east
from nextfix.jit import compiled
from nextfix.table import Array

NO_ROW = 0
"""Rows count from 1, so that row 0 of any table can stand for "unknown"."""


@compiled
def on_map(lat: float, lon: float) -> tuple[float, float]:
    """Metres east and north on a map of the world. Each degree of latitude is a band with its own
    scale, which keeps cells square anywhere."""
    return lon * metres_per_degree_east(math.floor(lat) + 0.5), lat * METRES_PER_DEGREE


@compiled
def mix(key: int, value: int) -> int:
    """A key that depends on both. Models store these, so the formula is part of their format."""
    mixed = np.uint64(key + value) * np.uint64(0x9E3779B97F4A7C15)
    return int(np.int64(mixed ^ (mixed >> np.uint64(29))))


@compiled
def cell(key: int, east: float, north: float, size_m: float) -> int:
    return mix(mix(key, math.floor(east / size_m)), math.floor(north / size_m))


def vehicle_keys(vehicles: Array) -> Array:
    return np.fromiter(map(zlib.crc32, map(str.encode, vehicles.tolist())), np.int64, len(vehicles))


class KeyIndex:
    """A hash table from each of some distinct keys to its place among them, plus one."""

    def __init__(self, keys: Array) -> None:
        self._buckets = _fill(keys, 2 << max(len(keys), 1).bit_length())

    def rows(self, keys: Array) -> Array:
        return _find(self._buckets, keys.ravel()).reshape(keys.shape)


@compiled
def _bucket(buckets: Array, key: int) -> int:
    """The bucket that holds this key, or the empty one where it belongs."""
    last = len(buckets) - 1
    bucket = key & last
    while buckets[bucket, 1] != NO_ROW and buckets[bucket, 0] != key:
        bucket = (bucket + 1) & last
    return bucket


@compiled
def _fill(keys: Array, size: int) -> Array:
    buckets = np.zeros((size, 2), np.int64)
    for row, key in enumerate(keys):
        bucket = _bucket(buckets, key)
        buckets[bucket, 0], buckets[bucket, 1] = key, row + 1
    return buckets


@compiled
def _find(buckets: Array, keys: Array) -> Array:
    rows = np.empty(len(keys), np.int32)
    # Most keys are in their first bucket. With no branch, the processor fetches many at once.
    for i, key in enumerate(keys):
        first = np.uint64(key & len(buckets) - 1)
        row = buckets[first, 1]
        rows[i] = row * (2 * (buckets[first, 0] == key) - 1)
    for i, key in enumerate(keys):
        if rows[i] < 0:  # another key has that bucket
            rows[i] = buckets[_bucket(buckets, key), 1]
    return rows
