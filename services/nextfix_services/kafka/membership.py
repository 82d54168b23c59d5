"""A place in a consumer group, which decides what partitions this worker should own.

The assignment is only advice. What keeps two owners from both publishing is fencing, so work
need not stop during a rebalance, and a partition that stays here keeps its state.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener
from aiokafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor

from nextfix_services.kafka.cluster import REQUEST_TIMEOUT_S
from nextfix_services.kafka.connection import CLIENT_ID
from nextfix_services.kafka.faults import FAULTS
from nextfix_services.kafka.lane import Job

HEARTBEAT_S = 1
"""Also how soon a worker hears that another has left."""
NEW_PARTITIONS_S = 5
"""Partitions that are added to the topic are noticed within this time."""


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, job: Job, on_assignment: Callable[[set[int]], None]) -> None:
        self._topic = job.source
        self._on_assignment = on_assignment
        self._rebalancing = True
        self._consumer = AIOKafkaConsumer(
            client_id=CLIENT_ID,
            group_id=job.group,
            enable_auto_commit=False,
            session_timeout_ms=job.session_timeout_s * 1000,
            heartbeat_interval_ms=min(HEARTBEAT_S, job.session_timeout_s / 4) * 1000,
            request_timeout_ms=max(REQUEST_TIMEOUT_S, 2 * job.session_timeout_s) * 1000,
            metadata_max_age_ms=NEW_PARTITIONS_S * 1000,
            consumer_timeout_ms=60_000,
            retry_backoff_ms=250,
            # The assignor remembers its member's partitions in its class, so each has its own.
            partition_assignment_strategy=[type("Sticky", (StickyPartitionAssignor,), {})],
            **job.connection.client_options(),
        )

    async def stay(self, why_dead: Callable[[], str | None]) -> None:
        """Join, and stay until cancelled. A stuck worker leaves, so that others take its work."""
        self._consumer.subscribe([self._topic], listener=self)
        await self._consumer.start()
        while not (cause := why_dead()):
            await self._consumer.getmany(timeout_ms=HEARTBEAT_S * 1000)
        await self.leave()
        raise TimeoutError(cause)

    def rejoin(self) -> None:
        """Ask for the assignment again, unless one is on its way."""
        if not self._rebalancing:
            self._rebalancing = True
            self._consumer.subscribe([self._topic], listener=self)

    async def leave(self) -> None:
        with suppress(*FAULTS):
            async with asyncio.timeout(3):
                await self._consumer.stop()
                return
        # Cut off while it waited for the brokers: end what it left running.
        with suppress(*FAULTS):
            if self._consumer._fetcher:
                await self._consumer._fetcher.close()
        await self._consumer._client.close()

    def on_partitions_revoked(self, revoked: Any) -> None:
        self._rebalancing = True

    def on_partitions_assigned(self, assigned: Any) -> None:
        self._rebalancing = False
        self._consumer.pause(*assigned)  # the Reader does the reading
        self._on_assignment({place.partition for place in assigned})
