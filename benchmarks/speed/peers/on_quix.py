"""The job on Quix Streams, with the tracks in its RocksDB store and changelog.

Its one place for a batch across keys is a sink, which runs within the checkpoint's transaction.
The public API gives a sink neither the store nor the transactional producer, so this reaches for
them: the alternative is to call the track logic and the model once for each ping.
"""

from tempfile import TemporaryDirectory

from quixstreams import Application
from quixstreams.sinks import BatchingSink, SinkBatch

from benchmarks.speed.peers.job import Job
from benchmarks.speed.peers.options import BOOTSTRAP, TOPICS
from nextfix_services.kafka.producer import BATCH_BYTES
from nextfix_services.kafka.reader import POLL_RECORDS

state_folder = TemporaryDirectory()
app = Application(
    BOOTSTRAP,
    consumer_group=TOPICS.named("quix"),
    auto_offset_reset="earliest",
    processing_guarantee="exactly-once",
    commit_every=POLL_RECORDS,
    state_dir=state_folder.name,
    producer_extra_config={"linger.ms": 100, "batch.size": BATCH_BYTES},
    broker_availability_timeout=0,  # spares a check after each record
)
pings = app.dataframe(app.topic(TOPICS.pings, value_deserializer="bytes"))
pings.register_store()
job = Job()


class Predictions(BatchingSink):
    def write(self, batch: SinkBatch) -> None:
        partition, produce = batch.partition, app._producer.produce
        store = app._processing_context.checkpoint.get_store_transaction(pings.stream_id, partition)
        for topic, key, value in job.process(
            partition,
            list(batch),
            load=lambda key: store.get_bytes("track", prefix=key),
            save=lambda key, track: store.set_bytes("track", track, prefix=key),
        ):
            produce(topic, value, key, partition=partition)


pings.sink(Predictions())
with state_folder:
    app.run()
