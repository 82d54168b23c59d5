"""What the destination benchmarks share: a file's finished trips, and the moments scored."""

import numpy as np

from nextfix.settings import SCORED_ELAPSED_S
from nextfix.sources.files import read_pings
from nextfix.stages.resample import Resampler
from nextfix.training.destinations.examples import finished_trips


def read_trips(path, settings):
    return finished_trips(map(Resampler(settings).process, read_pings([path])))


def scored_rows(trips):
    """For each scored time after pick-up, the newest moment of every trip still under way."""
    elapsed_s = (trips.time_ms - trips.start_ms) / 1000
    is_last = np.roll(trips.opens_trip, -1)
    until_s = np.where(is_last, elapsed_s + trips.remaining_s, np.roll(elapsed_s, -1))
    return [np.flatnonzero((elapsed_s <= at_s) & (at_s < until_s)) for at_s in SCORED_ELAPSED_S]
