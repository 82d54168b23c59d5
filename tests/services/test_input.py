"""What real input topics hold and do."""

import json
import time
from collections import Counter
from contextlib import closing

import numpy as np
import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import NewPartitions
from google.transit.gtfs_realtime_pb2 import FeedMessage

from benchmarks.faults.clients import as_records
from benchmarks.faults.process import wait_until
from nextfix.blocks import Pings
from nextfix.sources.feeds import Decoder, FeedOptions
from nextfix.sources.formats import GTFS_REALTIME
from nextfix.sources.simulator import simulate
from nextfix_services import metrics
from nextfix_services.kafka.sample import sample_records
from nextfix_services.kafka.topics import LATEST
from tests.kafka import new_topics
from tests.services.rig import Rig


def partitions_by_vehicle(rig, topic):
    return {(message.key(), message.partition()) for message in rig.clients.read(topic)}


def test_a_prediction_is_keyed_and_placed_like_its_ping(rig, pings):
    rig.start(partitions=3).ready()
    rig.produce(pings)
    rig.drain()
    assert partitions_by_vehicle(rig, rig.topics.positions) == partitions_by_vehicle(
        rig, rig.topics.pings
    )


@pytest.mark.parametrize("rekey", [False, True])
def test_quiet_partitions_hold_nothing_up(rig, pings, rekey):
    rig.start(partitions=4, rekey=rekey).ready()
    rig.produce(pings[:1])
    rig.drain()
    assert rig.verdict(pings[:1]).is_exact


def test_every_codec_is_read(rig, pings):
    rig.start().ready()
    for codec, part in zip(("gzip", "snappy", "lz4", "zstd"), pings.chunks(300), strict=True):
        rig.produce(part, **{"compression.type": codec, "linger.ms": 50})
    rig.drain()
    assert rig.verdict(pings).is_exact


def test_pings_of_an_aborted_transaction_are_not_read(rig, pings):
    rig.start().ready()
    bootstrap = rig.plan.connection.bootstrap
    producer = Producer({"bootstrap.servers": bootstrap, "transactional.id": rig.topics.pings})
    producer.init_transactions()
    # Had the aborted ones been read, the second half would be rejected as late.
    for part, keep in ((pings[:600], True), (pings[900:], False), (pings[600:], True)):
        producer.begin_transaction()
        for key, value in as_records(part):
            producer.produce(rig.topics.pings, value, key)
        producer.flush()
        producer.commit_transaction() if keep else producer.abort_transaction()
    rig.drain()
    assert rig.verdict(pings).is_exact


@pytest.mark.parametrize("rekey", [False, True])
def test_bad_records_are_skipped_and_named(rig, pings, rekey):
    rig.create(rig.topics.pings, max_message_bytes=10_000_000)
    rig.start(rekey=rekey).ready()
    huge = json.dumps({"vehicle": "x", "padding": "x" * 5_000_000}).encode()
    bad = [(f"k{n}", value) for n, value in enumerate([None, b"", b"{", b"\xff\xfe", huge])]
    records = as_records(pings)
    rig.clients.produce(
        rig.topics.pings, [*records[:600], *bad, *records[600:]], **{"message.max.bytes": 10**7}
    )
    rig.drain()

    assert rig.verdict(pings).is_exact
    rejected = rig.records(rig.topics.rejected)
    assert Counter(r["reason"] for r in rejected) == {"empty": 2, "malformed": 2, "too_large": 1}
    assert {(r["partition"], r["offset"]) for r in rejected} == {
        (message.partition(), message.offset())
        for message in rig.clients.read(rig.topics.pings)
        if message.key().decode() in dict(bad)
    }


def test_rekeying_gives_one_track_from_a_backlog_with_no_keys(rig):
    pings = simulate(vehicles=100, duration_s=3600, seed=3)  # several fetches for each partition
    rig.create(rig.topics.pings, partitions=3)
    producer = Producer({"bootstrap.servers": rig.plan.connection.bootstrap})
    partitions = np.random.default_rng(0).choice(3, len(pings), p=[0.7, 0.2, 0.1]).tolist()
    for (_, value), partition, time_ms in zip(
        as_records(pings), partitions, pings.time_ms.tolist(), strict=True
    ):
        producer.produce(rig.topics.pings, value, partition=partition, timestamp=time_ms)
    producer.flush()
    rig.start(rekey=True)
    rig.drain()
    assert rig.verdict(pings).is_exact


def test_rekeying_joins_what_two_partitioners_split(rig, pings):
    running = rig.start(rekey=True, partitions=3).ready()
    rig.produce(pings[:600], partitioner="murmur2")
    rig.drain()
    running.crash()
    rig.produce(pings[600:], partitioner="consistent")
    rig.start(rekey=True)
    rig.drain()
    assert len(partitions_by_vehicle(rig, rig.topics.pings)) > 20
    assert len(partitions_by_vehicle(rig, rig.topics.positions)) == 20
    assert rig.verdict(pings).is_exact


