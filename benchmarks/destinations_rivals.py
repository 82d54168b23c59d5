"""The paper's baselines. They take the transformer's inputs and give its rows of output."""

from nextfix.models.backend import keras
from nextfix.models.destinations.network import (
    ZONES,
    embed_labels,
    pick_up_inputs,
    progress_inputs,
)

layers, ops = keras.layers, keras.ops


def mlp(geography, precedent_width):
    """After the winner of the 2015 Porto challenge: the first and last five fixes, the vehicle
    and the time, through 500 units."""

    def body(where, when, zones, context, trail, state):
        return layers.Dense(500, "relu")(
            ops.concatenate([layers.Flatten()(trail), state, context], 1)
        )

    return _rival(body, geography, precedent_width)


def lstm(geography, precedent_width):
    """The paper's FC-LSTM over the earlier stops and their zones, told also of the trip so far."""

    def body(where, when, zones, context, trail, state):
        embedded = layers.Embedding(len(geography.centroids) + 1, 8)(zones)
        stops = ops.concatenate([where, when, embedded], -1)
        past = layers.LSTM(32, go_backwards=True)(stops)
        now = ops.concatenate([past, layers.Flatten()(trail), state, context], 1)
        return layers.Dense(128, "relu")(now)

    return _rival(body, geography, precedent_width)


def classifier(transformer, geography):
    """The transformer's zones alone, with the paper's plain weighted mean."""
    inputs = transformer.inputs
    answers = transformer(inputs)
    place = _mean_centroid(answers[:, ZONES], inputs[4], geography)
    return keras.Model(inputs, ops.concatenate([place, answers[:, 2:]], axis=1))


def _rival(body, geography, precedent_width):
    inputs = [*pick_up_inputs(), *progress_inputs(precedent_width)]
    where, when, zones, labels, ends, trail, state, _ = inputs
    context = layers.Flatten()(embed_labels(labels, len(geography.vehicles)))
    hidden = body(where, when, zones, context, trail, state)
    logits = layers.Dense(len(geography.centroids))(hidden)
    times = layers.Dense(3, "softplus")(hidden)
    answers = ops.concatenate([_mean_centroid(logits, ends, geography), times, logits], axis=1)
    # Keras wants every input to reach the output.
    unused = sum(0 * ops.cast(layers.Flatten()(i)[:, :1], "float32") for i in inputs)
    return keras.Model(inputs, answers + unused)


def _mean_centroid(logits, ends, geography):
    return ops.matmul(ops.softmax(logits), geography.centroids) - ends[:, 0]
