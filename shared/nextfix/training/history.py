"""A fleet's past, split by time and cut by ingest's own stage."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from nextfix.blocks import Block, Pings
from nextfix.errors import NextfixError
from nextfix.settings import DEFAULT_STEP_S, TrackSettings
from nextfix.sources.survey import reporting_interval_s, round_step
from nextfix.sources.tally import Tally
from nextfix.stages.resample import Resampler
from nextfix.training.examples import PathExamples, path_examples
from nextfix.training.options import TrainOptions
from nextfix.training.sampling import sample_pings, vehicle_hashes

PERIODS = 12
HELD_OUT_SHARE = 0.1
MAX_HELD_OUT_PINGS = 300_000


class History:
    """The last tenth of the pings is held out. The rest is in periods, to learn from.

    Within a block, one vehicle's rows follow another's. Blocks are large and quick to make, so
    they are made again for each pass.
    """

    def __init__(self, pings: Iterable[Pings], options: TrainOptions) -> None:
        sample = sample_pings(pings)
        if not sample.blocks:
            raise NextfixError("there are no pings to train on")
        self.pings_read = sample.read
        *self._periods, later = _split(sample.blocks)
        interval_s = reporting_interval_s(pl.concat(map(_hops, [*self._periods, later])))
        self.interval_s = interval_s or DEFAULT_STEP_S
        self.settings = TrackSettings(options.step_s or round_step(self.interval_s), options.stop_s)

        self.tally = Tally()
        self.example_count = 0
        self.first_ms, self.last_ms = np.iinfo(np.int64).max, 0
        resampler = Resampler(self.settings, max_vehicles=None)
        for period in self._periods:
            self.example_count += len(self.examples_in(self._count(resampler.process(period))))
        share = MAX_HELD_OUT_PINGS / max(len(later), 1)
        hashes = vehicle_hashes(later.vehicle)
        chosen = hashes <= max(min(share, 1) * 2.0**64, hashes.min(initial=2**64 - 1))
        self._count(resampler.process(later[~chosen]))
        self.held_out: Block = self._count(resampler.process(later[chosen]))

    def blocks(self) -> Iterator[Block]:
        """One for each period."""
        return map(Resampler(self.settings, max_vehicles=None).process, self._periods)

    def periods(self) -> Iterator[PathExamples]:
        return map(self.examples_in, self.blocks())

    def sample(self, limit: int, random: np.random.Generator) -> PathExamples:
        """About so many examples, evenly from all periods."""
        share = limit / max(self.example_count, 1)
        return PathExamples.concat([p[random.random(len(p)) < share] for p in self.periods()])

    def examples_in(self, block: Block) -> PathExamples:
        """Across a gap much longer than usual, nobody knows where the vehicle was."""
        return path_examples(block, 3 * max(self.settings.step_s, self.interval_s))

    def _count(self, block: Block) -> Block:
        self.tally.add(block)
        self.first_ms = int(block.fixes.time_ms.min(initial=self.first_ms))
        self.last_ms = int(block.fixes.time_ms.max(initial=self.last_ms))
        return block


def _split(blocks: list[Pings]) -> list[Pings]:
    """The periods and then the held-out part, each by vehicle. Empties `blocks`, to save memory."""
    shares = np.linspace(0, 1 - HELD_OUT_SHARE, PERIODS + 1)[1:]
    ends_ms = np.quantile(np.concatenate([b.time_ms for b in blocks]), shares, method="higher")
    pieces: list[list[Pings]] = [[Pings.empty()] for _ in range(PERIODS + 1)]
    while blocks:
        block = blocks.pop(0)
        period = ends_ms.searchsorted(block.time_ms, side="right")
        for index in np.unique(period):
            pieces[index].append(block[period == index])
    return [_by_vehicle(Pings.concat(pieces.pop(0))) for _ in range(PERIODS + 1)]


def _by_vehicle(pings: Pings) -> Pings:
    return pings[np.argsort(vehicle_hashes(pings.vehicle), kind="stable")]


def _hops(period: Pings) -> pl.DataFrame:
    hashes = vehicle_hashes(period.vehicle)
    hops = pl.DataFrame({"vehicle": hashes[1:], "interval_s": np.diff(period.time_ms) / 1000})
    return hops.filter(hashes[1:] == hashes[:-1])
