"""Examples as the network takes them, and the loss that it learns by."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from nextfix.models.backend import Tensor, keras
from nextfix.models.destinations.features import Geography, PickUps, Progress
from nextfix.models.destinations.network import ARRIVAL, PLACE, ZONES
from nextfix.models.destinations.precedents import situations
from nextfix.models.destinations.zones import nearest_zone
from nextfix.settings import COVERAGE
from nextfix.table import Array, Arrays
from nextfix.training.destinations.examples import Finished
from nextfix.training.destinations.precedents import tabulate
from nextfix.training.fitting import Batch

ops = keras.ops

BATCH = 512
HIDDEN_VEHICLES, HIDDEN_HISTORIES = 0.5, 0.2
"""The shares of examples shown as of an unknown vehicle, and as of one without earlier trips."""
ZONE_WEIGHT, TIME_WEIGHT = 0.3, 1.0
_CHUNK = 20_000


@dataclass(frozen=True)
class Lessons:
    pick_ups: PickUps  # one row for each trip
    trip: Array  # for each example, its row of those
    progress: Progress
    precedents: Array
    targets: Array  # (n, 4): the destination's offset, the time that remained, and the zone

    def batch(self, rows: Array) -> Batch:
        pick_ups, progress = self.pick_ups[self.trip[rows]], self.progress[rows]
        later = [*progress.columns().values(), self.precedents[rows]]
        columns = [*pick_ups.columns().values(), *(column.astype(np.float32) for column in later)]
        return columns, self.targets[rows]

    def batches(self, rows: Array, random: np.random.Generator) -> Iterator[Batch]:
        """Endless, and going through all of `rows` before any comes again."""
        while True:
            order = random.permutation(np.resize(rows, -(-len(rows) // BATCH) * BATCH))
            for chosen in order.reshape(-1, BATCH):
                columns, targets = self.batch(chosen)
                pick_ups = PickUps(*columns[:4])
                pick_ups.labels[random.random(BATCH) < HIDDEN_VEHICLES, 0] = 0
                pick_ups.forget_earlier(random.random(BATCH) < HIDDEN_HISTORIES)
                yield columns, targets


def prepare(trips: Finished, geography: Geography) -> tuple[Lessons, Arrays]:
    """The lessons, and the table of precedents to serve with."""
    opens = trips.opens_trip
    pick_ups = PickUps.concat([geography.pick_ups(part) for part in trips[opens].chunks(_CHUNK)])
    parts, keys = [], []
    for part in map(geography.progress, trips.chunks(_CHUNK)):
        keys.append(situations(part))
        parts.append(replace(part, trail=part.trail.astype(np.float16)))  # to halve the memory
    progress = Progress.concat(parts)
    del parts
    ends = geography.plane.project(trips.end[:, 1], trips.end[:, 2])
    offsets, remaining = ends - progress.ends[:, 0], trips.remaining_s / geography.unit_s
    table, precedents = tabulate(np.concatenate(keys), offsets, remaining, trips.period)
    targets = np.column_stack([offsets, remaining, nearest_zone(ends, geography.centroids)])
    return Lessons(pick_ups, opens.cumsum() - 1, progress, precedents, targets.astype("f4")), table


def loss(targets: Tensor, answers: Tensor) -> Tensor:
    return (
        distance_loss(targets, answers)
        + TIME_WEIGHT * arrival_loss(targets, answers)
        + ZONE_WEIGHT * zone_loss(targets, answers)
    )


def distance_loss(targets: Tensor, answers: Tensor) -> Tensor:
    return ops.sqrt(ops.sum(ops.square(answers[:, PLACE] - targets[:, :2]), axis=-1) + 1e-6)


def arrival_loss(targets: Tensor, answers: Tensor) -> Tensor:
    """The pinball loss of the three quantiles. The median's part is the absolute error."""
    shares = np.array([(1 - COVERAGE) / 2, 0.5, (1 + COVERAGE) / 2], np.float32)
    late = targets[:, 2:3] - answers[:, ARRIVAL]
    return 2 * ops.sum(ops.maximum(shares * late, (shares - 1) * late), axis=-1)


def zone_loss(targets: Tensor, answers: Tensor) -> Tensor:
    logits = answers[:, ZONES]
    is_end = ops.cast(targets[:, 3:] == np.arange(logits.shape[1], dtype="f4"), "float32")
    return -ops.sum(is_end * ops.log_softmax(logits), axis=-1)
