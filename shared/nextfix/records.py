"""Blocks as users get them: records for the public topics, and frames for files."""

from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from nextfix.binary import Binary, binary
from nextfix.blocks import UNKNOWN, Block, Destinations, Rejects
from nextfix.path_json import with_paths
from nextfix.paths import path_places, path_times_ms
from nextfix.reasons import Reason
from nextfix.settings import CANDIDATES, DEAD_RECKONING, PATH_POINTS
from nextfix.table import Array

_DEGREE_DECIMALS = 6  # 11 cm
_UTC = pl.Datetime("ms", "UTC")
_LABELS = {reason.value: reason.label for reason in Reason}


class _Head(msgspec.Struct, gc=False):
    """A position's record without its path."""

    vehicle: str
    as_of: str
    lat: float
    lon: float
    model: str
    cluster: int | None


def position_records(block: Block, encoding: str = "json") -> Binary:
    """One for each of `block.windows`."""
    windows, forecast = block.windows, block.forecast
    assert forecast is not None and block.clusters is not None, "the block is not yet predicted"
    if not len(windows):
        return binary([])
    heads = map(
        _Head,
        windows.vehicle.tolist(),
        _iso_times(windows.time_ms),
        windows.lat.tolist(),
        windows.lon.tolist(),
        _answered_by(block.model, forecast.fallback).tolist(),
        np.where(block.clusters == UNKNOWN, np.array(None), block.clusters).tolist(),
    )
    lat, lon = path_places(windows, forecast)
    lines = msgspec.json.Encoder().encode_lines(heads)
    as_json = with_paths(lines, windows.time_ms, block.step_s, lat, lon, forecast.radius_m)
    return _recoded(as_json, encoding)


def destination_records(block: Block, encoding: str = "json") -> Binary:
    """One for each of `block.trips`, or none if the model has no destinations."""
    if block.destinations is None or not len(block.trips):
        return binary([])
    return _encode(pl.DataFrame(_destination_fields(block, _iso_times)), encoding)


def reject_records(rejects: Rejects, partition: int, encoding: str = "json") -> Binary:
    if not len(rejects):
        return binary([])
    frame = rejects_frame(rejects).select(
        "reason", "vehicle", partition=pl.lit(partition), offset="row"
    )
    return _encode(frame, encoding)


def positions_frame(block: Block) -> pl.DataFrame:
    """One row for each point of each path."""
    windows, forecast = block.windows, block.forecast
    assert forecast is not None, "the block is not yet predicted"
    lat, lon = path_places(windows, forecast)
    owner = np.repeat(np.arange(len(windows), dtype=np.uint32), PATH_POINTS)
    return pl.DataFrame(
        {
            "vehicle": _text(windows.vehicle).gather(owner),
            "as_of": _timestamps(np.repeat(windows.time_ms, PATH_POINTS)),
            "time": _timestamps(path_times_ms(windows.time_ms, block.step_s).ravel()),
            "lat": lat.ravel(),
            "lon": lon.ravel(),
            "radius_m": forecast.radius_m.ravel(),
            "model": _text(_answered_by(block.model, forecast.fallback)).gather(owner),
        }
    )


def destinations_frame(block: Block) -> pl.DataFrame:
    return pl.DataFrame(_destination_fields(block, _timestamps))


def rejects_frame(rejects: Rejects) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "reason": pl.Series(rejects.reason).replace_strict(_LABELS, return_dtype=pl.String),
            "vehicle": _text(rejects.vehicle).replace("", None),
            "row": rejects.source_offset,
        }
    )


def _destination_fields(block: Block, as_time: Callable[[Array], object]) -> dict[str, Any]:
    trips, found = block.trips, block.destinations
    if found is None:
        trips, found = trips[:0], Destinations.empty()
    places = found.candidates.reshape(-1, 3).astype(np.float64)
    candidates = pl.DataFrame(
        {
            "lat": places[:, 0].round(_DEGREE_DECIMALS),
            "lon": places[:, 1].round(_DEGREE_DECIMALS),
            "probability": np.floor(places[:, 2] * 10_000) / 10_000,  # never more than 1 in all
        }
    ).to_struct()
    likely = pl.element().struct.field("probability") > 0
    return {
        "vehicle": _text(trips.vehicle),
        "as_of": as_time(trips.time_ms),
        "trip_start": as_time(trips.start_ms),
        "model": pl.repeat(block.model, len(trips), dtype=pl.String, eager=True),
        "lat": found.lat.round(_DEGREE_DECIMALS),
        "lon": found.lon.round(_DEGREE_DECIMALS),
        "arrival": as_time(found.arrival_ms[:, 1]),
        "arrival_earliest": as_time(found.arrival_ms[:, 0]),
        "arrival_latest": as_time(found.arrival_ms[:, 2]),
        "candidates": candidates.reshape((len(trips), CANDIDATES))
        .arr.to_list()
        .list.filter(likely),
    }


def _answered_by(model: str, fallback: Array) -> Array:
    names: Array = np.array([model, DEAD_RECKONING], object)[(fallback != 0).view(np.uint8)]
    return names


def _text(strings: Array) -> pl.Series:
    return pl.Series(strings.tolist(), dtype=pl.String)


def _timestamps(time_ms: Array) -> pl.Series:
    return pl.Series(time_ms).cast(_UTC)


def _iso_times(time_ms: Array) -> list[str]:
    """Formatting is slow, so each distinct time is formatted once."""
    distinct, which = np.unique(time_ms, return_inverse=True)
    spelled = pa.array(distinct, pa.timestamp("ms")).cast(pa.string())  # 2026-03-01 08:00:02.000
    spelled = pc.binary_replace_slice(pc.binary_replace_slice(spelled, 10, 11, "T"), 23, 23, "Z")
    spelled = pc.replace_substring(spelled, ".000", "")
    texts: list[str] = spelled.to_numpy(zero_copy_only=False)[which].tolist()
    return texts


def _json(records: pl.DataFrame) -> Binary:
    return binary(records.to_struct().struct.json_encode())


def _encode(records: pl.DataFrame, encoding: str) -> Binary:
    return _recoded(_json(records), encoding)


def _recoded(as_json: Binary, encoding: str) -> Binary:
    if encoding == "json":
        return as_json
    return binary([msgspec.msgpack.encode(msgspec.json.decode(r)) for r in as_json.to_pylist()])
