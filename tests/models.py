"""One trained model for all tests, since training takes half a minute."""

import pytest

from nextfix.sources.simulator import simulate
from nextfix.training.options import TrainOptions
from nextfix.training.train import train_model


@pytest.fixture(scope="session")
def trained_model(tmp_path_factory):
    """The folder of a default model with a step of 10 s, trained on the simulated city."""
    folder = tmp_path_factory.mktemp("trained") / "model"
    train_model([simulate(150, 2 * 3600)], folder, TrainOptions(quick=True))
    return folder
