import uuid
from contextlib import closing

import pytest

from nextfix.learning import store
from tests.learning.s3 import object_store
from tests.services.rig import Rig


@pytest.fixture(scope="session")
def bucket(tmp_path_factory):
    with object_store(tmp_path_factory.mktemp("s3")) as uri:
        yield uri


@pytest.fixture(params=["disk", pytest.param("s3", marks=pytest.mark.tools)])
def location(request, tmp_path):
    """Where nothing is yet."""
    if request.param == "disk":
        return str(tmp_path / "place")
    return request.getfixturevalue("bucket")(uuid.uuid4().hex)


@pytest.fixture
def rig(connection, topics):
    with closing(Rig(connection, topics)) as rig:
        yield rig


@pytest.fixture(scope="session")
def _loaded():
    return {}


@pytest.fixture
def loaded_once(_loaded, monkeypatch):
    """Compiling a model takes seconds, so each is loaded once for all tests."""
    load_model = store.load_model

    def load(manifest, *options):
        if manifest.name not in _loaded:
            _loaded[manifest.name] = load_model(manifest, *options)
        return _loaded[manifest.name]

    monkeypatch.setattr(store, "load_model", load)
    return load
