"""Where each microsecond of a ping goes: the fused worker's steps in a row, with no broker."""

import gc
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.record.memory_records import MemoryRecords

from benchmarks.speed.bench import Bench, print_table
from benchmarks.speed.workload import WARM_ROUNDS, check_answered
from nextfix.blocks import Pings
from nextfix.models.backend import Compiled
from nextfix.models.model import Model
from nextfix.records import position_records
from nextfix.sources.feeds import Decoder, ping_records
from nextfix.stages.predict import predict
from nextfix.stages.resample import Resampler
from nextfix.stages.route import route
from nextfix.stages.score import Scorer
from nextfix_services.ingest import PINGS_PER_SNAPSHOT
from nextfix_services.kafka.producer import KeyValue, keyed
from nextfix_services.kafka.topics import DEFAULT_PARTITIONS
from nextfix_services.monitor.report import report_records


class Stopwatch:
    """CPU time by step. A step within another is not counted twice."""

    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()

    @contextmanager
    def __call__(self, step: str) -> Iterator[None]:
        self.seconds[step] += 0
        started = time.process_time() - self.seconds.total()
        yield
        self.seconds[step] += time.process_time() - self.seconds.total() - started


class Worker:
    def __init__(self, model: Model) -> None:
        self.timed = Stopwatch()
        self.answered = 0
        self._model = model
        self._decoder = Decoder()
        self._tracks = [Resampler(model.settings) for _ in range(DEFAULT_PARTITIONS)]
        self._scorers = [Scorer(model.settings.step_s) for _ in range(DEFAULT_PARTITIONS)]

    def round(self, fetched: list[bytes]) -> None:
        timed = self.timed
        with timed("Unpack Kafka's batches"):
            records = [list(MemoryRecords(data).next_batch()) for data in fetched]
        with timed("Decode JSON"):
            pings = self._decoder.decode_each(records)
        with timed("Check and resample"):
            blocks = list(map(Resampler.process, self._tracks, pings))
        with timed("Route"):
            blocks = route(self._model.router, blocks)
        with timed("Model: inputs, road memory and guard"):
            blocks = predict(self._model, blocks)
        for partition, block in enumerate(blocks):
            with timed("Encode JSON"):
                outputs = keyed(block.windows.vehicle, position_records(block))
            with timed("Score"):
                scores = self._scorers[partition].score(block)
            with timed("Report to the monitor"):
                outputs += [(None, report) for report in report_records(partition, block, scores)]
            with timed("Pack Kafka's batches"):
                pack(outputs)
            self.answered += int((block.forecast.fallback == 0).sum())

    def snapshot(self) -> None:
        with self.timed("Snapshot the tracks"):
            for tracks in self._tracks:
                pack([(None, tracks.snapshot())])


def pack(records: list[KeyValue]) -> bytes:
    batch, now_ms = BatchBuilder(2**31 - 1, 0, is_transactional=False), int(time.time() * 1000)
    for key, value in records:
        batch.append(timestamp=now_ms, key=key, value=value)
    return bytes(batch._build())


def as_fetched(pings: Pings) -> list[bytes]:
    """What a broker would answer for each partition."""
    partitions = [[] for _ in range(DEFAULT_PARTITIONS)]
    for key, value in keyed(pings.vehicle, ping_records(pings)):
        partitions[hash(key) % DEFAULT_PARTITIONS].append((key, value))
    return [pack(records) for records in partitions]


def run(bench: Bench) -> None:
    vehicles, worker = bench.scaled(10_000), Worker(bench.workload.model)
    fleet = bench.workload.fleet(vehicles, WARM_ROUNDS + PINGS_PER_SNAPSHOT)
    warm, pings = fleet.split([WARM_ROUNDS * vehicles, PINGS_PER_SNAPSHOT * vehicles])
    for some in warm.chunks(bench.block):
        worker.round(as_fetched(some))
    rounds = [as_fetched(some) for some in pings.chunks(bench.block)]
    gc.freeze()  # as a worker does
    gc.set_threshold(200_000)

    worker.timed, worker.answered = Stopwatch(), 0
    network = worker.timed("Model: the network")(Compiled.__call__)
    with patch.object(Compiled, "__call__", network):
        for fetched in rounds:
            worker.round(fetched)
    worker.snapshot()
    check_answered(worker.answered, len(pings))

    seconds = worker.timed.seconds
    print_table(
        f"Stages: {vehicles:,} vehicles, rounds of {bench.block:,} pings",
        ["Step", "CPU µs a ping", "Share"],
        (
            [step, f"{taken / len(pings) * 1e6:.2f}", f"{taken / seconds.total():.0%}"]
            for step, taken in [*seconds.items(), ("All", seconds.total())]
        ),
    )
