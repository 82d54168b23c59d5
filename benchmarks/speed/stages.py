"""Where each microsecond of a ping goes: the fused worker's steps in a row, with no broker."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from benchmarks.faults.clients import as_records
from benchmarks.speed.bench import Bench, print_table
from benchmarks.speed.workload import WARM_ROUNDS, check_answered
from nextfix.blocks import Pings
from nextfix.models.backend import Compiled
from nextfix.models.model import Model
from nextfix.records import position_records
from nextfix.sources.feeds import Decoder
from nextfix.sources.record import Record
from nextfix.stages.predict import predict
from nextfix.stages.resample import Resampler
from nextfix.stages.route import route
from nextfix.stages.score import Scorer
from nextfix_services.ingest import PINGS_PER_SNAPSHOT
from nextfix_services.kafka.framing import ANONYMOUS, batches, whole_batches
from nextfix_services.kafka.outgoing import Outgoing, in_parts
from nextfix_services.kafka.topics import DEFAULT_PARTITIONS
from nextfix_services.monitor.report import report_records
from nextfix_services.worker import heap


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
            records = [unpack(data) for data in fetched]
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
                positions = Outgoing.keyed(block.windows.vehicle, position_records(block))
            with timed("Score"):
                scores = self._scorers[partition].score(block)
            with timed("Report to the monitor"):
                reports = Outgoing.unkeyed(report_records(partition, block, scores))
            with timed("Pack Kafka's batches"):
                pack(positions)
                pack(reports)
            self.answered += int((block.forecast.fallback == 0).sum())

    def snapshot(self) -> None:
        with self.timed("Snapshot the tracks"):
            for tracks in self._tracks:
                pack(Outgoing.unkeyed(in_parts(tracks.snapshot()).to_pylist()))


def pack(records: Outgoing) -> None:
    for _ in batches(records, 0, ANONYMOUS, 0):
        pass


def unpack(data: bytes) -> list[Record]:
    return [record for batch in whole_batches(data) for record in batch]


def as_fetched(pings: Pings) -> list[bytes]:
    """What a broker would answer for each partition."""
    partitions, now_ms = [[] for _ in range(DEFAULT_PARTITIONS)], int(time.time() * 1000)
    for vehicle, value in as_records(pings):
        partitions[hash(vehicle) % DEFAULT_PARTITIONS].append((vehicle.encode(), value))
    framed = (batches(Outgoing.of(records), now_ms, ANONYMOUS, 0) for records in partitions)
    return [b"".join(batch.data for batch in partition) for partition in framed]


def run(bench: Bench) -> None:
    heap.keep_freed_memory()
    vehicles, worker = bench.scaled(10_000), Worker(bench.workload.model)
    fleet = bench.workload.fleet(vehicles, WARM_ROUNDS + PINGS_PER_SNAPSHOT)
    warm, pings = fleet.split([WARM_ROUNDS * vehicles, PINGS_PER_SNAPSHOT * vehicles])
    for some in warm.chunks(bench.block):
        worker.round(as_fetched(some))
    rounds = [as_fetched(some) for some in pings.chunks(bench.block)]
    heap.settle()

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
