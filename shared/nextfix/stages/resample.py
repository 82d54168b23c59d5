"""Ingest's stage: accepts or rejects each ping, and puts each vehicle on the time grid."""

import zlib
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from nextfix import wire
from nextfix.blocks import Arrivals, Block, Fixes, Located, Pings, Rejects, Trips, Windows
from nextfix.errors import NextfixError
from nextfix.jit import compiled
from nextfix.prefetch import fetch_ahead
from nextfix.reasons import Reason
from nextfix.settings import MAX_VEHICLES, TrackSettings
from nextfix.stages import plausibility, trips
from nextfix.stages.plausibility import can_be_flown, judge, measure_velocity, reasons_on_sight
from nextfix.stages.slots import NO_SLOT, Slots
from nextfix.stages.track import (
    TRACK,
    Point,
    Track,
    extend,
    point_at,
    put,
    remember_places,
    restart,
)
from nextfix.stages.window import WINDOW_ROW, write_window
from nextfix.table import Array

T = TypeVar("T", bound=Located)

_MARKS = np.dtype([(name, "?") for name in ("follows_on", "has_window", "has_trip", "has_arrival")])


@dataclass(frozen=True)
class Snapshot:
    settings: TrackSettings
    clock_ms: int
    vehicles: Array
    tracks: dict[str, Array]  # by field, so that a later version can add fields


class Resampler:
    """The tracks of one partition. How its pings are cut into blocks changes no result."""

    def __init__(self, settings: TrackSettings, max_vehicles: int | None = MAX_VEHICLES) -> None:
        self.settings = settings
        self._slots = Slots(TRACK, max_vehicles)

    def __len__(self) -> int:
        return len(self._slots)

    def process(self, pings: Pings) -> Block:
        reasons = reasons_on_sight(pings)
        sound = np.flatnonzero(reasons == 0)
        slots = np.full(len(pings), NO_SLOT, np.int32)
        slots[sound] = self._slots.find(pings.vehicle[sound])
        reasons[sound[slots[sound] == NO_SLOT]] = Reason.TOO_MANY_VEHICLES
        self._slots.advance_clock(pings.received_ms)

        marks = np.zeros(len(pings), _MARKS)
        rows = [np.empty(len(pings), t) for t in (WINDOW_ROW, trips.TRIP_ROW, trips.ARRIVAL_ROW)]
        settings = self.settings
        _follow(
            self._slots.records,
            self._slots.clock_ms,
            (settings.step_s * 1000, settings.silence_s * 1000, settings.stop_s * 1000),
            slots,
            pings.points(),
            np.array(pings.occupied, np.int8),
            reasons,
            marks,
            *rows,
        )
        return _assemble(settings.step_s, pings, reasons, marks, *rows)

    def forget(self, vehicles: tuple[str, ...]) -> Block:
        """Erase vehicles, and give the block that tells the later stages to do the same."""
        self._slots.remove(tuple(vehicles))
        return replace(self.process(Pings.empty()), forgotten=tuple(vehicles))

    def evict_idle(self, now_ms: int) -> int:
        """Drop tracks too old to matter. Call it just before a snapshot, so a replay is exact."""
        return self._slots.evict_idle(now_ms, self.settings.idle_s * 1000)

    def snapshot(self) -> bytes:
        records = self._slots.records[: len(self)]
        tracks = {name: records[name] for name in TRACK.names or ()}
        state = Snapshot(self.settings, self._slots.clock_ms, self._slots.vehicles, tracks)
        packed = wire.pack(state)
        return packed + _checksum(packed)

    @classmethod
    def restore(
        cls, data: bytes, settings: TrackSettings, max_vehicles: int | None = MAX_VEHICLES
    ) -> Self:
        packed = data[:-4]
        if _checksum(packed) != data[-4:]:
            raise NextfixError("the snapshot of the tracks is damaged: its checksum is wrong")
        saved = wire.unpack(Snapshot, packed)
        if saved.settings != settings:
            raise NextfixError(f"the tracks were saved with {saved.settings}, not with {settings}")
        resampler = cls(settings, max_vehicles)
        resampler._slots.fill(saved.vehicles, saved.tracks)
        resampler._slots.clock_ms = saved.clock_ms
        return resampler


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


