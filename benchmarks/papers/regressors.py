"""The first paper's contestants, with its settings. Each maps a scaled pair to the next pair."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor

from nextfix.geo import offsets_m
from nextfix.models import hybrid_lstm
from nextfix.models.backend import Tensor, keras
from nextfix.models.stepwise import Trails
from nextfix.table import Array
from nextfix.training.stepwise import MoveExamples, distance_loss, unit_of

Regressor = Callable[[Array], Array]
Fit = Callable[[Array, Array], Regressor]

layers = keras.layers


@dataclass(frozen=True)
class Differenced:
    """From the last move to the next."""

    regressor: Regressor
    unit_m: float

    @classmethod
    def fit(cls, fit: Fit, examples: MoveExamples) -> "Differenced":
        unit_m = unit_of(examples.moves)
        return cls(fit(examples.trails.moves[:, 0] / unit_m, examples.moves / unit_m), unit_m)

    def next_move(self, trails: Trails, clusters: Array | None) -> Array:
        return self.unit_m * self.regressor(trails.moves[:, 0] / self.unit_m)


@dataclass(frozen=True)
class Undifferenced:
    """From the last position to the next."""

    regressor: Regressor
    centre: tuple[Array, Array]
    unit_m: float

    @classmethod
    def fit(cls, fit: Fit, examples: MoveExamples) -> "Undifferenced":
        centre = np.median(examples.trails.lat), np.median(examples.trails.lon)
        places = _places(centre, examples.trails)
        unit_m = unit_of(places)
        return cls(fit(places / unit_m, (places + examples.moves) / unit_m), centre, unit_m)

    def next_move(self, trails: Trails, clusters: Array | None) -> Array:
        places = _places(self.centre, trails)
        return self.unit_m * self.regressor(places / self.unit_m) - places


def contestants(examples: MoveExamples, epochs: int) -> dict[str, Differenced | Undifferenced]:
    def by_adadelta(build: Callable[[], Any], loss: Any = distance_loss) -> Fit:
        return lambda inputs, targets: _fit_one_by_one(build, loss, inputs, targets, epochs)

    forest, neighbours = RandomForestRegressor(100, random_state=0), KNeighborsRegressor(5)
    fits: dict[str, Fit] = {
        "random forest": lambda *pairs: forest.fit(*pairs).predict,
        "k-NN": lambda *pairs: neighbours.fit(*pairs).predict,
        "MLP": by_adadelta(_mlp),
        "simple RNN": by_adadelta(_simple_rnn),
        "hybrid LSTM": by_adadelta(hybrid_lstm.build_network),
        # The paper names no loss, and the forest and k-NN minimise this one.
        "hybrid LSTM, squared loss": by_adadelta(
            hybrid_lstm.build_network, keras.losses.mean_squared_error
        ),
    }
    return {name: Differenced.fit(fit, examples) for name, fit in fits.items()} | {
        "hybrid LSTM, no differencing": Undifferenced.fit(fits["hybrid LSTM"], examples)
    }


def _mlp() -> Any:
    return _with_dense_layers(layers.Flatten())


def _simple_rnn() -> Any:
    return _with_dense_layers(
        layers.SimpleRNN(hybrid_lstm.UNITS, "softsign", return_sequences=True, unroll=True),
        layers.SimpleRNN(hybrid_lstm.UNITS, "softsign", unroll=True),
    )


def _with_dense_layers(*first_layers: Any) -> Any:
    dense = [layers.Dense(hybrid_lstm.UNITS, "softsign") for _ in range(5)]
    hidden = pair = keras.Input((1, 2))
    for layer in (*first_layers, *dense, layers.Dense(2)):
        hidden = layer(hidden)
    return keras.Model((pair,), hidden)


def _fit_one_by_one(
    build: Callable[[], Any], loss: Any, inputs: Array, targets: Array, epochs: int
) -> Regressor:
    """Adadelta at 0.02 on batches of one. XLA compiles a whole epoch, where Keras's `fit` would
    spend nearly all its time between the batches."""
    keras.utils.set_random_seed(0)
    network, optimizer = build(), keras.optimizers.Adadelta(0.02)
    weights = network.trainable_weights
    optimizer.build(weights)

    @tf.function(jit_compile=True)
    def epoch(inputs: Tensor, targets: Tensor) -> None:
        for row in tf.range(len(inputs)):
            with tf.GradientTape() as tape:
                error = loss(targets[row][None], network((inputs[row][None, None],)))
            optimizer.apply(tape.gradient(error, weights), weights)

    random = np.random.default_rng(0)
    for _ in range(epochs):
        order = random.permutation(len(inputs))
        epoch(inputs[order].astype(np.float32), targets[order].astype(np.float32))
    return lambda pairs: np.asarray(network((pairs[:, None].astype(np.float32),)))


def _places(centre: tuple[Array, Array], trails: Trails) -> Array:
    return np.column_stack(offsets_m(*centre, trails.lat, trails.lon)) + trails.points[:, 0]
