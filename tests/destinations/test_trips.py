"""How ingest cuts a vehicle's fixes into trips."""

import numpy as np
from hypothesis import given

from nextfix.settings import TrackSettings
from nextfix.stages.resample import Resampler
from tests.stages.tracks import START_MS, dirty_pings, pings_of

HOUR = 3600


def cut_trips(rows, stop_s=300):
    return Resampler(TrackSettings(10, stop_s)).process(pings_of(rows))


def seconds(time_ms):
    return ((np.asarray(time_ms) - START_MS) / 1000).tolist()


def fares(*spans, every=10, until=None):
    """A cab that drives east at 5 m/s, occupied from each span's start until before its end."""
    times = range(0, (until or spans[-1][1]) + 1, every)
    return [("cab", t, 5.0 * t, 0.0, int(any(a <= t < b for a, b in spans))) for t in times]


def ends_only(*spans):
    return [("cab", t, t, 0.0, int(t == start)) for start, end in spans for t in (start, end)]


def test_a_fare_runs_from_the_first_occupied_fix_to_the_first_vacant_one():
    block = cut_trips(fares((20, 130)))
    assert seconds(block.trips.time_ms) == [20, 50, 80, 110]
    assert set(seconds(block.trips.start_ms)) == {20}
    assert seconds(block.arrivals.time_ms) == [130]
    assert block.arrivals.lon[0] == block.fixes.lon[-1]
    assert block.arrivals.seen_whole.all()
    np.testing.assert_allclose(block.trips.travelled_m, [0, 150, 300, 450], atol=0.5)


def test_a_trip_keeps_its_first_fixes_and_its_last_reach_back_past_the_pick_up():
    trips = cut_trips(fares((20, 130))).trips
    np.testing.assert_array_equal(seconds(trips.first[0, :, 0]), [20, *[np.nan] * 4])
    np.testing.assert_array_equal(seconds(trips.last[0, :, 0]), [20, 10, 0, np.nan, np.nan])
    assert seconds(trips.first[-1, :, 0]) == [20, 30, 40, 50, 60]
    assert seconds(trips.last[-1, :, 0]) == [110, 100, 90, 80, 70]


def test_the_last_four_trips_are_kept_newest_first():
    trips = cut_trips(ends_only(*((1000 * n, 1000 * n + 600) for n in range(6)))).trips
    assert seconds(trips.earlier[-1, :, :, 0]) == [[n, n + 600] for n in (4000, 3000, 2000, 1000)]
    assert np.isnan(trips.earlier[0]).all()


def test_earlier_trips_are_forgotten_after_three_hours_even_if_the_cab_reports():
    def remembered(pause_s):
        rows = fares((0, 600), (600 + pause_s, 1200 + pause_s), every=60)
        return not np.isnan(cut_trips(rows).trips.earlier[-1]).all()

    assert remembered(3 * HOUR)
    assert not remembered(3 * HOUR + 60)


def test_a_silence_on_the_way_spoils_a_trip_but_a_record_of_its_two_ends_is_whole():
    with_gap = [row for row in fares((0, 1000)) if not 100 < row[1] < 700]
    assert cut_trips(with_gap).arrivals.seen_whole.tolist() == [False]
    assert cut_trips(ends_only((0, 1000))).arrivals.seen_whole.tolist() == [True]


def test_a_ping_that_lacks_occupancy_does_not_end_a_fare():
    rows = [(*row[:4], -1) if row[1] == 60 else row for row in fares((20, 130))]
    assert seconds(cut_trips(rows).arrivals.time_ms) == [130]


def test_without_occupancy_a_trip_runs_from_one_long_stop_to_the_next():
    # It leaves at 100 s, halts from 200 s to 320 s, and parks at 400 s.
    def east(t):
        return np.interp(t, [100, 200, 320, 400], [0, 1000, 1000, 1800])

    rows = [("van", t, east(t), 0.0) for t in range(0, 800, 10)]
    patient, hasty = cut_trips(rows).arrivals, cut_trips(rows, stop_s=60).arrivals
    assert (seconds(patient.start_ms), seconds(patient.time_ms)) == ([110], [400])
    assert (seconds(hasty.start_ms), seconds(hasty.time_ms)) == ([110, 330], [200, 400])


def test_a_tracker_that_goes_off_with_the_engine_ends_its_trip_at_its_last_fix():
    rows = [("van", t, 10.0 * t, 0.0) for t in range(0, 201, 10)] + [("van", 5000, 2000.0, 0.0)]
    assert seconds(cut_trips(rows).arrivals.time_ms) == [200]


def test_a_parked_vehicle_makes_no_trip():
    jitter = np.random.default_rng(0).normal(0, 8, (100, 2))
    assert not len(cut_trips([("van", 10 * n, *at) for n, at in enumerate(jitter)]).trips)


@given(dirty_pings())
def test_a_trip_holds_nothing_of_the_future(pings):
    trips = Resampler(TrackSettings()).process(pings).trips
    assert (trips.last[:, 0, 0] == trips.time_ms).all()
    assert (trips.first[:, 0, 0] == trips.start_ms).all()
    assert not (trips.first[:, :, 0] > trips.time_ms[:, None]).any()
    assert not (trips.earlier[..., 0] > trips.start_ms[:, None, None]).any()