@compiled
def _follow(
    tracks: Array,
    clock_ms: int,
    spans_ms: tuple[int, int, int],
    slots: Array,
    points: Array,
    occupied: Array,
    reasons: Array,
    marks: Array,
    window_rows: Array,
    trip_rows: Array,
    arrival_rows: Array,
) -> None:
    """Take the pings in order. Fills `reasons`, `marks` and the first rows of the last three."""
    step_ms, silence_ms, stop_ms = spans_ms
    windows = asked = arrivals = 0
    for ping in range(len(slots)):
        fetch_ahead(tracks, slots, ping)
        if reasons[ping]:
            continue
        track, fix, mark = tracks[slots[ping]], point_at(points[ping]), marks[ping]
        track.touched_ms = clock_ms
        verdict = judge(track, fix, silence_ms)
        if verdict > 0:
            reasons[ping] = verdict
            continue

        previous = point_at(track.recent[0])
        known = track.fixes > 0
        # After hours, a vehicle is as good as new, which is why evicting it changes nothing.
        is_new = not (known and 0 < fix[0] - previous[0] <= max(trips.TRIPS_APART_MS, silence_ms))
        after_silence = known and fix[0] - previous[0] > silence_ms and can_be_flown(previous, fix)
        mark.follows_on = verdict == plausibility.EXTEND or after_silence
        mark.has_window = not known or int(fix[0]) // step_ms != int(previous[0]) // step_ms
        mark.has_arrival = trips.end_trip(
            track, fix, occupied[ping], stop_ms, silence_ms, arrival_rows[arrivals]
        )
        _accept(track, fix, verdict, is_new, step_ms)
        mark.has_trip = trips.follow_trip(track, fix, occupied[ping], is_new, silence_ms)

        if mark.has_window:
            write_window(track, window_rows[windows], step_ms)
        if mark.has_trip:
            trips.write_trip(track, trip_rows[asked])
        windows += mark.has_window
        asked += mark.has_trip
        arrivals += mark.has_arrival


@compiled
def _accept(track: Track, fix: Point, verdict: int, is_new: bool, step_ms: int) -> None:
    previous = point_at(track.recent[0])
    if is_new:
        trips.forget_trips(track, fix)
        track.haunts.fill(0)
        put(track.still, fix)
    else:
        remember_places(track, previous, fix, step_ms)

    if verdict == plausibility.FOLLOW_RIVAL:
        previous = point_at(track.rival)
        restart(track, previous)
    if verdict in (plausibility.EXTEND, plausibility.FOLLOW_RIVAL):
        extend(track, fix, step_ms)
    else:
        restart(track, fix)
    if verdict != plausibility.RESTART:
        measure_velocity(track.hop_velocity, previous, fix)
    track.rival_run = 0
    if verdict != plausibility.EXTEND:
        track.rival_fixes = 0


def _assemble(
    step_s: int,
    pings: Pings,
    reasons: Array,
    marks: Array,
    window_rows: Array,
    trip_rows: Array,
    arrival_rows: Array,
) -> Block:
    bad = np.flatnonzero(reasons)
    rejects = Rejects(pings.vehicle[bad], reasons[bad], pings.source_offset[bad])
    if len(bad):
        pings, marks = pings[reasons == 0], marks[reasons == 0]
    carried = {name: column for name, column in pings.columns().items() if name != "reason"}
    fixes = Fixes.from_records(marks, **carried)

    def marked(table: type[T], mask: Array, rows: Array, *names: str) -> T:
        chosen = np.flatnonzero(mask)
        return table.from_records(rows[: len(chosen)], **{n: carried[n][chosen] for n in names})

    located = ("vehicle", "time_ms", "lat", "lon")
    return Block(
        step_s,
        fixes,
        rejects,
        marked(Windows, fixes.has_window, window_rows, *located, "speed", "heading"),
        marked(Trips, fixes.has_trip, trip_rows, *located),
        marked(Arrivals, fixes.has_arrival, arrival_rows, "vehicle"),
    )
