"""The simulated fleet as a file, or as a live feed."""

import signal
import time
from contextlib import suppress
from pathlib import Path

import polars as pl

from nextfix.blocks import UNKNOWN, Pings
from nextfix.errors import NextfixError
from nextfix.sources.simulator import simulate, simulate_endlessly
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.topics import Topics
from nextfix_services.tools.replay import replay

MAX_FILE_PINGS = 50_000_000


def write_history(path: Path, vehicles: int, hours: float, seed: int) -> int:
    """The hours up to now."""
    if vehicles * hours * 360 > MAX_FILE_PINGS:
        raise NextfixError(f"that would be over {MAX_FILE_PINGS:,} pings; ask for fewer")
    start_ms = int(time.time() - hours * 3600) // 60 * 60_000
    pings = simulate(vehicles, hours * 3600, seed=seed, start_ms=start_ms)
    try:
        write_parquet(pings, path)
    except OSError as error:
        raise NextfixError(f"cannot write {path}: {error}") from error
    return len(pings)


def write_parquet(pings: Pings, path: Path) -> Path:
    columns = {
        "vehicle": pl.Series(pings.vehicle.tolist(), dtype=pl.String),
        "time": pl.Series(pings.time_ms).cast(pl.Datetime("ms", "UTC")),
        "lat": pl.Series(pings.lat),
        "lon": pl.Series(pings.lon),
    }
    if (pings.occupied != UNKNOWN).all():
        columns["occupied"] = pl.Series(pings.occupied == 1)
    pl.DataFrame(columns).write_parquet(path, mkdir=True)
    return path


def produce_live(
    connection: Connection, topics: Topics, partitions: int, vehicles: int, seed: int
) -> None:
    """Until SIGINT or SIGTERM."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Another seed than the file's, or the model would have been trained on these very drives.
    pings = simulate_endlessly(vehicles, seed=seed + 1, start_ms=int(time.time()) * 1000)
    with suppress(KeyboardInterrupt):
        replay(pings, connection, topics, partitions=partitions)
