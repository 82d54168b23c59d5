"""What the network is told of a trip: once at its pick-up, and again at each later fix."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nextfix.blocks import Trips
from nextfix.models.cells import KeyIndex, vehicle_keys
from nextfix.models.destinations.calendar import Calendar, DayType
from nextfix.models.destinations.zones import Plane, nearest_zone
from nextfix.settings import EARLIER_TRIPS, TRIP_FIXES
from nextfix.table import Array, Arrays, Table

STOPS = 2 * EARLIER_TRIPS + 1
"""The pick-up, then the earlier drop-offs and pick-ups, newest first."""
TRAIL = 2 * TRIP_FIXES - 1
"""The fixes before the newest, going back, then those from the pick-up on."""


@dataclass(frozen=True, eq=False)
class PickUps(Table):
    """The encoder's input. A stop that there was not is all zeros."""

    where: Array  # (n, STOPS, 7): from the pick-up, on the plane, the hop from the stop before
    when: Array  # (n, STOPS, 5): the age, the time since the stop before, the place in order
    zones: Array  # (n, STOPS) int32, from 1
    labels: Array  # (n, 4) int32: the vehicle (0 if unknown), hour, weekday and day type

    def forget_earlier(self, rows: Array) -> None:
        """Make these rows those of a vehicle's first trip."""
        self.where[rows, 1:] = self.when[rows, 1:] = self.zones[rows, 1:] = 0
        self.where[rows, 0, 5] = self.when[rows, 0, 1] = 0


@dataclass(frozen=True, eq=False)
class Progress(Table):
    """The decoder's input."""

    ends: Array  # (n, 2, 2): where the vehicle is, and where it picked up
    trail: Array  # (n, TRAIL, 7): each fix as seen from the newest, and the move to the next
    state: Array  # (n, 14): how far and how long it has come, where it is, the time of day


@dataclass(frozen=True, eq=False)
class Geography:
    """What was fixed in training about a fleet's place and time."""

    plane: Plane
    unit_s: float
    """A typical trip's duration."""
    centroids: Array
    vehicles: Array
    timezone: str
    country: str

    def arrays(self) -> Arrays:
        plane = np.array([self.plane.lat, self.plane.lon, self.plane.unit_m])
        others = ("unit_s", "centroids", "vehicles", "timezone", "country")
        return {"plane": plane} | {name: np.asarray(getattr(self, name)) for name in others}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(
            Plane(*arrays["plane"].tolist()),
            float(arrays["unit_s"]),
            arrays["centroids"],
            arrays["vehicles"],
            str(arrays["timezone"]),
            str(arrays["country"]),
        )

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(self.timezone, self.country)

    @cached_property
    def _vehicle_index(self) -> KeyIndex:
        return KeyIndex(self.vehicles)

    def pick_ups(self, trips: Trips) -> PickUps:
        earlier = trips.earlier[:, :, ::-1].reshape(len(trips), STOPS - 1, 3)
        stops = np.concatenate([trips.first[:, :1], earlier], axis=1)
        places, ages = self._seen_from(stops, trips.start_ms)
        known = ~np.isnan(ages)
        hops = np.diff(places, axis=1, append=np.float32(np.nan))
        waits = np.diff(ages, axis=1, append=np.float32(np.nan))
        offsets = places - places[:, :1]
        where = _columns(*squashed(offsets), *squashed(places)[:2], squashed(hops)[2], known)
        order = np.arange(STOPS) * known
        spans = np.log1p(np.abs(ages)) / 2, np.log1p(4 * np.abs(waits)) / 2
        when = _columns(*spans, order / STOPS, order % 2, known)
        hour, weekday, day_type = self.calendar.read(trips.start_ms)
        vehicle = self._vehicle_index.rows(vehicle_keys(trips.vehicle))
        labels = np.column_stack([vehicle, hour, weekday, day_type]).astype(np.int32)
        return PickUps(where, when, (nearest_zone(places, self.centroids) + 1) * known, labels)

    def progress(self, trips: Trips) -> Progress:
        places, ages = self._seen_from(np.concatenate([trips.last, trips.first], 1), trips.time_ms)
        here, pick_up, elapsed = places[:, 0], places[:, TRIP_FIXES], ages[:, TRIP_FIXES]
        spans = np.diff(ages, axis=1)
        # Speeds are in typical trips' lengths per typical duration, whichever way the list runs.
        velocity = -np.diff(places, axis=1) / np.where(spans == 0, np.inf, spans)[..., None]
        trail = _columns(
            *squashed(4 * (places[:, 1:] - here[:, None]))[:2],
            *squashed(velocity),
            np.log1p(4 * np.abs(ages[:, 1:])),
            ages[:, 1:] <= elapsed[:, None],
        )
        hour, _, day_type = self.calendar.read(trips.time_ms)
        turn = (hour * (np.pi / 12)).astype(np.float32)
        travelled = trips.travelled_m / np.float32(self.plane.unit_m)
        state = _columns(
            *squashed(2 * (here - pick_up)),
            *squashed(here),
            np.log1p(2 * np.abs(elapsed)),
            np.log1p(2 * travelled),
            elapsed == 0,
            np.sin(turn),
            np.cos(turn),
            np.sin(2 * turn),
            np.cos(2 * turn),
            (day_type == DayType.WEEKEND) | (day_type == DayType.HOLIDAY),
        )
        return Progress(np.stack([here, pick_up], axis=1), trail, state)

    def _seen_from(self, points: Array, time_ms: Array) -> tuple[Array, Array]:
        """Places on the plane, and ages in typical durations."""
        places = self.plane.project(points[..., 1], points[..., 2])
        ages = (time_ms[:, None] - points[..., 0]) / (1000 * self.unit_s)
        return places.astype(np.float32), ages.astype(np.float32)


def squashed(vectors: Array) -> tuple[Array, Array, Array]:
    """East, north and length, of vectors shrunk to the logarithm of their length."""
    east, north = vectors[..., 0], vectors[..., 1]
    length = np.sqrt(east * east + north * north + 1e-12)
    shrunk = np.log1p(length)
    return east * (shrunk / length), north * (shrunk / length), shrunk


def _columns(*columns: Array) -> Array:
    """Side by side, with zero for what is unknown."""
    stacked = np.stack(columns, axis=-1, dtype=np.float32)
    stacked[np.isnan(stacked)] = 0
    return stacked
