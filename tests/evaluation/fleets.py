"""Small fleets whose errors can be worked out by hand, and models that need no training."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

import nextfix
from nextfix.blocks import Destinations
from nextfix.geo import displace
from nextfix.models.dead_reckoning import DeadReckoning
from nextfix.settings import CANDIDATES

START_MS = 1_772_352_000_000


def drive(vehicle, east_m, north_m=0.0, origin=(48.0, 11.0), start_ms=START_MS):
    """A frame with a ping at each of these offsets, 10 s apart and on the grid."""
    east_m, north_m = np.broadcast_arrays(np.asarray(east_m, float), north_m)
    lat, lon = displace(np.float64(origin[0]), np.float64(origin[1]), east_m, north_m)
    time = pl.Series(start_ms + 10_000 * np.arange(len(lat))).cast(pl.Datetime("ms", "UTC"))
    return pl.DataFrame({"vehicle": vehicle, "time": time, "lat": lat, "lon": lon})


def steady(vehicle="east", pings=60, **where):
    """East at 10 m/s."""
    return drive(vehicle, 100 * np.arange(pings), **where)


def as_frame(pings):
    return pl.DataFrame(
        {
            "vehicle": pings.vehicle.tolist(),
            "time": pl.Series(pings.time_ms).cast(pl.Datetime("ms", "UTC")),
            "lat": pings.lat,
            "lon": pings.lon,
            "occupied": pings.occupied == 1,
        }
    )


@dataclass
class _Askew:
    north_m: float
    radius_m: float

    def forecast(self, windows, clusters):
        forecast = DeadReckoning(10).forecast(windows)
        forecast.offsets[..., 1] += self.north_m
        forecast.radius_m[:] = self.radius_m
        return forecast


class _EndsHereAndNow:
    def predict(self, trips):
        arrival_ms = trips.time_ms[:, None] + np.array([0, 0, 3_600_000])
        return Destinations(trips.lat, trips.lon, arrival_ms, np.zeros((len(trips), CANDIDATES, 3)))


def askew(name, north_m, radius_m=40, destinations=False):
    """Dead reckoning, but always so far to the north."""
    model = nextfix.load("dead-reckoning")
    return replace(
        model,
        name=name,
        router=replace(model.router, model=name),
        positions=_Askew(north_m, radius_m),
        destinations=_EndsHereAndNow() if destinations else None,
    )
