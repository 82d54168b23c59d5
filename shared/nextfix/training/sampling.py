"""Keeps a bounded, even sample of any amount of pings."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nextfix.blocks import Pings
from nextfix.table import Array

MAX_PINGS = 7_000_000
_DAY_MS = 86_400_000


@dataclass(frozen=True)
class Sample:
    blocks: list[Pings]
    """In time order."""
    read: int
    """How many pings they were drawn from."""


def sample_pings(blocks: Iterable[Pings], limit: int = MAX_PINGS) -> Sample:
    """All pings up to the limit. Past it, whole days of vehicles, so that tracks stay whole."""
    kept: list[Pings] = []
    share, read = 1.0, 0
    for block in blocks:
        read += len(block)
        block = block[_lots(block) < share]
        # One string for each vehicle, not for each ping.
        vehicles = np.array(list(map(sys.intern, block.vehicle.tolist())), object)
        kept.append(replace(block, vehicle=vehicles))
        while sum(map(len, kept)) > limit:
            share *= 0.9
            for index, earlier in enumerate(kept):
                kept[index] = earlier[_lots(earlier) < share]
    return Sample([block for block in kept if len(block)], read)


def vehicle_hashes(vehicles: Array) -> Array:
    return pl.Series(vehicles.tolist(), dtype=pl.String).hash().to_numpy()


def _lots(pings: Pings) -> Array:
    """A number from 0 to 1 that a vehicle draws once a day."""
    days = vehicle_hashes(pings.vehicle) ^ (pings.time_ms // _DAY_MS).astype(np.uint64)
    lots: Array = pl.Series(days).hash().to_numpy() / 2.0**64
    return lots
