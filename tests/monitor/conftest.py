import pytest

from nextfix_services.monitor.server import web_app
from nextfix_services.monitor.state import State
from tests.monitor.fleets import Clock, Worker, fetch, served


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def state(clock):
    return State(clock)


@pytest.fixture
def worker():
    return Worker()


@pytest.fixture
def get(state):
    """Ask a real server over `state`, and check the status."""
    with served(web_app(state, lag=lambda: 0)) as url:

        def get(path, status=200):
            answered, body = fetch(url + path)
            assert answered == status, body
            return body

        yield get
