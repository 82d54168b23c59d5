"""How fast each payload and kind of file is read, and what bad records cost.

    python -m benchmarks.formats

Rates are pings per CPU-second, each the best of several rounds that alternate between the cases.
"Ingest" is the decoder and the resampler, with no broker. Exits 1 if a JSON format, or a feed with
5% of its records bad, is ingested at less than half the speed of the clean native feed.
"""

import argparse
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from nextfix.settings import TrackSettings
from nextfix.sources.feeds import Decoder
from nextfix.sources.files import read_pings
from nextfix.sources.simulator import simulate
from nextfix.stages.resample import Resampler
from tests.sources.samples import SENDERS, Fix, Record, as_json, gtfs, native

VEHICLES = 10_000
BAD_EVERY = 20
SPOILERS = (
    lambda fix: None,
    lambda fix: as_json(native(fix))[:-9],
    lambda fix: b"\xff\xfe" + as_json(native(fix)),
    lambda fix: as_json(native(fix, lat=float("nan"))),
    lambda fix: as_json(native(fix, lat="north")),
    lambda fix: as_json(native(fix, lon=None)),
    lambda fix: as_json(native(fix, lon=[fix.lon])),
    lambda fix: as_json(native(fix, time=f"2026-02-30 {fix.time_ms % 99}:00")),
    lambda fix: as_json(native(fix, time=7)),
    lambda fix: as_json(native(fix, vehicle="x" * 300)),
    lambda fix: as_json(native(fix, vehicle="\0")),
    lambda fix: as_json([1, 2]),
)


def feeds(fixes):
    """The name of each case, its options, its records, and the share that must be accepted."""

    def records(values):
        return [
            Record(value, fix.vehicle.encode(), offset, fix.time_ms)
            for offset, (fix, value) in enumerate(values)
        ]

    for name, (options, write) in SENDERS.items():
        if name != "gtfs-rt":
            yield name, options, records((fix, write(fix)) for fix in fixes), 0.99
    fleets = [fixes[start : start + 1000] for start in range(0, len(fixes), 1000)]
    messages = ((fleet[-1], gtfs(fleet).SerializeToString()) for fleet in fleets)
    yield "gtfs-rt", SENDERS["gtfs-rt"][0], records(messages), 0.99
    options, write = SENDERS["json"]
    spoiled = (
        (fix, write(fix) if row % BAD_EVERY else SPOILERS[row // BAD_EVERY % len(SPOILERS)](fix))
        for row, fix in enumerate(fixes)
    )
    yield "json, 5% bad", options, records(spoiled), 0.94


def ingest_seconds(options, records, per_block, least_accepted):
    decoder, resampler = Decoder(options), Resampler(TrackSettings())
    decoding = resampling = accepted = 0
    for start in range(0, len(records), per_block):
        began = time.process_time()
        pings = decoder.decode(records[start : start + per_block])
        decoded = time.process_time()
        accepted += len(resampler.process(pings).fixes)
        decoding += decoded - began
        resampling += time.process_time() - decoded
    assert accepted >= least_accepted, f"only {accepted} pings were accepted"
    return decoding, decoding + resampling


def compare_feeds(block, rounds):
    pings = simulate(VEHICLES, 50)
    columns = (pings.vehicle, pings.time_ms, pings.lat, pings.lon)
    fixes = [Fix(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]
    cases, timings = list(feeds(fixes)), defaultdict(list)
    for _ in range(rounds):
        for name, options, records, share in cases:
            per_block = max(block * len(records) // len(fixes), 1)
            timings[name].append(ingest_seconds(options, records, per_block, share * len(fixes)))
    rates = {
        name: [len(fixes) / min(seconds) for seconds in zip(*taken, strict=True)]
        for name, taken in timings.items()
    }
    print(f"{'feed':14}{'bytes':>6}{'decode':>12}{'of native':>10}{'ingest':>12}{'of native':>10}")
    for name, _, records, _ in cases:
        size = sum(len(record.value or b"") for record in records) // len(fixes)
        pairs = zip(rates[name], rates["json"], strict=True)
        print(f"{name:14}{size:6}", *(f"{rate:11,.0f}{rate / base:10.0%}" for rate, base in pairs))
    slow = [name for name, (_, rate) in rates.items() if rate < rates["json"][1] / 2]
    return [name for name in slow if name != "gtfs-rt"]


def compare_files(rows):
    pings = simulate(1000, rows // 100)
    frame = pl.DataFrame(
        {
            "vehicle": pings.vehicle.tolist(),
            "time": pings.time_ms,
            "lat": pings.lat,
            "lon": pings.lon,
        }
    ).cast({"time": pl.Datetime("ms", "UTC")})
    writers = {
        "pings.parquet": frame.write_parquet,
        "pings.csv": frame.write_csv,
        "quoted.csv": lambda path: frame.write_csv(path, quote_style="always"),
        "european.csv": lambda path: frame.write_csv(
            path, separator=";", decimal_comma=True, datetime_format="%d %b %Y %H:%M:%S"
        ),
        "pings.jsonl": frame.write_ndjson,
    }
    with TemporaryDirectory() as folder:
        for name, write in writers.items():
            write(Path(folder, name))
            began = time.process_time()
            good = sum(int((b.reason == 0).sum()) for b in read_pings([Path(folder, name)]))
            assert good == len(frame), f"only {good} rows of {name} were read"
            print(f"{name:20}{good / (time.process_time() - began):12,.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--block", type=int, default=5000, help="pings decoded at once")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--file-rows", type=int, default=1_000_000, help="0 leaves files out")
    arguments = parser.parse_args()
    too_slow = compare_feeds(arguments.block, arguments.rounds)
    if arguments.file_rows:
        compare_files(arguments.file_rows)
    sys.exit(f"under half the native speed: {', '.join(too_slow)}" if too_slow else 0)
