"""The destination model as the predictor calls it."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from nextfix.blocks import Destinations, Trips
from nextfix.models.area import Area
from nextfix.models.backend import Compiled, Tensor, keras, set_weights
from nextfix.models.destinations.candidates import Candidates
from nextfix.models.destinations.encodings import Encodings
from nextfix.models.destinations.features import Geography
from nextfix.models.destinations.network import ARRIVAL, PLACE, ZONES, build
from nextfix.models.destinations.precedents import Precedents
from nextfix.settings import CANDIDATES, EARLIER_TRIPS, TRIP_FIXES
from nextfix.table import Array, Arrays

_ROWS_AT_ONCE = {"cpu": 2048, "gpu": 16_384}


@dataclass(frozen=True, eq=False)
class Trust:
    """What held-out trips have shown of the network. A stage is a span of time since pick-up."""

    stage_starts_s: Array
    trusts_place: Array  # for each stage: from 0 for staying put, to 1 for the network's place
    trusts_arrival: Array  # the same, from the usual time to the network's
    usual_s: Array  # (stages, 3): the least, median and most time that remained in training
    range_factor: Array  # (stages, 3): what stretches its range to hold nine arrivals in ten
    temperature: Array  # of the zones' probabilities

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(**{field.name: arrays[field.name] for field in fields(cls)})

    def stages(self, trips: Trips) -> Array:
        elapsed_s = (trips.time_ms - trips.start_ms) / 1000
        stages: Array = self.stage_starts_s[1:].searchsorted(elapsed_s, side="right")
        return stages


class DestinationTransformer:
    def __init__(self, arrays: Arrays, device: str) -> None:
        self._geography = geography = Geography.from_arrays(arrays)
        self._trust = Trust.from_arrays(arrays)
        self._area = Area(arrays["area_cells"], float(arrays["area_cell_m"]))
        self._precedents = Precedents(arrays["keys"], arrays["averages"])
        self._candidates = Candidates(
            *geography.plane.degrees(geography.centroids), arrays["shares"]
        )
        self._rows_at_once = _ROWS_AT_ONCE[device]

        network = build(geography, arrays["interests"], self._precedents.width)
        set_weights(network.whole, arrays)

        def decode(*columns: Tensor) -> Tensor:
            answers = network.decoder(list(columns))
            zones = keras.ops.softmax(answers[:, ZONES] / float(self._trust.temperature))
            return keras.ops.concatenate([answers[:, : ZONES.start], zones], axis=-1)

        encode = Compiled(lambda *c: network.encoder(list(c)), _blank(network.encoder), device)
        self._decode = Compiled(decode, _blank(network.decoder), device)
        self._encodings = Encodings(
            lambda trips: encode(*geography.pick_ups(trips).columns().values()),
            network.encoder.output.shape[1:],
        )
        self._ask_network(_some_trip(geography))  # so that Numba has compiled before the first ping

    def predict(self, trips: Trips) -> Destinations:
        """Where the network knows nothing, a trip ends where it is, after the usual time."""
        plane, trust, stage = self._geography.plane, self._trust, self._trust.stages(trips)
        lat, lon, remaining_s = trips.lat.copy(), trips.lon.copy(), trust.usual_s[stage]
        candidates = np.zeros((len(trips), CANDIDATES, 3))
        inside = np.flatnonzero(self._area.contains(trips.lat, trips.lon))
        for start in range(0, len(inside), self._rows_at_once):
            rows = inside[start : start + self._rows_at_once]
            offsets, times_s, candidates[rows] = self._ask_network(trips[rows])
            offsets = offsets * trust.trusts_place[stage[rows], None]
            lat[rows], lon[rows] = plane.degrees(plane.project(lat[rows], lon[rows]) + offsets)
            remaining_s[rows] += (times_s - remaining_s[rows]) * trust.trusts_arrival[
                stage[rows], None
            ]
            remaining_s[rows] *= trust.range_factor[stage[rows]]
        remaining_s[:, 0], remaining_s[:, 2] = remaining_s[:, :2].min(1), remaining_s[:, 1:].max(1)
        arrival_ms = trips.time_ms[:, None] + 1000 * np.ceil(remaining_s).astype(np.int64)
        return Destinations(lat, lon, arrival_ms, candidates)

    def _ask_network(self, trips: Trips) -> tuple[Array, Array, Array]:
        """Offsets on the plane, the three times that remain, and candidates."""
        progress = self._geography.progress(trips)
        answers = self._decode(
            self._encodings.of(trips),
            *progress.columns().values(),
            self._precedents.look_up(progress),
        )
        if not np.isfinite(answers[:, : ZONES.start]).all():
            raise FloatingPointError
        times_s = answers[:, ARRIVAL] * self._geography.unit_s
        return answers[:, PLACE], times_s, self._candidates.choose(answers[:, ZONES])


def _blank(network: Tensor) -> list[Array]:
    return [np.zeros((1, *column.shape[1:]), column.dtype) for column in network.inputs]


def _some_trip(geography: Geography) -> Trips:
    point = np.array([0, geography.plane.lat, geography.plane.lon])
    fixes, earlier = np.tile(point, (1, TRIP_FIXES, 1)), np.tile(point, (1, EARLIER_TRIPS, 2, 1))
    epoch, vehicle = np.zeros(1, np.int64), np.array([""], object)
    return Trips(vehicle, epoch, point[1:2], point[2:], epoch, fixes, fixes, earlier, np.zeros(1))
