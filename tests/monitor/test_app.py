"""The Faust app as a process, on real Kafka."""

import subprocess
import sys
from contextlib import contextmanager

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from nextfix_services.broker.node import free_port
from nextfix_services.broker.tether import start_tethered, stop_tethered
from tests.monitor.fleets import Worker, drive, fetch
from tests.monitor.waiting import eventually

SCRIPT = """
import logging, sys
logging.basicConfig(level=logging.INFO)
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.topics import Topics
from nextfix_services.monitor.app import run_monitor
bootstrap, prefix, port = sys.argv[1:]
run_monitor(Connection(bootstrap), Topics(prefix=prefix), "127.0.0.1", int(port), None, None, None)
"""


@pytest.fixture
def monitor(broker, topics, tmp_path):
    @contextmanager
    def monitor(port):
        command = [sys.executable, "-c", SCRIPT, broker.bootstrap, topics.prefix, port]
        process = start_tethered(command, cwd=tmp_path, stderr=subprocess.PIPE)
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            status = stop_tethered(process, grace_s=20)
        assert (status, process.stderr.read().decode()) == (0, "")
        assert not list(tmp_path.iterdir())

    return monitor


@pytest.fixture
def report(broker, topics):
    admin = AdminClient({"bootstrap.servers": broker.bootstrap})
    admin.create_topics([NewTopic(topics.reports, 2)])[topics.reports].result()
    producer = Producer({"bootstrap.servers": broker.bootstrap, "transactional.id": topics.prefix})
    producer.init_transactions()
    producer.list_topics(topics.reports)
    workers = [Worker(0), Worker(1)]

    def report(partition, pings, commit=True):
        producer.begin_transaction()
        for record in workers[partition].reports(pings):
            producer.produce(topics.reports, record, partition=partition)
        producer.flush()
        producer.commit_transaction() if commit else producer.abort_transaction()

    return report


def vehicles(url):
    status, body = fetch(f"{url}/api/vehicles")
    return body["vehicles"] if status == 200 else []


def test_each_monitor_reads_all_committed_reports_and_resumes_after_a_restart(monitor, report):
    report(0, drive("aborted", [0]), commit=False)
    for second in range(0, 200, 10):
        report(0, drive("a", [second]))
    report(1, drive("b", [0]))

    port = free_port()
    with monitor(port) as first, monitor(free_port()) as second:
        for url in (first, second):
            eventually(lambda url=url: fetch(f"{url}/readyz")[0] == 200)
            eventually(lambda url=url: fetch(f"{url}/api/summary")[1]["predictions"] == 21)
            assert vehicles(url) == ["a", "b"]
            eventually(lambda url=url: fetch(f"{url}/api/summary")[1]["lag"] == 0)

    report(0, drive("c", [0]))
    with monitor(port) as url:
        eventually(lambda: "c" in vehicles(url))
        assert fetch(f"{url}/api/summary")[1]["predictions"] == 1


def test_a_cluster_that_is_not_there_is_named():
    bootstrap = f"127.0.0.1:{free_port()}"
    command = [sys.executable, "-c", SCRIPT, bootstrap, "nextfix", str(free_port())]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert f"NextfixError: the monitor cannot read nextfix.reports at {bootstrap}" in ended.stderr
