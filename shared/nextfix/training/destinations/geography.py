"""Finds a fleet's plane and zones, and counts the places of interest in each zone."""

import numpy as np
from sklearn.cluster import KMeans

from nextfix.geo import distance_m
from nextfix.models.cells import vehicle_keys
from nextfix.models.destinations.calendar import country_of
from nextfix.models.destinations.features import Geography
from nextfix.models.destinations.zones import Plane
from nextfix.table import Array
from nextfix.training.destinations.examples import Finished
from nextfix.training.options import TrainOptions

MAX_ZONES = 256
TRIPS_PER_ZONE = 25
MIN_VEHICLE_TRIPS = 10
MAX_VEHICLES = 20_000
_CLUSTERED_TRIPS = 50_000
_LEAST_UNIT_M = 100.0


def survey(trips: Finished, options: TrainOptions, random: np.random.Generator) -> Geography:
    """`trips` has one row for each."""
    _, lat, lon = trips.end.T
    trip_m = np.median(distance_m(trips.first[:, 0, 1], trips.first[:, 0, 2], lat, lon))
    plane = Plane(float(np.median(lat)), _middle_longitude(lon), max(float(trip_m), _LEAST_UNIT_M))
    ends = random.permutation(plane.project(lat, lon))[:_CLUSTERED_TRIPS]
    zones = min(MAX_ZONES, len(ends) // TRIPS_PER_ZONE + 1, len(np.unique(ends, axis=0)))
    centroids = KMeans(zones, max_iter=30, random_state=options.seed).fit(ends).cluster_centers_

    vehicles, counts = np.unique(vehicle_keys(trips.vehicle), return_counts=True)
    busiest = np.argsort(-counts, kind="stable")[:MAX_VEHICLES]
    timezone = options.timezone or "UTC"
    return Geography(
        plane,
        float(np.median(trips.end[:, 0] - trips.start_ms)) / 1000,
        centroids.astype(np.float32),
        vehicles[busiest[counts[busiest] >= MIN_VEHICLE_TRIPS]],
        timezone,
        country_of(timezone),
    )


def _middle_longitude(lon: Array) -> float:
    """The median, measured from one of them so that it holds across the antimeridian."""
    return float(lon[0] + np.median((lon - lon[0] + 180) % 360 - 180))
