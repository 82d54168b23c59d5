"""The training loop that all networks share."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from nextfix.models.backend import Tensor, keras
from nextfix.progress import progress
from nextfix.table import Array

Batch = tuple[Sequence[Array], Array]
"""A network's inputs, and its targets."""

CHECKS = 10
PATIENCE = 3
_CHECKED_AT_ONCE = 2048


def fit_network(
    network: Any,
    loss: Callable[[Tensor, Tensor], Tensor],
    batches: Iterator[Batch],
    steps: int,
    held_out: Batch,
    description: str,
    learning_rate: float = 4e-3,
    weight_decay: float = 0.05,
) -> None:
    """AdamW on a cosine schedule. The weights that do best on the held-out batch are kept, and
    training stops once several checks in a row have found none better."""
    steps_per_check = -(-steps // CHECKS)
    steps = steps_per_check * CHECKS
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, steps, alpha=0.01, warmup_target=learning_rate, warmup_steps=min(100, steps // 10)
    )
    optimizer = keras.optimizers.AdamW(schedule, weight_decay=weight_decay, beta_2=0.99)
    network.compile(optimizer, loss, jit_compile=True)

    # Not Keras's `fit`: TensorFlow's input pipeline makes each step half as costly again.
    least_loss, best_weights, best_check = np.inf, network.get_weights(), 0
    with progress(description, steps) as advance:
        for check in range(CHECKS):
            for inputs, targets in islice(batches, steps_per_check):
                network.train_on_batch(tuple(inputs), targets)
                advance(1)
            # While the rate is high the loss is noisy, so a setback then is no sign of overfitting.
            if check < CHECKS // 3:
                continue
            if (found := _loss_on(network, held_out)) < least_loss:
                least_loss, best_weights, best_check = found, network.get_weights(), check
            elif check - best_check >= PATIENCE:
                break
    network.set_weights(best_weights)


def _loss_on(network: Any, examples: Batch) -> float:
    inputs, targets = examples
    size = min(len(targets), _CHECKED_AT_ONCE)
    losses = []
    # Whole batches only, as each further shape would be compiled anew.
    for start in range(0, len(targets) - size + 1, size):
        rows = slice(start, start + size)
        network.reset_metrics()
        losses.append(network.test_on_batch(tuple(part[rows] for part in inputs), targets[rows]))
    return float(np.mean(losses))


def shuffled_batches(examples: Batch, size: int, random: np.random.Generator) -> Iterator[Batch]:
    """Endless batches of one size, going through all rows before any comes again."""
    inputs, targets = examples
    size = min(size, len(targets))
    while True:
        order = random.permutation(len(targets))
        for start in range(0, len(order) - size + 1, size):
            rows = order[start : start + size]
            yield [column[rows] for column in inputs], targets[rows]
