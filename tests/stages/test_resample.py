from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextfix import wire
from nextfix.blocks import Block
from nextfix.errors import NextfixError
from nextfix.reasons import Reason
from nextfix.settings import TrackSettings
from nextfix.stages.resample import Resampler
from tests.stages.tracks import START_MS, assert_same, cut, dirty_pings, eastbound, joined, pings_of

SETTINGS = TrackSettings(step_s=10)
PARTS = ("fixes", "rejects", "windows", "trips", "arrivals")


def resample(pings):
    return Resampler(SETTINGS).process(pings)


def test_the_first_fix_in_each_slot_gives_a_window():
    block = resample(eastbound([2, 7, 11, 19, 20, 45]))
    assert (block.windows.time_ms - START_MS).tolist() == [2000, 11_000, 20_000, 45_000]
    assert len(block.fixes) == 6


def test_grid_points_lie_between_the_fixes_around_them():
    windows = resample(pings_of([("cab", 5, 0, 0), ("cab", 15, 100, 0), ("cab", 35, 100, 400)]))
    last = windows.windows[-1:]
    assert last.grid_known[0] == 3
    at_30_20_10_and_the_start = [[0, -100], [0, -300], [-50, -400], [-100, -400]]
    np.testing.assert_allclose(last.grid[0, :4], at_30_20_10_and_the_start, atol=0.1)


@pytest.mark.parametrize("interval_s", [0.2, 1, 4, 10, 25])
def test_velocity_is_right_however_often_the_vehicle_reports(interval_s):
    windows = resample(eastbound(np.arange(0, 100, interval_s))).windows
    np.testing.assert_allclose(windows.velocity[2:] - [10, 0], 0, atol=0.01)
    assert (windows.velocity_span_s[2:] >= 5).all()


@pytest.mark.parametrize(("silence_s", "goes_on"), [(300, True), (301, False)])
def test_a_track_restarts_after_a_silence(silence_s, goes_on):
    windows = resample(eastbound([0, 10, 10 + silence_s])).windows
    assert (windows.velocity_span_s[-1] > 0) == goes_on


def test_new_vehicles_past_the_limit_do_not_push_out_known_ones():
    rows = [(name, 0, 0, 0) for name in "abcd"] + [("a", 10, 50, 0)]
    block = Resampler(SETTINGS, max_vehicles=2).process(pings_of(rows))
    assert block.fixes.vehicle.tolist() == ["a", "b", "a"]
    assert block.rejects.reason.tolist() == [Reason.TOO_MANY_VEHICLES] * 2


def test_a_forgotten_vehicle_starts_anew_and_leaves_the_snapshot():
    resampler = Resampler(SETTINGS)
    resampler.process(pings_of([(name, 0, 0, 0) for name in ("erased", "kept")]))
    assert resampler.forget(("erased", "unknown")).forgotten == ("erased", "unknown")
    assert b"erased" not in resampler.snapshot()
    later = resampler.process(pings_of([(name, 10, 100, 0) for name in ("erased", "kept")]))
    assert later.windows.velocity_span_s.tolist() == [0, 10]


def test_evicting_an_idle_vehicle_changes_no_prediction():
    def received(pings):
        return replace(pings, received_ms=pings.time_ms)

    day = 86_400
    results = []
    for evicts in (False, True):
        resampler = Resampler(SETTINGS)
        resampler.process(received(pings_of([("idle", t, 9 * t, 0, t < 90) for t in range(100)])))
        resampler.process(received(eastbound([day], vehicle="busy")))
        if evicts:
            assert resampler.evict_idle(START_MS + 1000 * day) == 1
        back = pings_of([("idle", day + t, 0, 8 * t, 1) for t in range(0, 100, 10)])
        results.append(resampler.process(received(back)))
    assert_same(results[0].windows, results[1].windows)
    assert_same(results[0].trips, results[1].trips)


def test_a_backlog_ages_no_vehicle():
    resampler = Resampler(SETTINGS)
    pings = eastbound([0])
    resampler.process(replace(pings, received_ms=pings.time_ms))
    assert resampler.evict_idle(now_ms=START_MS + 30 * 86_400_000) == 0


def test_a_damaged_snapshot_or_one_of_another_step_is_refused():
    resampler = Resampler(SETTINGS)
    resampler.process(eastbound([0, 10]))
    snapshot = resampler.snapshot()
    with pytest.raises(NextfixError, match="damaged"):
        Resampler.restore(snapshot[:300] + b"\xff" + snapshot[301:], SETTINGS)
    with pytest.raises(NextfixError, match=r"step of 10 s.*step of 30 s"):
        Resampler.restore(snapshot, TrackSettings(step_s=30))


@given(dirty_pings())
def test_every_ping_is_accepted_or_rejected_once(pings):
    block = resample(pings)
    offsets = np.concatenate([block.fixes.source_offset, block.rejects.source_offset])
    assert sorted(offsets) == list(range(len(pings)))


@given(dirty_pings(), st.data())
def test_neither_cutting_into_blocks_nor_a_snapshot_changes_anything(pings, data):
    resampler, blocks = Resampler(SETTINGS), []
    for piece in cut(data.draw, pings):
        blocks.append(resampler.process(piece))
        if data.draw(st.booleans()):
            resampler = Resampler.restore(resampler.snapshot(), SETTINGS)
    whole = resample(pings)
    for part in PARTS:
        assert_same(joined(blocks, part), getattr(whole, part))


@given(dirty_pings())
def test_a_vehicle_is_untouched_by_the_others(pings):
    together = resample(pings).windows
    alone = resample(pings[pings.vehicle == "cab-1"]).windows
    assert_same(together[together.vehicle == "cab-1"], alone)


@given(dirty_pings())
def test_a_block_survives_the_wire(pings):
    block = resample(pings)
    assert_same(wire.unpack(Block, wire.pack(block)), block)
