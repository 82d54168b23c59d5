"""What real feeds do with place."""

import numpy as np
import pytest

from nextfix.geo import displace, distance_m
from nextfix.sources.alarm import FeedAlarm
from nextfix.sources.feeds import Decoder
from nextfix.stages.score import Scorer
from tests.sources.driving import Drive, new_pipeline, run
from tests.sources.samples import records

CAB = Drive()
FIFTY_KM_NORTH = CAB.lat + 0.45


@pytest.mark.parametrize(
    ("place", "reason"),
    [
        ({"lat": 0, "lon": 0}, "null_island"),
        ({"lat": float("nan")}, "not_finite"),
        ({"lon": "NaN"}, "not_finite"),
        ({"lon": float("inf")}, "not_finite"),
        ({"lat": None}, "no_position"),
        ({"lat": 91}, "out_of_range"),
        ({"lon": -180.5}, "out_of_range"),
        ({"lat": FIFTY_KM_NORTH}, "jump"),
        ({"lat": -CAB.lat}, "jump"),
        ({"lon": -CAB.lon}, "jump"),
    ],
)
def test_one_bad_place_is_rejected_and_the_track_goes_on(place, reason):
    before, after = CAB.pings(0, 30), CAB.pings(50, 80)
    outcome = run([*before, CAB.ping(40, **place), *after])
    assert outcome.rejected == [reason]
    assert outcome.paths.equals(run(before + after).paths)
    assert outcome.worst_error_m(CAB, 10) < 1


@pytest.mark.parametrize("lat", [FIFTY_KM_NORTH, CAB.lat + 0.02, -CAB.lat])
def test_a_track_whose_first_fix_is_wild_recovers_within_three_fixes(lat):
    outcome = run([CAB.ping(0, lat=lat), *CAB.pings(10, 80)])
    assert outcome.predicted(CAB)[-6:] == [30, 40, 50, 60, 70, 80]
    assert outcome.worst_error_m(CAB, 30) < 1
    assert outcome.paths.filter(outcome.paths["as_of"] > outcome.paths["as_of"][0])[
        "lat"
    ].to_numpy() == pytest.approx(CAB.lat)


@pytest.mark.parametrize("gap_s", [10, 120, 1200])
def test_a_vehicle_that_reappears_far_away_restarts_with_no_path_across(gap_s):
    ashore, back_s = Drive(lat=FIFTY_KM_NORTH), 40 + gap_s
    outcome = run([*CAB.pings(0, 40), *ashore.pings(back_s, back_s + 60)])
    assert outcome.predicted(CAB)[-5:] == list(range(back_s + 20, back_s + 61, 10))
    assert outcome.worst_error_m(ashore, back_s + 20) < 1
    assert set(outcome.paths["lat"].round(4)) == {CAB.lat, round(ashore.lat, 4)}


def test_a_swap_that_the_range_shows_is_named():
    swapped = [{**ping, "lat": ping["lon"], "lon": ping["lat"]} for ping in CAB.pings(0, 290)]
    assert run(swapped).rejected == ["swapped_coordinates"] * 30
    block = new_pipeline().process(Decoder().decode(records(swapped)))
    assert "latitude and longitude seem swapped" in FeedAlarm().observe(block, 0)


@pytest.mark.parametrize("drive", [Drive(lat=-16.8, lon=179.996), Drive(lat=78.2, lon=15.6)])
def test_paths_are_right_across_longitude_180_and_in_the_far_north(drive):
    outcome = run(drive.pings(0, 90))
    assert outcome.rejected == []
    assert outcome.worst_error_m(drive, 10) < 1
    assert outcome.paths["lon"].abs().max() <= 180
    lat, lon = (outcome.paths[name].to_numpy()[12:].reshape(-1, 12) for name in ("lat", "lon"))
    assert distance_m(lat[:, :-1], lon[:, :-1], lat[:, 1:], lon[:, 1:]) == pytest.approx(
        100, abs=0.1
    )


def parked_pings():
    """Anywhere within 15 m."""
    random = np.random.default_rng(1)
    angle, radius = random.uniform(0, 2 * np.pi, 60), 15 * np.sqrt(random.random(60))
    lat, lon = displace(
        np.array(CAB.lat), np.array(CAB.lon), radius * np.cos(angle), radius * np.sin(angle)
    )
    return [CAB.ping(10 * n, lat=lat[n], lon=lon[n]) for n in range(60)]


def test_a_parked_vehicles_path_stays_within_its_jitter():
    outcome = run(parked_pings())
    assert outcome.rejected == []
    assert outcome.worst_error_m(Drive(speed=0), 0) <= 15


def test_a_parked_vehicle_is_scored_apart_from_a_moving_one():
    block = run(parked_pings()).block
    scores = Scorer(10).score(block).positions
    vehicle = block.fixes.vehicle[scores.fix]
    has_a_past = scores.as_of_ms > CAB.start_ms
    assert scores.moving[(vehicle == "neighbour") & has_a_past].mean() == 1
    # It takes six steps to tell jitter from a crawl.
    settled = scores.as_of_ms >= CAB.start_ms + 60_000
    assert scores.moving[(vehicle == "cab") & settled].mean() == 0


@pytest.mark.parametrize("offset_ms", [0, 5000])
def test_two_vehicles_under_one_id_are_flagged_and_no_path_swings(offset_ms):
    twin = Drive(lat=CAB.lat + 0.05, start_ms=CAB.start_ms + offset_ms)
    outcome = run([drive.ping(s) for s in range(0, 200, 10) for drive in (CAB, twin)])
    assert outcome.rejected[-15:] == ["shared_id"] * 15
    assert outcome.worst_error_m(CAB, 20) < 1
    assert set(outcome.paths["lat"].round(4)) == {CAB.lat}


@pytest.mark.parametrize("kilometres_per_hour", [300, 900])
def test_trains_and_aircraft_are_predicted_and_their_own_jumps_are_not(kilometres_per_hour):
    drive = Drive(speed=kilometres_per_hour / 3.6)
    outcome = run(drive.pings(0, 90))
    assert outcome.rejected == []
    assert outcome.predicted(drive) == list(range(0, 91, 10))
    assert outcome.worst_error_m(drive, 20) < 5
    wild = drive.ping(50, lat=FIFTY_KM_NORTH)
    assert run([*drive.pings(0, 40), wild, drive.ping(60)]).rejected == ["jump"]
