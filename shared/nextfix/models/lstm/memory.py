"""The road memory: for each situation, what the fleet's vehicles did next on average.

A row holds six vectors (the mean pace up to each of LEADS, the mean velocity, the mean place),
the mean distance covered by two of the leads, and two measures of how many visits that rests on.
The fewer the visits, the more the means shrink towards zero.
"""

import numpy as np

from nextfix.geo import length
from nextfix.jit import compiled
from nextfix.models.cells import NO_ROW
from nextfix.models.lstm.inputs import MEMORIES, MEMORY_WIDTH, turned
from nextfix.table import Array

LEADS = (1, 3, 6, 11)
_VELOCITY, _PLACE, _DISTANCES, _VISITS = 8, 10, 12, 14
_TILE = 1024.0
"""Places are stored modulo this many units, which float32 holds finely enough."""


def empty_totals(rows: int) -> Array:
    """The sum and the count of each column, for each row."""
    return np.zeros((rows + 1, 2, _VISITS))


def means(totals: Array) -> Array:
    sums, counts = totals[:, 0], totals[:, 1]
    memory = np.empty((len(totals), MEMORY_WIDTH), np.float32)
    memory[:, :_VISITS] = sums / (counts + 1)
    visits = counts[:, _PLACE, None]
    memory[:, _PLACE:_DISTANCES] = sums[:, _PLACE:_DISTANCES] / np.maximum(visits, 1) % _TILE
    memory[:, _VISITS:] = visits / (visits + np.array([1, 20]))
    return memory


@compiled
def add_visits(
    totals: Array, rows: Array, futures: Array, inputs: Array, velocity: Array, places: Array
) -> None:
    """Count examples into `totals`. `futures` are in units, and `velocity` in units a step."""
    visit = np.empty(_VISITS)
    for i in range(len(rows)):
        for axis in range(2):
            for k, lead in enumerate(LEADS):
                # Whole steps after the fix, wherever in its slot that was.
                reached = futures[i, lead - 1, axis]
                if inputs[i].phase > 0:
                    reached += inputs[i].phase * (futures[i, lead, axis] - reached)
                visit[2 * k + axis] = reached / lead
            visit[_VELOCITY + axis], visit[_PLACE + axis] = velocity[i, axis], places[i, axis]
        visit[_DISTANCES] = length(visit[2], visit[3])
        visit[_DISTANCES + 1] = length(visit[4], visit[5])

        for situation in range(MEMORIES):
            row = rows[i, situation]
            for column in range(_VISITS):
                if row != NO_ROW and not np.isnan(visit[column]):
                    totals[row, 0, column] += visit[column]
                    totals[row, 1, column] += 1


@compiled
def recall(memory: Array, rows: Array, places: Array, inputs: Array) -> None:
    """Fill in the inputs' memory, as each vehicle sees it."""
    # Copying first lets the processor fetch many far-apart rows at once.
    for i, row in enumerate(inputs):
        for situation in range(MEMORIES):
            for column in range(MEMORY_WIDTH):
                row.memory[situation, column] = memory[rows[i, situation], column]

    for i, row in enumerate(inputs):
        east, north = places[i, 0] % _TILE, places[i, 1] % _TILE
        for situation in range(MEMORIES):
            trust = row.memory[situation, _VISITS]
            row.memory[situation, _PLACE] = trust * _near(row.memory[situation, _PLACE] - east)
            row.memory[situation, _PLACE + 1] = trust * _near(
                row.memory[situation, _PLACE + 1] - north
            )
            for at in range(0, _DISTANCES, 2):
                seen = turned(row, row.memory[situation, at], row.memory[situation, at + 1])
                row.memory[situation, at], row.memory[situation, at + 1] = seen


@compiled
def _near(difference: float) -> float:
    return float(min(2.0, max(-2.0, difference - _TILE * np.rint(difference / _TILE))))
