"""One owned partition: how it is taken over, and how its work is committed.

Exactly-once rests on the order of the steps in `claim` and `commit`, and on one rule: after any
fault the lane is thrown away with its state, and the partition is claimed anew.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from nextfix.errors import NextfixError
from nextfix_services.kafka import layout
from nextfix_services.kafka.cluster import Cluster
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.outgoing import Outgoing
from nextfix_services.kafka.reader import POLL_RECORDS, Reader
from nextfix_services.kafka.service import Batch, Cursor, Outputs, Service, StatefulService
from nextfix_services.kafka.snapshots import Checkpoint, Snapshots
from nextfix_services.kafka.topics import Topics
from nextfix_services.kafka.transactions import TRANSACTION_TIMEOUT_S, TransactionalProducer

log = logging.getLogger(__name__)

SNAPSHOT_AGE_S = 300
"""Input is covered by a snapshot within this time, long before retention could take it."""


@dataclass(frozen=True)
class Job:
    """A service, and the terms on which this worker runs it."""

    service: Service
    name: str
    """Names the consumer group and the transactional ids."""
    source: str
    outputs: tuple[str, ...]
    connection: Connection
    topics: Topics
    start: dict[int, int] = field(default_factory=dict)
    """Where to start in partitions with no committed offset, if not at their first record."""
    allow_reset: bool = False
    session_timeout_s: int = 6

    @property
    def group(self) -> str:
        return self.topics.named(self.name)


class Lane:
    def __init__(
        self, job: Job, partition: int, cluster: Cluster, compute: Callable[..., Awaitable[Any]]
    ) -> None:
        self.partition = partition
        self.cursors: dict[int, Cursor] = {}
        self.heard_at = time.monotonic()
        self._job = job
        self._source = job.source
        self._cluster = cluster
        self._compute = compute
        self._committed: dict[int, int] = {}
        self._widths: dict[str, int] = {}
        self._stateful = job.service if isinstance(job.service, StatefulService) else None
        self._snapshots = Snapshots(cluster, job.topics.snapshots, job.name, partition)
        self._checkpoint: Checkpoint | None = None
        self._snapshot_at = time.monotonic()
        self._producer = TransactionalProducer(cluster, f"{job.group}.{partition}", job.group)

    async def claim(self, inputs: list[int]) -> None:
        # 1. Fence the last owner. This returns once its open transaction is settled.
        async with asyncio.timeout(TRANSACTION_TIMEOUT_S):
            await self._producer.start()
        for topic in self._job.outputs:
            self._widths[topic] = await layout.width_of(self._cluster, topic)

        # 2. Only now is the committed offset final. 3. Bring the state up to it.
        for partition in inputs:
            self.cursors[partition] = await self._resume(partition)

        # 4. Commit the start, so that it outlasts a crash and a missing right shows at once.
        outputs: Outputs = {(topic, self.partition): [] for topic in self._job.outputs}
        first = Batch(self.partition, {}, outputs=outputs)
        await self.commit(first, with_snapshot=bool(self._stateful and not self._checkpoint))
        self.heard_at = time.monotonic()

    async def commit(self, batch: Batch, with_snapshot: bool = False) -> None:
        """The outputs, the snapshot and the offsets take effect together or not at all."""
        offsets = {partition: cursor.offset for partition, cursor in self.cursors.items()}
        if self._checkpoint:
            self._checkpoint.records_since += sum(map(len, batch.inputs.values()))
        outputs = {place: Outgoing.concat(parts) for place, parts in batch.outputs.items()}
        async with asyncio.timeout(TRANSACTION_TIMEOUT_S):
            if with_snapshot:
                await self._write_snapshot(offsets[self.partition])
            await self._producer.send(outputs)
            note = self._checkpoint.note() if self._checkpoint else ""
            await self._producer.commit(self._source, offsets, note)
        self._committed = offsets
        for callback in batch.after_commit:
            callback()

    def wanted(self) -> dict[int, int]:
        """Where to fetch from. A partition whose records pile up unused has to wait."""
        room = POLL_RECORDS / len(self.cursors)
        return {
            p: cursor.position for p, cursor in self.cursors.items() if len(cursor.waiting) < room
        }

    def take(self) -> Batch:
        """The records that the service is ready for."""
        ready = self._job.service.ready(self.cursors)
        inputs = {partition: self.cursors[partition].take(n) for partition, n in ready.items()}
        return Batch(self.partition, inputs, self._widths)

    def has_moved(self) -> bool:
        return any(self._committed[p] != cursor.offset for p, cursor in self.cursors.items())

    def snapshot_due(self, closing: bool) -> bool:
        if not (self._stateful and self._checkpoint):
            return False
        if self._checkpoint.input_offset == self.cursors[self.partition].offset:
            return False
        old = time.monotonic() - self._snapshot_at > SNAPSHOT_AGE_S
        return closing or old or self._stateful.snapshot_pays(self.partition)

    def close(self) -> None:
        self._producer.close()

    async def _write_snapshot(self, offset: int) -> None:
        assert self._stateful
        snapshot = await self._compute(self._stateful.snapshot, self.partition)
        self._checkpoint = await self._snapshots.write(self._producer, snapshot, offset)
        self._snapshot_at = time.monotonic()

    async def _resume(self, partition: int) -> Cursor:
        job = self._job
        offset, note = await self._cluster.committed(job.group, self._source, partition)
        first, end = await self._cluster.bounds(self._source, partition)
        try:
            if offset is None:
                if self._stateful and await self._snapshots.any_exists():
                    raise NextfixError("it ran before, but its group has no offset for this topic")
            elif offset < first:
                raise NextfixError(f"retention deleted {first - offset} records that it never read")
            elif offset > end:
                raise NextfixError(f"its offset, {offset}, is past the end of the partition")
            elif self._stateful and note:
                await self._restore(self._stateful, note, first, offset)
        except NextfixError as cause:
            place = f"{job.name} cannot go on in partition {partition} of {self._source}"
            if not job.allow_reset:
                raise NextfixError(
                    f"{place}: {cause}. With --allow-reset it goes on from what is left"
                ) from cause
            log.warning("%s: %s. It goes on from what is left", place, cause)
        if self._stateful and not self._checkpoint:
            await self._compute(self._stateful.restore, partition, None)
        if offset is None:
            offset = job.start.get(partition, first)
        return Cursor(offset if first <= offset <= end else first, end)

    async def _restore(self, service: StatefulService, note: str, first: int, offset: int) -> None:
        checkpoint, snapshot = await self._snapshots.read(note)
        await self._compute(service.restore, self.partition, snapshot)
        replayed, start = 0, max(first, checkpoint.input_offset)
        async for records in Reader(self._cluster, self._source).read(
            self.partition, start, offset
        ):
            await self._compute(service.replay, self.partition, records)
            replayed += len(records)
        if replayed != checkpoint.records_since:
            raise NextfixError("retention or compaction has deleted input since its last snapshot")
        self._checkpoint = checkpoint
