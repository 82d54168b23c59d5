from contextlib import closing

import pytest

from nextfix.sources.simulator import simulate
from tests.services.rig import Rig


@pytest.fixture
def rig(connection, topics):
    with closing(Rig(connection, topics)) as rig:
        yield rig


@pytest.fixture(scope="session")
def pings():
    """1,200 of them: too few for a snapshot to be due."""
    return simulate(vehicles=20, duration_s=600, seed=1)
