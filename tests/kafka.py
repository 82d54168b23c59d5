"""One real broker for the whole test run. Each test gets topics of its own on it."""

import uuid

import pytest

from nextfix_services.broker import local_broker
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.topics import Topics


@pytest.fixture(scope="session")
def broker():
    with local_broker() as running:
        yield running


@pytest.fixture
def connection(broker):
    return Connection(broker.bootstrap)


def new_topics():
    name = f"test-{uuid.uuid4().hex[:8]}"
    return Topics(pings=f"gps.{name}", prefix=name)


@pytest.fixture
def topics():
    return new_topics()
