"""Writes records in whole batches, through aiokafka's idempotent producer."""

import asyncio
import time
from collections.abc import Awaitable, Iterable
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaProducer

from nextfix_services.kafka.cluster import REQUEST_TIMEOUT_S
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.faults import FAULTS
from nextfix_services.kafka.framing import batches
from nextfix_services.kafka.outgoing import Outgoing


class Producer:
    def __init__(self, connection: Connection, **options: Any) -> None:
        self._transactional = "transactional_id" in options
        self.kafka = AIOKafkaProducer(
            client_id="nextfix",
            enable_idempotence=True,
            request_timeout_ms=REQUEST_TIMEOUT_S * 1000,
            retry_backoff_ms=50,
            **connection.client_options(),
            **options,
        )

    async def send(self, topic: str, partition: int, records: Outgoing) -> range:
        """Wait until the broker has them all, and return the offsets that they lie among.

        With no records this writes nothing, but a transaction still needs the right to write.
        """
        deliveries = []
        for batch in batches(records, int(time.time() * 1000), self._transactional):
            deliveries.append(await self.kafka.send_batch(batch, topic, partition=partition))
        placed = await asyncio.gather(*deliveries)
        if not len(records):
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


async def side_by_side(steps: Iterable[Awaitable[object]]) -> None:
    """The first step to fail ends the rest."""
    tasks = [asyncio.ensure_future(step) for step in steps]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
