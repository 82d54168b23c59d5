"""Writes records in whole batches, each exactly once and in order.

Batches are numbered, so a broker drops one that is sent again, and each partition has only one
under way. aiokafka's own producer spends more on a batch than the model does on its pings.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from typing import TypeVar

from aiokafka import errors
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.protocol.transaction import InitProducerIdRequest
from aiokafka.protocol.types import Int16, Int32, String

from nextfix_services.kafka.cluster import REQUEST_TIMEOUT_S, Cluster, retrying
from nextfix_services.kafka.faults import check
from nextfix_services.kafka.framing import Author, RecordBatch, batches
from nextfix_services.kafka.link import Links, Pieces
from nextfix_services.kafka.outgoing import Outgoing, Place

T = TypeVar("T")

PATIENCE_S = 4 * REQUEST_TIMEOUT_S
_ALL_REPLICAS = -1
_TIMEOUT_MS = REQUEST_TIMEOUT_S * 1000
_TEXT = String()


class Producer:
    """After a fault it cannot know what arrived, so it must not be used again."""

    _transactional_id: str | None = None
    _author: Author

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._links = Links(cluster)
        self._leaders: dict[str, dict[int, int]] = {}
        self._written: dict[Place, int] = defaultdict(int)

    async def start(self) -> None:
        async def ask() -> Author:
            answer = await self._cluster.ask_any(InitProducerIdRequest(None, _TIMEOUT_MS))
            check(answer.error_code)
            return Author(answer.producer_id, answer.producer_epoch, transactional=False)

        self._author = await patiently(ask)

    async def send(self, outputs: Mapping[Place, Outgoing]) -> dict[Place, range]:
        """Wait until the brokers have all records, and return the offsets that they lie among."""
        now_ms = int(time.time() * 1000)
        unsent = {
            place: batches(records, now_ms, self._author, self._written[place])
            for place, records in outputs.items()
        }
        placed: dict[Place, range] = {}
        while wave := {place: b for place, some in unsent.items() if (b := next(some, None))}:
            await patiently(partial(self._deliver, wave, placed))
        return placed

    def close(self) -> None:
        self._links.close()

    async def _deliver(self, wave: dict[Place, RecordBatch], placed: dict[Place, range]) -> None:
        """Batches leave the wave as they arrive, so that another try sends only the rest."""
        shares: dict[int, list[Place]] = defaultdict(list)
        for topic, partition in wave:
            if topic not in self._leaders:
                self._leaders[topic] = await self._cluster.leaders(topic)
            shares[self._leaders[topic].get(partition, -1)].append((topic, partition))

        async def deliver_to(broker: int) -> None:
            request = ProduceRequest(self._transactional_id, _ALL_REPLICAS, _TIMEOUT_MS, [])
            body = _produce_body(self._transactional_id, shares[broker], wave)
            answer = await self._links.ask(broker, request, body)
            results = [(topic, *row[:3]) for topic, rows in answer.topics for row in rows]
            for topic, partition, code, offset in results:
                if not code:
                    place = topic, partition
                    count = wave.pop(place).count
                    self._written[place] += count
                    start = placed[place].start if place in placed else offset
                    placed[place] = range(start, offset + count)
            for topic, _, code, _ in results:
                check(code, topic)

        for fault in await asyncio.gather(*map(deliver_to, shares), return_exceptions=True):
            if fault:
                self._leaders.clear()
                raise fault
        if wave:
            raise errors.KafkaError("a broker answered for fewer partitions than it was sent")


async def patiently(ask: Callable[[], Awaitable[T]]) -> T:
    return await retrying(ask, PATIENCE_S)


def by_topic(places: Iterable[Place]) -> dict[str, list[int]]:
    partitions = defaultdict(list)
    for topic, partition in places:
        partitions[topic].append(partition)
    return partitions


def _produce_body(
    transactional_id: str | None, places: list[Place], wave: Mapping[Place, RecordBatch]
) -> Pieces:
    """Versions 3 to 8 of the request, with the batches left where they are."""
    topics = by_topic(places)
    pieces = [_TEXT.encode(transactional_id), Int16.encode(_ALL_REPLICAS)]
    pieces += [Int32.encode(_TIMEOUT_MS), Int32.encode(len(topics))]
    for topic, partitions in topics.items():
        pieces += [_TEXT.encode(topic), Int32.encode(len(partitions))]
        for partition in partitions:
            data = wave[topic, partition].data
            pieces += [Int32.encode(partition), Int32.encode(len(data)), data]
    return pieces
