from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pyarrow.dataset
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextfix.blocks import Pings
from nextfix.errors import NextfixError
from nextfix.learning import archive as archive_module
from nextfix.learning.archive import Archive
from nextfix.learning.history import read_history
from nextfix.learning.period import ALWAYS, DAY_MS, Period
from nextfix.learning.storage import is_uri
from nextfix.sources.files import FileOptions, read_pings
from nextfix.sources.simulator import START_MS, simulate
from tests.learning.fleet import archive_of, archived, entries, fixes

MIDNIGHT_MS = START_MS + 16 * 3_600_000
PINGS = simulate(vehicles=10, duration_s=1200, start_ms=MIDNIGHT_MS - 600_000)
ENTRIES = entries(PINGS)
STREAM = "nextfix.0"


@pytest.fixture(autouse=True)
def small_files(monkeypatch):
    monkeypatch.setattr(archive_module, "FILE_ROWS", 250)


def test_small_writes_fill_few_files_and_repeats_add_nothing(location):
    archive = Archive(location)
    for entry in ENTRIES:
        archive.append(STREAM, [entry])
    archive.append(STREAM, ENTRIES)
    assert archived(location) == fixes(PINGS)
    assert archive.storage.names() == [
        f"day=2026-03-0{day}/nextfix.0_2026-03-01_0000{number}.parquet"
        for day in (1, 2)
        for number in (0, 1)
    ]


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(0, 12), st.integers(1, 5)), max_size=6),
    st.lists(st.integers(0, 1000), min_size=12, max_size=12),
)
def test_however_a_stream_is_cut_and_repeated_each_fix_is_there_once(writes, clocks_ms):
    stream = [replace(e, made_ms=START_MS + ms) for e, ms in zip(ENTRIES, clocks_ms, strict=True)]
    with TemporaryDirectory() as folder:
        written = 0
        for start, count in [*writes, (12, 12)]:
            start = min(start, written)
            Archive(folder).append(STREAM, stream[start : start + count])
            written = max(written, start + count)
            assert archived(folder) == fixes(PINGS[: 100 * written])


def test_a_topic_that_starts_again_at_offset_zero_is_no_repeat(tmp_path):
    Archive(tmp_path).append(STREAM, entries(PINGS[:200]))
    Archive(tmp_path).append(STREAM, entries(PINGS[200:], made_ms=START_MS + 1000))
    assert archived(tmp_path) == fixes(PINGS)


def test_every_column_comes_back_in_time_order(tmp_path):
    odd = np.arange(len(PINGS)) % 2 == 1
    pings = replace(
        PINGS,
        occupied=np.where(odd, -1, PINGS.occupied).astype(np.int8),
        speed=np.where(odd, np.nan, 3.5).astype(np.float32),
    )
    archive = Archive(tmp_path)
    for stream, share in (("a.0", odd), ("a.1", ~odd)):
        archive.append(stream, entries(pings[share]))
    for found in (archive.pings(), read_pings([tmp_path])):
        found = Pings.concat(list(found))
        assert (np.diff(found.time_ms) >= 0).all()
        found, wanted = (p[np.lexsort((p.vehicle, p.time_ms))] for p in (found, pings))
        for name in ("vehicle", "time_ms", "lat", "lon", "occupied", "speed", "heading", "reason"):
            np.testing.assert_array_equal(found.columns()[name], wanted.columns()[name])


def test_duckdb_and_arrow_read_it_as_it_is(tmp_path):
    archive_of(PINGS, tmp_path)
    (tmp_path / "_writing/nextfix.0").mkdir(parents=True, exist_ok=True)
    (tmp_path / "_writing/nextfix.0/killed").write_bytes(b"PAR1")
    rows = duckdb.sql(
        "SELECT day, count(*), count(DISTINCT vehicle), epoch_ms(max(time)) "
        f"FROM '{tmp_path}/*/*.parquet' GROUP BY day ORDER BY day"
    ).fetchall()
    assert rows == [
        (date(2026, 3, 1), 600, 10, PINGS.time_ms[599]),
        (date(2026, 3, 2), 600, 10, PINGS.time_ms[-1]),
    ]
    assert pyarrow.dataset.dataset(tmp_path, partitioning="hive").count_rows() == len(PINGS)


def test_training_gets_a_period_and_the_newest_step(location):
    archive = Archive(location)
    archive.append(STREAM, entries(PINGS[600:], step_s=5))
    archive.append(STREAM, entries(PINGS[:600], made_ms=START_MS + 1000, step_s=15))
    period = Period(int(PINGS.time_ms[100]), int(PINGS.time_ms[900]))
    pings, step_s = read_history([location], FileOptions(), period)
    assert (fixes(*pings), step_s) == (fixes(PINGS[100:900]), 15)


def test_retention_counts_from_arrival_so_old_data_is_kept_as_long(location):
    archive, years_later_ms = Archive(location), START_MS + 1000 * DAY_MS
    archive.append(STREAM, entries(PINGS[:600], made_ms=years_later_ms))
    archive.append(STREAM, entries(PINGS[600:], made_ms=years_later_ms + DAY_MS))
    assert archive.expire(30, years_later_ms + 30 * DAY_MS) == 0
    assert archive.expire(30, years_later_ms + 31 * DAY_MS) == 1
    assert archived(location) == fixes(PINGS[600:])


def test_an_erased_vehicle_leaves_no_trace_and_a_repeat_does_not_bring_it_back(location):
    archive, gone = Archive(location), PINGS.vehicle == "cab-7"
    archive.append("a.0", entries(PINGS[~gone]))
    archive.append("a.1", entries(PINGS[gone]))
    if not is_uri(location):
        Path(location, "_writing/a.1/killed").write_bytes(b"cab-7")
    assert archive.erase(["cab-7", "nobody"]) == gone.sum()
    assert all(name.startswith("day=") for name in archive.storage.names())
    archive.append("a.1", entries(PINGS[gone]))
    assert archived(location) == fixes(PINGS[~gone])
    assert not any(b"cab-7" in archive.storage.read(name) for name in archive.storage.names())


def test_a_damaged_file_is_named(tmp_path):
    archive = archive_of(PINGS, tmp_path)
    (tmp_path / str(archive.parts()[0])).write_bytes(b"PAR1")
    with pytest.raises(NextfixError, match="cannot read day=2026-03-01/nextfix"):
        archived(tmp_path)


@pytest.mark.tools
def test_a_wrong_login_is_refused_and_not_shown(bucket):
    uri = bucket("archive").replace("s3://", "s3://test-key:wrong-secret@")
    with pytest.raises(NextfixError, match="cannot use s3://fleet/archive: ") as refusal:
        read_history([uri], FileOptions(), ALWAYS)
    assert "wrong-secret" not in str(refusal.value)
