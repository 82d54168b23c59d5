"""The job on Quix Streams, tuned past its public API.

Through two private attributes, the sink gets the store and the transactional producer. So nothing
is decoded or looked up for each ping, and the store is touched once for each vehicle in a batch.
"""

from quixstreams.sinks import BatchingSink, SinkBatch

from benchmarks.speed.peers.job import Job
from benchmarks.speed.peers.options import TOPICS
from benchmarks.speed.peers.quix_app import app, state_folder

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
