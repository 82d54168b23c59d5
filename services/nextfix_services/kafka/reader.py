"""Reads committed records from the offsets that the caller names.

aiokafka's consumer is not used for this. It keeps positions of its own, which every rebalance
resets, and wraps each record in a Python object that costs more than decoding the ping in it.
"""

import asyncio
import random
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from aiokafka import errors
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord

from nextfix.sources.record import Record
from nextfix_services.kafka.cluster import RETRY_PAUSE_S, Cluster
from nextfix_services.kafka.faults import check
from nextfix_services.kafka.framing import whole_batches
from nextfix_services.kafka.link import Links

WAIT_S = 0.5
"""How long a broker holds a fetch for which it has nothing yet."""
FETCH_BYTES = 4 << 20
POLL_RECORDS = 50_000
"""A poll stops at the batch that passes this, however well the input was compressed."""
_PARTITIONS_PER_FETCH = 4
_READ_COMMITTED = 1


@dataclass
class Fetched:
    records: list[Record]
    position: int
    """Where to read on. Transaction markers take offsets too, so this can move with no record."""
    end: int
    """The end of what was committed in the partition."""


@dataclass
class _Response:
    position: int
    end: int
    batches: Iterator[tuple[list[Record], int]]


class Reader:
    def __init__(self, cluster: Cluster, topic: str, fetch_bytes: int = FETCH_BYTES) -> None:
        self._cluster = cluster
        self._links = Links(cluster)
        self._topic = topic
        self._fetch_bytes = fetch_bytes
        self._leaders: dict[int, int] = {}
        self._fetches: dict[int, asyncio.Task[dict[int, _Response]]] = {}
        self._unread: dict[int, _Response] = {}

    async def poll(
        self, positions: Mapping[int, int], *interrupts: asyncio.Future[Any]
    ) -> dict[int, Fetched]:
        """Return as soon as any broker has answered, with the partitions that it answered for."""
        self._collect(positions)
        if not self._unread:
            await self._start_fetches(positions)
            if waits := [*self._fetches.values(), *interrupts]:
                await asyncio.wait(waits, timeout=2 * WAIT_S, return_when=asyncio.FIRST_COMPLETED)
            self._collect(positions)

        fetched, room = {}, POLL_RECORDS
        for partition, response in list(self._unread.items()):
            records: list[Record] = []
            for batch, after in response.batches:
                records += batch
                response.position = after
                if len(records) >= room:
                    break
            else:
                del self._unread[partition]
            fetched[partition] = Fetched(records, response.position, response.end)
            if (room := room - len(records)) <= 0:
                break
        return fetched

    async def read(self, partition: int, start: int, end: int) -> AsyncIterator[list[Record]]:
        """The records from `start` up to `end`, a poll at a time."""
        try:
            while start < end:
                if fetched := (await self.poll({partition: start})).get(partition):
                    records, start = fetched.records, fetched.position
                    yield records if start <= end else [r for r in records if r.offset < end]
        finally:
            self.close()

    def close(self) -> None:
        for fetch in self._fetches.values():
            fetch.cancel()
        self._fetches.clear()
        self._links.close()

    def _collect(self, positions: Mapping[int, int]) -> None:
        for broker in [broker for broker, fetch in self._fetches.items() if fetch.done()]:
            self._unread |= self._fetches.pop(broker).result()
        self._unread = {p: r for p, r in self._unread.items() if positions.get(p) == r.position}

    async def _start_fetches(self, positions: Mapping[int, int]) -> None:
        if any(self._leaders.get(partition, -1) < 0 for partition in positions):
            self._leaders = await self._cluster.leaders(self._topic)
        wanted: dict[int, dict[int, int]] = defaultdict(dict)
        # A broker fills its answer in the order asked, so no partition may always come last.
        for partition in random.sample(list(positions), len(positions)):
            wanted[self._leaders.get(partition, -1)][partition] = positions[partition]
        for broker in wanted.keys() - self._fetches.keys():
            self._fetches[broker] = asyncio.create_task(self._fetch(broker, wanted[broker]))

    async def _fetch(self, broker: int, positions: dict[int, int]) -> dict[int, _Response]:
        # Few partitions with much each make few transactions, but none may wait long for its turn.
        share = self._fetch_bytes // min(len(positions), _PARTITIONS_PER_FETCH)
        asked = [(p, position, share) for p, position in positions.items()]
        request = FetchRequest(
            int(WAIT_S * 1000), 1, self._fetch_bytes, _READ_COMMITTED, [(self._topic, asked)]
        )
        found = {}
        try:
            response = await self._links.ask(broker, request)
            for _, partitions in response.topics:
                for partition, code, _, end, _, aborted, *_, data in partitions:
                    if code == errors.OffsetOutOfRangeError.errno:
                        check(code, f"{self._topic} no longer has offset {positions[partition]}")
                    if code == errors.TopicAuthorizationFailedError.errno:
                        check(code, self._topic)
                    if not code:
                        batches = _committed_batches(data, positions[partition], aborted or [])
                        found[partition] = _Response(positions[partition], end, batches)
        except errors.KafkaError as fault:
            if not fault.retriable:
                raise
        if len(found) < len(positions):
            self._leaders = {}
            await asyncio.sleep(RETRY_PAUSE_S)
        return found


def _committed_batches(
    data: bytes | memoryview, position: int, aborted: list[tuple[int, int]]
) -> Iterator[tuple[list[Record], int]]:
    """Each batch's records, and the offset after it. `aborted` holds the producer and the first
    offset of each aborted transaction, which lasts until that producer's abort marker."""
    starts = sorted(aborted, key=lambda transaction: -transaction[1])
    aborting = set()
    for batch in whole_batches(data):
        while starts and starts[-1][1] < batch.next_offset:
            aborting.add(starts.pop()[0])
        records = []
        if batch.is_control_batch:
            if any(ControlRecord.parse(marker.key) == ABORT_MARKER for marker in batch):
                aborting.discard(batch.producer_id)
        elif not (batch.is_transactional and batch.producer_id in aborting):
            records = list(batch)
            if batch.base_offset < position:
                records = [record for record in records if record.offset >= position]
        position = max(position, batch.next_offset)
        yield records, position
