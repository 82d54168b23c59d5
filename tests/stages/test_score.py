from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextfix.geo import distance_m
from nextfix.models.folder import load_model, read_manifest
from nextfix.paths import path_places, path_times_ms
from nextfix.pipeline import Pipeline
from nextfix.sources.simulator import simulate
from nextfix.stages.score import Scorer
from tests.stages.tracks import START_MS, assert_same, cut, dirty_pings, eastbound, joined, pings_of

MODEL = load_model(read_manifest("dead-reckoning"))


def scores_of(pings):
    return Scorer(10).score(Pipeline(MODEL).process(pings)).positions


def test_a_turn_costs_each_predictor_what_geometry_says():
    rows = [("cab", 0, 0, 0), ("cab", 10, 100, 0), ("cab", 20, 100, 100)]
    (error, dead_reckoning, stay_put) = (
        getattr(scores_of(pings_of(rows)), name).item()
        for name in ("error_m", "dead_reckoning_m", "stay_put_m")
    )
    assert (error, dead_reckoning, stay_put) == pytest.approx((141.4, 141.4, 100), abs=0.1)


def test_a_case_with_no_fix_near_its_time_is_not_scored():
    scores = scores_of(eastbound([0, 10, 23, 41]))
    from_the_second_fix = scores[scores.as_of_ms == START_MS + 10_000]
    assert from_the_second_fix.lead.tolist() == [3]


def test_no_case_is_scored_across_a_jump():
    here = [("cab", t, 10 * t, 0) for t in range(0, 100, 10)]
    there = [("cab", t, 10 * t, 90_000) for t in range(100, 200, 10)]
    scores = scores_of(pings_of(here + there))
    assert len(scores) > 10
    assert scores.error_m.max() < 5


def test_errors_match_a_plain_reading_of_each_path():
    pings = simulate(1, 1800, interval_s=3)
    pings = pings[np.random.default_rng(0).random(len(pings)) < 0.7]
    block = Pipeline(MODEL).process(pings)
    # A bent path, so that reading it at the wrong time or point would show.
    block = replace(block, forecast=replace(block.forecast, offsets=block.forecast.offsets + 40))
    scores = Scorer(10, leads=(1, 3, 6)).score(block).positions
    windows, (lat, lon) = block.windows, path_places(block.windows, block.forecast)
    times = path_times_ms(windows.time_ms, 10)

    expected = {}
    for row in np.flatnonzero(windows.velocity_span_s):
        for lead in (1, 3, 6):
            due_ms = windows.time_ms[row] + lead * 10_000
            truth = len(pings) - 1 - np.abs(pings.time_ms - due_ms)[::-1].argmin()
            at_ms = pings.time_ms[truth]
            if abs(at_ms - due_ms) <= 2000 * lead and due_ms <= pings.time_ms[-1]:
                path_ms = [windows.time_ms[row], *times[row]]
                expected[windows.time_ms[row], lead] = distance_m(
                    np.interp(at_ms, path_ms, [windows.lat[row], *lat[row]]),
                    np.interp(at_ms, path_ms, [windows.lon[row], *lon[row]]),
                    pings.lat[truth],
                    pings.lon[truth],
                )
    found = dict(zip(zip(scores.as_of_ms, scores.lead, strict=True), scores.error_m, strict=True))
    assert len(found) == len(scores) > 400
    assert found == pytest.approx(expected, abs=0.2)


@given(dirty_pings(), st.data())
def test_cutting_into_blocks_changes_no_score(pings, data):
    pipeline, scorer = Pipeline(MODEL), Scorer(10)
    pieces = [scorer.score(pipeline.process(piece)) for piece in cut(data.draw, pings)]
    in_pieces, whole = joined(pieces, "positions"), scores_of(pings)
    assert_same(replace(in_pieces, fix=whole.fix), whole)
