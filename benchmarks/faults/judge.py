"""Compares what a subscriber saw with what `nextfix predict` makes of the same pings."""

import io
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from confluent_kafka import Message

from benchmarks.faults.clients import KeyValue
from benchmarks.faults.process import NEXTFIX
from nextfix.geo import distance_m

SAME_PLACE_M = 0.5
SAME_RADIUS_M = 1.5  # records round it up to whole metres

_POINT = {"time": pl.String, "lat": pl.Float64, "lon": pl.Float64, "radius_m": pl.Float64}
_RECORD = {"vehicle": pl.String, "as_of": pl.String, "path": pl.List(pl.Struct(_POINT))}
_PREDICTION = ["vehicle", "as_of"]


@dataclass(frozen=True)
class Verdict:
    """Counts of predictions."""

    expected: int
    missing: int = 0
    doubled: int = 0
    unexpected: int = 0
    different: int = 0
    out_of_order: int = 0

    @property
    def is_exact(self) -> bool:
        return self.expected > 0 and self == Verdict(self.expected)


def predict_offline(records: Sequence[KeyValue], folder: Path, model: str) -> pl.DataFrame:
    pings = folder / "pings.jsonl"
    pings.write_bytes(b"".join(value + b"\n" for _, value in records if value))
    command = [*NEXTFIX, "predict", model, str(pings), "--out", str(folder / "offline")]
    subprocess.run(command, check=True, capture_output=True)
    return pl.read_parquet(folder / "offline" / "positions.parquet")


def judge(messages: Sequence[Message], expected: pl.DataFrame) -> Verdict:
    lines = io.BytesIO(b"\n".join(message.value() or b"" for message in messages))
    seen = pl.read_ndjson(lines, schema=_RECORD) if messages else pl.DataFrame(schema=_RECORD)
    seen = seen.with_columns(_utc("as_of"))
    distinct = seen.unique(_PREDICTION, maintain_order=True)
    wanted = expected.select(_PREDICTION).unique()

    points = distinct.explode("path").unnest("path").with_columns(_utc("time"))
    shared = expected.join(distinct.select(_PREDICTION), on=_PREDICTION)
    pairs = shared.join(points, on=[*_PREDICTION, "time"], how="left", suffix="_seen")
    places = [pairs[name].to_numpy() for name in ("lat", "lon", "lat_seen", "lon_seen")]
    radius_gap_m = (pairs["radius_m"] - pairs["radius_m_seen"]).abs().to_numpy()
    same = (distance_m(*places) <= SAME_PLACE_M) & (radius_gap_m <= SAME_RADIUS_M)

    # The pings are in time order, so each vehicle's predictions must be too.
    backwards = pl.col("as_of") < pl.col("as_of").shift().over("vehicle")
    return Verdict(
        expected=len(wanted),
        missing=len(wanted.join(distinct, on=_PREDICTION, how="anti")),
        doubled=len(seen) - len(distinct),
        unexpected=len(distinct.join(wanted, on=_PREDICTION, how="anti")),
        different=len(pairs.filter(~same).unique(_PREDICTION)),
        out_of_order=len(distinct.filter(backwards)),
    )


def _utc(name: str) -> pl.Expr:
    return pl.col(name).str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_unit="ms", time_zone="UTC")
