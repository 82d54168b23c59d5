"""A model, and fleets of any size that drive where it was trained."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from nextfix.blocks import Fixes, Pings
from nextfix.models.folder import Manifest, load_model, read_manifest
from nextfix.models.model import Model
from nextfix.settings import PATH_POINTS
from nextfix.sources.files import read_pings
from nextfix.sources.simulator import START_MS
from nextfix.stages.resample import Resampler

WARM_ROUNDS = PATH_POINTS + 1
"""After these, each ping settles a case at every lead, as in a fleet that has long been running."""
LEAST_ANSWERED = 0.8
"""By the trained model. Its fallback is cheaper, so a run that leans on that would flatter."""


@dataclass(frozen=True)
class Workload:
    folder: Path
    file: Path

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(self.folder)

    @cached_property
    def model(self) -> Model:
        return load_model(self.manifest, "cpu", destinations=False)

    def fleet(self, vehicles: int, rounds: int) -> Pings:
        """`rounds` pings for each vehicle, in time order, each of which opens a grid slot.

        Every vehicle drives a random stretch of one of the file's tracks, moved in time.
        """
        fixes, step_ms = self._slot_openers, self.manifest.settings.step_s * 1000
        breaks = np.cumsum(~fixes.follows_on | (np.diff(fixes.time_ms, prepend=0) > 6 * step_ms))
        starts = np.flatnonzero(breaks[rounds:] == breaks[:-rounds])
        assert len(starts), f"{self.file} has no unbroken track of {rounds} steps"
        rows = np.random.default_rng(0).choice(starts, vehicles) + np.arange(rounds)[:, None]
        time_ms = fixes.time_ms[rows]
        time_ms += START_MS // step_ms * step_ms - time_ms[0] // step_ms * step_ms
        names = np.array([f"cab-{number}" for number in range(vehicles)], object)
        columns = {name: getattr(fixes, name)[rows.ravel()] for name in _CARRIED}
        accepted = np.zeros(rows.size, np.uint8)
        pings = Pings(np.tile(names, rounds), time_ms.ravel(), reason=accepted, **columns)
        # A stretch with gaps would trail behind the rest, so rounds are kept together.
        return pings[np.lexsort((pings.time_ms, np.arange(rows.size) // vehicles))]

    @cached_property
    def _slot_openers(self) -> Fixes:
        """Vehicle by vehicle."""
        resampler = Resampler(self.manifest.settings)
        fixes = Fixes.concat([resampler.process(pings).fixes for pings in read_pings([self.file])])
        fixes = fixes[fixes.has_window]
        return fixes[np.argsort(fixes.vehicle.astype(str), kind="stable")]


_CARRIED = ("lat", "lon", "occupied", "speed", "heading", "source_offset", "received_ms")


def check_answered(by_model: int, predictions: int) -> None:
    share = by_model / predictions
    assert share >= LEAST_ANSWERED, f"the trained model gave only {share:.0%} of the predictions"
