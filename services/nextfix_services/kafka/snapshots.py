"""Snapshots of a service's state, in parts, on a compacted topic.

The committed offset carries a note that points to the snapshot that goes with it. So recovery
reads just that one, and an operator who moves the group's offsets gets fresh tracks.
"""

import zlib

import msgspec

from nextfix.errors import NextfixError
from nextfix.sources.record import Record
from nextfix_services.kafka.cluster import Cluster
from nextfix_services.kafka.outgoing import Outgoing, in_parts
from nextfix_services.kafka.producer import Producer
from nextfix_services.kafka.reader import Reader

_FETCH_BYTES = 16 << 20


class Checkpoint(msgspec.Struct):
    input_offset: int
    """The snapshot holds the effect of all input before this."""
    start: int
    stop: int
    """Its parts lie between these offsets, perhaps among another service's."""
    parts: int
    crc32: int
    records_since: int = 0
    """Input records from there to the committed offset. A replay must find them all."""

    def note(self) -> str:
        return msgspec.json.encode(self).decode()


class Snapshots:
    """Those of one service and partition."""

    def __init__(self, cluster: Cluster, topic: str, service: str, partition: int) -> None:
        self._cluster = cluster
        self._topic = topic
        self._partition = partition
        self._key = f"{service}/".encode()
        self._parts = 0

    async def write(self, producer: Producer, snapshot: bytes, input_offset: int) -> Checkpoint:
        parts = in_parts(snapshot)
        # Tombstones let compaction erase the tail of a larger, earlier snapshot.
        values = [*parts.to_pylist(), *[None] * (self._parts - len(parts))]
        records = Outgoing.of([(b"%s%d" % (self._key, n), v) for n, v in enumerate(values)])
        [placed] = (await producer.send({(self._topic, self._partition): records})).values()
        self._parts = len(parts)
        return Checkpoint(input_offset, placed.start, placed.stop, len(parts), zlib.crc32(snapshot))

    async def read(self, note: str) -> tuple[Checkpoint, bytes]:
        try:
            checkpoint = msgspec.json.decode(note, type=Checkpoint)
        except msgspec.DecodeError:
            raise NextfixError("its committed offset points to no snapshot") from None
        self._parts = checkpoint.parts
        start, stop = checkpoint.start, checkpoint.stop
        first, end = await self._cluster.bounds(self._topic, self._partition)
        if start < first or end < stop:
            raise NextfixError(f"its snapshot is no longer in {self._topic}")
        polls = Reader(self._cluster, self._topic, _FETCH_BYTES).read(self._partition, start, stop)
        snapshot = b"".join([r.value or b"" async for poll in polls for r in poll if self._owns(r)])
        if zlib.crc32(snapshot) != checkpoint.crc32:
            raise NextfixError(f"its snapshot in {self._topic} is damaged")
        return checkpoint, snapshot

    async def any_exists(self) -> bool:
        first, end = await self._cluster.bounds(self._topic, self._partition)
        async for records in Reader(self._cluster, self._topic).read(self._partition, first, end):
            if any(map(self._owns, records)):
                return True
        return False

    def _owns(self, record: Record) -> bool:
        return (record.key or b"").startswith(self._key)
