"""What the scorer tells the monitor about a block. This runs in the worker, on the hot path."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nextfix import wire
from nextfix.blocks import UNKNOWN, Block, Located
from nextfix.scores import Scores
from nextfix.table import Array, Table
from nextfix_services.kafka.outgoing import VALUE_BYTES
from nextfix_services.monitor.totals import totals_of

_ROWS_PER_RECORD = 4000  # a first guess; a record that comes out too large is cut again


@dataclass(frozen=True, eq=False)
class Paths(Located):
    """Windows with their forecast."""

    offsets: Array
    radius_m: Array
    fallback: Array
    cluster: Array


@dataclass(frozen=True, eq=False)
class TripEnds(Table):
    """Trips with their predicted destination."""

    vehicle: Array
    time_ms: Array
    start_ms: Array
    lat: Array
    lon: Array
    arrival_ms: Array
    candidates: Array


@dataclass(frozen=True, eq=False)
class Events(Table):
    vehicle: Array
    value: Array


@dataclass(frozen=True, eq=False)
class Sums(Table):
    """The cells that are not zero in the flat view of the models' totals."""

    cell: Array
    value: Array


@dataclass(frozen=True, eq=False)
class Report:
    """A table with no rows is None, which keeps the reports of a small fleet small."""

    partition: int
    step_s: int
    model: str
    scored_models: tuple[str, ...] = ()
    accepted: int = 0
    sums: Sums | None = None
    paths: Paths | None = None
    destinations: TripEnds | None = None
    restarts: Events | None = None  # the time of a track's first fix
    arrivals: Events | None = None  # the start time of the trip that ended
    rejects: Events | None = None  # the reason
    forgotten: Events | None = None


def report_records(partition: int, block: Block, scores: Scores) -> list[bytes]:
    """Records for the reports topic, to be read in this order."""
    scored_models, totals = totals_of(scores)
    header = Report(partition, block.step_s, block.model, scored_models)
    tables = _tables(block, totals.view(float))
    records = list(_pack(replace(header, accepted=len(block.fixes)), tables))
    if block.forgotten:
        vehicles = np.array(block.forgotten, dtype=object)
        records += _pack(header, {"forgotten": Events(vehicles, np.zeros(len(vehicles), bool))})
    return records


def _tables(block: Block, totals: Array) -> dict[str, Table]:
    cells = np.flatnonzero(totals != 0)
    first = np.flatnonzero(~block.fixes.follows_on)
    tables: dict[str, Table] = {
        "sums": Sums(cells.astype(np.int32), totals[cells]),
        "restarts": Events(block.fixes.vehicle[first], block.fixes.time_ms[first]),
        "arrivals": Events(block.arrivals.vehicle, block.arrivals.start_ms),
        "rejects": Events(block.rejects.vehicle, block.rejects.reason),
    }
    if block.forecast is not None:
        at = block.windows
        clusters = np.full(len(at), UNKNOWN, np.int32) if block.clusters is None else block.clusters
        tables["paths"] = Paths(
            at.vehicle, at.time_ms, at.lat, at.lon, cluster=clusters, **block.forecast.columns()
        )
    if block.destinations is not None:
        trips = block.trips
        tables["destinations"] = TripEnds(
            trips.vehicle, trips.time_ms, trips.start_ms, **block.destinations.columns()
        )
    return tables


def _pack(header: Report, tables: dict[str, Table]) -> Iterator[bytes]:
    filled: dict[str, Any] = {name: table for name, table in tables.items() if len(table)}
    rows = max(map(len, filled.values()), default=0)
    if rows <= _ROWS_PER_RECORD:
        record = wire.pack(replace(header, **filled))
        if len(record) <= VALUE_BYTES or rows <= 1:
            yield record
            return
    yield from _pack(header, {name: t[: len(t) // 2] for name, t in filled.items()})
    rest = {name: t[len(t) // 2 :] for name, t in filled.items()}
    yield from _pack(replace(header, accepted=0), rest)
