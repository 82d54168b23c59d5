import tracemalloc
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import nextfix
from nextfix.evaluation.comparison import Comparison, compare, load_together
from nextfix.evaluation.histogram import Histograms
from nextfix.evaluation.samples import PlaceSample
from nextfix.geo import distance_m
from nextfix.models.guard import Untrained
from nextfix.sources.simulator import simulate
from nextfix_services.cli import main
from tests.evaluation.fleets import as_frame, askew, drive, steady


def test_errors_are_those_worked_out_by_hand():
    pings = pl.concat([steady(), drive("parked", np.zeros(60))])
    found = nextfix.evaluate(askew("near", 30), pings, against=askew("far", 50)).positions

    near = found.filter(model="near", motion="moving", lead=3).row(0, named=True)
    assert near["cases"] == 60 - 1 - 3  # the first fix has no velocity, and the last no future
    assert near["lead_s"] == 30
    for name, metres in {"error_m": 30, "median_m": 30, "p95_m": 30, "stay_put_m": 300}.items():
        assert near[name] == pytest.approx(metres, rel=0.005)
    assert near["dead_reckoning_m"] < 0.01
    assert (near["coverage"], near["fallback"]) == (1, 0)
    assert near["radius_loss_m"] == pytest.approx(0.1 * (40 - 30), abs=0.01)

    far = found.filter(model="far", motion="parked", lead=3).row(0, named=True)
    assert (far["coverage"], far["stay_put_m"]) == (0, 0)
    assert far["radius_loss_m"] == pytest.approx(0.9 * (50 - 40), abs=0.01)


def test_figures_are_those_of_the_published_paths():
    """Fixes on the grid, so that a plain join of `predict`'s output finds each truth."""
    random = np.random.default_rng(0)
    pings = drive("cab", *random.uniform(30, 150, (2, 300)).cumsum(axis=1))
    paths = nextfix.predict("dead-reckoning", pings).positions
    cases = paths.filter(
        pl.col("time") - pl.col("as_of") == pl.duration(seconds=60), pl.col("as_of") > pings[0, 1]
    ).join(pings, ["vehicle", "time"])
    errors_m = distance_m(*cases.select("lat", "lon", "lat_right", "lon_right").to_numpy().T)

    found = nextfix.evaluate("dead-reckoning", pings).positions.filter(lead=6).row(0, named=True)
    assert found["cases"] == len(cases)
    assert found["error_m"] == pytest.approx(errors_m.mean(), rel=0.001)
    assert found["median_m"] == pytest.approx(np.median(errors_m), rel=0.01)
    assert found["coverage"] == pytest.approx(
        (errors_m <= cases["radius_m"].to_numpy()).mean(), abs=0.005
    )


def test_where_blocks_are_cut_changes_nothing():
    pings, models = simulate(8, 900), [askew("a", 5, destinations=True)]
    whole, cut = compare(models, [pings]), compare(models, pings.chunks(97))
    for ours, theirs in zip(whole.frames(), cut.frames(), strict=True):
        assert_frame_equal(ours, theirs, abs_tol=0.002)
    tracks = [[t.truth.tolist() for t in c.tracks.from_best_to_worst()] for c in (whole, cut)]
    assert tracks[0] == tracks[1] != []


def test_a_model_that_declines_is_scored_on_the_same_cases():
    declining = replace(askew("declining", 500), positions=Untrained(10))
    found = nextfix.evaluate(declining, as_frame(simulate(5, 600)), against="dead-reckoning")
    ours, built_in = found.positions.partition_by("model")
    assert_frame_equal(ours.drop("model", "fallback"), built_in.drop("model", "fallback"))
    assert (ours["fallback"].min(), built_in["fallback"].max()) == (1, 0)


def test_destinations_are_scored_for_the_models_that_have_them():
    fare = steady().with_columns(occupied=pl.int_range(60).is_between(10, 39))
    model = askew("with", 0, destinations=True)
    found = nextfix.evaluate(model, fare, against="dead-reckoning").destinations
    assert found["model"].to_list() == ["with", "with"]
    assert found["elapsed_s"].to_list() == [0, 120]
    assert found["error_m"].to_list() == pytest.approx([3000, 1800], abs=1)
    assert found["arrival_error_s"].to_list() == [300, 180]


def test_dead_reckoning_takes_the_others_step_and_no_model_runs_twice():
    slow = replace(nextfix.load("dead-reckoning", step_s=60), name="slow")
    models = load_together(["dead-reckoning", slow, slow])
    assert [(m.name, m.settings.step_s) for m in models] == [("dead-reckoning", 60), ("slow", 60)]
    with pytest.raises(nextfix.NextfixError, match=r"slow has a step of 60 s.*a has a step of 10"):
        load_together([slow, askew("a", 0)])


@pytest.mark.parametrize("pings", [steady().gather_every(20), steady().clear()])
def test_nothing_to_score_is_an_error(pings):
    with pytest.raises(nextfix.NextfixError, match="about once a step, which is 10 s"):
        nextfix.evaluate("dead-reckoning", pings)


def test_memory_does_not_grow_with_the_pings():
    comparison = Comparison([askew("a", 5)])
    comparison.places = PlaceSample(lead=3, size=100)
    blocks, used = simulate(200, 3000).chunks(10_000), []
    tracemalloc.start()
    for block in blocks:
        comparison.add(block)
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[-1] - used[1] < 100_000  # for 40,000 pings, and ten times as many cases
    assert len(comparison.places.places) == 100


@given(st.lists(st.floats(0, 4e7), min_size=1), st.sampled_from([0.5, 0.95]))
def test_a_histograms_quantile_is_close_to_the_true_one(metres, share):
    histograms = Histograms(2)
    histograms.add((np.ones(len(metres), int),), np.array(metres))
    exact = np.quantile(metres, share, method="inverted_cdf")
    assert histograms.quantile(share)[1] == pytest.approx(exact, rel=0.005, abs=0.01)


def test_the_command_prints_every_model_in_full(trained_model, tmp_path):
    as_frame(simulate(20, 900, seed=5)).write_csv(tmp_path / "pings.csv")
    arguments = [trained_model, tmp_path / "pings.csv", "--against", "dead-reckoning"]
    ran = CliRunner().invoke(
        main, ["evaluate", *map(str, arguments), "--no-destinations"], env={"COLUMNS": "40"}
    )
    assert ran.exit_code == 0, ran.output
    rows = [line.split() for line in ran.output.splitlines()]
    assert rows[2][3].startswith("lstm-") and rows[2][4] == "built-in"
    minute_ahead = next(row for row in rows if row[:2] == ["moving", "60"])
    trained, built_in, dead_reckoning, _ = map(float, minute_ahead[4:])
    assert trained < built_in == pytest.approx(dead_reckoning, rel=0.05)
    assert rows[-1][:2] == ["1,800", "pings:"]
