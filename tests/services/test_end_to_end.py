"""The installed commands, as processes, with a user's own clients on both sides."""

import json
import signal

import psutil
import pytest
from confluent_kafka import Consumer, Producer

from benchmarks.faults.clients import as_records
from benchmarks.faults.deployment import FUSED, Deployment
from benchmarks.faults.judge import judge, predict_offline
from benchmarks.faults.process import http_get, wait_until
from tests.services.processes import has_ended, monitor_of


@pytest.fixture
def deployment(broker, tmp_path):
    with Deployment(broker.bootstrap, tmp_path, FUSED) as deployment:
        yield deployment


def test_an_independent_client_gets_what_predict_gives(deployment, pings, tmp_path):
    records, topics = as_records(pings), deployment.topics
    defaults = {"bootstrap.servers": deployment.bootstrap}
    expected = predict_offline(records, tmp_path, "dead-reckoning")

    def produce(part):
        producer = Producer(defaults)
        for key, value in part:
            producer.produce(topics.pings, value, key)
        assert producer.flush(120) == 0
        deployment.wait_until_drained()

    first = deployment.start(()).ready()
    consumer = Consumer(defaults | {"group.id": topics.pings, "auto.offset.reset": "earliest"})
    consumer.subscribe([topics.positions])
    produce(records[:500])
    wait_until(lambda: first.metric("nextfix_pings_accepted_total") == 500, "the monitor", 0.2)
    assert http_get(first.url + "/readyz")[0] == 200

    monitor = monitor_of(first)
    first.signal(signal.SIGINT)
    wait_until(lambda: first.exit_status is not None, "Ctrl-C to stop it")
    assert first.exit_status == 0 and has_ended(monitor)
    assert {json.loads(line)["level"] for line in first.log.splitlines()} == {"info"}

    second = deployment.start(FUSED[0]).ready()
    produce(records[500:])
    second.stop()

    messages = []
    count = len(expected.unique(["vehicle", "as_of"]))
    wait_until(lambda: messages.extend(consumer.consume(500, 0.1)) or len(messages) >= count, "all")
    messages += consumer.consume(500, 0.3)
    consumer.close()
    assert judge(messages, expected).is_exact


def test_the_monitor_is_started_again_and_ends_with_its_parent(deployment):
    worker = deployment.start(("scorer", "monitor"))
    killed = monitor_of(worker)
    killed.kill()
    worker.wait_for("the monitor ended")
    monitor = monitor_of(worker.ready())
    assert monitor.pid != killed.pid
    psutil.Process(worker.pid).kill()  # the parent alone, not its process group
    wait_until(lambda: has_ended(monitor), "the monitor to end")
