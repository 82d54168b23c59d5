"""Tables with one trip a row, as pings: occupied at the pick-up and on the way, then vacant."""

from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from nextfix.blocks import Pings
from nextfix.reasons import Reason
from nextfix.sources.times import TimeParser
from nextfix.sources.values import RawPings, to_pings
from nextfix.table import Array

_decode_polyline = msgspec.json.Decoder(list[tuple[float, float]]).decode


def trip_end_pings(raw: RawPings, times: TimeParser) -> Pings:
    def ends(prefix: str, occupied: int) -> Pings:
        fields = {name: raw.fields[prefix + name] for name in ("time", "lat", "lon")}
        fields["vehicle"] = raw.fields["vehicle"]
        pings = to_pings(replace(raw, fields=fields), times, "m/s")
        pings.occupied[:] = occupied
        return pings

    pickups, dropoffs = ends("pickup_", 1), ends("dropoff_", 0)
    is_timed = (pickups.reason == Reason.ACCEPTED) & (dropoffs.reason == Reason.ACCEPTED)
    backwards = is_timed & (dropoffs.time_ms < pickups.time_ms)
    pickups.reason[backwards] = dropoffs.reason[backwards] = Reason.BAD_TIME
    # A meter may start one trip at the very time that the last one ended, above all if it keeps
    # whole minutes. A vehicle has one fix at a time, so that pick-up moves a little later.
    lasts_ms = dropoffs.time_ms - pickups.time_ms
    delay_ms = np.where((pickups.time_ms % 60_000 == 0) & (lasts_ms >= 60_000), 30_000, 1000)
    pickups.time_ms[:] += delay_ms * (_follows_a_dropoff(pickups, dropoffs) & (lasts_ms > 1000))
    interleaved = np.arange(2 * len(pickups)).reshape(2, -1).T.ravel()
    return Pings.concat([pickups, dropoffs])[interleaved]


def _follows_a_dropoff(pickups: Pings, dropoffs: Pings) -> Array:
    ended = set(zip(dropoffs.vehicle.tolist(), dropoffs.time_ms.tolist(), strict=True))
    starts = zip(pickups.vehicle.tolist(), pickups.time_ms.tolist(), strict=True)
    return np.fromiter(map(ended.__contains__, starts), bool, len(pickups))


def polyline_pings(raw: RawPings, times: TimeParser, interval_s: float) -> Pings:
    """A trip's time is that of its first point. Points are [longitude, latitude]."""
    somewhere = pl.Series(np.zeros(len(raw.fault)))
    trips = to_pings(
        replace(raw, fields={**raw.fields, "lat": somewhere, "lon": somewhere}), times, "m/s"
    )
    lines = []
    for row, polyline in enumerate(raw.fields["polyline"].to_list()):
        points = _points(polyline)
        if isinstance(points, Reason):
            trips.reason[row] = trips.reason[row] or points
            points = [(np.nan, np.nan)]
        lines.append(np.array(points))

    lengths = np.array([len(line) for line in lines])
    ends = lengths.cumsum()
    pings = trips[np.repeat(np.arange(len(trips)), lengths)]
    along = np.arange(len(pings)) - np.repeat(ends - lengths, lengths)
    pings.time_ms[:] += np.round(along * interval_s * 1000).astype(np.int64)
    pings.lon[:], pings.lat[:] = np.concatenate(lines).T
    pings.occupied[:] = 1
    pings.occupied[ends - 1] = 0
    return pings


def _points(polyline: object) -> list[tuple[float, float]] | Reason:
    try:
        if isinstance(polyline, str):
            return _decode_polyline(polyline.strip() or "[]") or Reason.NO_POSITION
        return msgspec.convert(polyline or [], list[tuple[float, float]]) or Reason.NO_POSITION
    except msgspec.MsgspecError:
        return Reason.BAD_POSITION
