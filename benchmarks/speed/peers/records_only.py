"""The floor: nextfix's runner, answering each ping with the same prediction, computed once."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from benchmarks.speed.peers.options import BOOTSTRAP, TOPICS
from nextfix.binary import binary
from nextfix.models.folder import load_model, read_manifest
from nextfix.pipeline import Pipeline
from nextfix.records import position_records
from nextfix.settings import DEAD_RECKONING
from nextfix.sources.simulator import simulate
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.lane import Job
from nextfix_services.kafka.outgoing import Outgoing
from nextfix_services.kafka.reader import POLL_RECORDS
from nextfix_services.kafka.runner import Runner
from nextfix_services.kafka.service import Batch, Service
from nextfix_services.worker import heap

_PIPELINE = Pipeline(load_model(read_manifest(DEAD_RECKONING)))
PREDICTION = position_records(_PIPELINE.process(simulate(1, 60)))[-1].as_py()
PREDICTIONS = binary([PREDICTION] * 2 * POLL_RECORDS)


class RecordsOnly(Service):
    def process(self, batches: list[Batch]) -> None:
        for batch in batches:
            keys = binary([record.key for record in batch.records])
            batch.send(TOPICS.positions, Outgoing(keys, PREDICTIONS[: len(keys)]))


async def main() -> None:
    connection = Connection(BOOTSTRAP)
    job = Job(RecordsOnly(), "records", TOPICS.pings, (TOPICS.positions,), connection, TOPICS)
    await Runner(job, ThreadPoolExecutor(1)).run()


heap.keep_freed_memory()
heap.settle()
asyncio.run(main())
