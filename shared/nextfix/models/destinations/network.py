"""The transformer: an encoder that runs once a trip, and a decoder that runs at each fix."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from nextfix.models.backend import Tensor, keras
from nextfix.models.destinations.calendar import DayType
from nextfix.models.destinations.features import STOPS, TRAIL, Geography
from nextfix.table import Array

layers, ops = keras.layers, keras.ops

HEAD = 12
"""The width of the spatial half of a token, and of its temporal half."""
WIDTH = 128
ZONE = 8
PLACE, ARRIVAL, ZONES = slice(0, 2), slice(2, 5), slice(5, None)
"""A row of output: the destination's offset from the vehicle; the earliest, expected and latest
time that remains; and a logit for each zone."""


@dataclass(frozen=True)
class Transformer:
    encoder: Any
    decoder: Any
    whole: Any
    """Takes the columns of `PickUps`, then those of `Progress`, then the precedents."""


def build(geography: Geography, interests: Array, precedent_width: int) -> Transformer:
    """`interests` has a row for each zone, and a column for each category of place, if any."""
    pick_up, progress = pick_up_inputs(), progress_inputs(precedent_width)
    encoder = keras.Model(pick_up, _encode(pick_up, interests, len(geography.vehicles)))
    memory = keras.Input(encoder.output.shape[1:])
    hidden = _decode(memory, *progress[1:])
    decoder = keras.Model([memory, *progress], _answer(hidden, progress[0], geography, interests))
    whole = keras.Model([*pick_up, *progress], decoder([encoder(pick_up), *progress]))
    return Transformer(encoder, decoder, whole)


def pick_up_inputs() -> list[Tensor]:
    where, when = keras.Input((STOPS, 7)), keras.Input((STOPS, 5))
    return [where, when, keras.Input((STOPS,), dtype="int32"), keras.Input((4,), dtype="int32")]


def progress_inputs(precedent_width: int) -> list[Tensor]:
    return [keras.Input(shape) for shape in ((2, 2), (TRAIL, 7), (14,), (precedent_width,))]


def embed_labels(labels: Tensor, vehicles: int) -> Tensor:
    """(n, 4, HEAD / 2). One table for all four, as each further one is slow to compile."""
    ends = np.cumsum([vehicles + 1, 24, 7, len(DayType)], dtype=np.int32)
    return layers.Embedding(int(ends[-1]), HEAD // 2)(labels + np.insert(ends[:-1], 0, 0))


def _encode(pick_up: list[Tensor], interests: Array, vehicles: int) -> Tensor:
    """(n, STOPS + 1, 2 * HEAD): a token for each stop, and last one for the vehicle and the day."""
    where, when, zones, labels = pick_up
    known = when[:, :, -1:]
    where = [where, layers.Embedding(len(interests) + 1, ZONE)(zones)]
    if interests.shape[1]:
        where.append(ops.take(np.pad(interests, ((1, 0), (0, 0))), zones, axis=0))
    spatial, temporal = _each(ops.concatenate(where, axis=-1), HEAD), _each(when, HEAD)
    halves = [half + _self_attention(half, known) for half in (spatial, temporal)]
    tokens = ops.concatenate(halves, axis=-1)
    tokens = (tokens + ops.relu(_each(tokens, 2 * HEAD))) * known
    context = ops.reshape(embed_labels(labels, vehicles), (-1, 1, 2 * HEAD))
    return ops.concatenate([tokens, context], axis=1)


def _each(tokens: Tensor, width: int) -> Tensor:
    """A linear map of each token. As one flat matrix product, it trains much faster."""
    flat = layers.Dense(width, use_bias=False)(ops.reshape(tokens, (-1, tokens.shape[-1])))
    return ops.reshape(flat, (-1, tokens.shape[1], width))


def _self_attention(tokens: Tensor, known: Tensor) -> Tensor:
    """The tokens are their own keys and values: with one head, further maps add nothing."""
    across = ops.transpose(tokens, (0, 2, 1))
    scores = ops.matmul(_each(tokens, HEAD), across) / math.sqrt(HEAD)
    return ops.matmul(ops.softmax(scores + 1e4 * (ops.transpose(known, (0, 2, 1)) - 1)), tokens)


def _decode(memory: Tensor, trail: Tensor, state: Tensor, precedents: Tensor) -> Tensor:
    now = [layers.Flatten()(trail), state, precedents, memory[:, 0], memory[:, -1]]
    hidden = layers.Dense(WIDTH, "relu")(ops.concatenate(now, axis=-1))

    # A spatial and a temporal query, over the encoder's stops and the trip's own fixes.
    tokens = ops.concatenate([memory[:, :STOPS], ops.relu(_each(trail, 2 * HEAD))], axis=1)
    tokens = ops.reshape(tokens, (-1, STOPS + TRAIL, 2, HEAD))
    queries = ops.reshape(layers.Dense(2 * HEAD, use_bias=False)(hidden), (-1, 1, 2, HEAD))
    scores = ops.sum(tokens * queries, axis=-1, keepdims=True) / math.sqrt(HEAD)
    attended = layers.Flatten()(ops.sum(ops.softmax(scores, axis=1) * tokens, axis=1))
    return hidden + layers.Dense(WIDTH, "relu")(ops.concatenate([hidden, attended], axis=-1))


def _answer(hidden: Tensor, ends: Tensor, geography: Geography, interests: Array) -> Tensor:
    """Rows as `PLACE`, `ARRIVAL` and `ZONES` divide them."""
    east, north = (-ends[:, 0, i : i + 1] + geography.centroids[None, :, i] for i in (0, 1))
    come = ends[:, 0] - ends[:, 1]
    to_go = _length(east, north)
    detour = to_go + _length(come[:, :1], come[:, 1:])
    detour -= _length(east + come[:, :1], north + come[:, 1:])

    # Whatever the city, a zone is unlikely if it is far, or if the trip has not led towards it.
    own = layers.Dense(10 + interests.shape[1], kernel_initializer="zeros")(hidden)
    logits = layers.Dense(len(interests), kernel_initializer="zeros")(hidden)
    logits -= ops.softplus(own[:, 0:1]) * to_go + ops.softplus(own[:, 1:2] + 1) * detour
    logits += (own[:, 2:3] * east + own[:, 3:4] * north) / (to_go + 0.2)
    if interests.shape[1]:
        logits += ops.matmul(own[:, 10:], interests.T)

    # The plain mean of the centroids would minimise the squared error, and a small chance of the
    # airport would drag it out of town. Dividing each weight by the centroid's distance from a
    # first guess is a step of Weiszfeld's method towards the place of least mean error.
    guess = own[:, 4:6] * (1 + ops.sum(ops.abs(own[:, 4:6]), axis=-1, keepdims=True))
    weights = ops.softmax(logits) / _length(east - guess[:, :1], north - guess[:, 1:], 0.05)
    trust = ops.softplus(own[:, 6:7])
    pull = ops.stack([ops.sum(weights * east, axis=-1), ops.sum(weights * north, axis=-1)], -1)
    place = (pull + trust * guess) / (ops.sum(weights, axis=-1, keepdims=True) + trust)

    expected = ops.exp(ops.clip(own[:, 7:8], -6, 4))
    earliest = expected * ops.sigmoid(own[:, 8:9] - 1)
    latest = expected * (1 + ops.softplus(own[:, 9:10] + 1))
    return ops.concatenate([place, earliest, expected, latest, logits], axis=-1)


def _length(east: Tensor, north: Tensor, least: float = 1e-3) -> Tensor:
    return ops.sqrt(east * east + north * north + least**2)
