"""The destination model's parts that need no network."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextfix.errors import NextfixError
from nextfix.geo import displace, distance_m
from nextfix.models.destinations.calendar import Calendar, DayType, country_of
from nextfix.models.destinations.candidates import Candidates
from nextfix.models.destinations.encodings import Encodings
from nextfix.models.destinations.features import Geography
from nextfix.models.destinations.precedents import Precedents, situations
from nextfix.models.destinations.zones import Plane, nearest_zone
from nextfix.settings import TrackSettings
from nextfix.sources.simulator import simulate
from nextfix.stages.resample import Resampler
from nextfix.training.destinations.examples import finished_trips
from nextfix.training.destinations.geography import survey
from nextfix.training.destinations.interests import count_interests, read_places
from nextfix.training.destinations.precedents import tabulate
from nextfix.training.history import PERIODS
from nextfix.training.options import TrainOptions
from tests.stages.tracks import HOME, assert_same, cut, dirty_pings

TWO_ZONES = Geography(
    Plane(*HOME, 1000.0), 600.0, np.array([[0, 0], [3, 0]], "f4"), np.empty(0, "i8"), "UTC", ""
)


def finished(pings, rows_each=10**6):
    return finished_trips(map(Resampler(TrackSettings()).process, pings.chunks(rows_each)))


@pytest.mark.parametrize(
    ("timezone", "utc", "expected"),
    [
        ("America/Chicago", "2026-07-01T03:30Z", (22.5, 1, DayType.WORKDAY)),
        ("America/Chicago", "2026-01-07T03:30Z", (21.5, 1, DayType.WORKDAY)),
        ("Europe/Lisbon", "2026-06-09T23:00Z", (0, 2, DayType.HOLIDAY)),
        ("Europe/Lisbon", "2026-06-09T22:00Z", (23, 1, DayType.BEFORE_HOLIDAY)),
        ("Asia/Riyadh", "2026-01-09T09:00Z", (12, 4, DayType.WEEKEND)),
        ("UTC", "2026-12-25T12:00Z", (12, 4, DayType.WORKDAY)),
        ("UTC", "2026-12-26T12:00Z", (12, 5, DayType.WEEKEND)),
    ],
)
def test_the_calendar_is_local(timezone, utc, expected):
    time_ms = np.array([datetime.fromisoformat(utc).timestamp() * 1000], np.int64)
    read = Calendar(timezone, country_of(timezone)).read(time_ms)
    assert tuple(column[0] for column in read) == expected


def test_zones_hold_across_the_antimeridian():
    pings = simulate(20, 3600)
    trips = finished(replace(pings, lon=(pings.lon + 87.7) % 360 - 180))
    trips = trips[trips.opens_trip]
    geography = survey(trips, TrainOptions(), np.random.default_rng(0))
    lat, lon = trips.end[:, 1:].T
    assert lon.min() < 0 < lon.max()
    assert np.abs(geography.centroids).max() * geography.plane.unit_m < 8000
    back = geography.plane.degrees(geography.plane.project(lat, lon))
    assert distance_m(lat, lon, *back).max() < 0.01


def test_the_nearest_zone_is_the_nearest():
    places, centroids = np.split(
        np.random.default_rng(0).normal(size=(3000, 2)).astype("f4"), [2950]
    )
    expected = np.linalg.norm(places[:, None] - centroids, axis=-1).argmin(axis=1)
    assert nearest_zone(places, centroids).tolist() == expected.tolist()


def test_neighbouring_zones_make_one_candidate():
    lat, lon = displace(*np.array(HOME), np.array([0, 300, 5000]), np.zeros(3))
    shares = np.array([[1, 0.5, 0], [1, 1, 0], [0, 0, 0.5]], "f4")
    (chosen,) = Candidates(lat, lon, shares).choose(np.array([[0.3, 0.2, 0.5]], "f4"))
    np.testing.assert_allclose(chosen[:, 2], [0.5, 0.25, 0, 0, 0])
    assert chosen[:2, 1].tolist() == lon[1:].tolist()


def stops_of(trips):
    return TWO_ZONES.pick_ups(trips).where


@given(dirty_pings(), st.integers(1, 8), st.data())
def test_the_cache_changes_no_result_however_small(pings, slots, data):
    encodings = Encodings(stops_of, (9, 7), slots)
    for trips in filter(len, cut(data.draw, Resampler(TrackSettings()).process(pings).trips)):
        np.testing.assert_array_equal(encodings.of(trips), stops_of(trips))


def test_a_trip_is_encoded_once():
    trips, encoded = finished(simulate(5, 1800)), []
    encodings = Encodings(lambda new: encoded.append(len(new)) or stops_of(new), (9, 7))
    for part in trips.chunks(7):
        encodings.of(part)
    assert sum(encoded) == trips.opens_trip.sum() < len(trips) / 5


@given(dirty_pings())
def test_features_of_any_trip_are_finite_and_small(pings):
    for trips in Resampler(TrackSettings()).process(pings).trips.chunks(1000):
        pick_ups, progress = TWO_ZONES.pick_ups(trips), TWO_ZONES.progress(trips)
        for column in (pick_ups.where, pick_ups.when, progress.trail, progress.state):
            assert np.abs(column).max() < 20
        assert situations(progress).shape == (len(trips), 8)


def test_trips_that_span_blocks_are_joined_to_their_ends():
    pings = simulate(5, 1800)
    whole, in_pieces = finished(pings), finished(pings, rows_each=100)
    assert len(whole) > 50
    assert (whole.remaining_s > 0).all()
    assert_same(replace(in_pieces, period=whole.period), whole)


def test_precedents_leave_out_an_examples_own_period_and_the_held_out_one():
    period = np.repeat([0, 1, PERIODS], 4)
    offsets = np.repeat([[1.0, 0], [0, 1], [-1, -1]], 4, axis=0)
    table, seen = tabulate(np.full((12, 1), 7), offsets, np.ones(12), period)
    east_and_north = np.sign(seen[::4, 1:3]).tolist()
    assert east_and_north == [[0, 1], [1, 0], [1, 1]]
    assert table["keys"].tolist() == [7]
    np.testing.assert_array_equal(table["averages"][1], seen[-1])


def test_serving_finds_the_precedents_that_training_showed_for_held_out_trips():
    trips = finished(simulate(60, 3600))
    geography = survey(trips[trips.opens_trip], TrainOptions(), np.random.default_rng(0))
    progress, period = geography.progress(trips), np.arange(len(trips)) % (PERIODS + 1)
    offsets = geography.plane.project(*trips.end[:, 1:].T) - progress.ends[:, 0]
    table, seen = tabulate(situations(progress), offsets, trips.remaining_s, period)
    served = Precedents(**table).look_up(progress)
    assert seen.any(axis=0).mean() > 0.8
    np.testing.assert_array_equal(served[period == PERIODS], seen[period == PERIODS])


def test_places_are_counted_by_zone_and_category(tmp_path):
    rows = ["48.2,16.4,bar", "48.2,16.401,bar", "48.2,16.44,school", "10,10,bar"]
    (tmp_path / "places.csv").write_text("\n".join(["Latitude,lng,category", *rows]))
    interests = count_interests(read_places(tmp_path / "places.csv"), TWO_ZONES)
    np.testing.assert_allclose(np.expm1(2 * interests), [[2, 0], [0, 1]], atol=1e-5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "must be a CSV file"),
        ("lat,lon\n1,2", "columns lat, lon and category"),
        ("lat,lon,category\n48.2,16.4,bar\nnorth,2,bar", "row 2"),
        ("lat,lon,category\n16.4,48.2,bar", "swapped"),
    ],
)
def test_a_bad_file_of_places_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "places.csv").write_text(text)
    with pytest.raises(NextfixError, match=cause):
        count_interests(read_places(tmp_path / "places.csv"), TWO_ZONES)
