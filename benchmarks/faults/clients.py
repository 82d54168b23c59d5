"""A user's own producer and subscriber. They share no code with nextfix: both are librdkafka."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import islice
from operator import length_hint
from typing import Any

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    Producer,
)
from confluent_kafka import TopicPartition as Place

from benchmarks.faults.process import wait_until
from nextfix.blocks import Pings
from nextfix.sources.feeds import ping_records

KeyValue = tuple[str | None, bytes | None]


def as_records(pings: Pings) -> list[KeyValue]:
    return list(zip(pings.vehicle.tolist(), ping_records(pings), strict=True))


class Clients:
    def __init__(self, bootstrap: str, **settings: Any) -> None:
        self._settings = {"bootstrap.servers": bootstrap, "log_level": 0, **settings}

    def produce(self, topic: str, records: Sequence[KeyValue], **settings: Any) -> None:
        with self.producing(topic, records, rate=0, **settings):
            pass

    @contextmanager
    def producing(
        self, topic: str, records: Sequence[KeyValue], rate: float, **settings: Any
    ) -> Iterator[None]:
        """Send `rate` records a second while the body runs, and the rest at its end."""
        failures: list[object] = []
        reports = {
            "delivery.report.only.error": True,
            "on_delivery": lambda e, _: failures.append(e),
        }
        # Or a retry, as for a topic that is just being created, could reorder or repeat the input.
        faithful = {"enable.idempotence": True, "message.timeout.ms": 0}
        producer = Producer(self._settings | reports | faithful | settings)
        unsent, ended = iter(records), threading.Event()

        def send(count: int) -> None:
            for key, value in islice(unsent, count):
                producer.produce(topic, value, key)
            producer.poll(0)  # or delivered records would fill its queue

        def pace() -> None:
            started, sent = time.monotonic(), 0
            while rate and not ended.wait(0.05):
                due = int((time.monotonic() - started) * rate)
                send(due - sent)
                sent = due

        with ThreadPoolExecutor(1) as pool:
            pacing = pool.submit(pace)
            try:
                yield
            finally:
                ended.set()
        pacing.result()
        while length_hint(unsent) or len(producer):
            producer.flush()
            send(50_000)
        if failures:
            raise RuntimeError(f"the producer failed: {failures[0]}")

    def read(self, topic: str) -> list[Message]:
        """All that a read_committed subscriber, librdkafka's default, sees of a topic by now."""
        with self._consumer("subscriber") as consumer:
            ends = self.ends(topic)
            consumer.list_topics(topic, timeout=30)  # or the first fetch would wait a second
            consumer.assign([Place(topic, partition, OFFSET_BEGINNING) for partition in ends])
            messages: list[Message] = []
            reached: dict[int, int] = {}

            def is_read() -> bool:
                for message in consumer.consume(100_000, timeout=0.05):
                    if not message.error():
                        messages.append(message)
                    elif message.error().code() == KafkaError._PARTITION_EOF:
                        reached[message.partition()] = message.offset()
                return all(reached.get(partition, -1) >= end for partition, end in ends.items())

            wait_until(is_read, f"the end of {topic}", every_s=0)
            return messages

    def ends(self, topic: str) -> dict[int, int]:
        with self._consumer("subscriber", **{"isolation.level": "read_uncommitted"}) as consumer:
            partitions = consumer.list_topics(topic, timeout=30).topics[topic].partitions
            return {p: consumer.get_watermark_offsets(Place(topic, p), 30)[1] for p in partitions}

    def is_in_sync(self) -> bool:
        with self._consumer("subscriber") as consumer:
            topics = consumer.list_topics(timeout=30).topics.values()
            return all(
                len(p.isrs) == len(p.replicas) for t in topics for p in t.partitions.values()
            )

    @contextmanager
    def watching(self, group: str, topic: str) -> Iterator[Callable[[], dict[int, int]]]:
        """Yield a function that gives the group's committed offsets."""
        places = [Place(topic, partition) for partition in self.ends(topic)]
        with self._consumer(group, **{"isolation.level": "read_uncommitted"}) as consumer:
            yield lambda: _committed(consumer, places)

    def wait_until_read(self, group: str, topic: str, check: Callable[[], object]) -> None:
        """Until the group has committed all that the topic holds. `check` may raise to give up."""
        ends = self.ends(topic)
        with self.watching(group, topic) as committed:

            def is_read() -> bool:
                check()
                return all(offset >= ends.get(p, 0) for p, offset in committed().items())

            wait_until(is_read, f"{group} to finish {topic}")

    def _consumer(self, group: str, **settings: Any) -> "closing[Consumer]":
        quiet = {"enable.auto.commit": False, "enable.partition.eof": True, "fetch.wait.max.ms": 50}
        return closing(Consumer(self._settings | {"group.id": group} | quiet | settings))


def _committed(consumer: Consumer, places: list[Place]) -> dict[int, int]:
    """librdkafka does not wait while a group's coordinator moves to another broker."""
    deadline = time.monotonic() + 60
    while True:
        try:
            return {p.partition: p.offset for p in consumer.committed(places, timeout=60)}
        except KafkaException as error:
            if error.args[0].code() != KafkaError.NOT_COORDINATOR or time.monotonic() > deadline:
                raise
        time.sleep(0.2)
