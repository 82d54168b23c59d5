"""The job on Quix Streams as its docs advise: a stateful step for each ping, with the track in its
RocksDB store and changelog, and a batching sink for the model.

A sink is not given the application's producer. So the predictions are in a transaction of their
own, and a crash between the two would double them.
"""

from datetime import datetime

import numpy as np
from quixstreams import State
from quixstreams.kafka import Producer
from quixstreams.sinks import BatchingSink, SinkBatch

from benchmarks.speed.peers.job import Job
from benchmarks.speed.peers.one_ping import OnePing
from benchmarks.speed.peers.options import BOOTSTRAP, TOPICS
from benchmarks.speed.peers.quix_app import PRODUCER_SETTINGS, app, state_folder
from nextfix.blocks import UNKNOWN

job = Job()
tracker = OnePing(job.settings)
producer = Producer(
    BOOTSTRAP,
    extra_config=PRODUCER_SETTINGS | {"transactional.id": TOPICS.named("sink")},
    transactional=True,
)


def follow(ping: dict, state: State) -> bytes:
    track, outcome = tracker.follow(
        state.get_bytes("track"),
        round(datetime.fromisoformat(ping["time"]).timestamp() * 1000),
        ping["lat"],
        ping["lon"],
        int(ping.get("occupied", UNKNOWN)),
    )
    state.set_bytes("track", track)
    return outcome


class Predictions(BatchingSink):
    def write(self, batch: SinkBatch) -> None:
        block = tracker.block(
            vehicles=np.array([item.key.decode() for item in batch], object),
            received_ms=np.array([item.timestamp for item in batch]),
            outcomes=[item.value for item in batch],
        )
        for topic, key, value in job.answer(batch.partition, block):
            producer.produce(topic, value, key, partition=batch.partition)

    def flush(self) -> None:
        producer.begin_transaction()
        super().flush()
        producer.commit_transaction()


app.dataframe(app.topic(TOPICS.pings)).apply(follow, stateful=True).sink(Predictions())
with state_folder:
    app.run()
