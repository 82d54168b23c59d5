"""What the destination model learns from: ingest's own trips, each with how it ended."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from nextfix.blocks import Arrivals, Block, Trips
from nextfix.stages.score_destinations import TRIP_DURATION_S
from nextfix.table import Array
from nextfix.training.history import PERIODS, History

MAX_EXAMPLES = 2_000_000
LONGEST_TRIP_MS = 24 * 3_600_000


@dataclass(frozen=True, eq=False)
class Finished(Trips):
    """Moments of trips that are over. The rows of a trip are together, in time order."""

    end: Array  # (n, 3) point
    period: Array  # of `History`, in which the trip ended; `PERIODS` for the held-out part

    @property
    def held_out(self) -> Array:
        held_out: Array = self.period == PERIODS
        return held_out

    @property
    def remaining_s(self) -> Array:
        remaining_s: Array = (self.end[:, 0] - self.time_ms) / 1000
        return remaining_s

    @property
    def opens_trip(self) -> Array:
        """Marks the first row of each trip."""
        opens = np.ones(len(self), bool)
        opens[1:] = (np.diff(self.start_ms) != 0) | (self.vehicle[1:] != self.vehicle[:-1])
        return opens

    def count(self) -> tuple[int, int]:
        """How many trips there are to learn from, and how many are held out."""
        held_out = self.held_out[self.opens_trip]
        return int((~held_out).sum()), int(held_out.sum())


def trips_of(history: History, seed: int) -> Finished:
    blocks = chain(history.blocks(), [history.held_out])
    return finished_trips(blocks, MAX_EXAMPLES / (PERIODS + 1), seed)


def finished_trips(blocks: Iterable[Block], per_block: float = math.inf, seed: int = 0) -> Finished:
    """The trips that were seen whole and lasted a likely time. Each block is a period. Of one with
    more than `per_block` moments, all pick-ups are kept and a sample of the rest."""
    random = np.random.default_rng(seed)
    parts: list[Finished] = []
    under_way: list[Trips] = []
    for period, block in enumerate(blocks):
        kept = random.random(len(block.trips)) * len(block.trips) < per_block
        kept |= block.trips.time_ms == block.trips.start_ms
        trips = Trips.concat([*under_way, block.trips[kept]])
        arrival = _arrival_rows(trips, block.arrivals)
        oldest_ms = trips.time_ms.max(initial=0) - LONGEST_TRIP_MS
        under_way = [trips[(arrival < 0) & (trips.start_ms >= oldest_ms)]]

        rows = np.flatnonzero(arrival >= 0)
        rows = rows[np.argsort(arrival[rows], kind="stable")]
        ends = block.arrivals[arrival[rows]]
        # A stop shows only after a while, during which destinations are still issued.
        usable = ends.seen_whole & (trips.time_ms[rows] < ends.time_ms)
        usable &= ends.time_ms - ends.start_ms >= TRIP_DURATION_S[0] * 1000
        columns = trips[rows[usable]].columns()
        periods = np.full(usable.sum(), period, np.int32)
        parts.append(Finished(**columns, end=ends.points()[usable], period=periods))
    longest_ms = _longest_likely_ms(parts)
    for index, part in enumerate(parts):
        parts[index] = part[part.end[:, 0] - part.start_ms <= longest_ms]
    return Finished.concat(parts)


def _arrival_rows(trips: Trips, arrivals: Arrivals) -> Array:
    """For each row of `trips`, that of its arrival, or -1."""

    def keys(table: Trips | Arrivals) -> pl.DataFrame:
        vehicles = pl.Series(table.vehicle.tolist(), dtype=pl.String)
        return pl.DataFrame({"vehicle": vehicles, "start_ms": table.start_ms})

    ended = keys(arrivals).with_row_index().unique(["vehicle", "start_ms"], keep="last")
    joined = keys(trips).join(ended, ["vehicle", "start_ms"], "left", maintain_order="left")
    return joined["index"].cast(pl.Int64).fill_null(-1).to_numpy()


def _longest_likely_ms(parts: list[Finished]) -> float:
    """Two hours is a taxi's meter left on, but an ordinary trip for a lorry."""
    durations_ms = np.concatenate([(p.end[:, 0] - p.start_ms)[p.opens_trip] for p in parts])
    typical_ms = float(np.median(durations_ms)) if len(durations_ms) else 0
    return max(TRIP_DURATION_S[1] * 1000, 10 * typical_ms)
