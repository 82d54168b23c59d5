"""The predictor's stage: one batched call for all blocks, with dead reckoning as its net."""

import logging
from dataclasses import replace
from functools import cache

import numpy as np

from nextfix.blocks import Block, Destinations, Fallback, Forecast, Trips, Windows
from nextfix.models.dead_reckoning import DeadReckoning
from nextfix.models.model import Model
from nextfix.stages.route import route
from nextfix.table import Array

log = logging.getLogger(__name__)


def predict(model: Model, blocks: list[Block]) -> list[Block]:
    if not blocks:
        return []
    # A cluster means something only to the model that it was found for.
    blocks = [b if b.model == model.name else route(model.router, [b])[0] for b in blocks]
    windows = Windows.concat([block.windows for block in blocks])
    clusters = np.concatenate([block.clusters for block in blocks if block.clusters is not None])
    forecasts = _forecast(model, windows, clusters).split([len(b.windows) for b in blocks])
    blocks = [replace(b, forecast=f) for b, f in zip(blocks, forecasts, strict=True)]

    destinations = _destinations(model, blocks)
    if destinations is None:
        return blocks
    answers = destinations.split([len(block.trips) for block in blocks])
    return [replace(b, destinations=d) for b, d in zip(blocks, answers, strict=True)]


def _forecast(model: Model, windows: Windows, clusters: Array) -> Forecast:
    """The model's forecast, with dead reckoning's in the rows that it declines or gets wrong."""
    dead_reckoning = DeadReckoning(model.settings.step_s)
    if not len(windows):
        return dead_reckoning.forecast(windows)
    try:
        forecast = model.positions.forecast(windows, clusters)
    except Exception as error:
        _warn_once(f"model {model.name} raised {type(error).__name__}; dead reckoning answers")
        forecast = dead_reckoning.forecast(windows)
        forecast.fallback[:] = Fallback.MODEL_FAILED
        return forecast

    total = np.einsum("ijk->i", forecast.offsets) + np.einsum("ij->i", forecast.radius_m)
    if not np.isfinite(total).all():
        _warn_once(f"model {model.name} gave values that are not finite; dead reckoning answers")
        forecast.fallback[~np.isfinite(total)] = Fallback.MODEL_FAILED
    declined = np.flatnonzero(forecast.fallback)
    if len(declined):
        stand_in = dead_reckoning.forecast(windows[declined])
        forecast.offsets[declined] = stand_in.offsets
        forecast.radius_m[declined] = stand_in.radius_m
        if (forecast.fallback == Fallback.SWAPPED_COORDINATES).any():
            _warn_once(
                f"some pings are outside the area of model {model.name}, but inside it with "
                "latitude and longitude swapped; dead reckoning answers them"
            )
    return forecast


def _destinations(model: Model, blocks: list[Block]) -> Destinations | None:
    """There is no stand-in for a destination: a batch that fails has none."""
    if model.destinations is None or not any(len(block.trips) for block in blocks):
        return None
    try:
        found = model.destinations.predict(Trips.concat([block.trips for block in blocks]))
    except Exception as error:
        _warn_once(f"model {model.name} raised {type(error).__name__}; destinations are missing")
        return None
    if not np.isfinite(found.lat.sum() + found.lon.sum() + found.candidates.sum()):
        _warn_once(f"model {model.name} gave destinations that are not finite; they are dropped")
        return None
    return found


@cache
def _warn_once(message: str) -> None:
    """Only an error's type is ever logged, as its text may quote positions."""
    log.warning(message)
