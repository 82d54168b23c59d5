"""A trained model, with its router and its destinations, through separate services."""

import json

from benchmarks.faults.judge import SAME_PLACE_M, judge
from nextfix.geo import distance_m
from nextfix.models.folder import load_model, read_manifest
from nextfix.pipeline import Pipeline
from nextfix.records import destination_records, position_records, positions_frame
from nextfix_services.worker import assembly
from nextfix_services.worker.plan import STAGES


def test_separate_services_publish_what_the_pipeline_gives(rig, pings, trained_model, monkeypatch):
    model = load_model(read_manifest(trained_model))
    monkeypatch.setattr(assembly, "load_model", lambda *_: model)  # compiling it once is enough
    for stage in STAGES:
        rig.start(stage, model=str(trained_model)).ready()
    rig.produce(pings)
    rig.drain()

    block = Pipeline(model).process(pings)
    assert judge(rig.clients.read(rig.topics.positions), positions_frame(block)).is_exact

    def in_order(records):
        return sorted(records, key=lambda record: (record["vehicle"], record["as_of"]))

    def beside(topic, expected):
        return list(
            zip(in_order(rig.records(topic)), in_order(map(json.loads, expected)), strict=True)
        )

    positions = beside(rig.topics.positions, position_records(block).to_pylist())
    assert all(seen["cluster"] == expected["cluster"] for seen, expected in positions)
    assert model.name in {seen["model"] for seen, _ in positions}
    assert rig.clients.read(rig.topics.reports)
    assert len(rig.records(rig.topics.destinations)) == len(destination_records(block))
    for seen, expected in beside(rig.topics.destinations, destination_records(block).to_pylist()):
        assert seen["trip_start"] == expected["trip_start"]
        assert distance_m(seen["lat"], seen["lon"], expected["lat"], expected["lon"]) < SAME_PLACE_M
