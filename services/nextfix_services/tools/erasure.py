"""Asks a deployment to forget vehicles, and finds out how far that has come and what remains."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from aiokafka import errors

from nextfix.errors import NextfixError
from nextfix_services.kafka import layout
from nextfix_services.kafka.cluster import Cluster, connect
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.outgoing import Outgoing
from nextfix_services.kafka.producer import Producer
from nextfix_services.kafka.topics import LATEST, Topics
from nextfix_services.markers import marker

_HOUR_MS = 3_600_000
_NEVER_MS = 2**62


@dataclass(frozen=True)
class Progress:
    done: dict[str, bool]
    """For each service that has ever run: whether it has dealt with the request."""
    remains: dict[str, str]
    """For each topic: how long Kafka may still hold the vehicle's records."""


async def forget(
    vehicles: Sequence[str], connection: Connection, topics: Topics, wait_s: float
) -> Progress:
    async with connect(connection) as cluster:
        if not (partitions := await cluster.leaders(topics.pings)):
            raise NextfixError(f"Kafka at {connection.bootstrap} has no topic {topics.pings}")
        # To every partition, as only the pings' producer knows which is the vehicle's.
        markers = Outgoing.of(list(map(marker, vehicles)))
        with closing(Producer(cluster)) as producer:
            await producer.start()
            await producer.send({(topics.pings, partition): markers for partition in partitions})

        deadline = time.monotonic() + wait_s
        done: dict[str, bool] = {}
        for service, topic in (
            ("rekey", topics.pings),
            ("ingest", topics.pings),
            ("ingest", topics.keyed),
            ("archiver", topics.fixes),
        ):
            read = await _await_reading(cluster, topics.named(service), topic, deadline)
            if read is not None:
                # A service that has read all there is may still wait for the one before it.
                done[service] = read and all(v for k, v in done.items() if k != service)
        existing = [topic for topic in topics.settings() if await cluster.leaders(topic)]
        return Progress(done, {topic: await _keeping(cluster, topic) for topic in existing})


async def _await_reading(cluster: Cluster, group: str, topic: str, deadline: float) -> bool | None:
    """Whether a group reaches the topic's present end in time. None if it never read the topic."""
    ends = await cluster.offsets(topic, await cluster.leaders(topic), LATEST)
    while True:
        offsets = {p: (await cluster.committed(group, topic, p))[0] for p in ends}
        if all(offset is None for offset in offsets.values()):
            return None
        if all((offsets[p] or 0) >= end for p, end in ends.items()):
            return True
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.2)


async def _keeping(cluster: Cluster, topic: str) -> str:
    names = ["cleanup.policy", "retention.ms", "segment.ms", "max.compaction.lag.ms"]
    try:
        found = await layout.read_settings(cluster, topic, names)
    except errors.TopicAuthorizationFailedError:
        return "as long as its retention, which this user may not read"
    deletes = "delete" in found["cleanup.policy"]
    limit_ms = int(found["retention.ms" if deletes else "max.compaction.lag.ms"])
    if not 0 <= limit_ms < _NEVER_MS:
        return "with no limit"
    # Kafka deletes and compacts only closed segments.
    closing_ms = int(found["segment.ms"]) if deletes else limit_ms
    return f"for up to {(limit_ms + closing_ms) / _HOUR_MS:,.0f} hours"
