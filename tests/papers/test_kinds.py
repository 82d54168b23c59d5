"""Each kind through the public functions: one trains on a pandas frame, and one on polars."""

import numpy as np
import polars as pl
import pytest

import nextfix
from nextfix.models import clustered_lstm, hybrid_lstm
from nextfix.models.backend import keras
from nextfix.models.stepwise import TRAIL_POINTS, Trails, roll_out
from nextfix.sources.simulator import simulate
from nextfix.stages.route import Router
from nextfix.training.clustered_lstm import PACK, packs_of
from tests.evaluation.fleets import START_MS, as_frame, drive


def city(vehicles, seed):
    return as_frame(simulate(vehicles, 3600, seed=seed))


def roundabout(vehicles, seed):
    """Each move is the last one turned, which is all that a look at one move can learn."""
    random, frames = np.random.default_rng(seed), []
    for vehicle in range(vehicles):
        angles = random.uniform(0, 7) + random.uniform(0.2, 0.45) * np.arange(360)
        places = 300 * np.array([np.cos(angles), np.sin(angles)]) + random.normal(0, 3, (2, 360))
        frames.append(drive(f"{vehicle}", *places, start_ms=START_MS + random.integers(10_000)))
    return pl.concat(frames)


@pytest.mark.parametrize(("kind", "fleet"), [("hybrid-lstm", roundabout), ("clustered-lstm", city)])
def test_a_kind_trains_loads_and_beats_dead_reckoning(kind, fleet, tmp_path):
    past = fleet(100, seed=0)
    past = past.to_pandas() if kind == "hybrid-lstm" else past
    trained = nextfix.train(past, tmp_path, kind=kind, clusters=8, quick=True, destinations=False)
    loaded = nextfix.load(tmp_path)
    assert loaded.name == trained.name and loaded.name.startswith(kind)

    later = fleet(40, seed=1)
    moving = nextfix.evaluate(loaded, later).positions.filter(motion="moving")
    assert moving["fallback"].max() < 0.01
    assert (moving["error_m"] < moving["dead_reckoning_m"]).all()
    assert moving["coverage"].is_between(0.85, 0.95).all()

    # A vehicle's paths owe nothing to the rest of its batch.
    one = pl.col("vehicle") == later["vehicle"][0]
    alone = nextfix.predict(loaded, later.filter(one)).positions
    in_company = nextfix.predict(trained, later).positions.filter(one)
    assert (alone["lat"] - in_company["lat"]).abs().max() < 0.5 / 111_000


def test_the_hybrid_stack_is_the_published_one():
    layers = hybrid_lstm.build_network().layers[1:]
    assert [(type(layer).__name__, layer.output.shape[-1]) for layer in layers] == [
        *[("LSTM", 6), ("Activation", 6)] * 2,
        *[("Dense", 6)] * 4,
        ("Dense", 2),
    ]


def test_each_row_of_the_stack_is_keras_own_lstm():
    random, units = np.random.default_rng(0), clustered_lstm.UNITS
    stack = clustered_lstm.build_network(clusters=3, pack=2)
    table = random.normal(0, 0.5, stack.get_weights()[0].shape).astype("f4")
    stack.set_weights([table])
    sequences = random.normal(size=(2, 2, *clustered_lstm.SEQUENCE)).astype("f4")
    clusters = np.array([2, 0], "i4")
    found = np.asarray(stack((sequences, clusters)))

    lstm = keras.layers.LSTM(units)
    lstm.build((None, *clustered_lstm.SEQUENCE))
    for pack, cluster in enumerate(clusters):
        ends = np.cumsum([4 * 4 * units, units * 4 * units, 4 * units, units * 2])
        kernel, recurrent, bias, head, head_bias = np.split(table[cluster], ends)
        bias = bias + np.repeat([0, 1, 0, 0], units)  # the usual head start of the forget gate
        lstm.set_weights([kernel.reshape(4, -1), recurrent.reshape(units, -1), bias])
        wanted = np.asarray(lstm(sequences[pack])) @ head.reshape(units, 2) + head_bias
        np.testing.assert_allclose(found[pack], wanted, atol=1e-5)


def test_a_trail_is_routed_again_after_each_step():
    """The cluster at the start drives east, and the one 500 m east of it drives north."""
    points = np.zeros((2, TRAIL_POINTS, 2), "f4")
    points[1, :, 0] = 500
    both = Trails(np.full(2, 48.0), np.full(2, 11.0), points)
    router = Router("two", both.in_space(1))
    centres = clustered_lstm.centres_of(both, router, np.array([1, 0]))
    np.testing.assert_allclose(centres, [[500, 0], [0, 0]], atol=1)

    table = np.zeros_like(clustered_lstm.build_network(2, 1).get_weights()[0])
    table[:, -2:] = np.eye(2)
    arrays = {"weight_0": table, "reach_m": np.ones(2, "f4"), "unit_m": np.array(100.0)}
    path = roll_out(clustered_lstm.ClusteredLstm(arrays, router, "cpu"), both[:1], steps=5)
    assert path[0].tolist() == [[100, 0], [200, 0], [300, 0], [300, 100], [300, 200]]


def test_packs_hold_every_row_and_never_mix_clusters():
    random = np.random.default_rng(0)
    clusters = random.permutation(np.repeat([0, 3, 4], [1, PACK, 2 * PACK + 1]))
    packs = packs_of(clusters, random)
    assert packs.shape == (5, PACK) and set(packs.ravel()) == set(range(len(clusters)))
    assert (clusters[packs] == clusters[packs[:, :1]]).all()
