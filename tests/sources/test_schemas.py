import json
from dataclasses import replace

import msgpack
import numpy as np
import pytest
from jsonschema import Draft202012Validator

from nextfix.blocks import Destinations
from nextfix.reasons import Reason
from nextfix.records import destination_records, position_records, reject_records
from nextfix.schemas import schema
from nextfix.settings import CANDIDATES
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


@pytest.fixture(scope="module")
def block():
    return new_pipeline().process(simulate(4, 400, interval_s=20.5))


def test_replayed_pings():
    check("ping", ping_records(decode(native(), native(occupied=1, speed=None))))


@pytest.mark.parametrize("encoding", DECODERS)
def test_positions(block, encoding):
    check("position", position_records(block, encoding), encoding)
    clustered = replace(block, clusters=np.arange(len(block.windows), dtype=np.int32))
    check("position", position_records(clustered, encoding)[:3], encoding)


@pytest.mark.parametrize("encoding", DECODERS)
def test_destinations(block, encoding):
    """Dead reckoning has no destinations, so real trips are given answers here."""
    trips = block.trips
    candidates = np.zeros((len(trips), CANDIDATES, 3))
    candidates[:, :2] = [[41.9, -87.7, 0.75], [41.8, -87.6, 0.25]]
    arrivals = trips.time_ms[:, None] + [60_000, 90_500, 200_000]
    answered = replace(block, destinations=Destinations(trips.lat, trips.lon, arrivals, candidates))
    check("destination", destination_records(answered, encoding), encoding)


@pytest.mark.parametrize("encoding", DECODERS)
def test_rejects(encoding):
    rejects = new_pipeline().process(decode(None, native(lat=0, lon=0), native(vehicle=""))).rejects
    check("rejected", reject_records(rejects, 2, encoding), encoding)


def test_the_schema_lists_every_reason():
    listed = schema("rejected")["properties"]["reason"]["enum"]
    assert listed == [reason.label for reason in Reason if reason != Reason.ACCEPTED]
