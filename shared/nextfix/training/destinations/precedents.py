"""Builds the table of precedents, and what each training example may see of it."""

import numpy as np

from nextfix.models.destinations.features import squashed
from nextfix.table import Array, Arrays
from nextfix.training.history import PERIODS

MIN_COUNT = 3
PRIOR_COUNT = 4
"""An average is shrunk towards the fleet's, as if by so many ordinary cases."""


def tabulate(keys: Array, offsets: Array, remaining: Array, period: Array) -> tuple[Arrays, Array]:
    """The table to store, and each example's precedents.

    An example's own period is left out of its precedents. Otherwise they would hold its answer,
    and the network would trust them more than it can once it serves.
    """
    learned = period < PERIODS
    outcomes = _outcomes(offsets, remaining)
    outcomes[2:] -= outcomes[2:, learned].mean(axis=1, keepdims=True)
    outcomes = np.vstack([np.ones(len(keys), np.float32), outcomes])
    periods = [np.flatnonzero(period == index) for index in range(PERIODS + 1)]

    seen = np.empty((*keys.shape, len(outcomes)), np.float16)
    kept_keys, kept_averages = [], [np.zeros((1, len(outcomes)), np.float16)]
    for situation, column in enumerate(keys.T):
        distinct, rows = np.unique(column, return_inverse=True)
        totals = _sums(rows[learned], outcomes[:, learned], len(distinct))
        for index, members in enumerate(periods):
            present, local = np.unique(rows[members], return_inverse=True)
            own = _sums(local, outcomes[:, members], len(present)) if index < PERIODS else 0
            seen[members, situation] = _averages(totals[present] - own)[local]
        common = totals[:, 0] >= MIN_COUNT
        kept_keys.append(distinct[common])
        kept_averages.append(_averages(totals[common]))
    table = {"keys": np.concatenate(kept_keys), "averages": np.concatenate(kept_averages)}
    return table, seen.reshape(len(keys), -1)


def _outcomes(offsets: Array, remaining: Array) -> Array:
    east, north, far = squashed(offsets)
    direction = offsets.T / (np.expm1(far) + 0.1)
    return np.vstack([*direction, east, north, far, far > 1.5, np.log(remaining + 0.1)]).astype(
        "f4"
    )


def _sums(rows: Array, outcomes: Array, size: int) -> Array:
    return np.column_stack([np.bincount(rows, outcome, size) for outcome in outcomes])


def _averages(sums: Array) -> Array:
    """With how much they rest on in the first column."""
    count = sums[:, :1]
    averages = np.hstack([np.log1p(count) / 5, 2 * sums[:, 1:] / (count + PRIOR_COUNT)])
    kept: Array = (averages * (count >= MIN_COUNT)).astype(np.float16)
    return kept
