"""Follows a topic as a subscriber should: committed records only. It joins no group."""

import asyncio
from collections.abc import Generator
from contextlib import AsyncExitStack

import msgspec

from nextfix.sources.record import Record
from nextfix_services.kafka.cluster import Cluster, connect, user_errors
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.reader import WAIT_S, Reader
from nextfix_services.kafka.topics import EARLIEST

RECENT_OFFSETS = 10


def tail(
    connection: Connection, topic: str, start_ms: int | None = None, vehicle: str | None = None
) -> Generator[list[bytes], None, None]:
    """Yield the records that arrive as JSON, and an empty list about twice a second if none do.

    With no start, begin with the last few of each partition. A missing topic is waited for.
    """
    with user_errors(), asyncio.Runner() as loop:
        stack = AsyncExitStack()
        try:
            cluster = loop.run(stack.enter_async_context(connect(connection)))
            reader = Reader(cluster, topic)
            stack.callback(reader.close)
            positions = loop.run(_start(cluster, topic, start_ms))
            while True:
                records = loop.run(_poll(cluster, reader, topic, positions))
                key = vehicle and vehicle.encode()
                yield [_as_json(r.value) for r in records if r.value and key in (None, r.key)]
        finally:
            loop.run(stack.aclose())


async def _start(cluster: Cluster, topic: str, start_ms: int | None) -> dict[int, int]:
    partitions = await cluster.leaders(topic)
    if start_ms is not None:
        return await cluster.offsets(topic, partitions, start_ms)
    bounds = {partition: await cluster.bounds(topic, partition) for partition in partitions}
    return {p: max(first, end - RECENT_OFFSETS) for p, (first, end) in bounds.items()}


async def _poll(
    cluster: Cluster, reader: Reader, topic: str, positions: dict[int, int]
) -> list[Record]:
    """Moves `positions` on, and adds the partitions that have appeared."""
    new = (await cluster.leaders(topic)).keys() - positions.keys()
    positions |= await cluster.offsets(topic, new, EARLIEST)
    if not positions:
        await asyncio.sleep(WAIT_S)
    records = []
    for partition, fetched in (await reader.poll(positions)).items():
        records += fetched.records
        positions[partition] = fetched.position
    return records


def _as_json(value: bytes) -> bytes:
    return value if value.startswith(b"{") else msgspec.json.encode(msgspec.msgpack.decode(value))
