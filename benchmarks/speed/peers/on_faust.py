"""The job on Faust, with the tracks in a table: in memory, its fastest store, and a changelog."""

import asyncio
from collections import defaultdict
from tempfile import TemporaryDirectory

import faust
import uvloop

from benchmarks.speed.peers.job import Job
from benchmarks.speed.peers.options import BOOTSTRAP, TOPICS
from nextfix_services.kafka.outgoing import BATCH_BYTES
from nextfix_services.kafka.reader import POLL_RECORDS
from nextfix_services.kafka.topics import DEFAULT_PARTITIONS

asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
data_folder = TemporaryDirectory()
app = faust.App(
    TOPICS.named("faust"),
    broker=f"kafka://{BOOTSTRAP}",
    processing_guarantee="exactly_once",
    key_serializer="raw",
    value_serializer="raw",
    topic_partitions=DEFAULT_PARTITIONS,
    topic_disable_leader=True,
    stream_buffer_maxsize=POLL_RECORDS,
    broker_commit_every=POLL_RECORDS,
    producer_max_batch_size=BATCH_BYTES,
    producer_linger=0.1,
    datadir=data_folder.name,
    web_enabled=False,
)
tracks = app.Table("tracks", key_type=bytes, value_type=bytes, use_partitioner=True)
job = Job()


class Record:
    __slots__ = ("key", "offset", "timestamp", "value")

    def __init__(self, message: faust.types.Message) -> None:
        self.key, self.value, self.offset = message.key, message.value, message.offset
        self.timestamp = int(message.timestamp * 1000)


@app.agent(app.topic(TOPICS.pings))
async def predict(pings: faust.StreamT) -> None:
    send = app.consumer.transactions.send  # below `Topic.send`, which costs more for each record
    async for events in pings.take_events(POLL_RECORDS, within=5):
        partitions = defaultdict(list)
        for event in events:
            partitions[event.message.partition].append(Record(event.message))
        for partition, records in partitions.items():
            for topic, key, value in job.process(
                partition, records, tracks.get, tracks.__setitem__
            ):
                await send(topic, key, value, partition, None, None)
        await app.producer.buffer.flush()  # the changelog, before these events count as done


with data_folder:
    faust.Worker(app, loglevel="warning").execute_from_commandline()
