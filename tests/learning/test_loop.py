"""From the built-in model to a trained one and back, under load, on real Kafka."""

import json
import logging
import shutil
from itertools import groupby

import polars as pl
import pytest

from benchmarks.faults.clients import as_records
from benchmarks.faults.judge import judge
from benchmarks.faults.process import wait_until
from nextfix.models.folder import read_manifest
from nextfix.pipeline import Pipeline
from nextfix.records import position_records, positions_frame
from nextfix.sources.simulator import simulate
from nextfix_services import metrics
from nextfix_services.monitor.summary import summary
from nextfix_services.worker import assembly, follower
from tests.learning.fleet import archived, fixes, monitor_state, nextfix

BUILT_IN = "dead-reckoning"


@pytest.fixture
def followed(caplog):
    """How many workers have switched to a model."""
    caplog.set_level(logging.INFO, follower.__name__)
    return lambda name: caplog.text.count(f"to model {name}")


def by_prediction(records):
    return {(record["vehicle"], record["as_of"]): record for record in records}


def test_archive_train_promote_and_roll_back(rig, tmp_path, followed, loaded_once):
    store, archive, model = (tmp_path / name for name in ("store", "archive", "model"))
    pings = simulate(vehicles=60, duration_s=7200, interval_s=15, seed=3)
    history, *live = as_records(pings[:21_600]), *map(as_records, pings[21_600:].chunks(2400))
    nextfix("model", "promote", BUILT_IN, "--store", store, "--step", 10)
    # The router and the predictor are apart, so they switch at different moments.
    rig.start("ingest", "router", model=str(store)).ready()
    options = {"model": str(store), "archive": str(archive), "archive_every_s": 0.5}
    rig.start("predictor", "scorer", "archiver", **options).ready()
    rig.clients.produce(rig.topics.pings, history)
    rig.drain()

    with rig.clients.producing(rig.topics.pings, live[0], rate=30):
        quickly = ("--quick", "--no-destinations", "--until", "2026-03-01T09:15Z")
        assert "a step of 10 s" in nextfix("train", archive, "--out", model, *quickly)
        name = read_manifest(model).name
        nextfix("model", "promote", model, "--store", store, "--archive", archive)
        wait_until(lambda: followed(name) == 2, "both workers to follow")
    rig.clients.produce(rig.topics.pings, live[1])
    rig.drain()
    with rig.clients.producing(rig.topics.pings, live[2], rate=30):
        nextfix("model", "rollback", "--store", store)
        wait_until(lambda: followed(BUILT_IN) == 4, "both workers to follow back")
    rig.drain()

    # Each prediction is there once, and is what the model that it names gives on its own.
    messages = rig.clients.read(rig.topics.positions)
    seen = by_prediction(json.loads(message.value()) for message in messages)
    blocks = [Pipeline(loaded_once(read_manifest(m))).process(pings) for m in (BUILT_IN, model)]
    built_in, trained = (
        by_prediction(map(json.loads, position_records(b).to_pylist())) for b in blocks
    )
    is_trained = pl.Series([seen[key]["model"] == name for key in built_in]).repeat_by(12).explode()
    frames = [positions_frame(block) for block in blocks]
    expected = pl.concat([frames[0].filter(~is_trained), frames[1].filter(is_trained)])
    assert judge(messages, expected).is_exact
    labelled = [key for key, record in seen.items() if record["cluster"] is not None]
    assert all(seen[key]["cluster"] == trained[key]["cluster"] for key in labelled)
    first_cab = [key in labelled for key in built_in if key[0] == "cab-1"]
    assert [was_trained for was_trained, _ in groupby(first_cab)] == [False, True, False]
    assert archived(archive) == fixes(pings)

    errors = summary(monitor_state(rig), lag=0)["errors_by_model"]
    for before, after in zip(errors[BUILT_IN]["positions"], errors[name]["positions"], strict=True):
        if before["motion"] == "moving" and before["lead_s"] >= 30:
            assert after["cases"] > 1000 and after["error_m"] < 0.9 * before["error_m"]


def test_a_half_copied_model_is_refused_until_it_is_whole(
    rig, tmp_path, trained_model, followed, loaded_once, monkeypatch, caplog
):
    monkeypatch.setattr(follower, "RETRY_S", 0)
    monkeypatch.setattr(assembly, "LOOK_EVERY_S", 0.1)
    store, source, name = tmp_path / "store", tmp_path / "source", read_manifest(trained_model).name
    for place in (store, source):
        nextfix("model", "promote", BUILT_IN, "--store", place)
    nextfix("model", "promote", trained_model, "--store", source, "--force")
    worker = rig.start(model=str(store)).ready()

    shutil.copytree(source, store, dirs_exist_ok=True, ignore=shutil.ignore_patterns("pos*.npz"))
    wait_until(lambda: metrics.WORKER.get_sample_value("nextfix_model_refused"), "the refusal")
    assert f"{store}/models/{name}/positions.npz is missing or damaged" in caplog.text
    pings = simulate(vehicles=5, duration_s=200)
    rig.produce(pings[:50])
    worker.stop()
    rig.start(model=str(store)).ready()  # a restart too takes the last sound model
    rig.produce(pings[50:])
    rig.drain()
    assert rig.verdict(pings).is_exact and not followed(name)

    shutil.copytree(source, store, dirs_exist_ok=True)
    wait_until(lambda: not metrics.WORKER.get_sample_value("nextfix_model_refused"), "the mending")
    assert followed(name) == 1
    learned_until = metrics.WORKER.get_sample_value("nextfix_model_learned_until_timestamp_seconds")
    assert learned_until == 1_772_359_199


def test_a_worker_refuses_another_step_than_the_stores(tmp_path):
    nextfix("model", "promote", BUILT_IN, "--store", tmp_path, "--step", 15)
    assert "a step of 15 s, not 5 s" in nextfix("run", "--model", tmp_path, "--step", 5, fails=True)
