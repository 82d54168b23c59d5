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
_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)
_TEMPERATURES = (0.8, 0.9, 0.95, 1, 1.05, 1.1, 1.2, 1.4, 1.7, 2.5)


def calibrate(trips: Finished, rows: Array, answers: Array, targets: Array, unit_s: float) -> Trust:
    """`answers` and `targets` are those of the held-out `rows` of `trips`."""
    starts_s = np.array(STAGE_STARTS) * unit_s
    stage = starts_s[1:].searchsorted((trips.time_ms - trips.start_ms) / 1000, side="right")
    learned_s, remaining_s = trips.remaining_s[~trips.held_out], trips.remaining_s[rows]
    usual_s = np.array([np.quantile(learned_s[s], _QUANTILES) for s in _by(stage[~trips.held_out])])

    stages, usual = _by(stage[rows]), usual_s[stage[rows]]
    corrections_s, surprises_s = answers[:, ARRIVAL] * unit_s - usual, remaining_s - usual[:, 1]
    trusts_place = np.array([_trust(answers[s, PLACE], targets[s, :2]) for s in stages])
    trusts_arrival = np.array([_trust(corrections_s[s, 1:2], surprises_s[s, None]) for s in stages])
    ratios = remaining_s[:, None] / (usual + corrections_s * trusts_arrival[stage[rows], None])
    factors = [
        [np.quantile(ratios[s, 0], _QUANTILES[0]), 1, np.quantile(ratios[s, 2], _QUANTILES[2])]
        for s in stages
    ]
    return Trust(
        stage_starts_s=starts_s,
        trusts_place=trusts_place,
        trusts_arrival=trusts_arrival,
        usual_s=usual_s,
        range_factor=np.array(factors),
        temperature=np.array(_best_temperature(answers[:, ZONES], targets[:, 3].astype(int))),
    )


def _trust(offered: Array, needed: Array) -> float:
    """What share to take of the network's corrections to a baseline: the least whose error is
    within a standard error of the best share's. With few trips, much of a correction is noise."""
    errors = np.array([np.linalg.norm(share * offered - needed, axis=1) for share in _SHARES])
    excess = errors - errors[errors.mean(axis=1).argmin()]
    as_good = excess.mean(axis=1) <= excess.std(axis=1) / np.sqrt(len(needed))
    return _SHARES[int(as_good.argmax())]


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
