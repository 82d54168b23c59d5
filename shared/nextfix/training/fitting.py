"""The training loop that all networks share."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from nextfix.models.backend import Tensor, keras
from nextfix.progress import progress
from nextfix.table import Array

Batch = tuple[Sequence[Array], Array]
"""A network's inputs, and its targets."""

CHECKS = 10
PATIENCE = 3
_STEPS_PER_CALL = 20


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
    steps_per_check = -(-steps // (CHECKS * _STEPS_PER_CALL)) * _STEPS_PER_CALL
    steps = steps_per_check * CHECKS
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, steps, alpha=0.01, warmup_target=learning_rate, warmup_steps=min(100, steps // 10)
    )
    optimizer = keras.optimizers.AdamW(schedule, weight_decay=weight_decay, beta_2=0.99)
    network.compile(optimizer, loss, jit_compile=True, steps_per_execution=_STEPS_PER_CALL)

    inputs, targets = held_out
    # A whole number of batches, as each further shape would be compiled anew.
    size = min(len(targets), 2048)
    rows = len(targets) // size * size
    # While the rate is high the loss is noisy, so a setback then is no sign of overfitting.
    stopping = keras.callbacks.EarlyStopping(
        patience=PATIENCE, start_from_epoch=CHECKS // 3, restore_best_weights=True
    )
    with progress(description, CHECKS) as advance:
        network.fit(
            ((tuple(columns), wanted) for columns, wanted in batches),
            epochs=CHECKS,
            steps_per_epoch=steps_per_check,
            validation_data=(tuple(column[:rows] for column in inputs), targets[:rows]),
            validation_batch_size=size,
            callbacks=[
                stopping,
                keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: advance(1)),
            ],
            shuffle=False,
            verbose=0,
        )


def shuffled_batches(examples: Batch, size: int, random: np.random.Generator) -> Iterator[Batch]:
    """Endless batches of one size, going through all rows before any comes again."""
    inputs, targets = examples
    size = min(size, len(targets))
    while True:
        order = random.permutation(len(targets))
        for start in range(0, len(order) - size + 1, size):
            rows = order[start : start + size]
            yield [column[rows] for column in inputs], targets[rows]
