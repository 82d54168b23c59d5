"""Measures a trained network on real, held-out fixes, and sets its limits and radii by them."""

from dataclasses import replace

import numpy as np

from nextfix.blocks import Block, Forecast, Windows
from nextfix.models.area import Area
from nextfix.models.guard import Calibration, Guarded
from nextfix.models.model import PositionModel
from nextfix.motion import speed_ms
from nextfix.scores import PositionScores
from nextfix.settings import COVERAGE, PATH_POINTS, SCORED_LEADS
from nextfix.stages.score import Scorer
from nextfix.table import Array

LEADS = tuple(range(1, PATH_POINTS + 1))
MIN_CASES = 30
MIN_AREA_CELL_M = 5000.0
_REACHES = (0.0, 0.3, 0.6, 1.0)


def calibrate(network: PositionModel, seen: Windows, held_out: Block) -> Calibration:
    """`seen` is a sample of what the network was trained on. `held_out` is routed."""
    assert held_out.clusters is not None
    speeds = speed_ms(seen)
    # As far as the faster vehicles go in one path.
    cell_m = max(MIN_AREA_CELL_M, float(np.quantile(speeds, 0.9)) * PATH_POINTS * held_out.step_s)
    area = Area.around(seen.lat, seen.lon, cell_m)
    calibration = Calibration(
        area_cells=area.cells,
        area_cell_m=np.array(area.cell_m),
        top_speed_ms=np.array(5 + 1.3 * np.quantile(speeds, 0.999)),
        beats_dead_reckoning=np.array(True),
        parked_reach=np.ones(PATH_POINTS, np.float32),
        radius_factor=np.ones((2, PATH_POINTS), np.float32),
    )
    remembered = _Remembered(network.forecast(held_out.windows, held_out.clusters))

    def scores_with(**changes: Array) -> PositionScores:
        assert held_out.clusters is not None
        guarded = Guarded(remembered, replace(calibration, **changes), held_out.step_s)
        forecast = guarded.forecast(held_out.windows, held_out.clusters)
        scores = Scorer(held_out.step_s, LEADS).score(replace(held_out, forecast=forecast))
        return scores.positions[scores.positions.model != 0]

    by_reach = [scores_with(parked_reach=np.full(PATH_POINTS, r, np.float32)) for r in _REACHES]
    calibration = replace(calibration, parked_reach=_best_reach(by_reach))
    for _ in range(2):  # A fix lies between two points, so each factor also moves its neighbour's.
        scores = scores_with()
        factor = [_radius_factors(scores[scores.moving == moving]) for moving in (False, True)]
        calibration = replace(calibration, radius_factor=calibration.radius_factor * factor)
    return replace(calibration, beats_dead_reckoning=np.array(_beats_dead_reckoning(scores)))


class _Remembered:
    """One forecast given again and again, so that the network runs only once."""

    def __init__(self, forecast: Forecast) -> None:
        self._forecast = forecast

    def forecast(self, windows: Windows, clusters: Array) -> Forecast:
        return self._forecast[np.arange(len(windows))]


def _best_reach(by_reach: list[PositionScores]) -> Array:
    """For each point, how far to trust that a parked vehicle will leave: only for a clear gain."""
    reach = np.zeros(PATH_POINTS, np.float32)
    parked = ~by_reach[0].moving
    for point, lead in enumerate(LEADS):
        errors = [scores.error_m[parked & (scores.lead == lead)] for scores in by_reach]
        best = int(np.argmin([error.sum() for error in errors]))
        if _is_clearly_positive(errors[0] - errors[best]):
            reach[point] = _REACHES[best]
    return reach


def _radius_factors(scores: PositionScores) -> Array:
    """What stretches each lead's radii to hold their share of the fixes."""
    ratios = scores.error_m / np.maximum(scores.radius_m, 0.01)
    leads = [lead for lead in LEADS if (scores.lead == lead).sum() >= MIN_CASES]
    if not leads:
        return np.ones(PATH_POINTS, np.float32)
    factors = [np.quantile(ratios[scores.lead == lead], COVERAGE) for lead in leads]
    return np.array(np.interp(LEADS, leads, factors).clip(0.25, 4), np.float32)


def _beats_dead_reckoning(scores: PositionScores) -> bool:
    """On moving vehicles: clearly overall, and with no loss at any lead that is reported."""
    scores = scores[scores.moving & np.isin(scores.lead, SCORED_LEADS)]
    gain = scores.dead_reckoning_m - scores.error_m
    no_loss = all(gain[scores.lead == lead].sum() >= 0 for lead in SCORED_LEADS)
    return no_loss and _is_clearly_positive(gain)


def _is_clearly_positive(gains: Array) -> bool:
    """By three standard errors rather than two, as a vehicle's cases are not independent."""
    return len(gains) >= MIN_CASES and bool(gains.mean() > 3 * gains.std() / np.sqrt(len(gains)))
