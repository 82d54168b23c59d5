"""The scorer's stage: holds each prediction until the real fixes that settle it arrive."""

from dataclasses import replace

import numpy as np

from nextfix.blocks import Block
from nextfix.scores import DestinationScores, PositionScores, Scores
from nextfix.settings import DEAD_RECKONING, SCORED_LEADS, TrackSettings
from nextfix.stages import score_destinations, score_positions
from nextfix.stages.slots import Slots

_PENDING = np.dtype(
    [("touched_ms", "i8"), *score_positions.PENDING, *score_destinations.PENDING], align=True
)


def lightened(block: Block) -> Block:
    """Without the wide columns that only models read, which are half of a predicted block."""
    w, t = block.windows, block.trips
    windows = replace(w, grid=w.grid[:, :0], haunts=w.haunts[:, :0], leg=w.leg[:, :0])
    trips = replace(t, first=t.first[:, :0], last=t.last[:, :0], earlier=t.earlier[:, :0])
    return replace(block, windows=windows, trips=trips)


class Scorer:
    """The open cases of one partition. Losing them leaves a few unscored, and none scored twice."""

    def __init__(self, step_s: int, leads: tuple[int, ...] = SCORED_LEADS) -> None:
        self._settings = TrackSettings(step_s)
        self._leads = np.array(leads)
        self._slots = Slots(_PENDING)
        self._models = [DEAD_RECKONING]

    def __len__(self) -> int:
        return len(self._slots)

    def score(self, block: Block) -> Scores:
        """Settle the cases that this block's fixes decide, and open its predictions' cases."""
        if block.model not in self._models:
            self._models.append(block.model)
        model = self._models.index(block.model)
        slots = self._slots.find(block.fixes.vehicle)
        pending = self._slots.records
        self._slots.advance_clock(block.fixes.received_ms)
        pending["touched_ms"][slots] = self._slots.clock_ms

        positions = score_positions.settle(pending, slots, block, model, self._leads)
        destinations = score_destinations.settle(pending, slots, block, model)
        self._slots.remove(block.forgotten)
        return Scores(
            tuple(self._models),
            PositionScores.from_records(positions),
            DestinationScores.from_records(destinations),
        )

    def evict_idle(self, now_ms: int) -> int:
        return self._slots.evict_idle(now_ms, self._settings.idle_s * 1000)
