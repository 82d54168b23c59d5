import json
from dataclasses import replace

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextfix import records
from nextfix.blocks import Fallback, Pings
from nextfix.geo import distance_m
from nextfix.models.dead_reckoning import DeadReckoning
from nextfix.models.folder import load_model, read_manifest
from nextfix.paths import path_places
from nextfix.pipeline import Pipeline
from nextfix.sources.simulator import CENTRE
from nextfix.stages.predict import predict
from nextfix.stages.resample import Resampler
from tests.stages.tracks import assert_same, cut, dirty_pings, eastbound, joined

BUILT_IN = load_model(read_manifest("dead-reckoning"))


@pytest.fixture(scope="module", params=["dead-reckoning", "trained"])
def model(request):
    if request.param == "dead-reckoning":
        return BUILT_IN
    return load_model(read_manifest(request.getfixturevalue("trained_model")))


def in_the_simulated_city(pings):
    return replace(pings, lat=pings.lat - 48.2 + CENTRE[0], lon=pings.lon - 16.4 + CENTRE[1])


def assert_same_forecast(one, other):
    """Float results vary a little with the size of the batch."""
    np.testing.assert_allclose(one.offsets, other.offsets, atol=0.3)
    np.testing.assert_allclose(one.radius_m, other.radius_m, atol=0.3)
    assert_same(one.fallback, other.fallback)


@given(pings=dirty_pings().map(in_the_simulated_city), data=st.data())
def test_cutting_the_input_into_other_blocks_changes_no_prediction(model, pings, data):
    pipeline = Pipeline(model)
    blocks = [pipeline.process(piece) for piece in cut(data.draw, pings)]
    whole = Pipeline(model).process(pings)
    assert_same(joined(blocks, "windows"), whole.windows)
    assert_same_forecast(joined(blocks, "forecast"), whole.forecast)


@given(earlier=dirty_pings(), later=dirty_pings())
def test_a_later_ping_never_changes_an_earlier_prediction(model, earlier, later):
    later = replace(later, time_ms=later.time_ms + earlier.time_ms[-1] - later.time_ms[0] + 4000)
    alone = Pipeline(model).process(in_the_simulated_city(earlier))
    followed = Pipeline(model).process(in_the_simulated_city(Pings.concat([earlier, later])))
    assert_same(followed.windows[: len(alone.windows)], alone.windows)
    assert_same_forecast(followed.forecast[: len(alone.windows)], alone.forecast)


def test_dead_reckoning_extends_a_straight_drive():
    block = Pipeline(BUILT_IN).process(eastbound([3, 13, 23]))
    lat, lon = path_places(block.windows, block.forecast)
    truth = eastbound(range(30, 150, 10))
    assert distance_m(lat[-1], lon[-1], truth.lat, truth.lon).max() < 0.1


def test_a_record_holds_the_fix_and_the_twelve_grid_times_after_it():
    block = Pipeline(BUILT_IN).process(eastbound([2, 12.25], vehicle='cab "7"'))
    record = json.loads(records.position_records(block).to_pylist()[1])
    assert record["vehicle"] == 'cab "7"'
    assert record["as_of"] == "2026-03-01T08:00:12.250Z"
    assert (record["lat"], record["lon"]) == (block.fixes.lat[1], block.fixes.lon[1])
    times = [point["time"] for point in record["path"]]
    assert (len(times), times[0], times[-1]) == (12, "2026-03-01T08:00:20Z", "2026-03-01T08:02:10Z")
    assert msgpack.unpackb(records.position_records(block, "msgpack").to_pylist()[1]) == record


@given(dirty_pings(), st.sampled_from([(0, 0), (-48.2, -16.4), (-130, 163.6), (41.7, -190)]))
def test_records_and_files_say_the_same_anywhere_on_earth(pings, shift):
    pings = replace(pings, lat=pings.lat + shift[0], lon=pings.lon + shift[1])
    block = Pipeline(BUILT_IN).process(pings)
    frame = records.positions_frame(block)
    points = [
        p for line in records.position_records(block).to_pylist() for p in json.loads(line)["path"]
    ]
    for name, tolerance in (("lat", 1e-6), ("lon", 1e-6), ("radius_m", 0.5)):
        np.testing.assert_allclose([p[name] for p in points], frame[name], rtol=0, atol=tolerance)
    times = np.array([point["time"].removesuffix("Z") for point in points], "datetime64[ms]")
    assert_same(times, frame["time"].to_numpy())


class Raises:
    def forecast(self, windows, clusters):
        raise RuntimeError(f"at {windows.lat[0]}")


class SpoilsTheLastRow:
    def forecast(self, windows, clusters):
        forecast = DeadReckoning(10).forecast(windows)
        forecast.offsets[:] = 1
        forecast.offsets[-1, 5, 0] = np.nan
        return forecast


@pytest.mark.parametrize(
    ("positions", "answered_by"),
    [(Raises(), ["dead-reckoning"] * 2), (SpoilsTheLastRow(), ["faulty", "dead-reckoning"])],
)
def test_dead_reckoning_visibly_answers_for_a_model_that_fails(positions, answered_by, caplog):
    router = replace(BUILT_IN.router, model="faulty")
    faulty = replace(BUILT_IN, name="faulty", router=router, positions=positions)
    block = Pipeline(faulty).process(eastbound([0, 10]))
    expected = Pipeline(BUILT_IN).process(eastbound([0, 10])).forecast

    assert [
        json.loads(r)["model"] for r in records.position_records(block).to_pylist()
    ] == answered_by
    assert block.forecast.fallback[-1] == Fallback.MODEL_FAILED
    assert_same(block.forecast.offsets[-1], expected.offsets[-1])
    assert "dead reckoning answers" in caplog.text
    assert "48.2" not in caplog.text


def test_clusters_of_another_model_are_found_again():
    block = Resampler(BUILT_IN.settings).process(eastbound([0, 10]))
    stale = replace(block, model="another", clusters=np.array([7, 7], np.int32))
    (predicted,) = predict(BUILT_IN, [stale])
    assert (predicted.model, predicted.clusters.tolist()) == ("dead-reckoning", [-1, -1])
