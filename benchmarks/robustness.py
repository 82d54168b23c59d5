"""The default model beside the baselines, where it has little to go on.

python -m benchmarks.robustness TRAIN_FILE TEST_FILE
"""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from nextfix.blocks import Pings
from nextfix.evaluation.errors import ErrorTotals
from nextfix.models.cells import vehicle_keys
from nextfix.offline import predicted_blocks
from nextfix.sources.files import read_pings
from nextfix.stages.score import Scorer
from nextfix.training.options import TrainOptions
from nextfix.training.train import train_model

OPTIONS = TrainOptions(step_s=10, destinations=False)
VEHICLES = 30


def of_vehicles(pings, vehicles):
    return pings[np.isin(vehicle_keys(pings.vehicle), vehicle_keys(vehicles))]


def in_three_cities(pings):
    """A third of the vehicles stay, and the others drive the same streets on other continents."""
    city = vehicle_keys(pings.vehicle) % 3
    return replace(pings, lon=pings.lon - 100 * city, lat=np.where(city == 2, -1, 1) * pings.lat)


def situations(past, later):
    names, counts = np.unique(later.vehicle.astype(str), return_counts=True)
    busiest = names[np.argsort(-counts)].astype(object)
    last_day = past[past.time_ms > past.time_ms[-1] - 86_400_000]
    for rank in (0, 10, 20):
        one = busiest[rank : rank + 1]
        yield (
            f"one vehicle, one day ({rank + 1}.)",
            of_vehicles(last_day, one),
            of_vehicles(later, one),
        )

    past, later = (of_vehicles(pings, busiest[:VEHICLES]) for pings in (last_day, later))
    middle = np.median(past.lon)
    yield "trained west, used east", past[past.lon < middle], later[later.lon >= middle]
    yield "three continents", in_three_cities(past), in_three_cities(later)


def errors_of(past, later):
    with TemporaryDirectory() as folder:
        model = train_model([past], Path(folder) / "model", OPTIONS).model
    scorer, totals = Scorer(OPTIONS.step_s, leads=(1, 3, 6)), ErrorTotals(OPTIONS.step_s)
    for block in predicted_blocks(model, [later]):
        totals.add(scorer.score(block))
    return totals.summary()["positions"]


def main(train_file, test_file):
    past, later = (Pings.concat(list(read_pings([path]))) for path in (train_file, test_file))
    print("| | moving: model | dead reckoning | parked: model | stays put |\n|---|---|---|---|---|")
    for name, *pings in situations(past, later):
        rows = errors_of(*pings)
        cells = (
            " / ".join(f"{row[column]:.1f}" for row in rows if row["motion"] == motion)
            for motion, baseline in (("moving", "dead_reckoning_m"), ("parked", "stay_put_m"))
            for column in ("error_m", baseline)
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
