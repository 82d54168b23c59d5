"""An optional first stage that gives each vehicle one partition, whatever the input's keys.

A vehicle's pings may lie in any partition of the input, so one worker reads them all and merges
them by their Kafka timestamps. Others stand by.
"""

import zlib
from dataclasses import replace

import numpy as np

from nextfix import wire
from nextfix.blocks import Pings
from nextfix.sources.feeds import Decoder
from nextfix.table import Array
from nextfix_services import markers, metrics
from nextfix_services.chain import unpack
from nextfix_services.kafka.outgoing import VALUE_BYTES, Outgoing
from nextfix_services.kafka.service import Batch, Cursor, Service
from nextfix_services.kafka.topics import Topics

_OFFSET_BITS = 48
"""A re-keyed ping's `source_offset` holds its partition in the input above these bits."""


class Rekey(Service):
    whole_topic = True

    def __init__(self, topics: Topics, decoder: Decoder) -> None:
        self._topic = topics.keyed
        self._decoder = decoder

    def ready(self, cursors: dict[int, Cursor]) -> dict[int, int]:
        """Under a backlog, go no further in time than the partition that is furthest behind.

        A partition that has been read to its end holds nothing up.
        """
        behind = [cursor for cursor in cursors.values() if cursor.position < cursor.end]
        if not behind:
            return super().ready(cursors)
        horizon = min(max((r.timestamp for r in c.waiting), default=-2) for c in behind)
        return {
            p: next((n for n, r in enumerate(c.waiting) if r.timestamp > horizon), len(c.waiting))
            for p, c in cursors.items()
        }

    def process(self, batches: list[Batch]) -> None:
        (batch,) = batches
        inputs = {partition: records for partition, records in batch.inputs.items() if records}
        decoded = markers.decode_each(self._decoder, list(inputs.values()))
        pings = Pings.concat(
            [
                replace(part, source_offset=part.source_offset | partition << _OFFSET_BITS)
                for partition, part in zip(inputs, decoded, strict=True)
            ]
        )
        metrics.BATCH_PINGS.labels("rekey").observe(len(pings))
        pings = pings[np.lexsort((pings.time_ms, pings.received_ms))]
        hashes = map(zlib.crc32, map(str.encode, pings.vehicle.tolist()))
        targets = np.fromiter(hashes, np.uint32, len(pings)) % batch.widths[self._topic]
        for_all = pings.reason == markers.FORGET
        width = batch.widths[self._topic]
        for target in range(width) if for_all.any() else np.unique(targets).tolist():
            values = _packed(pings[(targets == target) | for_all])
            batch.send(self._topic, Outgoing.unkeyed(values), target)


def _packed(pings: Pings) -> list[bytes]:
    """In as many records as it takes, each whole in itself."""
    data = wire.pack(pings)
    if len(data) < VALUE_BYTES:
        return [data]
    return _packed(pings[: len(pings) // 2]) + _packed(pings[len(pings) // 2 :])


class RekeyedFeed:
    """What ingest reads behind that stage."""

    def __init__(self, topics: Topics) -> None:
        self._topic = topics.keyed

    def decode(self, batches: list[Batch]) -> list[Pings]:
        return [
            Pings.concat(
                [unpack(Pings, r.value or b"", self._topic, b.partition, r) for r in b.records]
            )
            for b in batches
        ]

    def origins(self, partition: int, source_offset: Array) -> tuple[Array, Array]:
        return source_offset >> _OFFSET_BITS, source_offset & ((1 << _OFFSET_BITS) - 1)

    def explain(self, batch: Batch, source_offset: int) -> str:
        return "`nextfix inspect` on the input topic tells more"
