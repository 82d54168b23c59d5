"""Writes paths as JSON.

Paths are nine tenths of all that nextfix publishes. A general encoder spends most of its time on
finding each float's shortest spelling; theirs have six decimals, and are written as integers are.
"""

import numpy as np
import polars as pl
import pyarrow as pa

from nextfix.jit import compiled
from nextfix.paths import path_times_ms
from nextfix.settings import PATH_POINTS
from nextfix.table import Array

_PATH, _TIME, _LAT, _LON, _RADIUS, _END = (
    np.frombuffer(text, np.uint8)
    for text in (b',"path":[', b'{"time":"', b'Z","lat":', b',"lon":', b',"radius_m":', b"]}")
)
_MINUS, _POINT, _ZERO, _COMMA, _CLOSE = b"-.0,}"
_LONGEST_POINT = 100
_LONGEST_RADIUS_M = 40_000_000


def with_paths(
    objects: pl.Series, time_ms: Array, step_s: int, lat: Array, lon: Array, radius_m: Array
) -> list[bytes]:
    """Add a member "path" to each JSON object. All numbers must be finite."""
    # A block spans few grid slots, so their times are spelled once.
    slots, slot_of = np.unique(time_ms // (step_s * 1000), return_inverse=True)
    times, time_of = np.unique(path_times_ms(slots * step_s * 1000, step_s), return_inverse=True)
    spelled = (times // 1000).astype("datetime64[s]").astype("S19").view(np.uint8).reshape(-1, 19)

    heads = objects.to_arrow(compat_level=pl.CompatLevel.oldest())
    _, head_ends, head_text = heads.buffers()
    ends, text = _write(
        np.frombuffer(head_ends, np.int64)[heads.offset :],
        np.frombuffer(head_text, np.uint8),
        spelled,
        time_of,
        slot_of,
        lat,
        lon,
        radius_m,
    )
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(text)]
    records = pa.Array.from_buffers(pa.large_binary(), len(heads), buffers)
    written: list[bytes] = records.to_numpy(zero_copy_only=False).tolist()
    return written


@compiled
def _write(
    head_ends: Array,
    heads: Array,
    times: Array,
    time_of: Array,
    slot_of: Array,
    lat: Array,
    lon: Array,
    radius_m: Array,
) -> tuple[Array, Array]:
    text = np.empty(len(heads) + len(lat) * (PATH_POINTS + 1) * _LONGEST_POINT, np.uint8)
    ends = np.zeros(len(lat) + 1, np.int64)
    at = 0
    for row in range(len(lat)):
        at = _copy(text, at, heads[head_ends[row] : head_ends[row + 1] - 1])
        at = _copy(text, at, _PATH)
        for point in range(PATH_POINTS):
            at = _copy(text, _copy(text, at, _TIME), times[time_of[slot_of[row], point]])
            at = _degrees(text, _copy(text, at, _LAT), lat[row, point])
            at = _degrees(text, _copy(text, at, _LON), lon[row, point])
            radius = int(min(np.rint(radius_m[row, point]), _LONGEST_RADIUS_M))
            at = _digits(text, _copy(text, at, _RADIUS), max(radius, 0), 1)
            text[at], text[at + 1] = _CLOSE, _COMMA
            at += 2
        ends[row + 1] = at = _copy(text, at - 1, _END)
    return ends, text


@compiled
def _copy(text: Array, at: int, piece: Array) -> int:
    for i in range(len(piece)):
        text[np.uint64(at + i)] = piece[i]
    return at + len(piece)


@compiled
def _degrees(text: Array, at: int, degrees: float) -> int:
    millionths = int(np.rint(abs(degrees) * 1e6))
    text[at] = _MINUS
    at = _digits(text, at + (degrees < 0), millionths // 1_000_000, 1)
    text[at] = _POINT
    return _digits(text, at + 1, millionths % 1_000_000, 6)


@compiled
def _digits(text: Array, at: int, number: int, at_least: int) -> int:
    width, limit = at_least, 10**at_least
    while number >= limit:
        width, limit = width + 1, limit * 10
    rest, ten = np.uint32(number), np.uint32(10)
    for place in range(at + width - 1, at - 1, -1):
        text[np.uint64(place)] = _ZERO + rest % ten
        rest //= ten
    return at + width
