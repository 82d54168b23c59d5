"""A worker tells the truth about itself."""

import logging
import re
import threading
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.faults.process import http_get, wait_until
from nextfix.errors import NextfixError
from nextfix.models.folder import load_model
from nextfix_services import metrics
from nextfix_services.kafka import runner
from nextfix_services.kafka.service import Service
from nextfix_services.worker import assembly


def serve_with(monkeypatch, interfere):
    """Serve a model named "shaky", whose forecasts go through `interfere` once it is loaded."""

    class Positions:
        def __init__(self, sound):
            self._sound = sound

        def forecast(self, windows, *others):
            return interfere(self._sound.forecast(windows, *others))

    def load(manifest, *options):
        model = load_model(manifest, *options)
        if not options:  # the warm-up's
            return model
        router = replace(model.router, model="shaky")
        return replace(model, name="shaky", router=router, positions=Positions(model.positions))

    monkeypatch.setattr(assembly, "load_model", load)


def give_nan(forecast):
    return replace(forecast, offsets=np.full_like(forecast.offsets, np.nan))


def raise_an_error(forecast):
    raise ZeroDivisionError


@pytest.mark.parametrize("failure", [give_nan, raise_an_error])
def test_a_failing_model_falls_back_and_says_so_once(rig, pings, monkeypatch, caplog, failure):
    serve_with(monkeypatch, failure)
    rig.start().ready()
    for part in pings.chunks(400):
        rig.produce(part)
        rig.drain()
    assert rig.verdict(pings).is_exact
    assert {r["model"] for r in rig.records(rig.topics.positions)} == {"dead-reckoning"}
    assert caplog.text.count("dead reckoning answers") == 1


def test_a_stuck_worker_fails_its_probes_and_leaves_its_work_to_another(
    rig, pings, monkeypatch, caplog
):
    caplog.set_level(logging.INFO)
    freed = threading.Event()
    with monkeypatch.context() as patch:
        serve_with(patch, lambda forecast: freed.wait() and forecast)
        rig.start().ready()
    url = wait_until(lambda: re.search(r"ready: .* at (\S+)", caplog.text), "its address")[1]
    assert http_get(url + "/healthz") == (200, "ok\n")
    try:
        rig.produce(pings)
        with monkeypatch.context() as patch:
            patch.setattr(runner, "SILENT_S", 1)
            wait_until(lambda: "no progress" in http_get(url + "/readyz")[1], "unreadiness")
            assert http_get(url + "/readyz")[0] == 503
            assert http_get(url + "/healthz")[0] == 200
            patch.setattr(Service, "stuck_s", 1)
            wait_until(lambda: http_get(url + "/healthz")[0] == 503, "the probe to fail")
            assert 'nextfix_service_up{service="ingest"} 0' in http_get(url + "/metrics")[1]
            group = rig.topics.named("ingest")
            describe = rig.admin.describe_consumer_groups
            wait_until(lambda: not describe([group])[group].result().members, "it to leave")
        rig.start().ready()
        rig.clients.wait_until_read(group, rig.topics.pings, lambda: None)
    finally:
        freed.set()
    wait_until(lambda: "it was fenced" in caplog.text, "the first to be fenced")
    assert rig.verdict(pings).is_exact


def test_metrics_count_the_work(rig, pings):
    def sample(name, **labels):
        return metrics.WORKER.get_sample_value(f"nextfix_{name}", labels) or 0

    def counts():
        return np.array(
            [sample("latency_seconds_count"), sample("batch_pings_sum", service="scorer")]
        )

    running = rig.start().ready()
    before = counts()
    rig.produce(pings)
    rig.drain()
    running.stop()
    assert (counts() - before).tolist() == [rig.verdict(pings).expected, len(pings)]
    assert sample("consumer_lag_records", service="ingest") == 0
    assert sample("transactions_total", service="ingest", outcome="committed") > 0


@pytest.mark.parametrize(
    ("topic", "setting", "complaint"),
    [
        ("snapshots", {"cleanup_policy": "delete"}, "needs cleanup.policy=compact"),
        ("reports", {"cleanup_policy": "compact"}, "needs cleanup.policy=delete"),
        ("positions", {"max_message_bytes": 1000}, "needs max.message.bytes"),
    ],
)
def test_a_topic_that_would_lose_records_is_refused_at_start(rig, topic, setting, complaint):
    rig.create(rig.topics.named(topic), **setting)
    with pytest.raises(NextfixError, match=complaint):
        rig.start().ready()
