"""Pings for tests of the stages: written by hand, or drawn at random with every kind of dirt."""

from dataclasses import fields, is_dataclass

import numpy as np
from hypothesis import strategies as st

from nextfix.blocks import NOT_RECEIVED, Pings
from nextfix.geo import displace

START_MS = 1_772_352_000_000
HOME = (48.2, 16.4)


def pings_of(rows, home=HOME):
    """From rows of (vehicle, seconds, metres east, metres north[, occupied])."""
    vehicle, seconds, east, north, occupied = zip(*((*row, -1)[:5] for row in rows), strict=True)
    lat, lon = displace(np.float64(home[0]), np.float64(home[1]), np.array(east), np.array(north))
    count = len(rows)
    return Pings(
        vehicle=np.array(vehicle, object),
        time_ms=START_MS + np.rint(np.array(seconds) * 1000).astype(np.int64),
        lat=lat,
        lon=lon,
        occupied=np.array(occupied, np.int8),
        speed=np.full(count, np.nan, np.float32),
        heading=np.full(count, np.nan, np.float32),
        reason=np.zeros(count, np.uint8),
        source_offset=np.arange(count),
        received_ms=np.full(count, NOT_RECEIVED),
    )


def eastbound(seconds, speed=10.0, vehicle="cab", home=HOME):
    return pings_of([(vehicle, t, speed * t, 0.0) for t in seconds], home)


@st.composite
def dirty_pings(draw):
    """A few vehicles that drive, stop, repeat, fall silent, jump and set their clocks back."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = draw(st.integers(1, 300))
    clock, place, rows = np.zeros(4), np.zeros((4, 2)), []
    for vehicle in random.integers(0, 4, count):
        odds = [0.6, 0.2, 0.05, 0.05, 0.04, 0.03, 0.02, 0.01]
        clock[vehicle] += random.choice([10, 3, 0, -20, 45, 400, 20_000, -200_000], p=odds)
        place[vehicle] += random.normal(0, random.choice([2, 80, 9000], p=[0.3, 0.68, 0.02]), 2)
        wild = 50_000 * (random.random() < 0.03)
        occupied = -1 if vehicle == 0 else int(clock[vehicle] // 150 % 2)
        rows.append((f"cab-{vehicle}", clock[vehicle], *(place[vehicle] + wild), occupied))
    return pings_of(rows)


def cut(draw, pings):
    """The same pings in blocks of other sizes, some of them empty."""
    edges = sorted(draw(st.lists(st.integers(0, len(pings)), max_size=8)))
    return pings.split(np.diff([0, *edges, len(pings)]).tolist())


def joined(blocks, part):
    tables = [getattr(block, part) for block in blocks]
    return type(tables[0]).concat(tables)


def assert_same(one, other):
    if is_dataclass(one):
        for field in fields(one):
            assert_same(getattr(one, field.name), getattr(other, field.name))
    else:
        np.testing.assert_array_equal(one, other, strict=True)
