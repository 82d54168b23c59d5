import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextfix.blocks import Pings
from nextfix.models.hybrid_lstm import carried_move, newest_difference
from nextfix.models.stepwise import Stepwise, Trails
from nextfix.settings import TrackSettings
from nextfix.sources.frames import frame_pings
from nextfix.stages.resample import Resampler
from nextfix.training.examples import path_examples
from nextfix.training.stationarity import differencing_order, is_stationary, resampled
from nextfix.training.stepwise import MoveExamples
from tests.evaluation.fleets import START_MS, drive, steady


def ingested(frame):
    return Resampler(TrackSettings(10)).process(Pings.concat(list(frame_pings(frame))))


class RepeatsItsMove:
    def next_move(self, trails, clusters):
        return trails.moves[:, 0]


@given(st.integers(0, 9999))
def test_steps_from_the_fix_meet_the_grid_wherever_the_fix_is_in_its_slot(into_slot_ms):
    examples = path_examples(ingested(steady(pings=30, start_ms=START_MS + into_slot_ms)), 30)[
        10:12
    ]
    moves = MoveExamples.of(examples, 10)
    np.testing.assert_allclose(moves.trails.moves[..., 0], 100, atol=0.01)
    np.testing.assert_allclose(moves.moves, [[100, 0]] * 2, atol=0.01)
    forecast = Stepwise(RepeatsItsMove(), 10).forecast(examples.windows, np.zeros(2, "i4"))
    np.testing.assert_allclose(forecast.offsets, examples.futures, atol=0.05)


@pytest.mark.parametrize(("order", "difference_m", "carried_m"), [(1, 85, 0), (2, 10, 85)])
def test_differences_of_a_vehicle_that_speeds_up(order, difference_m, carried_m):
    trails = Trails.of(ingested(drive("cab", 5 * np.arange(10) ** 2)).windows[-1:], 10)
    assert newest_difference(trails, order)[0, 0, 0] == pytest.approx(difference_m, abs=0.01)
    assert carried_move(trails, order)[0, 0] == pytest.approx(carried_m, abs=0.01)


def test_resampling_interpolates_across_the_antimeridian():
    track = ingested(steady(pings=20, origin=(0.5, 179.99), start_ms=START_MS + 5000)).fixes
    times_ms, places = resampled(track, 10)
    assert times_ms.tolist() == list(range(START_MS + 10_000, START_MS + 200_000, 10_000))
    np.testing.assert_allclose(places[:, 1], 179.99 + (np.arange(19) + 0.5) * 100 / 111_191)


def test_a_random_walk_has_a_unit_root_and_its_moves_have_none():
    moves = np.random.default_rng(0).normal(size=500)
    assert is_stationary(moves) and is_stationary(np.zeros(500))
    assert not is_stationary(100 + moves.cumsum())


def test_a_track_is_differenced_twice_only_if_its_speed_wanders():
    def fleet(moves):
        return [ingested(drive("ship", *track.cumsum(axis=1))) for track in moves]

    noise = np.random.default_rng(1).normal(0, 2, (4, 2, 300))
    assert differencing_order(fleet(100 + noise), 10) == 1
    assert differencing_order(fleet(100 + noise.cumsum(axis=2)), 10) == 2
    assert differencing_order([ingested(steady(pings=5))], 10) == 1
