"""On the simulated fleet, so these show that the model learns and is safe, not how good it is."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from nextfix import records
from nextfix.blocks import Fallback, Pings
from nextfix.errors import NextfixError
from nextfix.evaluation.errors import ErrorTotals
from nextfix.models.folder import load_model, read_manifest
from nextfix.pipeline import Pipeline
from nextfix.sources.simulator import CENTRE, START_MS, simulate
from nextfix.stages.score import Scorer
from nextfix.training.options import TrainOptions
from nextfix.training.train import train_model
from tests.stages.tracks import eastbound, pings_of

QUICK = TrainOptions(quick=True, destinations=False)
TOMORROW_MS = START_MS + 86_400_000


@pytest.fixture(scope="module")
def model(trained_model):
    return load_model(read_manifest(trained_model), destinations=False)


def moving_errors(model, pings):
    totals = ErrorTotals(model.settings.step_s)
    totals.add(Scorer(model.settings.step_s).score(Pipeline(model).process(pings)))
    return [row for row in totals.summary()["positions"] if row["motion"] == "moving"]


def test_it_beats_dead_reckoning_on_later_drives_with_honest_radii(model):
    pings = simulate(150, 9000)
    rows = moving_errors(model, pings[pings.time_ms > START_MS + 7200 * 1000])
    assert len(rows) == 4
    for row in rows:
        assert row["error_m"] < 0.85 * row["dead_reckoning_m"]
        assert 0.86 < row["coverage"] < 0.94


@pytest.mark.parametrize(
    ("home", "speed", "why"),
    [
        ((-33.9, 151.2), 10, Fallback.OUTSIDE_AREA),
        (CENTRE[::-1], 10, Fallback.SWAPPED_COORDINATES),
        (CENTRE, 55, Fallback.UNFAMILIAR_MOTION),
    ],
)
def test_dead_reckoning_answers_what_the_model_has_never_seen(model, home, speed, why, caplog):
    block = Pipeline(model).process(eastbound([0, 10, 20], speed, home=home))
    assert block.forecast.fallback[-1] == why
    assert json.loads(records.position_records(block).to_pylist()[-1])["model"] == "dead-reckoning"
    np.testing.assert_allclose(block.forecast.offsets[-1, -1], [120 * speed, 0], atol=0.5)
    assert ("swapped" in caplog.text) == (why == Fallback.SWAPPED_COORDINATES)


def test_a_parked_vehicle_stays_within_its_jitter(model):
    jitter = np.random.default_rng(0).uniform(-11, 11, (60, 2))
    rows = [("cab", 10 * i, *offset) for i, offset in enumerate(jitter)]
    forecast = Pipeline(model).process(pings_of(rows, CENTRE)).forecast
    assert np.abs(forecast.offsets).max() <= 30


def test_one_vehicle_in_each_of_two_cities_trains_the_same_model_twice(tmp_path):
    def two_cities(**drive):
        here = simulate(2, **drive)
        away = here.vehicle == "cab-2"
        return replace(here, lat=here.lat - 83.76 * away, lon=here.lon + 260 * away)

    history = two_cities(duration_s=6 * 3600)
    first = train_model([history], tmp_path / "first", QUICK)
    second = train_model(history.chunks(1000), tmp_path / "second", QUICK)
    assert first.manifest.checksums == second.manifest.checksums

    later = two_cities(duration_s=2 * 3600, seed=3, start_ms=TOMORROW_MS)
    for vehicle in ("cab-1", "cab-2"):
        rows = moving_errors(first.model, later[later.vehicle == vehicle])
        assert len(rows) == 4
        assert all(row["error_m"] < row["dead_reckoning_m"] for row in rows)


@pytest.mark.parametrize(
    ("pings", "message"),
    [(Pings.empty(), "no pings"), (eastbound(range(0, 600, 10)), r"it takes 500.*1\.7 hours")],
)
def test_too_little_data_is_refused_with_how_much_is_needed(tmp_path, pings, message):
    with pytest.raises(NextfixError, match=message):
        train_model([pings], tmp_path / "model", QUICK)
    assert not (tmp_path / "model").exists()


def test_training_does_not_overwrite_a_folder_of_other_things(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(NextfixError, match="not a model folder"):
        train_model([simulate(5, 3600)], tmp_path, QUICK)


def test_a_damaged_newer_or_mismatched_model_is_refused(trained_model, tmp_path):
    folder = shutil.copytree(trained_model, tmp_path / "model")
    with pytest.raises(NextfixError, match="step of 10 s, not 30 s"):
        read_manifest(folder, step_s=30)

    weights = folder / "positions.npz"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(NextfixError, match=r"positions\.npz is missing or damaged"):
        load_model(read_manifest(folder))

    (folder / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(NextfixError, match="format 99"):
        read_manifest(folder)
