"""The record that asks to forget a vehicle. It lies among the pings, so a replay meets it too.

It has no value, so that every format decodes it to one empty row; its key names the vehicle.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from nextfix.blocks import Pings
from nextfix.reasons import Reason
from nextfix.sources.feeds import Decoder
from nextfix.sources.record import Record
from nextfix_services.kafka.outgoing import KeyValue

FORGET = 255
"""The `reason` of a marker's row."""
_KEY = b"nextfix.forget:"


def marker(vehicle: str) -> KeyValue:
    return _KEY + vehicle.encode(), None


def is_marker(record: Record) -> bool:
    return record.value is None and (record.key or b"").startswith(_KEY)


def decode_each(decoder: Decoder, batches: Sequence[Sequence[Record]]) -> list[Pings]:
    return list(map(_with_markers, decoder.decode_each(batches), batches))


def runs(pings: Pings) -> Iterator[Pings | tuple[str, ...]]:
    """In their order: runs of pings, and the vehicles to forget between them."""
    marked = pings.reason == FORGET
    if not marked.any():
        yield pings
        return
    for start, end in pairwise([0, *np.flatnonzero(np.diff(marked)) + 1, len(pings)]):
        run = pings[start:end]
        yield tuple(dict.fromkeys(run.vehicle)) if marked[start] else run


def _with_markers(pings: Pings, records: Sequence[Record]) -> Pings:
    if not (pings.reason == Reason.EMPTY).any():
        return pings
    keys = {record.offset: record.key or b"" for record in records if is_marker(record)}
    if not keys:
        return pings
    rows = np.flatnonzero(np.isin(pings.source_offset, list(keys)))
    pings = replace(pings, **{name: column.copy() for name, column in pings.columns().items()})
    pings.reason[rows] = FORGET
    pings.vehicle[rows] = [key.removeprefix(_KEY).decode(errors="replace") for key in keys.values()]
    # The re-keying stage sorts by these two, and must leave a marker behind the pings before it.
    pings.received_ms[rows] = np.maximum.accumulate(pings.received_ms)[rows]
    pings.time_ms[rows] = np.iinfo(np.int64).max
    return pings
