"""The service, on real Kafka."""

import random
import time

import pytest

from benchmarks.faults.clients import as_records
from benchmarks.faults.process import NEXTFIX, Process, wait_until
from nextfix.errors import NextfixError
from nextfix.learning.archive import Archive
from nextfix.sources.simulator import simulate
from nextfix_services.worker.plan import STAGES
from tests.learning.fleet import archive_of, archived, fixes, nextfix, on

PINGS = simulate(vehicles=50, duration_s=3000, seed=1)


def test_kill_9_loses_and_doubles_nothing(rig, location, tmp_path):
    rig.start("ingest", step_s=15).ready()
    options = ("--archive", location, "--archive-every", 0, "--session-timeout", 2)
    command = [*NEXTFIX, "run", "archiver", *options, "--http-port", 0, *on(rig)]
    records, moments = as_records(PINGS), random.Random(0)
    for number, share in enumerate((records[:5000], records[5000:10_000])):
        archiver = Process(command, tmp_path / f"{number}.log").ready()
        try:
            with rig.clients.producing(rig.topics.pings, share, rate=1000):
                wait_until(lambda: len(archived(location)) > 5000 * number, "a write")  # noqa: B023
                time.sleep(moments.random())
                archiver.kill()
        finally:
            archiver.kill()
        assert len(set(found := archived(location))) == len(found)

    rig.clients.produce(rig.topics.pings, [*records[10_000:], ("cab-1", b"{"), records[0]])
    rig.start("archiver", archive=location, archive_every_s=0)
    rig.drain()
    assert archived(location) == fixes(PINGS)
    assert Archive(location).step_s() == 15
    assert len(Archive(location).parts()) <= 4  # two partitions, and it may have been midnight


def test_a_crash_between_the_write_and_the_commit_doubles_nothing(rig, tmp_path, monkeypatch):
    append, failures = Archive.append, [OSError("no space left")] * 2

    def write_then_fail(*arguments):
        append(*arguments)
        if failures:
            raise failures.pop()

    monkeypatch.setattr(Archive, "append", write_then_fail)
    rig.start(*STAGES, "archiver", archive=str(tmp_path), archive_every_s=0).ready()
    rig.produce(PINGS[:1000])
    rig.drain()
    assert not failures and archived(tmp_path) == fixes(PINGS[:1000])
    assert rig.verdict(PINGS[:1000]).is_exact


def test_an_idle_archiver_deletes_what_is_past_its_retention(rig, tmp_path):
    day_ms, now_ms = 86_400_000, int(time.time() * 1000)
    archive_of(PINGS[:100], tmp_path, made_ms=now_ms - 4 * day_ms)
    archive_of(PINGS[100:200], tmp_path, made_ms=now_ms - day_ms)
    rig.start("archiver", archive=str(tmp_path), retention_days=3)
    wait_until(lambda: archived(tmp_path) == fixes(PINGS[100:200]), "retention")


def test_an_archive_that_cannot_be_written_is_refused_at_the_start(rig, tmp_path):
    assert "needs --archive" in nextfix("run", "archiver", *on(rig), fails=True)
    (tmp_path / "file").touch()
    with pytest.raises(NextfixError, match=r"cannot use .*file"):
        rig.start("archiver", archive=str(tmp_path / "file")).ready()