def test_rekeying_spreads_a_fleet_that_comes_in_one_record(rig, pings):
    def message(fleet):
        feed = FeedMessage(header={"gtfs_realtime_version": "2.0"})
        for vehicle, time_ms, lat, lon in zip(
            fleet.vehicle, fleet.time_ms.tolist(), fleet.lat, fleet.lon, strict=True
        ):
            place = {"latitude": lat, "longitude": lon}
            report = {"vehicle": {"id": vehicle}, "timestamp": time_ms // 1000, "position": place}
            feed.entity.add(id=vehicle, vehicle=report)
        return feed.SerializeToString()

    options = FeedOptions(format=GTFS_REALTIME)
    rig.create(rig.topics.pings, partitions=1)
    rig.clients.produce(rig.topics.pings, [(None, message(fleet)) for fleet in pings.chunks(20)])
    rig.start(rekey=True, partitions=3, feed_options=options)
    rig.drain()
    assert rig.verdict(
        Decoder(options).decode(sample_records(rig.plan.connection, rig.topics.pings, 100))
    ).is_exact
    placed = partitions_by_vehicle(rig, rig.topics.positions)
    assert len(placed) == 20 and {partition for _, partition in placed} == {0, 1, 2}


def test_idle_vehicles_expire(rig, pings):
    rig.create(rig.topics.pings, partitions=1)
    producer = Producer({"bootstrap.servers": rig.plan.connection.bootstrap})
    yesterday_ms = int(time.time() - 24 * 3600) * 1000
    for key, value in as_records(pings[:20]):
        producer.produce(rig.topics.pings, value, key, timestamp=yesterday_ms)
    producer.flush()
    running = rig.start()
    rig.drain()
    assert metrics.WORKER.get_sample_value("nextfix_vehicles_tracked") == 20
    rig.produce(pings[20:25])
    rig.drain()
    running.stop()
    rig.start().ready()
    assert metrics.WORKER.get_sample_value("nextfix_vehicles_tracked") == 5


def test_added_partitions_are_picked_up_and_moved_vehicles_start_anew(rig, pings):
    rig.start("ingest").ready()
    rig.start("router", "predictor")
    rig.produce(pings[:600])
    rig.drain()
    before = partitions_by_vehicle(rig, rig.topics.pings)
    rig.admin.create_partitions([NewPartitions(rig.topics.pings, 3)])[rig.topics.pings].result()
    wait_until(lambda: len(rig.clients.ends(rig.topics.positions)) == 3, "a third partition", 0.5)
    rig.produce(pings[600:])
    rig.drain()

    moved = [key.decode() for key, _ in partitions_by_vehicle(rig, rig.topics.pings) - before]
    anew = np.isin(pings.vehicle, moved) & (np.arange(len(pings)) >= 600)
    verdict = rig.verdict(pings[~anew], pings[anew])
    # A vehicle that moved is in two partitions, and Kafka keeps no order between those.
    assert moved and verdict == type(verdict)(verdict.expected, out_of_order=verdict.out_of_order)


def test_a_new_deployment_can_start_at_the_end_and_a_restart_skips_nothing(rig, pings):
    rig.produce(pings[:300])
    rig.start(start_ms=LATEST).ready().crash()
    rig.produce(pings[300:])
    rig.start(start_ms=LATEST)
    rig.drain()
    assert rig.verdict(pings[300:]).is_exact


def test_a_new_deployment_can_start_at_a_time(rig, pings):
    rig.produce(pings[:300])
    start_ms = 1 + max(message.timestamp()[1] for message in rig.clients.read(rig.topics.pings))
    rig.produce(pings[300:])
    rig.start(start_ms=start_ms)
    rig.drain()
    assert rig.verdict(pings[300:]).is_exact


def test_a_flood_of_new_ids_does_not_push_out_the_fleet(rig, pings):
    rig.start(partitions=1, max_vehicles=25).ready()
    flood = pings[590:600]
    flood = Pings.concat([flood] * 50)
    flood.vehicle[:] = [f"flood-{n}" for n in range(500)]
    rig.produce(Pings.concat([pings[:600], flood, pings[600:]]))
    rig.drain()
    assert rig.verdict(pings, flood[:5]).is_exact
    assert Counter(r["reason"] for r in rig.records(rig.topics.rejected)) == {
        "too_many_vehicles": 495
    }
    assert metrics.WORKER.get_sample_value("nextfix_vehicles_tracked") == 25


def test_a_wrong_feed_raises_one_alarm_and_floods_nothing(rig, caplog):
    rig.start().ready()
    rig.clients.produce(rig.topics.pings, [(f"k{n}", b"secret,1,2") for n in range(30_000)])
    rig.drain()
    assert caplog.text.count("the feed looks wrong") == 1
    assert "secret" not in caplog.text
    assert 10_000 <= len(rig.clients.read(rig.topics.rejected)) < 30_000


def test_two_deployments_share_an_input_and_a_cluster(rig, pings, connection):
    topics = type(rig.topics)(rig.topics.pings, new_topics().prefix)
    with closing(Rig(connection, topics)) as other:
        rig.start().ready()
        other.start().ready()
        rig.produce(pings)
        for each in (rig, other):
            each.drain()
            assert each.verdict(pings).is_exact
