"""Writes paths as JSON.

Paths are nine tenths of all that nextfix publishes. A general encoder spends most of its time on
finding each float's shortest spelling. Theirs have six decimals, so they are put together from a
table of digits, a *word* of eight bytes at a time. What a word writes beyond its text, the next
one overwrites.
"""

import numpy as np

from nextfix.binary import Binary, copy_bytes, from_buffers
from nextfix.jit import compiled
from nextfix.paths import path_times_ms
from nextfix.settings import PATH_POINTS
from nextfix.table import Array


def _words(*texts: str) -> Array:
    return np.array(texts, "S8").view(np.int64)


_PATH, _TIME, _LON, _RADIUS, _UNIT, _NEXT, _END, _MINUS, _POINT = _words(
    '"path":[', '"time":"', ',"lon":', ',"radius', '_m":', "},{", "]}", "-", "."
)
_COMMA, _OPEN = _words(",", "{")
_PADDED = _words(*(f"{number:03}" for number in range(1000)))
_PLAIN = _words(*map(str, range(1000)))
_TIME_TO_LAT = len('2026-03-01T08:00:10Z","lat":')
_LONGEST_POINT = 100
_LONGEST_RADIUS_M = 40_000_000


def with_paths(
    objects: bytes, time_ms: Array, step_s: int, lat: Array, lon: Array, radius_m: Array
) -> Binary:
    """Add a member "path" to the JSON object on each line. All numbers must be finite."""
    # A block spans few grid slots, so their times are spelled once.
    slots, slot_of = np.unique(time_ms // (step_s * 1000), return_inverse=True)
    times, time_of = np.unique(path_times_ms(slots * step_s * 1000, step_s), return_inverse=True)
    spelled = np.strings.add((times // 1000).astype("datetime64[s]").astype("S19"), b'Z","lat":')
    time_words = spelled.astype("S32").view(np.int64).reshape(-1, 4)

    heads = np.frombuffer(objects, np.uint8)
    head_bounds = np.append(0, np.flatnonzero(heads == ord("\n")) + 1)
    text = np.empty(len(heads) + len(lat) * (PATH_POINTS + 1) * _LONGEST_POINT, np.uint8)
    word_at = np.ndarray(len(text) - 7, np.int64, text, strides=1)  # one starts at every byte
    bounds = _write(
        text, word_at, head_bounds, heads, time_words, time_of, slot_of, lat, lon, radius_m
    )
    return from_buffers(bounds, text)


@compiled
def _write(
    text: Array,
    word_at: Array,
    head_bounds: Array,
    heads: Array,
    time_words: Array,
    time_of: Array,
    slot_of: Array,
    lat: Array,
    lon: Array,
    radius_m: Array,
) -> Array:
    def put(at: int, word: int, length: int) -> int:
        word_at[np.uint64(at)] = word
        return at + length

    def put_group(at: int, number: int) -> int:
        return put(at, _PLAIN[np.uint64(number)], 1 + (number >= 10) + (number >= 100))

    def put_degrees(at: int, degrees: float) -> int:
        size = abs(degrees) if abs(degrees) < 180 else 180.0  # whatever comes, stay in the table
        millionths = np.uint32(np.rint(size * 1e6))
        whole, decimals = divmod(millionths, np.uint32(1_000_000))
        high, low = divmod(decimals, np.uint32(1000))
        at = put_group(put(at, _MINUS, degrees < 0), int(whole))
        return put(at, _POINT | _PADDED[high] << 8 | _PADDED[low] << 32, 7)

    def put_metres(at: int, metres: int) -> int:
        if metres < 1000:
            return put_group(at, metres)
        if metres < 1_000_000:
            at = put_group(at, metres // 1000)
        else:
            at = put(put_group(at, metres // 1_000_000), _PADDED[metres // 1000 % 1000], 3)
        return put(at, _PADDED[metres % 1000], 3)

    bounds = np.zeros(len(lat) + 1, np.int64)
    for row in range(len(lat)):
        at = copy_bytes(text, bounds[row], heads, head_bounds[row], head_bounds[row + 1] - 2)
        at = put(put(put(at, _COMMA, 1), _PATH, 8), _OPEN, 1)
        for point in range(PATH_POINTS):
            at = put(at, _TIME, 8)
            time = time_of[slot_of[row], point]
            for word in range(4):
                put(at + 8 * word, time_words[time, word], 8)
            at = put_degrees(at + _TIME_TO_LAT, lat[row, point])
            at = put_degrees(put(at, _LON, 7), lon[row, point])
            radius = max(int(min(np.rint(radius_m[row, point]), _LONGEST_RADIUS_M)), 0)
            at = put(put_metres(put(put(at, _RADIUS, 8), _UNIT, 4), radius), _NEXT, 3)
        bounds[row + 1] = put(at - 2, _END, 2)
    return bounds
