"""A restart goes on exactly, or refuses and names the cause."""

import json
from dataclasses import replace

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition

from benchmarks.faults.process import wait_until
from nextfix.errors import NextfixError
from nextfix.models.folder import load_model
from nextfix.sources.simulator import simulate
from nextfix_services.kafka import lane
from nextfix_services.kafka.cluster import connect, run_once
from nextfix_services.worker import assembly


def run_over(rig, pings, ending="stop", **options):
    running = rig.start(**options).ready()
    rig.produce(pings)
    rig.drain()
    getattr(running, ending)()


def edit_notes(rig, edit):
    """Commit the same offsets again, as an operator's tool would, with other notes."""
    group, topic = rig.topics.named("ingest"), rig.topics.pings

    async def recommit():
        connection, edited = rig.plan.connection, {}
        async with connect(connection) as cluster:
            for partition in (0, 1):
                offset, note = await cluster.committed(group, topic, partition)
                edited[TopicPartition(topic, partition)] = offset, edit(partition, note)
        options = {"group_id": group, "enable_auto_commit": False, **connection.client_options()}
        async with AIOKafkaConsumer(**options) as consumer:
            consumer.assign(list(edited))
            await consumer.commit(edited)

    run_once(recommit())


@pytest.mark.parametrize("ending", ["stop", "crash"])
def test_a_restart_goes_on_where_it_stopped(rig, pings, ending):
    run_over(rig, pings[:500], ending)
    run_over(rig, pings[500:])
    assert rig.verdict(pings).is_exact


def test_blocks_and_snapshots_larger_than_a_record_are_cut_into_parts(rig):
    pings = simulate(vehicles=4000, duration_s=30, seed=2)
    rig.create(rig.topics.pings, partitions=1)
    rig.produce(pings[:8000])
    ingest = rig.start("ingest")
    rig.start("router", "predictor")
    rig.drain()
    ingest.stop()
    rig.produce(pings[8000:])
    rig.start("ingest")
    rig.drain()
    assert rig.verdict(pings).is_exact
    assert b"more" in {message.key() for message in rig.clients.read(rig.topics.resampled)}
    assert b"ingest/2" in {message.key() for message in rig.clients.read(rig.topics.snapshots)}


def test_retention_may_take_all_that_a_snapshot_covers(rig, pings, monkeypatch):
    running = rig.start().ready()
    rig.produce(pings[:500])
    rig.drain()
    before = rig.clients.ends(rig.topics.snapshots)
    monkeypatch.setattr(lane, "SNAPSHOT_AGE_S", 0)  # the fleet is quiet, and time passes

    def all_saved():
        return all(end > before[p] + 1 for p, end in rig.clients.ends(rig.topics.snapshots).items())

    wait_until(all_saved, "snapshots")
    running.crash()
    rig.delete_before(rig.topics.pings, rig.clients.ends(rig.topics.pings))
    run_over(rig, pings[500:])
    assert rig.verdict(pings).is_exact


def lose_input_since_the_snapshot(rig):
    rig.delete_before(rig.topics.pings, {0: 5, 1: 5})


def damage_the_snapshot(rig):
    ends = rig.clients.ends(rig.topics.snapshots)
    rig.clients.produce(rig.topics.snapshots, [(f"ingest/{n}", b"noise") for n in range(20)])
    noise = {partition: {"start": end, "stop": end + 1} for partition, end in ends.items()}
    edit_notes(rig, lambda partition, note: json.dumps(json.loads(note) | noise[partition]))


def lose_the_group(rig):
    group = rig.topics.named("ingest")
    rig.admin.delete_consumer_groups([group])[group].result()
    rig.delete_before(rig.topics.pings, rig.clients.ends(rig.topics.pings))


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (lose_input_since_the_snapshot, "deleted input since its last snapshot"),
        (damage_the_snapshot, "snapshot in .* is damaged"),
        (lose_the_group, "its group has no offset"),
    ],
)
def test_lost_state_is_refused_unless_a_reset_is_allowed(rig, pings, mishap, cause):
    run_over(rig, pings[:500], "crash")
    mishap(rig)
    with pytest.raises(NextfixError, match=f"{cause}.*--allow-reset"):
        rig.start().ready()
    run_over(rig, pings[500:], allow_reset=True)
    assert rig.verdict(pings[:500], pings[500:]).is_exact


def test_pings_that_retention_took_unread_are_not_skipped_in_silence(rig, pings):
    run_over(rig, pings[:500])
    rig.produce(pings[500:700])
    rig.delete_before(rig.topics.pings, rig.clients.ends(rig.topics.pings))
    with pytest.raises(NextfixError, match=r"retention deleted \d+ records that it never read"):
        rig.start().ready()
    run_over(rig, pings[700:], allow_reset=True)
    assert rig.verdict(pings[:500], pings[700:]).is_exact


def test_offsets_that_an_operator_set_start_fresh_tracks(rig, pings):
    run_over(rig, pings[:500])
    edit_notes(rig, lambda partition, note: "")
    run_over(rig, pings[500:])
    assert rig.verdict(pings[:500], pings[500:]).is_exact


def test_another_step_is_refused(rig, pings):
    run_over(rig, pings[:500])
    with pytest.raises(NextfixError, match=r"saved with a step of 10 s.*not with a step of 5 s"):
        rig.start(step_s=5).ready()


def test_a_predictor_refuses_blocks_of_another_step(rig, pings):
    rig.start("ingest", "router", step_s=5).ready()
    rig.produce(pings)
    with pytest.raises(NextfixError, match="step of 10 s, but ingest resampled at 5 s"):
        rig.start("predictor").ended.result(timeout=120)
    assert not rig.records(rig.topics.positions)


def test_another_model_of_the_same_step_takes_over_the_tracks(rig, pings, monkeypatch):
    def renamed(*arguments):
        model = load_model(*arguments)
        return replace(model, name="other", router=replace(model.router, model="other"))

    run_over(rig, pings[:500])
    monkeypatch.setattr(assembly, "load_model", renamed)
    run_over(rig, pings[500:])
    assert rig.verdict(pings).is_exact
    assert {r["model"] for r in rig.records(rig.topics.positions)} == {"dead-reckoning", "other"}


def test_fusing_waits_until_the_internal_topics_are_drained(rig, pings):
    ingest = rig.start("ingest").ready()
    rig.produce(pings[:500])
    rig.drain()
    ingest.stop()
    with pytest.raises(NextfixError, match="resampled still holds pings"):
        rig.start().ready()

    rest = [rig.start("router"), rig.start("predictor")]
    rig.drain()
    for running in rest:
        running.stop()
    run_over(rig, pings[500:])
    assert rig.verdict(pings).is_exact
