"""Produces pings to the input topic, at the pace of their own times or faster."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import lru_cache

import numpy as np
from aiokafka.partitioner import murmur2

from nextfix.binary import binary
from nextfix.blocks import Pings
from nextfix.reasons import Reason
from nextfix.sources.feeds import ping_records
from nextfix.table import Array
from nextfix_services.kafka import layout
from nextfix_services.kafka.cluster import connect, run_once
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.outgoing import Outgoing, Place
from nextfix_services.kafka.producer import Producer
from nextfix_services.kafka.topics import DEFAULT_PARTITIONS, Topics

LONGEST_WAIT_S = 30
"""A longer wait, for a night or after one wrong date, is cut to this."""
_TICK_S = 0.02
_PINGS_AT_ONCE = 20_000

Scheduled = tuple[Pings, Array]
"""Pings, and the seconds after the start at which each is due."""


def replay(
    pings: Iterable[Pings],
    connection: Connection,
    topics: Topics,
    speed: float = 1,
    shift_to_now: bool = False,
    partitions: int = DEFAULT_PARTITIONS,
    on_sent: Callable[[int], None] = lambda count: None,
    stopped: Callable[[], bool] = lambda: False,
) -> int:
    """Send blocks that are in time order, and return how many pings were sent.

    A speed of 0 sends them as fast as it can. Rows that could not be read are left out.
    `partitions` is for an input topic that is missing.
    """

    async def send_all(producer: Producer, width: int) -> int:
        schedule: Iterable[Scheduled] = _schedule(pings, speed)
        if shift_to_now:
            schedule = _shifted(list(schedule))
        started, sent = None, 0
        for block, due_s in schedule:
            started = started or time.monotonic()
            done = 0
            while done < len(block):
                if stopped():
                    return sent
                due = int(due_s.searchsorted(time.monotonic() - started, side="right"))
                if due == done:
                    await asyncio.sleep(_TICK_S)
                    continue
                await producer.send(_by_partition(topics.pings, width, block[done:due]))
                on_sent(due - done)
                sent, done = sent + due - done, due
                if done < len(block):
                    await asyncio.sleep(_TICK_S)
        return sent

    async def connect_and_send() -> int:
        async with connect(connection) as cluster:
            await layout.create(cluster, topics, topics.pings, partitions)
            with closing(Producer(cluster)) as producer:
                await producer.start()
                return await send_all(producer, await layout.width_of(cluster, topics.pings))

    return run_once(connect_and_send())


def _schedule(blocks: Iterable[Pings], speed: float) -> Iterator[Scheduled]:
    last_ms, elapsed_s = None, 0.0
    for block in blocks:
        for pings in block[block.reason == Reason.ACCEPTED].chunks(_PINGS_AT_ONCE):
            gaps_ms = np.diff(
                pings.time_ms, prepend=pings.time_ms[0] if last_ms is None else last_ms
            )
            waits_s = (gaps_ms / 1000 / (speed or np.inf)).clip(0, LONGEST_WAIT_S)
            due_s = elapsed_s + waits_s.cumsum()
            last_ms, elapsed_s = pings.time_ms[-1], due_s[-1]
            yield pings, due_s


def _shifted(schedule: list[Scheduled]) -> list[Scheduled]:
    """Move all times by the same whole seconds, as far as leaves no ping in the future when it
    is sent. Above real speed, only the last pings are therefore sent at their own time."""
    now_ms = time.time() * 1000
    room_ms = min(((now_ms + due * 1000 - p.time_ms).min() for p, due in schedule), default=0)
    shift_ms = int(room_ms // 1000 * 1000)
    return [(replace(p, time_ms=p.time_ms + shift_ms), due) for p, due in schedule]


def _by_partition(topic: str, width: int, pings: Pings) -> dict[Place, Outgoing]:
    targets = np.fromiter(map(_java_hash, pings.vehicle.tolist()), np.int64, len(pings)) % width
    values = binary(ping_records(pings))
    shares = {target: targets == target for target in np.unique(targets).tolist()}
    return {
        (topic, target): Outgoing.keyed(pings.vehicle[rows], values.filter(rows))
        for target, rows in shares.items()
    }


@lru_cache(maxsize=2_000_000)
def _java_hash(vehicle: str) -> int:
    """Places a key where Kafka's own producer would."""
    return int(murmur2(vehicle.encode())) & 0x7FFFFFFF
