"""Records of a feed to pings, and back."""

from collections.abc import Sequence
from itertools import chain, pairwise
from operator import attrgetter
from typing import Any

import numpy as np
import polars as pl

from nextfix.blocks import NOT_RECEIVED, UNKNOWN, Pings
from nextfix.errors import NextfixError
from nextfix.reasons import Reason
from nextfix.sources.formats import FEED_FORMATS, FORMATS, GTFS_REALTIME, RECORD_KEY, RECORD_TIME
from nextfix.sources.options import FeedOptions
from nextfix.sources.payloads import DocumentPayload, Payload
from nextfix.sources.record import Record
from nextfix.sources.shapes import explain
from nextfix.sources.times import TimeParser
from nextfix.sources.values import RawPings, to_pings
from nextfix.table import Array

__all__ = ["Decoder", "FeedOptions", "ping_records"]

_RECORDS_AT_ONCE = 4096
"""Or up to twice that. Their objects stay in the processor's cache as each field is read."""


class Decoder:
    """A record's pings depend on that record alone, and no record makes `decode` raise."""

    def __init__(self, options: FeedOptions = FeedOptions()) -> None:  # noqa: B008
        self.options = options
        self.times = TimeParser(options, is_file=False)
        self.payload = payload_for(options)

    def decode(self, records: Sequence[Record]) -> Pings:
        """At least one row for each record, in their order."""
        return self.decode_each([records])[0]

    def decode_each(self, batches: Sequence[Sequence[Record]]) -> list[Pings]:
        """`decode` for several partitions, at the fixed cost of one call."""
        records = list(chain.from_iterable(batches))
        count = max(len(records) // _RECORDS_AT_ONCE, 1)
        cuts = pairwise(len(records) * piece // count for piece in range(count + 1))
        pieces = {start: self._decode(records[start:end]) for start, end in cuts}
        pings = Pings.concat([pings for pings, _ in pieces.values()])
        origin = np.concatenate([start + origin for start, (_, origin) in pieces.items()])
        ends = np.searchsorted(origin, np.cumsum([len(batch) for batch in batches]))
        return pings.split(np.diff(ends, prepend=0).tolist())

    def _decode(self, records: Sequence[Record]) -> tuple[Pings, Array]:
        def each(name: str) -> list[Any]:
            return list(map(attrgetter(name), records))

        def keys() -> list[str | None]:
            return [key.decode(errors="replace") if key else None for key in each("key")]

        stamps = each("timestamp")
        rows = self.payload.read(each("value"), {RECORD_KEY: keys, RECORD_TIME: lambda: stamps})
        received_ms = np.array(stamps, np.int64)[rows.origin]
        received_ms[received_ms <= 0] = NOT_RECEIVED  # a producer that sets no timestamp
        offsets = np.array(each("offset"), np.int64)[rows.origin]
        raw = RawPings(rows.fields, rows.fault, offsets, received_ms)
        speed_unit = self.options.speed_unit or self.payload.speed_unit
        return to_pings(raw, self.times, speed_unit), rows.origin

    def explain(self, record: Record) -> str:
        """Why a record may have been rejected, in words that hold none of its values."""
        return explain(record.value, bool(record.key), self.options)


def payload_for(options: FeedOptions) -> Payload:
    name = options.format or "json"
    if name == GTFS_REALTIME:
        from nextfix.sources.gtfs import GtfsPayload  # protobuf is slow to import

        if options.fields.given():
            raise NextfixError("the fields of GTFS-Realtime are fixed: leave out the field options")
        return GtfsPayload()
    if name not in FORMATS:
        raise NextfixError(f"a feed's --format is one of {', '.join(FEED_FORMATS)}, not {name}")
    return DocumentPayload(FORMATS[name], options.fields.given())


def ping_records(pings: Pings) -> list[bytes]:
    """Native JSON, one for each row. A row that was not decoded gets no position."""
    decoded = pl.Series(pings.reason == Reason.ACCEPTED)
    time = pl.Series(pings.time_ms).cast(pl.Datetime("ms"))
    members = {
        "vehicle": pl.Series(pings.vehicle.tolist(), dtype=pl.String),
        "time": time.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ"),
        "lat": pl.Series(pings.lat).set(~decoded, None),
        "lon": pl.Series(pings.lon).set(~decoded, None),
        "occupied": pl.Series(pings.occupied == 1).set(pl.Series(pings.occupied == UNKNOWN), None),
        "speed": pl.Series(pings.speed, nan_to_null=True),
        "heading": pl.Series(pings.heading, nan_to_null=True),
    }
    for optional in ("occupied", "speed", "heading"):
        if members[optional].null_count() == len(pings):
            del members[optional]
    return pl.DataFrame(members).to_struct().struct.json_encode().cast(pl.Binary).to_list()
