"""The parts on which the benchmark's figures rest."""

import numpy as np
import polars as pl
import pytest

from benchmarks.papers.common import ingest
from benchmarks.papers.first import busiest_day
from benchmarks.papers.geohashes import Geohashes
from benchmarks.papers.markov import ClusteredMarkov
from benchmarks.papers.queries import STEPS, Queries
from nextfix.blocks import Pings
from nextfix.models.stepwise import Trails
from nextfix.sources.frames import frame_pings
from nextfix.stages.route import Router
from nextfix.training.examples import path_examples
from nextfix.training.stepwise import MoveExamples
from tests.evaluation.fleets import START_MS, drive, steady


def pings_of(*frames):
    """One frame's rows after another's."""
    return Pings.concat([block for frame in frames for block in frame_pings(frame)])


def test_a_cell_is_the_geohash_of_that_place():
    """The format's usual example: ezs42 is around 42.605 N, 5.603 W."""
    geohashes = Geohashes(5)
    cell = geohashes.at(np.array([42.6]), np.array([-5.6]), np.zeros((1, 1, 2)))[0, 0]
    bits = "".join(f"{'0123456789bcdefghjkmnpqrstuvwxyz'.index(c):05b}" for c in "ezs42")
    assert cell == int(bits[1::2] + bits[0::2], 2)
    assert geohashes.centres(cell) == pytest.approx((42.605, -5.603), abs=0.001)


def test_truth_ends_with_the_vehicles_own_track():
    block = ingest(pings_of(steady("a", 20), steady("b", 20, origin=(10.0, 10.0))), 10)
    queries = Queries.draw(block, 100, 30, Geohashes(7))
    left = 19 - (queries.windows.time_ms - START_MS) // 10_000
    assert np.isfinite(queries.truth[..., 0]).sum(axis=1).tolist() == left.tolist()

    result = queries.ask(lambda windows: np.zeros((len(windows), STEPS, 2)))
    assert result.mean(result.errors_m, slice(5), moving_only=True) == pytest.approx(300, abs=0.1)
    assert result.mean(result.hits, slice(2, 5), moving_only=True) == 0


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
def test_the_markov_model_tells_two_ways_through_one_junction_apart():
    way = 400 * np.arange(-10, 10)
    frames = [drive(f"east {n}", way) for n in range(3)]
    frames += [drive(f"north {n}", 0, way) for n in range(3)]
    examples = path_examples(ingest(pings_of(*frames), 10), 30)
    examples = examples[np.isfinite(examples.futures[:, 1, 0])]
    moves = MoveExamples.of(examples, 10)
    router = Router("one", moves.trails[:1].in_space(3))
    markov = ClusteredMarkov(moves, examples.windows.vehicle, router, Geohashes(7))

    at_junction = examples.windows[examples.windows.time_ms == START_MS + 100_000][::3]
    found = markov.next_move(Trails.of(at_junction, 10), np.array(["new", "new"], object))
    np.testing.assert_allclose(found, [[400, 0], [0, 400]], atol=80)


def test_the_busiest_day_is_the_one_with_the_most_driving():
    frame = pl.concat(
        [
            drive("parked", np.zeros(200)),
            steady("cab", 20),
            steady("cab", 50, start_ms=START_MS + 86_400_000),
        ]
    )
    day = busiest_day(pings_of(frame), 10, "UTC", vehicle=None)
    assert set(day.vehicle) == {"cab"} and len(day) == 50
