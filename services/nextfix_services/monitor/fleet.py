"""What the monitor remembers of each vehicle, in arrays indexed by the vehicle's slot."""

from itertools import repeat

import numpy as np

from nextfix.settings import CANDIDATES, MAX_VEHICLES, PATH_POINTS, SCORED_LEADS
from nextfix.table import Array
from nextfix_services.monitor.report import Events, Paths, Report, TripEnds

MEMORY_S = 24 * 3600
HISTORY_STEPS = 16
SPLIT_MEMORY_S = 600
KEPT_POINTS = np.array(SCORED_LEADS) - 1
"""The points of an earlier path that are kept."""

_FIX = [("time_ms", "i8"), ("lat", "f8"), ("lon", "f8")]
_PATH = [
    *_FIX,
    ("offsets", "f4", (PATH_POINTS, 2)),
    ("radius_m", "f4", (PATH_POINTS,)),
    ("cluster", "i4"),
    ("fallback", "u1"),
]
_EARLIER = [
    *_FIX,
    ("offsets", "f4", (len(KEPT_POINTS), 2)),
    ("radius_m", "f4", (len(KEPT_POINTS),)),
]
_DESTINATION = [
    *_FIX,
    ("start_ms", "i8"),
    ("arrival_ms", "i8", (3,)),
    ("candidates", "f8", (CANDIDATES, 3)),
]
# Fields that end in _at are Unix seconds on the monitor's clock, and 0 for never.
_STATE = [
    ("heard_at", "f8"),
    ("predicted_at", "f8"),
    ("rejected_at", "f8"),
    ("split_at", "f8"),
    ("track_start_ms", "i8"),
    ("ended_trip_ms", "i8"),
    ("partition", "u8"),  # as one bit, like the next
    ("partitions_seen", "u8"),
    ("reason", "u1"),
]


