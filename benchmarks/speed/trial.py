"""A job on topics of its own, with a stopwatch on all its processes."""

import resource
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

import psutil
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks.faults.clients import as_records
from benchmarks.faults.deployment import Deployment, Role
from benchmarks.faults.process import NEXTFIX, wait_until
from benchmarks.speed.bench import Bench
from benchmarks.speed.workload import Workload
from nextfix.blocks import Pings
from nextfix.stages.resample import Resampler
from nextfix_services.kafka.topics import DEFAULT_PARTITIONS
from nextfix_services.worker.plan import SERVICES

FUSED: list[Role] = [SERVICES]
SEPARATE: list[Role] = [(service,) for service in SERVICES]
IDLE_CORES = 0.1


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float


class Trial(Deployment):
    def __init__(
        self,
        bench: Bench,
        workload: Workload,
        roles: list[Role] = FUSED,
        program: Sequence[str] = NEXTFIX,
        partitions: int = DEFAULT_PARTITIONS,
        destinations: bool = False,
    ) -> None:
        options = ["--model", workload.folder] + ([] if destinations else ["--no-destinations"])
        super().__init__(bench.broker.bootstrap, bench.scratch, roles, *options)
        self.predictions_due = 0
        self.client_settings = {"bootstrap.servers": self.bootstrap, "log_level": 0}
        self._program, self._partitions = program, partitions
        self._logs = bench.broker.folder / "topics"
        self._reference = Resampler(workload.manifest.settings, max_vehicles=None)
        self._admin = AdminClient(self.client_settings)

    def __enter__(self) -> "Trial":
        names = (self.topics.pings, self.topics.positions, self.topics.reports)
        created = self._admin.create_topics([NewTopic(name, self._partitions) for name in names])
        for future in created.values():
            future.result()
        for role in self.roles:
            self.start(role, self._program)
        if self._program == NEXTFIX:
            for process in self.processes:
                process.ready()
        return self

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        ours = [name for name in self._admin.list_topics().topics if self.topics.prefix in name]
        for future in self._admin.delete_topics(ours).values():
            future.result()

    def producer(self, **settings: object) -> Producer:
        like_java = {"partitioner": "murmur2", "enable.idempotence": True}
        return Producer(self.client_settings | like_java | settings)

    @contextmanager
    def subscriber(self, offset: int = OFFSET_BEGINNING) -> Iterator[Consumer]:
        """Of the committed predictions."""
        settings = self.client_settings | {"group.id": "subscriber", "enable.auto.commit": False}
        with closing(Consumer(settings)) as consumer:
            topic = self.topics.positions
            consumer.assign([TopicPartition(topic, p, offset) for p in range(self._partitions)])
            yield consumer

    def expect(self, pings: Pings) -> int:
        """Count the predictions that these pings are due: a few jumps in real tracks get none."""
        due = sum(len(self._reference.process(some).windows) for some in pings.chunks(100_000))
        self.predictions_due += due
        return due

    def work_off(self, pings: Pings) -> Cost:
        """Write a backlog in one transaction, so that the job sees none of it before the start."""
        self.expect(pings)
        producer = self.producer(
            **{"transactional.id": self.topics.pings, "transaction.timeout.ms": 600_000}
        )
        producer.init_transactions()
        producer.begin_transaction()
        for some in pings.chunks(50_000):
            for key, value in as_records(some):
                producer.produce(self.topics.pings, value, key)
            producer.flush()

        with closing(Consumer(self.client_settings | {"group.id": "watcher"})) as watcher:
            places = [TopicPartition(self.topics.positions, p, -1) for p in range(self._partitions)]

            def is_readable() -> bool:
                self._check()
                ends = watcher.offsets_for_times(places, timeout=30)  # -1 asks for the stable end
                return sum(end.offset for end in ends) >= self.predictions_due

            cpu_s, started = self.cpu_s(), time.monotonic()
            producer.commit_transaction()
            wait_until(is_readable, "the last prediction", every_s=0.1)
            wall_s = time.monotonic() - started
        wait_until(lambda: self.cores_used(0.5) < IDLE_CORES, "the job to fall idle", every_s=0)
        return Cost(self.cpu_s() - cpu_s, wall_s)

    def cpu_s(self) -> float:
        return sum(sum(process.cpu_times()[:4]) for process in self._tree())

    def cores_used(self, seconds: float) -> float:
        before = self.cpu_s()
        time.sleep(seconds)
        return (self.cpu_s() - before) / seconds

    def cpu_s_to_stop(self) -> float:
        """Mostly a last snapshot of every track."""
        before = self.cpu_s() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        for process in self.processes:
            process.stop()
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    def memory_mb(self) -> float:
        return sum(process.memory_info().rss for process in self._tree()) / 1e6

    def stored_bytes(self, topic: str) -> int:
        return sum(log.stat().st_size for log in self._logs.glob(f"{topic}-[0-9]*/*.log"))

    def _tree(self) -> list[psutil.Process]:
        roots = [psutil.Process(process.pid) for process in self.processes]
        return [process for root in roots for process in (root, *root.children(recursive=True))]
