"""Holds a trained network to what held-out data has shown it can do."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from nextfix.blocks import Fallback, Forecast, Windows
from nextfix.models.area import Area
from nextfix.models.dead_reckoning import DeadReckoning
from nextfix.models.model import PositionModel
from nextfix.motion import is_moving, shows_no_sign_of_leaving, speed_ms
from nextfix.table import Array, Arrays


@dataclass(frozen=True, eq=False)
class Calibration:
    area_cells: Array
    area_cell_m: Array
    top_speed_ms: Array
    beats_dead_reckoning: Array
    parked_reach: Array  # (PATH_POINTS,): the share of a parked vehicle's offsets that is kept
    radius_factor: Array  # (2, PATH_POINTS), for parked and for moving vehicles

    def arrays(self) -> Arrays:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def area(self) -> Area:
        return Area(self.area_cells, float(self.area_cell_m))


@dataclass(frozen=True)
class Guarded:
    network: PositionModel
    calibration: Calibration
    step_s: int

    def forecast(self, windows: Windows, clusters: Array) -> Forecast:
        """Rows marked as a fallback are for the caller to fill."""
        calibration = self.calibration
        forecast = self.network.forecast(windows, clusters)
        moving = is_moving(windows, self.step_s)
        forecast.radius_m[:] *= calibration.radius_factor[moving.view(np.uint8)]
        forecast.offsets[~moving] *= calibration.parked_reach[:, None]
        forecast.offsets[shows_no_sign_of_leaving(windows, self.step_s)] = 0

        if not calibration.beats_dead_reckoning:
            forecast.fallback[:] = Fallback.NO_GAIN
        forecast.fallback[speed_ms(windows) > calibration.top_speed_ms] = Fallback.UNFAMILIAR_MOTION
        outside = np.flatnonzero(~calibration.area.contains(windows.lat, windows.lon))
        swapped = calibration.area.contains(windows.lon[outside], windows.lat[outside])
        forecast.fallback[outside] = np.where(
            swapped, Fallback.SWAPPED_COORDINATES, Fallback.OUTSIDE_AREA
        )
        return forecast


@dataclass(frozen=True)
class Untrained:
    """Stands in where the data held trips to learn from, but no tracks."""

    step_s: int

    def forecast(self, windows: Windows, clusters: Array) -> Forecast:
        forecast = DeadReckoning(self.step_s).forecast(windows)
        forecast.fallback[:] = Fallback.NO_GAIN
        return forecast
