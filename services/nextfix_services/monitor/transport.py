"""Faust's Kafka driver, fitted to a topic that is written in transactions."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer
from faust.transport.drivers import aiokafka as driver

SESSION_TIMEOUT_MS = 15_000
FAUST_LOG = logging.getLogger("faust")
"""Faust's services would log their every step under the module that subclasses them."""


class _Thread(driver.AIOKafkaConsumerThread):  # type: ignore[misc]
    logger = FAUST_LOG

    def _create_worker_consumer(self, transport: "Transport") -> AIOKafkaConsumer:
        # Faust reads committed records only in its exactly-once mode, which also produces.
        return AIOKafkaConsumer(
            **transport.client_options,
            client_id="nextfix-monitor",
            group_id=self.app.conf.id,
            group_instance_id="monitor",  # a restart need not wait for the old session to end
            isolation_level="read_committed",
            auto_offset_reset="earliest",
            enable_auto_commit=False,
            fetch_max_wait_ms=1500,
            max_partition_fetch_bytes=4 << 20,
            metadata_max_age_ms=5000,  # how soon added partitions are found
            session_timeout_ms=SESSION_TIMEOUT_MS,
        )

    async def on_thread_stop(self) -> None:
        with suppress(asyncio.CancelledError):  # aiokafka's, when it stops between two retries
            await super().on_thread_stop()


class Consumer(driver.Consumer):  # type: ignore[misc]
    logger = FAUST_LOG

    def lag(self) -> int | None:
        """Records not yet fetched, or None when out of touch with the cluster."""
        client = self._thread._consumer
        assignment = client and client._subscription.subscription
        assignment = assignment and assignment.assignment
        if not assignment or not assignment.active:
            return None
        states = [assignment.state_value(partition) for partition in assignment.tps]
        heard = [state for state in states if state.timestamp and state.has_valid_position]
        heard_ms = max((state.timestamp for state in heard), default=0)
        if len(heard) < len(states) or time.time() * 1000 - heard_ms > SESSION_TIMEOUT_MS:
            return None
        return sum(max(state.lso - state.position, 0) for state in heard)

    def check(self) -> None:
        """Raise what keeps us out of the group, such as a lacking ACL. Faust would wait forever."""
        client = self._thread._consumer
        if client and client._coordinator:
            client._coordinator.check_errors()

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    # Every commit marker leaves a gap in the offsets, and Faust's commits get past one gap at a
    # time. One agent takes the records in order, so the last that it took says all.
    async def _add_gap(self, tp: Any, offset_from: int, offset_to: int) -> None:
        pass

    def _new_offset(self, tp: Any) -> int | None:
        self._acked_index.pop(tp, None)
        acked: list[int] = self._acked.pop(tp, [])
        return max(acked) + 1 if acked else None

    def verify_event_path(self, now: float, tp: Any) -> None:
        """Faust would log an error for each partition that is merely quiet."""


class Transport(driver.Transport):  # type: ignore[misc]
    Consumer = Consumer

    def __init__(self, app: Any, client_options: dict[str, Any]) -> None:
        super().__init__(app.conf.broker, app)
        self.client_options = client_options
