"""The trained destination model, on a later day of the simulated city."""

from dataclasses import replace

import numpy as np
import pytest

from nextfix.blocks import Destinations, Fallback
from nextfix.errors import NextfixError
from nextfix.geo import distance_m
from nextfix.models.destinations.candidates import CANDIDATE_RADIUS_M
from nextfix.models.destinations.serving import DestinationTransformer
from nextfix.models.folder import read_manifest, read_part
from nextfix.pipeline import Pipeline
from nextfix.settings import TrackSettings
from nextfix.sources.simulator import CENTRE, START_MS, simulate
from nextfix.stages.resample import Resampler
from nextfix.training.destinations.calibration import calibrate
from nextfix.training.destinations.examples import finished_trips
from nextfix.training.history import PERIODS
from nextfix.training.options import TrainOptions
from nextfix.training.train import train_model

PINGS = simulate(80, 2 * 3600, seed=1, start_ms=START_MS + 86_400_000)


def trips_in(pings):
    return finished_trips([Resampler(TrackSettings()).process(pings)])


def error_m(places, trips):
    return distance_m(places.lat, places.lon, trips.end[:, 1], trips.end[:, 2]).mean()


@pytest.fixture(scope="module")
def arrays(trained_model):
    return read_part(read_manifest(trained_model), "destinations")


@pytest.fixture(scope="module")
def model(arrays):
    return DestinationTransformer(arrays, "cpu")


@pytest.fixture(scope="module")
def trips():
    return trips_in(PINGS)


def test_it_beats_staying_put_and_the_best_constant_time(model, trips):
    found = model.predict(trips)
    assert error_m(found, trips) < 0.7 * error_m(trips, trips)
    constant_s = np.abs(trips.remaining_s - np.median(trips.remaining_s)).mean()
    assert np.abs(found.arrival_ms[:, 1] - trips.end[:, 0]).mean() / 1000 < 0.9 * constant_s


def test_nine_in_ten_arrive_within_the_range(model, trips):
    earliest, expected, latest = model.predict(trips).arrival_ms.T
    assert ((trips.time_ms < earliest) & (earliest <= expected) & (expected <= latest)).all()
    assert 0.85 < ((earliest <= trips.end[:, 0]) & (trips.end[:, 0] <= latest)).mean() < 0.95


def test_candidates_are_distinct_and_as_likely_as_they_claim(model, trips):
    lat, lon, probability = model.predict(trips).candidates.transpose(2, 0, 1)
    assert (np.diff(probability) <= 0).all()
    assert probability.sum(axis=1).max() <= 1 + 1e-5
    one, other = np.triu_indices(5, 1)
    apart_m = distance_m(lat[:, one], lon[:, one], lat[:, other], lon[:, other])
    assert apart_m[probability[:, other] > 0].min() >= 2 * CANDIDATE_RADIUS_M
    hit = distance_m(lat, lon, trips.end[:, 1:2], trips.end[:, 2:]) < CANDIDATE_RADIUS_M
    for band in (probability < 0.1, (probability >= 0.1) & (probability < 0.4), probability >= 0.4):
        assert hit[band].mean() == pytest.approx(probability[band].mean(), abs=0.08)


def test_answers_do_not_depend_on_how_trips_are_batched(model, trips):
    some = trips[:700]
    apart = Destinations.concat([model.predict(part) for part in some.chunks(9)])
    together = model.predict(some)
    assert distance_m(together.lat, together.lon, apart.lat, apart.lon).max() < 0.5
    assert np.abs(together.arrival_ms - apart.arrival_ms).max() <= 1000
    np.testing.assert_allclose(together.candidates[..., 2], apart.candidates[..., 2], atol=1e-4)


def test_an_unknown_vehicle_with_no_history_gets_a_good_answer(model, trips):
    strangers = replace(trips, vehicle=trips.vehicle + "-new", earlier=trips.earlier * np.nan)
    assert error_m(model.predict(strangers), trips) < 0.7 * error_m(trips, trips)


def test_a_trip_in_another_city_is_not_sent_to_the_trained_one(model):
    trips = trips_in(replace(PINGS, lon=PINGS.lon + 1))
    found = model.predict(trips)
    assert (found.lon == trips.lon).all()
    assert not found.candidates.any()
    assert (found.arrival_ms > trips.time_ms[:, None]).all()


def test_where_the_network_lost_on_held_out_trips_the_baselines_answer(arrays, trips):
    after_pick_up = np.arange(len(arrays["trusts_place"])) > 0
    doubts = {"trusts_place": after_pick_up, "trusts_arrival": after_pick_up}
    found = DestinationTransformer(arrays | doubts, "cpu").predict(trips)
    at_pick_up = trips.time_ms == trips.start_ms
    stays = distance_m(found.lat, found.lon, trips.lat, trips.lon) < 0.01
    assert stays.tolist() == at_pick_up.tolist()
    assert np.ptp((found.arrival_ms[:, 1] - trips.time_ms)[at_pick_up]) == 0


def test_pick_ups_and_drop_offs_alone_train_destinations_alone(tmp_path):
    def ends_of(pings, vehicles):
        return pings[pings.occupied != np.append([0] * vehicles, pings.occupied[:-vehicles])]

    (tmp_path / "places.csv").write_text("lat,lon,category\n{},{},station".format(*CENTRE))
    options = TrainOptions(quick=True, timezone="America/Chicago", places=tmp_path / "places.csv")
    trained = train_model([ends_of(simulate(200, 3 * 3600), 200)], tmp_path / "model", options)
    assert set(trained.manifest.checksums) == {"router", "destinations"}
    assert "the holidays of US" in trained.notes[0]
    assert "no tracks" in trained.notes[-1]

    pings = ends_of(PINGS, 80)
    assert (Pipeline(trained.model).process(pings).forecast.fallback == Fallback.NO_GAIN).all()
    trips = trips_in(pings)
    assert error_m(trained.model.destinations.predict(trips), trips) < 0.9 * error_m(trips, trips)


@pytest.mark.parametrize(("wanted", "cause"), [(True, "200 whole trips"), (False, "not asked for")])
def test_training_says_why_there_are_no_destinations(tmp_path, wanted, cause):
    with pytest.raises(NextfixError, match=cause):
        train_model([simulate(1, 600)], tmp_path / "model", TrainOptions(destinations=wanted))


@pytest.mark.parametrize(("noise", "least", "most"), [(0, 1, 1), (1, 0.25, 0.75), (50, 0, 0)])
def test_a_network_is_trusted_as_far_as_held_out_trips_bear_it_out(trips, noise, least, most):
    random = np.random.default_rng(0)
    trips = replace(trips, period=np.where(np.arange(len(trips)) % 2, PERIODS, 0))
    rows = np.flatnonzero(trips.held_out)
    remaining, offsets = trips.remaining_s[rows, None] / 600, random.normal(size=(len(rows), 2))
    guessed = offsets + noise * random.normal(size=offsets.shape)
    answers = np.hstack([guessed, remaining * [0.5, 1, 2], np.zeros((len(rows), 3))])
    trust = calibrate(trips, rows, answers, np.hstack([offsets, remaining, 0 * remaining]), 600)
    assert least <= trust.trusts_place.min() <= trust.trusts_place.max() <= most
    assert (trust.trusts_arrival == 1).all()
