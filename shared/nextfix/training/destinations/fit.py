"""Trains the transformer on finished trips. Importing this imports TensorFlow."""

from dataclasses import asdict

import numpy as np
import polars as pl

from nextfix.models.area import Area
from nextfix.models.backend import weights_of
from nextfix.models.destinations.network import build
from nextfix.table import Array, Arrays
from nextfix.training.destinations.calibration import calibrate, candidate_shares
from nextfix.training.destinations.examples import Finished
from nextfix.training.destinations.geography import survey
from nextfix.training.destinations.interests import count_interests
from nextfix.training.destinations.lessons import BATCH, loss, prepare
from nextfix.training.fitting import fit_network
from nextfix.training.options import TrainOptions

MAX_STEPS, QUICK_STEPS = 6000, 200
SHOWINGS = 30
"""How often each trip is shown, at one moment or another. Any more, and it is learned by heart."""
MAX_HELD_OUT = 60_000
MIN_AREA_CELL_M = 5000.0
_CHECKED = 8192
_SHARED_TRIPS = 100_000


def fit(trips: Finished, places: pl.DataFrame | None, options: TrainOptions) -> Arrays:
    """The "destinations" part of a model folder."""
    random = np.random.default_rng(options.seed)
    each_trip = trips[trips.opens_trip & ~trips.held_out]
    geography = survey(each_trip, options, random)
    interests = np.zeros((len(geography.centroids), 0), np.float32)
    if places is not None:
        interests = count_interests(places, geography)

    lessons, precedents = prepare(trips, geography)
    network = build(geography, interests, lessons.precedents.shape[1]).whole
    held_out = random.permutation(np.flatnonzero(trips.held_out))[:MAX_HELD_OUT]
    steps = min(QUICK_STEPS if options.quick else MAX_STEPS, SHOWINGS * len(each_trip) // BATCH + 1)
    batches = lessons.batches(np.flatnonzero(~trips.held_out), random)
    checked = lessons.batch(held_out[:_CHECKED])
    fit_network(network, loss, batches, steps, checked, "Learning destinations")

    parts = (lessons.batch(rows)[0] for rows in np.array_split(held_out, len(held_out) // 4096 + 1))
    answers = np.concatenate([np.asarray(network(list(part))) for part in parts])
    trust = calibrate(trips, held_out, answers, lessons.targets[held_out], geography.unit_s)
    area = _area(trips, each_trip.end, max(MIN_AREA_CELL_M, geography.plane.unit_m))
    return {
        **geography.arrays(),
        **precedents,
        **weights_of(network),
        **asdict(trust),
        "interests": interests,
        "shares": candidate_shares(random.permutation(each_trip.end)[:_SHARED_TRIPS], geography),
        "area_cells": area.cells,
        "area_cell_m": np.array(area.cell_m),
    }


def notes(trips: Finished, arrays: Arrays) -> list[str]:
    """What the user should know of a part that `fit` gave."""
    holidays = f"the holidays of {arrays['country']}" if str(arrays["country"]) else "no holidays"
    said = [
        f"Trained destinations on {trips.count()[0]:,} trips, with {len(arrays['centroids'])} "
        f"zones, the clock of {arrays['timezone']} and {holidays}."
    ]
    if not (arrays["trusts_place"].all() and arrays["trusts_arrival"].all()):
        said.append(
            "At some stages of held-out trips it did not beat the vehicle's own place or the "
            "usual time, which will therefore answer there. More trips may help."
        )
    return said


def _area(trips: Finished, ends: Array, cell_m: float) -> Area:
    lat, lon = np.append(trips.lat, ends[:, 1]), np.append(trips.lon, ends[:, 2])
    return Area.around(lat, lon, cell_m)
