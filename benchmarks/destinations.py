"""The destination paper's table: its baselines, our transformer, and ours without each feature.

python -m benchmarks.destinations TRAIN TEST [--timezone ZONE] [--places FILE] [--steps N]

Every network gets the same examples, zones and number of steps, and keeps the weights that did
best on the last tenth of TRAIN. Errors are on TEST, at 0, 2, 5 and 10 minutes into the trip.
"""

import argparse
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import destinations_rivals as rivals
from benchmarks.destinations_cases import read_trips, scored_rows
from nextfix.models.backend import choose_device, keras
from nextfix.models.destinations.features import PickUps, Progress
from nextfix.models.destinations.network import ARRIVAL, PLACE, build
from nextfix.models.destinations.zones import nearest_zone
from nextfix.sources.files import read_pings
from nextfix.training.destinations import lessons as teaching
from nextfix.training.destinations.examples import Finished, trips_of
from nextfix.training.destinations.geography import survey
from nextfix.training.destinations.interests import count_interests, read_places
from nextfix.training.history import PERIODS, History
from nextfix.training.options import TrainOptions

CHECKS, CHECKED_ROWS = 5, 4096


def no_earlier_trips(pick_ups, progress, precedents):
    pick_ups.forget_earlier(slice(None))


def no_vehicle(pick_ups, progress, precedents):
    pick_ups.labels[:, 0] = 0


def no_calendar(pick_ups, progress, precedents):
    pick_ups.labels[:, 1:] = progress.state[:, 9:] = 0
    precedents.reshape(len(precedents), 8, -1)[:, 6] = 0


def no_zones(pick_ups, progress, precedents):
    pick_ups.zones[:] = 0


def no_precedents(pick_ups, progress, precedents):
    precedents[:] = 0


def no_fixes(pick_ups, progress, precedents):
    """The precedents go too, as their keys hold the heading."""
    progress.trail[:] = precedents[:] = 0


WITHOUT = {
    "earlier trips": no_earlier_trips,
    "the vehicle": no_vehicle,
    "hour, weekday and day type": no_calendar,
    "the stops' zones": no_zones,
    "precedents": no_precedents,
    "precedents and the first and last fixes": no_fixes,
}


class Contest:
    def __init__(self, train, test, options, steps):
        history = History(read_pings([train]), options)
        past, future = trips_of(history, options.seed), read_trips(test, history.settings)
        del history
        each_trip = past[past.opens_trip & ~past.held_out]
        random = np.random.default_rng(0)
        self.geography, self.steps = survey(each_trip, options, random), steps
        self.learned = np.flatnonzero(~past.held_out)
        self.checked = random.permutation(np.flatnonzero(past.held_out))[:CHECKED_ROWS]
        self.cases = [len(past) + rows for rows in scored_rows(future)]
        future = replace(future, period=np.full(len(future), PERIODS))
        self.lessons, _ = teaching.prepare(Finished.concat([past, future]), self.geography)
        print(f"{len(each_trip):,} trips learned from; {len(self.cases[0]):,} scored.\n")
        print("| Model | Mean error, m | Arrival error, s |\n|---|---|---|")

    def baseline(self, name, offsets_of):
        """With the best constant time for each column, which only hindsight knows."""
        answers = []
        for rows in self.cases:
            usual = np.full((len(rows), 3), np.median(self.lessons.targets[rows, 2]))
            answers.append(np.hstack([offsets_of(self.lessons.progress.ends[rows, 0]), usual]))
        self._print(name, answers)

    def entrant(self, network, loss):
        """A function that trains the network from its first weights, and prints its row."""
        schedule = keras.optimizers.schedules.CosineDecay(
            0.0, self.steps, alpha=0.01, warmup_target=4e-3, warmup_steps=self.steps // 20
        )
        optimizer = keras.optimizers.AdamW(schedule, weight_decay=0.05, beta_2=0.99)
        network.compile(optimizer, loss, jit_compile=True)
        untrained = network.get_weights()

        def enter(name, blank=None, seed=0):
            network.set_weights(untrained)
            for variable in optimizer.variables:
                variable.assign(keras.ops.zeros_like(variable))
            batches = self.lessons.batches(self.learned, np.random.default_rng(seed))
            tried = []
            for _ in range(CHECKS):
                for columns, targets in islice(batches, self.steps // CHECKS):
                    network.train_on_batch(_blanked(columns, blank), targets)
                answers = self._answers(network, self.checked, blank)
                error = np.mean(loss(self.lessons.targets[self.checked], answers))
                tried.append((error, network.get_weights()))
            network.set_weights(min(tried, key=lambda attempt: attempt[0])[1])
            self._print(name, [self._answers(network, rows, blank) for rows in self.cases])

        return enter

    def _answers(self, network, rows, blank):
        padded = np.resize(rows, (len(rows) // teaching.BATCH + 1, teaching.BATCH))
        inputs = (_blanked(self.lessons.batch(part)[0], blank) for part in padded)
        return np.concatenate([network.predict_on_batch(part) for part in inputs])[: len(rows)]

    def _print(self, name, answers):
        metres, seconds = [], []
        for rows, answer in zip(self.cases, answers, strict=True):
            targets = self.lessons.targets[rows]
            missed = np.linalg.norm(answer[:, PLACE] - targets[:, :2], axis=1).mean()
            late = np.abs(answer[:, ARRIVAL][:, 1] - targets[:, 2]).mean()
            metres.append(f"{missed * self.geography.plane.unit_m:.0f}")
            seconds.append(f"{late * self.geography.unit_s:.0f}")
        print(f"| {name} | {' / '.join(metres)} | {' / '.join(seconds)} |", flush=True)


def _blanked(columns, blank):
    if blank:
        blank(PickUps(*columns[:4]), Progress(*columns[4:7]), columns[7])
    return columns


def by_distance(targets, answers):
    return teaching.distance_loss(targets, answers) + teaching.arrival_loss(targets, answers)


def by_class(targets, answers):
    return teaching.zone_loss(targets, answers) + teaching.arrival_loss(targets, answers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--timezone")
    parser.add_argument("--places", type=Path)
    parser.add_argument("--steps", type=int, default=1000)
    args = parser.parse_args()
    choose_device("auto", threads=1)
    keras.utils.set_random_seed(0)

    contest = Contest(args.train, args.test, TrainOptions(timezone=args.timezone), args.steps)
    geography, width = contest.geography, contest.lessons.precedents.shape[1]
    centroids = geography.centroids
    interests = no_interests = np.zeros((len(centroids), 0), np.float32)
    if args.places:
        interests = count_interests(read_places(args.places), geography)

    contest.baseline("Stays where it is; the best constant", np.zeros_like)
    contest.baseline("Nearest centroid", lambda at: centroids[nearest_zone(at, centroids)] - at)
    contest.entrant(rivals.mlp(geography, width), by_distance)("MLP")
    contest.entrant(rivals.lstm(geography, width), by_distance)("LSTM")
    ours = contest.entrant(build(geography, interests, width).whole, teaching.loss)
    ours("Transformer")
    ours("The same, with the examples in another order", seed=1)
    classifier = rivals.classifier(build(geography, interests, width).whole, geography)
    contest.entrant(classifier, by_class)("As a classifier")
    for name, blank in WITHOUT.items():
        ours(f"Without {name}", blank)
    if args.places:
        placeless = build(geography, no_interests, width).whole
        contest.entrant(placeless, teaching.loss)("Without points of interest")


if __name__ == "__main__":
    main()
