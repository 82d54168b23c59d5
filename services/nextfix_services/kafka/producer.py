"""Writes records in whole batches, which costs a quarter of what `send` does."""

import asyncio
import time
from collections.abc import Awaitable, Iterable
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaProducer

from nextfix.table import Array
from nextfix_services.kafka.cluster import REQUEST_TIMEOUT_S
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.faults import FAULTS

BATCH_BYTES = 900_000
"""No batch or record is larger, so all fit under a broker's default limit of 1 MiB."""

KeyValue = tuple[bytes | None, bytes | None]


class Producer:
    def __init__(self, connection: Connection, **options: Any) -> None:
        self.kafka = AIOKafkaProducer(
            client_id="nextfix",
            enable_idempotence=True,
            max_batch_size=BATCH_BYTES,
            request_timeout_ms=REQUEST_TIMEOUT_S * 1000,
            retry_backoff_ms=50,
            **connection.client_options(),
            **options,
        )

    async def send(self, topic: str, partition: int, records: Iterable[KeyValue]) -> range:
        """Wait until the broker has them all, and return the offsets that they lie among.

        With no records this writes nothing, but a transaction still needs the right to write.
        """
        now_ms = int(time.time() * 1000)
        deliveries = []
        batch = self.kafka.create_batch()
        for key, value in records:
            if batch.append(timestamp=now_ms, key=key, value=value) is None:
                deliveries.append(await self.kafka.send_batch(batch, topic, partition=partition))
                batch = self.kafka.create_batch()
                batch.append(timestamp=now_ms, key=key, value=value)
        deliveries.append(await self.kafka.send_batch(batch, topic, partition=partition))
        placed = await asyncio.gather(*deliveries)
        if not batch.record_count():
            return range(0)
        return range(placed[0].offset, placed[-1].offset + batch.record_count())

    async def close(self) -> None:
        """Give up whatever is unsent. By itself aiokafka would try to deliver it for ever."""
        sender = self.kafka._sender.sender_task
        while sender and not sender.done():
            sender.cancel()
            await asyncio.wait([sender], timeout=0.1)
        with suppress(*FAULTS):
            await self.kafka.stop()


def in_parts(data: bytes) -> list[bytes]:
    """Cut a message into values that each fit a record."""
    size = BATCH_BYTES - 1000
    return [data[start : start + size] for start in range(0, len(data), size)]


def keyed(vehicles: Array, values: list[bytes]) -> list[KeyValue]:
    return list(zip(map(str.encode, vehicles.tolist()), values, strict=True))


async def side_by_side(steps: Iterable[Awaitable[object]]) -> None:
    """The first step to fail ends the rest."""
    tasks = [asyncio.ensure_future(step) for step in steps]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
