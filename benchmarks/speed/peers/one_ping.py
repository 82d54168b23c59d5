"""nextfix's compiled track logic for one ping at a time, at the least cost that a call can have."""

import numba
import numpy as np

from nextfix.blocks import Block, Pings
from nextfix.settings import TrackSettings
from nextfix.stages.resample import _MARKS, _assemble, _follow
from nextfix.stages.track import TRACK
from nextfix.stages.trips import ARRIVAL_ROW, TRIP_ROW
from nextfix.stages.window import WINDOW_ROW
from nextfix.table import Array

_OUTCOME = np.dtype(
    [
        ("point", "f8", (1, 3)),
        ("occupied", "i1", 1),
        ("reason", "u1", 1),
        ("marks", _MARKS, 1),
        ("window", WINDOW_ROW, 1),
        ("trip", TRIP_ROW, 1),
        ("arrival", ARRIVAL_ROW, 1),
    ],
    align=True,
)
_NEW_TRACK = bytes(TRACK.itemsize)
_TRACK_BYTES = TRACK.itemsize


class OnePing:
    def __init__(self, settings: TrackSettings) -> None:
        self._step_s = settings.step_s
        spans_ms = settings.step_s * 1000, settings.silence_s * 1000, settings.stop_s * 1000
        self._scratch = np.zeros(TRACK.itemsize + _OUTCOME.itemsize, np.uint8)
        self._track, self._outcome = (part.data for part in np.split(self._scratch, [_TRACK_BYTES]))

        @numba.njit("void(uint8[::1], int64, float64, float64, int64)")
        def step(scratch, time_ms, lat, lon, occupied):
            tracks, out = (
                scratch[:_TRACK_BYTES].view(TRACK),
                scratch[_TRACK_BYTES:].view(_OUTCOME)[0],
            )
            out.point[0, 0], out.point[0, 1], out.point[0, 2] = time_ms, lat, lon
            out.occupied[0], out.reason[0] = occupied, 0
            ping = np.zeros(1, np.int32), out.point, out.occupied, out.reason, out.marks
            _follow(tracks, 0, spans_ms, *ping, out.window, out.trip, out.arrival)

        self._step = step

    def follow(
        self, track: bytes | None, time_ms: int, lat: float, lon: float, occupied: int
    ) -> tuple[bytes, bytes]:
        """The track after this ping, and what `block` needs of it."""
        self._track[:] = track or _NEW_TRACK
        self._step(self._scratch, time_ms, lat, lon, occupied)
        return self._track.tobytes(), self._outcome.tobytes()

    def block(self, vehicles: Array, received_ms: Array, outcomes: list[bytes]) -> Block:
        rows = np.frombuffer(b"".join(outcomes), _OUTCOME)
        point, occupied, reasons, marks, window, trip, arrival = (
            rows[n][:, 0] for n in rows.dtype.names
        )
        time_ms, lat, lon = point.T.copy()
        unknown = np.full(len(rows), np.nan, np.float32)
        carried = occupied, unknown, unknown, reasons, np.arange(len(rows)), received_ms
        pings = Pings(vehicles, time_ms.astype(np.int64), lat, lon, *carried)
        marked = (
            found[marks[mark] & (reasons == 0)]
            for found, mark in (
                (window, "has_window"),
                (trip, "has_trip"),
                (arrival, "has_arrival"),
            )
        )
        return _assemble(self._step_s, pings, reasons, marks, *marked)
