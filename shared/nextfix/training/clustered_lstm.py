"""Trains the `clustered-lstm` kind: all clusters' networks at once."""

import numpy as np

from nextfix.models.backend import weights_of
from nextfix.models.clustered_lstm import (
    build_network,
    centres_of,
    clusters_of,
    sequences_of,
)
from nextfix.stages.route import Router
from nextfix.table import Array, Arrays
from nextfix.training.fitting import Batch, fit_network, shuffled_batches
from nextfix.training.history import History
from nextfix.training.options import TrainOptions
from nextfix.training.stepwise import MoveExamples, distance_loss, move_examples, unit_of

CLUSTERS = 500
ROUTED_POINTS = 3

PACK = 32
"""Examples of one cluster that go through its weights together, as one matrix product."""
PACKS_PER_BATCH = 32
EPOCHS, QUICK_EPOCHS = 25, 2
MIN_STEPS = 400


def fit(history: History, router: Router, options: TrainOptions) -> Arrays:
    random = np.random.default_rng(options.seed)
    epochs = QUICK_EPOCHS if options.quick else EPOCHS
    return fit_clusters(*move_examples(history, random), router, epochs, random)


def fit_clusters(
    examples: MoveExamples,
    held_out: MoveExamples,
    router: Router,
    epochs: int,
    random: np.random.Generator,
) -> Arrays:
    count = len(router.representatives)
    clusters = clusters_of(examples.trails, router)
    unit_m = unit_of(examples.moves)
    away_m = np.hypot(*centres_of(examples.trails, router, clusters).T)
    mean_away_m = np.bincount(clusters, away_m, count) / np.bincount(clusters, None, count).clip(1)
    reach_m = np.maximum(mean_away_m, unit_m).astype(np.float32)

    def packed(some: MoveExamples, clusters: Array) -> Batch:
        centres = centres_of(some.trails, router, clusters)
        sequences = sequences_of(some.trails, centres, reach_m[clusters], unit_m)
        rows = packs_of(clusters, random)
        return [sequences[rows], clusters[rows[:, 0]]], some.moves[rows] / unit_m

    network = build_network(count, PACK)
    fit_network(
        network,
        distance_loss,
        shuffled_batches(packed(examples, clusters), PACKS_PER_BATCH, random),
        max(MIN_STEPS, epochs * len(clusters) // (PACK * PACKS_PER_BATCH)),
        packed(held_out, clusters_of(held_out.trails, router)),
        f"Learning {count} clusters",
        learning_rate=0.02,
    )
    return weights_of(network) | {"reach_m": reach_m, "unit_m": np.array(unit_m)}


def packs_of(clusters: Array, random: np.random.Generator) -> Array:
    """(n, PACK) rows in random order, each pack of one cluster. Repeats fill a cluster's last."""
    members = (random.permutation(np.flatnonzero(clusters == c)) for c in np.unique(clusters))
    packs = [np.resize(rows, (-(-len(rows) // PACK), PACK)) for rows in members]
    return random.permutation(np.concatenate(packs))
