"""Sets how far the network is trusted, by its answers to held-out trips."""

import numpy as np
from scipy.special import log_softmax

from nextfix.geo import distance_m
from nextfix.models.destinations.candidates import CANDIDATE_RADIUS_M
from nextfix.models.destinations.features import Geography
from nextfix.models.destinations.network import ARRIVAL, PLACE, ZONES
from nextfix.models.destinations.serving import Trust
from nextfix.models.destinations.zones import nearest_zone
from nextfix.settings import COVERAGE
from nextfix.table import Array
from nextfix.training.destinations.examples import Finished

STAGE_STARTS = (0, 1e-4, 0.4, 0.8, 1.6)
"""In typical durations. The pick-up itself is the first stage."""
MIN_CASES = 200
"""A stage with fewer is judged by all stages together."""
_QUANTILES = ((1 - COVERAGE) / 2, 0.5, (1 + COVERAGE) / 2)
_TEMPERATURES = (0.8, 0.9, 0.95, 1, 1.05, 1.1, 1.2, 1.4, 1.7, 2.5)


def calibrate(trips: Finished, rows: Array, answers: Array, targets: Array, unit_s: float) -> Trust:
    """`answers` and `targets` are those of the held-out `rows` of `trips`."""
    starts_s = np.array(STAGE_STARTS) * unit_s
    stage = starts_s[1:].searchsorted((trips.time_ms - trips.start_ms) / 1000, side="right")
    learned_s, remaining_s = trips.remaining_s[~trips.held_out], trips.remaining_s[rows]
    usual_s = np.array([np.quantile(learned_s[s], _QUANTILES) for s in _by(stage[~trips.held_out])])

    guessed_s = answers[:, ARRIVAL] * unit_s
    saved_s = abs(usual_s[stage[rows], 1] - remaining_s) - abs(guessed_s[:, 1] - remaining_s)
    offsets = targets[:, :2]
    nearer = np.linalg.norm(offsets, axis=1) - np.linalg.norm(offsets - answers[:, PLACE], axis=1)
    ratios = remaining_s[:, None] / guessed_s
    stages = _by(stage[rows])
    factors = [
        [np.quantile(ratios[s, 0], _QUANTILES[0]), 1, np.quantile(ratios[s, 2], _QUANTILES[2])]
        for s in stages
    ]
    return Trust(
        stage_starts_s=starts_s,
        trusts_place=np.array([nearer[s].sum() > 0 for s in stages]),
        trusts_arrival=np.array([saved_s[s].sum() > 0 for s in stages]),
        usual_s=usual_s,
        range_factor=np.array(factors),
        temperature=np.array(_best_temperature(answers[:, ZONES], targets[:, 3].astype(int))),
    )


def _by(stage: Array) -> list[Array]:
    """For each stage, the rows to judge it by."""
    members = (np.flatnonzero(stage == index) for index in range(len(STAGE_STARTS)))
    return [rows if len(rows) >= MIN_CASES else np.arange(len(stage)) for rows in members]


def _best_temperature(logits: Array, zones: Array) -> float:
    def likelihood(temperature: float) -> float:
        return float(log_softmax(logits / temperature, axis=1)[range(len(zones)), zones].mean())

    return float(max(_TEMPERATURES, key=likelihood))


def candidate_shares(ends: Array, geography: Geography) -> Array:
    """[i, j]: the share of the `ends` in zone j that are within the radius of centroid i."""
    lat, lon = ends[:, 1], ends[:, 2]
    zones = nearest_zone(geography.plane.project(lat, lon), geography.centroids)
    size = len(geography.centroids)
    near = [
        np.bincount(zones, distance_m(lat, lon, *centroid) < CANDIDATE_RADIUS_M, size)
        for centroid in zip(*geography.plane.degrees(geography.centroids), strict=True)
    ]
    shares: Array = np.array(near) / np.bincount(zones, minlength=size).clip(1)
    return shares.astype(np.float32)
