"""Vehicles as JSON. Predictions and destinations have the fields of the public records."""

from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from nextfix.blocks import UNKNOWN, Fallback
from nextfix.geo import displace
from nextfix.paths import path_times_ms
from nextfix.reasons import Reason
from nextfix.settings import DEAD_RECKONING
from nextfix.stages.trips import DESTINATION_EVERY_MS
from nextfix.table import Array
from nextfix_services.monitor.fleet import KEPT_POINTS, Fleet
from nextfix_services.monitor.outlook import Outlook, Positions

Json = dict[str, Any]
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def iso(time_ms: float) -> str:
    moment = EPOCH + timedelta(milliseconds=int(time_ms))
    digits = "milliseconds" if moment.microsecond else "seconds"
    return moment.isoformat(timespec=digits).replace("+00:00", "Z")


def degrees(values: Array) -> Any:
    return values.round(6).tolist()


def newest_prediction(outlook: Outlook, slot: int) -> Json:
    fleet, newest = outlook.fleet, outlook.fleet.newest[slot]
    live = outlook.is_live(np.array(slot))
    return {
        "vehicle": fleet.vehicle[slot],
        "status": "predicted" if live else "silent",
        **_fix(newest),
        "model": DEAD_RECKONING if newest["fallback"] else fleet.model[slot],
        "cluster": None if newest["cluster"] == UNKNOWN else int(newest["cluster"]),
        "path": _path(newest, fleet.step_s, slice(None)),
        "fallback": Fallback(newest["fallback"]).name.lower() if newest["fallback"] else None,
        "destination": _destination(fleet, slot),
        "silent_since": None if live else iso(newest["time_ms"]),
        "last_rejected": last_rejection(fleet, slot),
    }


def last_rejection(fleet: Fleet, slot: int) -> Json | None:
    state = fleet.state[slot]
    if not state["rejected_at"]:
        return None
    return {"reason": Reason(state["reason"]).label, "at": iso(state["rejected_at"] * 1000)}


def recent_track(fleet: Fleet, slot: int) -> list[Json]:
    """Oldest first, each fix with some points of the path that was predicted from it."""
    earlier, on_track = fleet.history(np.array([slot]))
    return [
        _fix(row) | {"path": _path(row, fleet.step_s, KEPT_POINTS)} for row in earlier[on_track]
    ]


def located(outlook: Outlook, positions: Positions) -> list[Json]:
    fleet = outlook.fleet
    columns = zip(
        fleet.vehicle[positions.slot],
        map(iso, fleet.newest["time_ms"][positions.slot].tolist()),
        degrees(positions.lat),
        degrees(positions.lon),
        np.rint(positions.radius_m).astype(int).tolist(),
        strict=True,
    )
    names = ("vehicle", "as_of", "lat", "lon", "radius_m")
    return [dict(zip(names, row, strict=True)) for row in columns]


def features(outlook: Outlook, positions: Positions, as_paths: bool) -> list[Json]:
    rows = located(outlook, positions)
    geometries = [{"type": "Point", "coordinates": [r.pop("lon"), r.pop("lat")]} for r in rows]
    if as_paths:
        geometries = _line_strings(outlook.fleet.newest[positions.slot])
    live = outlook.is_live(positions.slot).tolist()
    return [
        {
            "type": "Feature",
            "geometry": geometry,
            "properties": row | {"status": "predicted" if is_live else "silent"},
        }
        for row, geometry, is_live in zip(rows, geometries, live, strict=True)
    ]


def _line_strings(newest: Array) -> list[Json]:
    offsets = np.pad(newest["offsets"], ((0, 0), (1, 0), (0, 0)))  # the fix comes first
    lat, lon = displace(newest["lat"][:, None], newest["lon"][:, None], *offsets.transpose(2, 0, 1))
    lon = np.unwrap(lon, period=360)  # or a path across 180 would be drawn around the world
    lines = degrees(np.stack([lon, lat], axis=-1))
    return [{"type": "LineString", "coordinates": line} for line in lines]


def _fix(row: Any) -> Json:
    return {"as_of": iso(row["time_ms"]), "lat": float(row["lat"]), "lon": float(row["lon"])}


def _path(row: Any, step_s: int, points: slice | Array) -> list[Json]:
    times_ms = path_times_ms(np.array([row["time_ms"]]), step_s)[0, points]
    lat, lon = displace(row["lat"], row["lon"], *row["offsets"].T)
    columns = zip(times_ms, degrees(lat), degrees(lon), np.rint(row["radius_m"]), strict=True)
    return [
        {"time": iso(time_ms), "lat": lat, "lon": lon, "radius_m": int(radius_m)}
        for time_ms, lat, lon, radius_m in columns
    ]


def _destination(fleet: Fleet, slot: int) -> Json | None:
    trip, state = fleet.destination[slot], fleet.state[slot]
    # A trip that went on would have had another destination by now.
    is_current = abs(fleet.newest["time_ms"][slot] - trip["time_ms"]) < max(
        DESTINATION_EVERY_MS, fleet.step_ms
    )
    if not trip["time_ms"] or not is_current or trip["start_ms"] == state["ended_trip_ms"]:
        return None
    earliest, expected, latest = map(iso, trip["arrival_ms"])
    return {
        "as_of": iso(trip["time_ms"]),
        "trip_start": iso(trip["start_ms"]),
        "lat": degrees(trip["lat"]),
        "lon": degrees(trip["lon"]),
        "arrival": expected,
        "arrival_earliest": earliest,
        "arrival_latest": latest,
        "candidates": [
            {"lat": degrees(lat), "lon": degrees(lon), "probability": int(share * 1e4) / 1e4}
            for lat, lon, share in trip["candidates"]
            if share > 0
        ],
    }
