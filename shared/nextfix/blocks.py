"""What travels down the pipeline.

Unless a column says otherwise: vehicles are object arrays of `str`, times are int64 epoch
milliseconds, `lat` and `lon` are float64 degrees, and an *offset* is float32 metres (east, north)
from the row's own `lat` and `lon`.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from nextfix.settings import CANDIDATES
from nextfix.table import Array, Table

NOT_RECEIVED = np.iinfo(np.int64).max
"""`received_ms` of a ping that came from a file."""
UNKNOWN = -1
"""`occupied` where the feed does not say, and `cluster` where the model has none."""


@dataclass(frozen=True, eq=False)
class Located(Table):
    """Rows that each say where a vehicle was at some time."""

    vehicle: Array
    time_ms: Array
    lat: Array
    lon: Array

    def points(self) -> Array:
        """(n, 3) float64 epoch ms, lat and lon."""
        return np.column_stack([self.time_ms, self.lat, self.lon])


@dataclass(frozen=True, eq=False)
class Pings(Located):
    """Decoded input, good or bad. A missing vehicle is "" and a missing number is NaN."""

    occupied: Array  # int8: 1, 0 or UNKNOWN
    speed: Array  # float32 m/s
    heading: Array  # float32 degrees clockwise from north
    reason: Array  # uint8 Reason; ACCEPTED where decoding found no fault
    source_offset: Array  # int64: the Kafka record's offset, or the row's number in its file
    received_ms: Array  # the Kafka record's timestamp

    @classmethod
    def empty(cls) -> "Pings":
        types = (object, "i8", "f8", "f8", "i1", "f4", "f4", "u1", "i8", "i8")
        return cls(*(np.empty(0, kind) for kind in types))


@dataclass(frozen=True, eq=False)
class Rejects(Table):
    vehicle: Array
    reason: Array
    source_offset: Array


@dataclass(frozen=True, eq=False)
class Fixes(Located):
    """Accepted pings. Each of the last three masks marks the fixes that gave a row of a table."""

    occupied: Array
    speed: Array
    heading: Array
    source_offset: Array
    received_ms: Array
    follows_on: Array  # bool: the vehicle can have come here from its previous fix
    has_window: Array
    has_trip: Array
    has_arrival: Array


@dataclass(frozen=True, eq=False)
class Windows(Located):
    """All that is known of a vehicle at its first fix in a grid slot."""

    grid: Array  # (n, GRID_POINTS, 2) offsets, newest first; the track's start pads the end
    grid_known: Array  # int8: how many of those are real
    recent: Array  # (n, RECENT_FIXES - 1, 3): earlier fixes' offset and age in s, newest first
    velocity: Array  # (n, 2) float32 m/s over at least half a step: what dead reckoning extends
    velocity_span_s: Array  # float32: the time that it was measured over; 0 where unknown
    haunts: Array  # (n, 3, 2) offsets of the mean position over the last 10, 40 and 160 steps
    still_s: Array  # float32: how long the vehicle has stood here
    leg: Array  # (n, 3): offset and age in s of the last pick-up or drop-off
    occupied: Array
    speed: Array
    heading: Array


@dataclass(frozen=True, eq=False)
class Trips(Located):
    """Trips under way, at the fixes where a destination is due.

    Points are float64 (epoch ms, lat, lon), and NaN where there are fewer than there is room for.
    """

    start_ms: Array
    first: Array  # (n, TRIP_FIXES, 3) points from the pick-up on
    last: Array  # (n, TRIP_FIXES, 3) points from the newest fix back, past the pick-up
    earlier: Array  # (n, EARLIER_TRIPS, 2, 3) pick-up and drop-off points, newest trip first
    travelled_m: Array  # float32


@dataclass(frozen=True, eq=False)
class Arrivals(Located):
    """Where and when trips ended."""

    start_ms: Array
    seen_whole: Array  # bool: the vehicle did not fall silent between two fixes on the way


class Fallback(IntEnum):
    """Why dead reckoning answered in a trained model's place."""

    NONE = 0
    OUTSIDE_AREA = 1
    UNFAMILIAR_MOTION = 2
    MODEL_FAILED = 3
    SWAPPED_COORDINATES = 4  # outside the area, but inside it with latitude and longitude swapped
    NO_GAIN = 5  # in training, the model did not beat dead reckoning on held-out data


@dataclass(frozen=True, eq=False)
class Forecast(Table):
    """A model's answer to each window, at the grid times after it."""

    offsets: Array  # (n, PATH_POINTS, 2)
    radius_m: Array  # (n, PATH_POINTS) float32
    fallback: Array  # uint8 Fallback


@dataclass(frozen=True, eq=False)
class Destinations(Table):
    """A model's answer to each trip."""

    lat: Array
    lon: Array
    arrival_ms: Array  # (n, 3): earliest, expected, latest
    candidates: Array  # (n, CANDIDATES, 3) lat, lon, probability; likeliest first, 0 where unused

    @classmethod
    def empty(cls) -> "Destinations":
        return cls(np.empty(0), np.empty(0), np.empty((0, 3), "i8"), np.empty((0, CANDIDATES, 3)))


@dataclass(frozen=True, eq=False)
class Block:
    """A run of one partition's pings, to which each stage adds its part."""

    # From ingest.
    step_s: int
    fixes: Fixes
    rejects: Rejects
    windows: Windows
    trips: Trips
    arrivals: Arrivals
    forgotten: tuple[str, ...] = ()  # vehicles to erase, once this block's rows are dealt with

    # From the router, and from the predictor too if its model is another.
    model: str = ""
    clusters: Array | None = None  # int32, one per window

    # From the predictor.
    forecast: Forecast | None = None
    destinations: Destinations | None = None
