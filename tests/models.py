"""One trained model for all tests and all their processes, since training takes a minute."""

import fcntl
import os

import pytest

from nextfix.sources.simulator import simulate
from nextfix.training.options import TrainOptions
from nextfix.training.train import train_model


@pytest.fixture(scope="session")
def trained_model(tmp_path_factory):
    """The folder of a default model with a step of 10 s, trained on the simulated city."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "trained-model"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            train_model([simulate(150, 2 * 3600)], folder, TrainOptions(quick=True))
    return folder
