from dataclasses import replace

import pytest

from benchmarks.faults.process import wait_until
from nextfix.sources.feeds import Decoder, FeedOptions
from nextfix.sources.formats import FEED_FORMATS
from nextfix.sources.simulator import simulate
from nextfix_services import markers
from nextfix_services.kafka.sample import sample_records
from nextfix_services.worker.plan import STAGES
from tests.learning.fleet import archive_of, archived, fixes, monitor_state, nextfix, on

PINGS = simulate(vehicles=9, duration_s=600, seed=1)
GONE = PINGS.vehicle == "cab-7"


class Marker:
    key, value = markers.marker("cab-7")
    offset, timestamp = 5, 1


@pytest.mark.parametrize("name", FEED_FORMATS)
def test_a_marker_is_understood_in_every_format(name):
    class Tombstone(Marker):
        key, offset = b"cab-7", 4

    (pings,) = markers.decode_each(Decoder(FeedOptions(format=name)), [[Tombstone(), Marker()]])
    tombstone, forgotten = markers.runs(pings)
    assert (len(tombstone), forgotten) == (1, ("cab-7",))


def newest_snapshots(rig):
    newest = {
        message.partition(): message.value() for message in rig.clients.read(rig.topics.snapshots)
    }
    return b"".join(newest.values())


@pytest.mark.parametrize("rekey", [False, True], ids=["keyed", "rekeyed"])
def test_a_vehicle_goes_from_everywhere_and_stays_gone(rig, tmp_path, rekey):
    """Some of its fixes are in the archive, some wait in the archiver, and some are unread."""
    options = {"rekey": rekey, "archive": str(tmp_path), "archive_every_s": 300}
    rig.plan = replace(rig.plan, session_timeout_s=2)
    first = rig.start(*STAGES, "archiver", **options).ready()
    rig.produce(PINGS[:200])
    wait_until(lambda: len(rig.records(rig.topics.positions)) == 200, "every partition", 0.2)
    wait_until(lambda: archived(tmp_path), "the first write")
    first.stop()
    assert b"cab-7" in newest_snapshots(rig)
    worker = rig.start(*STAGES, "archiver", **options).ready()
    rig.produce(PINGS[200:300])
    rig.produce(PINGS[300:400])

    said = nextfix("forget", "cab-7", "--wait", 200, *on(rig))
    assert "Erased from the live tracks" in said and "The archiver has erased" in said
    assert f"{rig.topics.pings}, for up to 169 hours" in said
    assert f"{rig.topics.snapshots}, for up to 2 hours" in said
    assert archived(tmp_path) == fixes(PINGS[:400][~GONE[:400]])
    wait_until(lambda: b"cab-7" not in newest_snapshots(rig), "the snapshots", 0.2)
    assert b"cab-6" in newest_snapshots(rig)
    state = monitor_state(rig)
    assert set(state.fleet.slots) == set(PINGS.vehicle) - {"cab-7"}
    assert not rig.records(rig.topics.rejected) and not state.scoreboard.rejected
    assert len(sample_records(rig.plan.connection, rig.topics.pings, 1000)) == 400

    # It reports again after a crash, and is a stranger.
    worker.crash()
    rig.start(*STAGES, "archiver", **options | {"archive_every_s": 0}).ready()
    rig.produce(PINGS[400:])
    rig.drain()
    assert rig.verdict(PINGS[~GONE], PINGS[:400][GONE[:400]], PINGS[400:][GONE[400:]]).is_exact
    assert archived(tmp_path) == fixes(PINGS[:400][~GONE[:400]], PINGS[400:])


def test_a_replay_meets_the_marker_again(rig, monkeypatch):
    """The crash comes before the snapshot that the marker asks for."""
    monkeypatch.setattr("nextfix_services.ingest.Ingest.snapshot_pays", lambda *_: False)
    worker = rig.start().ready()
    rig.produce(PINGS[:400])
    nextfix("forget", "cab-7", "--wait", 200, *on(rig))
    worker.crash()
    rig.start().ready().stop()
    assert b"cab-6" in newest_snapshots(rig) and b"cab-7" not in newest_snapshots(rig)


def test_with_no_service_running_the_archive_is_erased_and_the_rest_waits(rig, tmp_path):
    archive_of(PINGS, tmp_path)
    rig.create(rig.topics.pings)
    said = nextfix("forget", " cab-7", "--archive", tmp_path, *on(rig))
    assert "Not confirmed by ingest" in said and f"{GONE.sum()} were still there" in said
    assert archived(tmp_path) == fixes(PINGS[~GONE])
    assert len(rig.clients.read(rig.topics.pings)) == 2

    assert "holds no archive" in nextfix(
        "forget", "cab-7", "--archive", tmp_path / "mistyped", *on(rig), fails=True
    )
    assert "empty, too long" in nextfix("forget", "", *on(rig), fails=True)
