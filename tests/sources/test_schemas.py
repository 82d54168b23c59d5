import json

import msgpack
import pytest
from jsonschema import Draft202012Validator

from nextfix.models.folder import load_model, read_manifest
from nextfix.pipeline import Pipeline
from nextfix.reasons import Reason
from nextfix.records import destination_records, position_records, reject_records
from nextfix.schemas import schema
from nextfix.sources.feeds import ping_records
from nextfix.sources.simulator import simulate
from tests.sources.driving import new_pipeline
from tests.sources.samples import decode, native

DECODERS = {"json": json.loads, "msgpack": msgpack.unpackb}


def closed(node):
    """The shipped schemas let later versions add members. Today's records must add none."""
    if not isinstance(node, dict):
        return node
    inner = {key: closed(value) for key, value in node.items()}
    return inner | {"additionalProperties": False} if "required" in node else inner


def check(name, records, encoding="json"):
    Draft202012Validator.check_schema(schema(name))
    validator = Draft202012Validator(closed(schema(name)))
    assert records
    for record in map(DECODERS[encoding], records):
        validator.validate(record)
        assert not validator.is_valid({**record, "vehicle": []})


FLEET = simulate(4, 400, interval_s=10.5)


@pytest.fixture(scope="module")
def block(trained_model):
    return Pipeline(load_model(read_manifest(trained_model))).process(FLEET)


def test_replayed_pings():
    check("ping", ping_records(decode(native(), native(occupied=1, speed=None))))


@pytest.mark.parametrize("encoding", DECODERS)
def test_positions(block, encoding):
    check("position", position_records(block, encoding).to_pylist(), encoding)
    check(
        "position",
        position_records(new_pipeline().process(FLEET[:8]), encoding).to_pylist(),
        encoding,
    )


@pytest.mark.parametrize("encoding", DECODERS)
def test_destinations(block, encoding):
    check("destination", destination_records(block, encoding).to_pylist(), encoding)


@pytest.mark.parametrize("encoding", DECODERS)
def test_rejects(encoding):
    rejects = new_pipeline().process(decode(None, native(lat=0, lon=0), native(vehicle=""))).rejects
    check("rejected", reject_records(rejects, 2, encoding).to_pylist(), encoding)


def test_the_schema_lists_every_reason():
    listed = schema("rejected")["properties"]["reason"]["enum"]
    assert listed == [reason.label for reason in Reason if reason != Reason.ACCEPTED]
