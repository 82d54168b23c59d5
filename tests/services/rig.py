"""Workers on threads of the test's own process, which saves their imports. Kafka is real."""

import asyncio
import threading
from concurrent.futures import Future
from dataclasses import replace

import msgspec
import polars as pl
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks.faults.clients import Clients, as_records
from benchmarks.faults.judge import judge
from benchmarks.faults.process import wait_until
from nextfix.models.folder import load_model, read_manifest
from nextfix.pipeline import Pipeline
from nextfix.records import positions_frame
from nextfix_services.worker.follower import starting_manifest
from nextfix_services.worker.plan import STAGES, Plan
from nextfix_services.worker.process import Worker


class Running:
    def __init__(self, plan):
        self.plan = plan
        self.worker = Worker(plan, starting_manifest(plan))
        self.ended = Future()
        self._loop = Future()
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self):
        async def run():
            self._loop.set_result(asyncio.get_running_loop())
            await self.worker.run()

        try:
            self.ended.set_result(asyncio.run(run()))
        except BaseException as error:
            self.ended.set_exception(error)

    def check(self):
        """Raise what the worker ended with."""
        if self.ended.done():
            self.ended.result()

    def ready(self):
        wait_until(lambda: self.check() or not self.worker.why_unready(), "a worker to be ready")
        return self

    def stop(self):
        self._end(self.worker.stop)

    def crash(self):
        """With no last snapshot."""
        self._end(lambda: [task.cancel() for task in asyncio.all_tasks() if _is_runner(task)])

    def _end(self, action):
        if not self.ended.done():
            self._loop.result().call_soon_threadsafe(action)
            self.ended.result(timeout=120)


def _is_runner(task):
    return task.get_coro().__qualname__ == "Runner.run"


class Rig:
    def __init__(self, connection, topics, **client_settings):
        self.topics = topics
        self.plan = Plan(connection, topics, services=STAGES, http_port=0, partitions=2)
        self.clients = Clients(connection.bootstrap, **client_settings)
        self.admin = AdminClient(
            {"bootstrap.servers": connection.bootstrap, "log_level": 0, **client_settings}
        )
        self.started = []

    def start(self, *services, **options):
        self.started.append(Running(replace(self.plan, services=services or STAGES, **options)))
        return self.started[-1]

    def close(self):
        for running in self.started:
            running.stop()
        del self.admin  # or its threads would run on until the end of all tests

    def create(self, topic, partitions=2, **config):
        config = {name.replace("_", "."): value for name, value in config.items()}
        self.admin.create_topics([NewTopic(topic, partitions, config=config)])[topic].result()
        wait_until(lambda: topic in self.admin.list_topics().topics, topic)

    def produce(self, pings, **settings):
        self.clients.produce(self.topics.pings, as_records(pings), **settings)

    def drain(self):
        """Wait until the running workers have finished all that was produced."""
        live = [running for running in self.started if not running.ended.done()]
        sections = [s for running in live for s in running.ready().plan.sections()]
        assert sections
        order = ("rekey", *STAGES, "archiver")
        for section in sorted(sections, key=lambda s: order.index(s.stages[0])):
            group = self.topics.named(section.stages[0])
            self.clients.wait_until_read(group, section.source, lambda: [r.check() for r in live])

    def delete_before(self, topic, offsets):
        """What retention does."""
        places = [TopicPartition(topic, partition, offset) for partition, offset in offsets.items()]
        for deleted in self.admin.delete_records(places).values():
            deleted.result()

    def records(self, topic):
        return [msgspec.json.decode(message.value()) for message in self.clients.read(topic)]

    def expected(self, *runs):
        """The positions of each run of pings, predicted from fresh tracks."""
        model = load_model(read_manifest("dead-reckoning"))
        return pl.concat(positions_frame(Pipeline(model).process(pings)) for pings in runs)

    def verdict(self, *runs):
        return judge(self.clients.read(self.topics.positions), self.expected(*runs))
