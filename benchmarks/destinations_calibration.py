"""A trained model's candidates and arrival ranges: predicted against observed. Also its speed.

python -m benchmarks.destinations_calibration MODEL FILE
"""

import sys
import time
from itertools import pairwise

import numpy as np

from benchmarks.destinations_cases import read_trips, scored_rows
from nextfix.blocks import Destinations
from nextfix.geo import distance_m
from nextfix.models.destinations.candidates import CANDIDATE_RADIUS_M
from nextfix.models.folder import load_model, read_manifest
from nextfix.settings import SCORED_ELAPSED_S

BANDS = (0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1)


def main(model_path, path):
    model = load_model(read_manifest(model_path))
    trips = read_trips(path, model.settings)
    by_time = np.argsort(trips.time_ms, kind="stable")
    blocks = trips[by_time].chunks(2048)
    started = time.process_time()
    answers = [model.destinations.predict(block) for block in blocks]
    print(f"{(time.process_time() - started) / len(trips) * 1e6:.1f} µs of CPU for each answer\n")
    found = Destinations.concat(answers)[by_time.argsort()]

    lat, lon, probability = found.candidates.transpose(2, 0, 1)
    hit = distance_m(lat, lon, trips.end[:, 1:2], trips.end[:, 2:]) < CANDIDATE_RADIUS_M
    print("| Probability | Candidates | Predicted | Observed |\n|---|---|---|---|")
    for low, high in pairwise(BANDS):
        band = (low < probability) & (probability <= high)
        if band.any():
            shares = f"{probability[band].mean():.1%} | {hit[band].mean():.1%}"
            print(f"| {low:.0%} to {high:.0%} | {band.sum():,} | {shares} |")

    print(
        "\n| Into trip | Trips | At any candidate: predicted | Observed | Early | In range | Late |"
    )
    print("|---" * 7 + "|")
    for at_s, rows in zip(SCORED_ELAPSED_S, scored_rows(trips), strict=True):
        early = trips.end[rows, 0] < found.arrival_ms[rows, 0]
        late = trips.end[rows, 0] > found.arrival_ms[rows, 2]
        columns = probability[rows].sum(1), hit[rows].any(1), early, ~early & ~late, late
        shares = " | ".join(f"{column.mean():.1%}" for column in columns)
        print(f"| {at_s // 60} min | {len(rows):,} | {shares} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
