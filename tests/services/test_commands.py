"""replay, tail, and the options that all Kafka commands share."""

import json
import socket
import time

import msgspec
import numpy as np
import pytest
from click.testing import CliRunner
from confluent_kafka.admin import ConfigResource

from nextfix.sources.feeds import ping_records
from nextfix_services.cli import main
from nextfix_services.kafka.sample import sample_records
from nextfix_services.tools import replay as replaying
from nextfix_services.tools.tail import tail


@pytest.fixture
def nextfix(connection, topics):
    variables = {
        "NEXTFIX_BOOTSTRAP": connection.bootstrap,
        "NEXTFIX_INPUT_TOPIC": topics.pings,
        "NEXTFIX_TOPIC_PREFIX": topics.prefix,
    }
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), env=variables)


def test_replay_then_tail(nextfix, rig, pings, tmp_path):
    file = tmp_path / "pings.jsonl"
    file.write_bytes(b"\n".join([*ping_records(pings), b"broken"]))
    assert nextfix("replay", file, "--speed", 0, "--partitions", 3).stdout == (
        f"sent 1,200 pings to {rig.topics.pings}; "
        "left out rows that could not be read (malformed 1)\n"
    )
    rig.start()
    rig.drain()
    assert rig.verdict(pings).is_exact

    vehicle = pings.vehicle[0]
    lines = nextfix("tail", "--from", "earliest", "--vehicle", vehicle, "--limit", 60).stdout
    published = [r for r in rig.records(rig.topics.positions) if r["vehicle"] == vehicle]
    assert list(map(json.loads, lines.splitlines())) == published
    newest = json.loads(nextfix("tail", "--limit", 1).stdout)
    assert newest["as_of"] > published[50]["as_of"]


def test_replay_places_keys_as_javas_producer_does(rig, pings, connection):
    replaying.replay([pings[:20]], connection, rig.topics, speed=0, partitions=5)
    rig.produce(pings[20:40], partitioner="murmur2")
    assert len({(m.key(), m.partition()) for m in rig.clients.read(rig.topics.pings)}) == 20


def test_replay_keeps_the_pace_and_shifts_no_ping_into_the_future(rig, pings, connection):
    started_ms = time.time() * 1000
    replaying.replay(pings.chunks(500), connection, rig.topics, speed=1000, shift_to_now=True)
    messages = rig.clients.read(rig.topics.pings)
    sent_ms = np.array([message.timestamp()[1] for message in messages])
    times = [json.loads(message.value())["time"].removesuffix("Z") for message in messages]
    time_ms = np.array(times, "datetime64[ms]").astype(np.int64)
    assert sent_ms.max() - started_ms >= np.ptp(pings.time_ms) / 1000 - 1
    assert (time_ms <= sent_ms).all() and time_ms.max() > started_ms - 1000
    assert (np.sort(time_ms) - time_ms.min() == pings.time_ms - pings.time_ms[0]).all()


def test_a_night_in_the_file_is_not_sat_out(pings):
    later = pings[2:4]
    later = type(later)(**later.columns() | {"time_ms": later.time_ms + 8 * 3_600_000})
    *_, (_, due_s) = replaying._schedule([pings[:2], later], speed=1)
    assert replaying.LONGEST_WAIT_S <= due_s[0] < replaying.LONGEST_WAIT_S + 10


def test_tail_waits_for_its_topic_without_creating_it_and_reads_msgpack(rig, pings, connection):
    polls = tail(connection, rig.topics.positions)
    assert next(polls) == []
    assert rig.topics.positions not in rig.admin.list_topics().topics
    rig.start(encoding="msgpack").ready()
    rig.produce(pings[:1])
    (line,) = next(filter(None, polls))
    polls.close()
    (message,) = rig.clients.read(rig.topics.positions)
    assert json.loads(line) == msgspec.msgpack.decode(message.value())


def test_a_sample_is_of_the_newest_records(rig, pings, connection):
    rig.create(rig.topics.pings, partitions=3)
    rig.produce(pings)
    sample = sample_records(connection, rig.topics.pings, 100)
    assert len(sample) == 100
    assert {record.value for record in sample} <= set(ping_records(pings[600:]))
    assert len(sample_records(connection, rig.topics.pings, 5000)) == len(pings)


def test_created_topics_have_their_stated_retention(rig):
    rig.start().ready()
    for topic, hours in ((rig.topics.pings, 168), (rig.topics.positions, 24)):
        (described,) = rig.admin.describe_configs([ConfigResource("topic", topic)]).values()
        assert described.result()["retention.ms"].value == str(hours * 3_600_000)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["tail", "--bootstrap", "kafka://host:9092"], "HOST:PORT"),
        (["tail", "--from", "yesterday"], "earliest, latest or a time"),
        (["tail", "--topic-prefix", "a b"], "letters, digits"),
        (["run", "--topic-prefix", "a", "--input-topic", "a.positions"], "nextfix writes"),
        (["run", "ingestion"], "'ingestion' is not one of"),
        (["run", "--model", "no-such-folder"], "nor a model folder"),
        (["run", "--http-host", "0.0.0.0"], "NEXTFIX_TOKEN"),
        (["replay", "no-such-file.csv"], "no-such-file.csv"),
    ],
)
def test_a_bad_call_names_its_cause(nextfix, words, cause):
    result = nextfix(*words)
    assert result.exit_code in (1, 2) and cause in result.stderr.splitlines()[-1]


def test_a_port_that_is_not_what_it_should_be_is_named(nextfix):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        port = bound.getsockname()[1]
        assert "cannot reach Kafka" in nextfix("tail", "--bootstrap", f"127.0.0.1:{port}").stderr
        bound.listen()
        assert "its own --http-port" in nextfix("run", "--http-port", port).stderr