class Fleet:
    """When it is full, the vehicles that were heard longest ago make room.

    The arrays have their full size from the start: the system backs them as they are touched.
    """

    def __init__(self, step_s: int, capacity: int = MAX_VEHICLES) -> None:
        self.step_s, self.step_ms = step_s, step_s * 1000
        self.slots: dict[str, int] = {}
        self.vehicle = np.empty(capacity, object)
        self.model = np.empty(capacity, object)
        self.state = np.zeros(capacity, np.dtype(_STATE, align=True))
        self.newest = np.zeros(capacity, np.dtype(_PATH, align=True))
        self.destination = np.zeros(capacity, _DESTINATION)
        # A ring over grid slots. It needs no cursor, and a repeated report changes nothing.
        self.earlier = np.zeros((HISTORY_STEPS, capacity), _EARLIER)
        self._used = 0
        self._free: list[int] = []

    def add(self, report: Report, now: float) -> None:
        if report.paths is not None:
            self._add_paths(report.paths, report.model, report.partition, now)
        if report.destinations is not None:
            self._add_destinations(report.destinations, now)
        if report.restarts is not None:
            self._note("track_start_ms", report.restarts, now)
        if report.arrivals is not None:
            self._note("ended_trip_ms", report.arrivals, now)
        if report.rejects is not None:
            slots = self._note("reason", report.rejects[report.rejects.vehicle != ""], now)
            self.state["rejected_at"][slots] = now
        if report.forgotten is not None:
            slots = self._find(report.forgotten.vehicle)
            self._drop(np.unique(slots[slots >= 0]))

    def expire(self, now: float) -> None:
        heard_at = self.column("heard_at")
        self._drop(np.flatnonzero((heard_at > 0) & (heard_at < now - MEMORY_S)))

    def column(self, name: str) -> Array:
        """One field of `state`, up to the last slot that was ever used."""
        return self.state[name][: self._used]

    def history(self, slots: Array) -> tuple[Array, Array]:
        """Each vehicle's last grid slots, oldest first, and which hold a fix of its track."""
        newest_step = self.newest["time_ms"][slots, None] // self.step_ms
        steps = newest_step + np.arange(1 - HISTORY_STEPS, 1)
        earlier = self.earlier[steps % HISTORY_STEPS, slots[:, None]]
        since_restart = earlier["time_ms"] >= self.state["track_start_ms"][slots, None]
        return earlier, (earlier["time_ms"] // self.step_ms == steps) & since_restart

    def split_vehicles(self, now: float) -> int:
        return int(np.count_nonzero(self.column("split_at") > now - SPLIT_MEMORY_S))

    def _add_paths(self, paths: Paths, model: str, partition: int, now: float) -> None:
        slots = self._claim(paths.vehicle, now)
        self._check_partition(slots, paths.time_ms, partition, now)
        self.state["predicted_at"][slots] = now
        self.model[slots] = model
        _store(self.newest, slots, paths.columns())
        kept = {
            "offsets": paths.offsets.take(KEPT_POINTS, axis=1),
            "radius_m": paths.radius_m.take(KEPT_POINTS, axis=1),
        }
        cells = paths.time_ms // self.step_ms % HISTORY_STEPS * len(self.state) + slots
        _store(self.earlier.reshape(-1), cells, paths.columns() | kept)

    def _check_partition(self, slots: Array, time_ms: Array, partition: int, now: float) -> None:
        """Added partitions move a vehicle once. To move back, or back in time, is to be split."""
        bit = np.uint64(1 << partition % 64)
        rows = np.flatnonzero(self.state["partition"][slots] != bit)
        if not len(rows):
            return
        moved = slots[rows]
        seen = self.state["partitions_seen"][moved]
        overlaps = (seen != 0) & (time_ms[rows] <= self.newest["time_ms"][moved])
        self.state["split_at"][moved[overlaps | (seen & bit != 0)]] = now
        self.state["partitions_seen"][moved] = seen | bit
        self.state["partition"][moved] = bit

    def _add_destinations(self, destinations: TripEnds, now: float) -> None:
        _store(self.destination, self._claim(destinations.vehicle, now), destinations.columns())

    def _note(self, field: str, events: Events, now: float) -> Array:
        slots = self._claim(events.vehicle, now)
        self.state[field][slots] = events.value
        return slots

    def _find(self, vehicles: Array) -> Array:
        found = map(self.slots.get, vehicles.tolist(), repeat(-1))
        return np.fromiter(found, np.intp, len(vehicles))

    def _claim(self, vehicles: Array, now: float) -> Array:
        slots = self._find(vehicles)
        unknown = slots < 0
        if unknown.any():
            self._admit(list(dict.fromkeys(vehicles[unknown])), keep=slots[~unknown])
            slots = self._find(vehicles)
        self.state["heard_at"][slots] = now
        return slots

    def _admit(self, vehicles: list[str], keep: Array) -> None:
        capacity = len(self.state)
        if (lacking := len(self.slots) + len(vehicles) - capacity) > 0:
            # A hundredth more than is needed, so that the sort is rare.
            may_go = self.column("heard_at") > 0
            may_go[keep] = False
            taken = np.flatnonzero(may_go)
            oldest = taken[np.argsort(self.state["heard_at"][taken])]
            self._drop(oldest[: lacking + capacity // 100])
        slots = [self._free.pop() for _ in range(min(len(self._free), len(vehicles)))]
        first, self._used = self._used, self._used + len(vehicles) - len(slots)
        slots += range(first, self._used)
        self.slots.update(zip(vehicles, slots, strict=True))
        self.vehicle[slots] = vehicles

    def _drop(self, slots: Array) -> None:
        for vehicle in self.vehicle[slots]:
            del self.slots[vehicle]
        self.vehicle[slots] = None
        for array in (self.state, self.newest, self.destination, self.earlier.T):
            array[slots] = 0
        self._free += slots.tolist()


def _store(target: Array, rows: Array, columns: dict[str, Array]) -> None:
    """Of several values for one row, NumPy keeps the last, which is the newest."""
    records = np.empty(len(rows), target.dtype)
    for name in target.dtype.names or ():
        records[name] = columns[name]
    as_bytes = np.dtype((np.void, target.itemsize))  # one copy a row, not one a field
    target.view(as_bytes)[rows] = records.view(as_bytes)
