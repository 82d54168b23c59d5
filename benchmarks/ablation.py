"""What each part of the default model adds: trains it again without that part.

python -m benchmarks.ablation FILE [SHOWINGS]

Errors are moving vehicles' means at 1, 3 and 6 steps, on the held-out last tenth of the file.
"""

import sys
from dataclasses import replace

import numpy as np

from nextfix.models.backend import choose_device, keras
from nextfix.models.lstm.inputs import MEMORY_WIDTH, columns
from nextfix.models.lstm.serving import Lstm
from nextfix.models.lstm.situations import SITUATIONS
from nextfix.settings import PATH_POINTS
from nextfix.sources.files import read_pings
from nextfix.stages.route import Router, route
from nextfix.stages.score import Scorer
from nextfix.training import lstm
from nextfix.training.history import History
from nextfix.training.lstm.lessons import prepare_lessons
from nextfix.training.options import TrainOptions
from nextfix.training.representatives import find_representatives

LEADS = (1, 3, 6)


def fields(*names):
    return np.r_[tuple(columns(name) for name in names)]


def memory_of(situation):
    return fields("memory").reshape(-1, MEMORY_WIDTH)[SITUATIONS.index(situation)]


def embeddings(*situations):
    return [SITUATIONS.index(situation) for situation in situations]


# What is blanked in training: columns of the inputs, embedded situations, or the real fixes.
# The network shuts off an input that never varied, so serving needs no change.
WITHOUT = {
    "nothing": {},
    "the road memory": {"inputs": fields("memory")},
    "all embeddings": {"situations": embeddings(*SITUATIONS)},
    "the router's cluster": {"situations": embeddings("cluster")},
    "the vehicle's identity": {
        "inputs": memory_of("district and vehicle"),
        "situations": embeddings("vehicle", "district and vehicle"),
    },
    "the time of day": {
        "inputs": np.r_[fields("clock"), memory_of("district and time of day")],
        "situations": embeddings("district and time of day"),
    },
    "all but the last two moves": {"inputs": fields("moves")[:-6]},
    "the longer past and the leg": {"inputs": fields("far_back", "standing", "leg")},
    "real fixes as targets": {"real_fixes": True},
}


def blanked(batch, inputs=(), situations=(), real_fixes=False):
    (features, rows), targets = ([column.copy() for column in batch[0]], batch[1].copy())
    features[:, list(inputs)] = 0
    rows[:, list(situations)] = 0
    if real_fixes:
        targets[:, :, PATH_POINTS:] = np.nan
    return [features, rows], targets


def print_row(name, scores, errors_m):
    means = (errors_m[scores.moving & (scores.lead == lead)].mean() for lead in LEADS)
    print(f"| {name} | {' / '.join(f'{mean:.1f}' for mean in means)} |", flush=True)


def main(path, showings=2_000_000):
    device, random = choose_device("auto", threads=1), np.random.default_rng(0)
    history = History(read_pings([path]), TrainOptions())
    step_s, seen = history.settings.step_s, history.sample(100_000, random).windows
    router = Router(
        "ablated", find_representatives(seen, lstm.CLUSTERS, lstm.ROUTED_POINTS, random)
    )
    effort = replace(lstm.FULL, examples=int(showings), showings=int(showings))
    lessons = prepare_lessons(history, router, effort.examples, random)
    (block,) = route(router, [history.held_out])

    print(f"| without | error in metres, step {step_s} s |\n|---|---|")
    for name, parts in WITHOUT.items():
        keras.utils.set_random_seed(0)
        training, held_out = (blanked(b, **parts) for b in (lessons.training, lessons.held_out))
        arrays = lstm.teach(
            replace(lessons, training=training, held_out=held_out), effort, np.random.default_rng(0)
        )
        forecast = Lstm(arrays, step_s, device).forecast(block.windows, block.clusters)
        scores = Scorer(step_s).score(replace(block, forecast=forecast)).positions
        print_row(name, scores, scores.error_m)
    print_row("(dead reckoning)", scores, scores.dead_reckoning_m)


if __name__ == "__main__":
    main(*sys.argv[1:])
