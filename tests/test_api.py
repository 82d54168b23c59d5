import subprocess
import sys

import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import nextfix
from nextfix.sources.simulator import simulate
from nextfix_services.cli import main
from tests.evaluation.fleets import as_frame, steady


@pytest.fixture(scope="module")
def model(trained_model):
    return nextfix.load(trained_model)


@pytest.fixture(scope="module")
def pings():
    return as_frame(simulate(20, 1800, seed=7))


def test_importing_is_light_and_dead_reckoning_needs_no_tensorflow():
    script = """
import sys, nextfix
assert "numpy" not in sys.modules and "train" in dir(nextfix)
assert not hasattr(nextfix, "nothing")
from nextfix import *
assert load("dead-reckoning").settings.step_s == 10 and "tensorflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_predict_answers_in_the_callers_kind_of_frame(model, pings):
    in_polars, in_pandas = nextfix.predict(model, pings), nextfix.predict(model, pings.to_pandas())
    assert len(in_polars.positions) == 12 * len(pings)
    for name, frame in vars(in_pandas).items():
        assert isinstance(frame, pd.DataFrame)
        assert frame.shape == getattr(in_polars, name).shape
    assert_frame_equal(pl.from_pandas(in_pandas.positions), in_polars.positions)
    assert_frame_equal(nextfix.predict(model, pings.lazy()).positions, in_polars.positions)


def test_evaluate_answers_in_the_callers_kind_of_frame(model, pings):
    in_polars, in_pandas = (
        nextfix.evaluate(model, frame, against=["dead-reckoning"])
        for frame in (pings, pings.to_pandas())
    )
    assert_frame_equal(pl.from_pandas(in_pandas.positions), in_polars.positions)
    errors = in_pandas.positions.set_index(["model", "motion", "lead"])["error_m"]
    assert errors[model.name, "moving", 6] < errors["dead-reckoning", "moving", 6]


def test_predict_gives_what_the_command_writes(pings, tmp_path):
    pings.write_parquet(tmp_path / "pings.parquet")
    arguments = ["dead-reckoning", str(tmp_path / "pings.parquet"), "--out", str(tmp_path / "out")]
    assert CliRunner().invoke(main, ["predict", *arguments]).exit_code == 0
    written = pl.read_parquet(tmp_path / "out" / "positions.parquet")
    assert_frame_equal(nextfix.predict("dead-reckoning", pings).positions, written)


def test_a_bad_ping_is_reported_by_its_position_in_the_frame():
    frame = steady().reverse().to_pandas()
    frame.index += 1000
    frame.loc[1007, ["lat", "lon"]] = 0
    before = frame.copy()
    rejected = nextfix.predict("dead-reckoning", frame).rejected
    assert rejected.to_dict("records") == [{"reason": "null_island", "vehicle": "east", "row": 7}]
    assert nextfix.evaluate("dead-reckoning", frame).rejected == {"null_island": 1}
    assert frame.equals(before)


def test_a_layout_names_columns_and_the_time_zone():
    local = pl.col("time").dt.convert_time_zone("Asia/Tokyo").dt.replace_time_zone(None)
    theirs = steady().with_columns(local).rename({"vehicle": "wagen"})
    found = nextfix.predict(
        "dead-reckoning", theirs, fields={"vehicle": "wagen"}, timezone="Asia/Tokyo"
    )
    assert_frame_equal(found.positions, nextfix.predict("dead-reckoning", steady()).positions)


def test_an_empty_frame_gives_empty_frames_with_their_columns():
    found = nextfix.predict("dead-reckoning", steady().clear().to_pandas())
    assert found.positions.empty and "radius_m" in found.positions


def test_a_bad_call_names_its_cause(tmp_path):
    with pytest.raises(nextfix.NextfixError, match="pandas or polars frame, not str"):
        nextfix.predict("dead-reckoning", "pings.csv")
    with pytest.raises(nextfix.NextfixError, match="not 'latitude'"):
        nextfix.predict("dead-reckoning", steady(), fields={"latitude": "lat"})
    with pytest.raises(TypeError, match="time_zone"):
        nextfix.predict("dead-reckoning", steady(), time_zone="UTC")
    with pytest.raises(nextfix.NextfixError, match="not 'cuda'"):
        nextfix.load("dead-reckoning", device="cuda")
    with pytest.raises(nextfix.NextfixError, match="nor a model folder"):
        nextfix.load(tmp_path)
    with pytest.raises(nextfix.NextfixError, match="too little data"):
        nextfix.train(steady().to_pandas(), tmp_path / "model")
