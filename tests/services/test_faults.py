"""Short, seeded runs of the fault harness. benchmarks/faults has the long ones."""

import sys
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest

from benchmarks.faults import scenarios
from benchmarks.faults.clients import as_records
from benchmarks.faults.deployment import FUSED, SEPARATE, Deployment
from benchmarks.faults.judge import Verdict, judge, predict_offline
from benchmarks.faults.process import wait_until
from nextfix.sources.simulator import simulate
from nextfix_services.broker import Broker

RATE = 400


@pytest.fixture(scope="module")
def records():
    """Enough for several snapshots in each partition."""
    return as_records(simulate(vehicles=50, duration_s=3000, seed=5))


@pytest.fixture(scope="module")
def expected(records, tmp_path_factory):
    return predict_offline(records, tmp_path_factory.mktemp("offline"), "dead-reckoning")


@pytest.fixture
def trial(expected, tmp_path):
    """Gives a deployment, and checks afterwards what it has published."""

    @contextmanager
    def trial(broker, roles):
        options = ("--session-timeout", 3, "--partitions", 3)
        with Deployment(broker.bootstrap, tmp_path, roles, *options) as deployment:
            yield deployment
            deployment.wait_until_drained()
            verdict = judge(deployment.clients.read(deployment.topics.positions), expected)
        assert verdict.is_exact

    return trial


def started(deployment):
    return [worker.ready() for worker in deployment.start_all()]


@pytest.mark.parametrize("roles", [FUSED, SEPARATE], ids=["fused", "separate"])
def test_kills(broker, trial, records, roles):
    with trial(broker, roles) as deployment:
        workers = started(deployment)
        with deployment.flowing(records, RATE):
            scenarios.kills(deployment, workers, count=4, seed=0)


def test_scaling(broker, trial, records):
    with trial(broker, FUSED) as deployment:
        workers = started(deployment)
        with deployment.flowing(records, RATE):
            assert scenarios.scaling(deployment, workers, hold_s=1)["takeovers"] > 3


def test_a_frozen_worker_is_fenced(broker, trial, records):
    with trial(broker, FUSED) as deployment:
        workers = started(deployment)
        with deployment.flowing(records, RATE / 4):
            scenarios.freeze(deployment, workers)


def test_a_broker_that_is_absent_at_start_and_killed_later(trial, records, tmp_path, request):
    """The kill follows a commit closely, so the broker is likely to die with markers unwritten."""
    broker = Broker(tmp_path / "broker")
    request.addfinalizer(broker.stop)
    with trial(broker, FUSED) as deployment:
        workers = scenarios.absent_at_start(deployment, broker)
        with deployment.flowing(records, RATE):
            wait_until(lambda: workers[0].metric("nextfix_latency_seconds_count"), "predictions")
            scenarios.outage(workers, broker, away_s=1)


@pytest.mark.parametrize(("mistake", "finding"), [("late", "doubled"), ("early", "missing")])
def test_the_harness_catches_a_misplaced_commit(
    broker, records, expected, tmp_path, mistake, finding
):
    program = (sys.executable, "-m", "tests.services.misplaced_commit", mistake)
    with Deployment(broker.bootstrap, tmp_path, FUSED, "--session-timeout", 2) as deployment:
        faulty = deployment.start(FUSED[0], program).ready()
        deployment.clients.produce(deployment.topics.pings, records)
        faulty.wait_for("between the two commits")
        faulty.kill()
        deployment.start_all()
        deployment.wait_until_drained()
        verdict = judge(deployment.clients.read(deployment.topics.positions), expected)
    assert getattr(verdict, finding) > 0 and not verdict.is_exact


def test_the_judge_notices_wrong_values_and_wrong_order(rig, pings):
    rig.start().ready()
    rig.produce(pings)
    rig.drain()
    messages = rig.clients.read(rig.topics.positions)
    wanted = rig.expected(pings)
    right = Verdict(len(messages))
    assert judge(messages, wanted) == right

    assert judge(messages[::-1], wanted).out_of_order > 0
    moved = wanted.with_columns(wanted["lat"].scatter(7, wanted["lat"][7] + 1e-5))  # by a metre
    assert judge(messages, moved) == replace(right, different=1)
    stranger = SimpleNamespace(value=lambda: messages[0].value().replace(b'cle":"', b'cle":"x'))
    assert judge([*messages, stranger], wanted) == replace(right, unexpected=1)
