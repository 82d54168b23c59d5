"""Writes what this nextfix stores, from the simulator, for every later one to open.

python -m tests.learning.make_format FOLDER

Run it once for each new format version. Never make an earlier version's folder again.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from nextfix.learning.promotion import promote
from nextfix.learning.store import Store
from nextfix.records import destinations_frame, positions_frame
from nextfix.settings import DEAD_RECKONING
from nextfix.sources.simulator import START_MS, simulate
from nextfix.stages.predict import predict
from nextfix.stages.resample import Resampler
from nextfix.training.options import TrainOptions
from nextfix.training.train import train_model
from tests.learning.fleet import archive_of

SNAPSHOT_AFTER = 540
"""The snapshot holds so many of the archive's pings. The answers are to the rest."""


def answers(model, resampler, pings):
    block = predict(model, [resampler.process(pings)])[0]
    return {"positions": positions_frame(block), "destinations": destinations_frame(block)}


def main(folder):
    from nextfix.training.lstm import lessons

    lessons.MAX_SITUATIONS = 3000  # which keeps the folder under a megabyte
    with TemporaryDirectory() as model:
        options = TrainOptions(quick=True, clusters=20)
        trained = train_model([simulate(60, 2 * 3600)], Path(model), options)
        promote(Store(folder / "store"), DEAD_RECKONING)
        promote(Store(folder / "store"), model, force=True)
    pings = simulate(5, 1200, seed=1, start_ms=START_MS + 3 * 3_600_000)
    archive_of(pings, folder / "archive")
    resampler = Resampler(trained.model.settings)
    resampler.process(pings[:SNAPSHOT_AFTER])
    (folder / "snapshot.bin").write_bytes(resampler.snapshot())
    for name, frame in answers(trained.model, resampler, pings[SNAPSHOT_AFTER:]).items():
        frame.write_parquet(folder / f"{name}.parquet")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
