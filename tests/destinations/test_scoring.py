"""The scorer's account of destinations, against answers whose errors are known."""

from dataclasses import replace

import numpy as np
import pytest

from nextfix.blocks import Destinations
from nextfix.geo import displace
from nextfix.models.folder import load_model, read_manifest
from nextfix.pipeline import Pipeline
from nextfix.scores import DestinationScores
from nextfix.stages.score import Scorer
from tests.stages.tracks import HOME, START_MS, pings_of


class Improving:
    """Aims past the end by a metre for each second that is left, and a tenth of them late."""

    def __init__(self, duration_s):
        self.duration_s = duration_s

    def predict(self, trips):
        left_s = self.duration_s - (trips.time_ms - START_MS) / 1000
        lat, lon = displace(*np.array(HOME), 5 * self.duration_s + left_s, 0 * left_s)
        late_ms = 100 * left_s[:, None] + np.array([-50_000, 0, 50_000])
        arrival_ms = (START_MS + 1000 * self.duration_s + late_ms).astype(np.int64)
        return Destinations(lat, lon, arrival_ms, np.zeros((len(trips), 5, 3)))


def blocks_of(duration_s, silent=(), rows_each=1000):
    times = [t for t in range(0, duration_s + 1, 10) if t not in silent]
    pings = pings_of([("cab", t, 5.0 * t, 0.0, int(t < duration_s)) for t in times])
    model = replace(load_model(read_manifest("dead-reckoning")), destinations=Improving(duration_s))
    return list(map(Pipeline(model).process, pings.chunks(rows_each)))


def scores_of(blocks):
    scorer = Scorer(10)
    return DestinationScores.concat([scorer.score(block).destinations for block in blocks])


@pytest.mark.parametrize("rows_each", [1, 7, 1000])
def test_the_newest_destination_at_each_set_time_is_scored_when_the_trip_ends(rows_each):
    scores = scores_of(blocks_of(700, rows_each=rows_each))
    left_s = np.array([700, 580, 400, 100])
    assert scores.elapsed_s.tolist() == [0, 120, 300, 600]
    np.testing.assert_allclose(scores.error_m, left_s, atol=0.5)
    np.testing.assert_allclose(scores.stay_put_m, 5 * left_s, atol=0.5)
    np.testing.assert_allclose(scores.arrival_error_s, left_s / 10, atol=0.01)
    assert scores.arrived_in_range.tolist() == [False, False, True, True]


@pytest.mark.parametrize(
    ("duration_s", "scored"), [(110, []), (120, [0]), (300, [0, 120]), (7210, [])]
)
def test_only_times_within_a_trip_of_likely_length_are_scored(duration_s, scored):
    assert scores_of(blocks_of(duration_s)).elapsed_s.tolist() == scored


def test_a_trip_with_a_silence_is_not_scored():
    assert not len(scores_of(blocks_of(700, silent=range(100, 500))))


def test_a_scorer_that_takes_over_leaves_out_the_trip_under_way():
    assert not len(scores_of(blocks_of(700, rows_each=7)[1:]))
