import json
from dataclasses import replace
from datetime import UTC, datetime

import msgpack
import numpy as np
import pytest

from nextfix.blocks import NOT_RECEIVED
from nextfix.errors import NextfixError
from nextfix.sources.feeds import Decoder, ping_records
from nextfix.sources.options import FeedOptions, Fields
from nextfix.sources.simulator import simulate
from tests.sources import samples
from tests.sources.driving import new_pipeline
from tests.sources.samples import (
    RECEIVED_MS,
    SENDERS,
    Fix,
    Record,
    as_json,
    decode,
    labels,
    native,
    records,
    rows,
)

FIX = Fix()


@pytest.mark.parametrize("sender", SENDERS)
def test_every_sender_gives_the_same_ping(sender):
    options, write = SENDERS[sender]
    key = b"cab-7" if sender == "owntracks" else b"3"
    pings = Decoder(options).decode([Record(write(FIX), key, offset=41)])
    assert labels(pings) == ["accepted"]
    assert (pings.vehicle[0], pings.time_ms[0]) == (FIX.vehicle, FIX.time_ms)
    numbers = [pings.lat[0], pings.lon[0], pings.speed[0], pings.heading[0]]
    assert numbers == pytest.approx(FIX[2:], abs=1e-5)
    assert (pings.source_offset[0], pings.received_ms[0]) == (41, RECEIVED_MS)


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (None, "empty"),
        (b"", "empty"),
        (b"null", "empty"),
        (b"[]", "empty"),
        (b'{"vehicle": "cab-7", "ti', "malformed"),
        (b'{"vehicle": "cab-\xff"}', "malformed"),
        (b'{"vehicle": "\\ud800", "lat": NaN}', "malformed"),
        (b"42", "malformed"),
        (native(lat=None), "no_position"),
        (native(lon=""), "no_position"),
        (native(lat="north"), "bad_position"),
        (native(lat=True), "bad_position"),
        (native(lat=[39.9]), "bad_position"),
        (native(lat=10**400, time=10**400), "bad_time"),
        (native(time=None), "no_time"),
        (native(time="soon"), "bad_time"),
        (native(time=10**30), "bad_time"),
        (native(vehicle={"id": 7}), "bad_vehicle"),
        (native(vehicle=True), "bad_vehicle"),
        (native(vehicle="cab\x1b[2J"), "bad_vehicle"),
    ],
)
def test_a_bad_record_has_its_reason_and_spares_its_neighbours(value, reason):
    pings = decode(native(), value, native())
    assert labels(pings) == ["accepted", reason, "accepted"]
    assert rows(pings)[::2] == rows(decode(native())) * 2


@pytest.mark.parametrize(
    "value",
    [
        native(lat="39.9042", lon=" 116,4074 ", speed="10", time=str(FIX.time_ms)),
        native(lat="39.9042° N", lon="E116.4074"),
        b"\xef\xbb\xbf" + as_json(native()),
        native(battery=float("nan"), bearing={"true": 1}),
        {
            "deviceId": "cab-7",
            "ts": FIX.time_ms,
            "latitude": 39.9042,
            "lng": 116.4074,
            "speed": 10,
            "bearing": 90,
        },
        [native()],
        native(vehicle=" cab-7\xa0"),
    ],
)
def test_other_ways_to_write_the_same_ping(value):
    assert rows(decode(value)) == rows(decode(native()))


def test_southern_and_western_hemispheres():
    pings = decode(native(lat="33.9 S", lon="70.6°W"), native(lat="\u221233.9", lon="-70,6"))
    assert (pings.lat.tolist(), pings.lon.tolist()) == ([-33.9] * 2, [-70.6] * 2)


def test_ids_may_be_numbers_and_keep_every_digit():
    ids = [7, 7.0, "007", 2**63 + 1, 10**45, 0, "粤B 1234"]
    expected = ["7", "7", "007", str(2**63 + 1), str(10**45), "0", "粤B 1234"]
    assert decode(*(native(vehicle=id) for id in ids)).vehicle.tolist() == expected
    assert [decode(native(vehicle=id)).vehicle[0] for id in ids] == expected


def test_occupancy_in_its_spellings():
    flags = [True, 1, 1.0, "1", "TRUE", "yes", False, 0, "0.0", "false", None, "maybe", -1]
    assert (
        decode(*(native(occupied=f) for f in flags)).occupied.tolist()
        == [1] * 6 + [0] * 4 + [-1] * 3
    )


def test_a_senseless_speed_or_heading_is_unknown_and_the_fix_stands():
    pings = decode(native(speed=-1, heading=511), native(speed="fast", heading=[1]))
    assert labels(pings) == ["accepted"] * 2
    assert np.isnan([pings.speed, pings.heading]).all()


def test_a_fix_that_traccar_marks_invalid_is_rejected():
    invalid = samples.traccar(FIX)
    invalid["position"]["valid"] = False
    assert labels(decode(invalid, samples.traccar(FIX), format="traccar")) == [
        "not_a_fix",
        "accepted",
    ]


def test_owntracks_messages_that_are_no_location():
    others = [{**samples.owntracks(FIX), "_type": "waypoint"}, {"_type": "lwt", "tst": 1}]
    assert labels(decode(*others, format="owntracks")) == ["not_a_fix"] * 2


@pytest.mark.parametrize("extra", [1, float("nan")])
def test_a_feature_collection_gives_a_row_for_each_feature(extra):
    line = {"type": "Feature", "geometry": {"type": "LineString", "coordinates": [[1, 2], [3, 4]]}}
    named_outside = {**samples.geojson(FIX._replace(vehicle=None)), "id": 8}
    features = [samples.geojson(FIX), line, {"type": "Feature", "geometry": None}, named_outside]
    collection = {"type": "FeatureCollection", "features": features, "extra": extra}
    pings = decode(samples.geojson(FIX), collection, format="geojson")
    assert labels(pings) == ["accepted", "accepted", "not_a_fix", "no_position", "accepted"]
    assert pings.vehicle.tolist() == ["cab-7", "cab-7", "", "", "8"]
    assert pings.source_offset.tolist() == [0, 1, 1, 1, 1]


def test_an_unparsed_record_has_no_id_whatever_its_neighbours_hold():
    decoder, broken = Decoder(FeedOptions("geojson")), Record(b"{", b"key")
    for neighbours in ([], records([samples.geojson(FIX)])):
        assert decoder.decode([broken, *neighbours]).vehicle[0] == ""


def test_a_gtfs_vehicle_with_no_timestamp_takes_the_messages():
    message = samples.gtfs([FIX, Fix("bus-2", time_ms=0)], sent_s=1_772_352_030)
    message.entity.add(id="alert").alert.SetInParent()
    message.entity.add(id="bus-3").vehicle.timestamp = 1_772_352_000
    pings = decode(message.SerializeToString(), as_json(native()), format="gtfs-rt")
    assert labels(pings) == ["accepted", "accepted", "no_position", "malformed"]
    assert pings.vehicle.tolist() == ["cab-7", "bus-2", "bus-3", ""]
    assert pings.time_ms[:2].tolist() == [FIX.time_ms, 1_772_352_030_000]


def test_a_gtfs_vehicle_that_has_not_reported_again_is_a_repeat():
    messages = [samples.gtfs([FIX], 1_772_352_030 + s).SerializeToString() for s in (0, 30)]
    block = new_pipeline().process(decode(*messages, format="gtfs-rt"))
    assert (len(block.windows), labels(block.rejects)) == (1, ["repeat"])


def test_msgpacks_own_timestamps():
    value = native(time=datetime.fromtimestamp(FIX.time_ms / 1000, UTC))
    assert rows(decode(msgpack.packb(value, datetime=True), format="msgpack")) == rows(
        decode(native())
    )


@pytest.mark.parametrize("path", ["plate", "payload.plate"])
def test_a_path_may_leave_out_connects_envelope(path):
    value = {"schema": {}, "payload": native(plate="B-1")}
    assert decode(value, format="connect", fields=Fields(vehicle=path)).vehicle.tolist() == ["B-1"]


def test_a_path_may_lead_through_a_usual_name():
    value = native(vehicle={"id": 12})
    assert decode(value, fields=Fields(vehicle="vehicle.id")).vehicle.tolist() == ["12"]


def test_the_id_and_time_may_come_from_the_kafka_record():
    decoder = Decoder(FeedOptions(fields=Fields(vehicle="kafka:key", time="kafka:timestamp")))
    value = as_json({"lat": 1, "lon": 2})
    pings = decoder.decode(
        [Record(value, b"van-1"), Record(value, b"\xff"), Record(value, b"a", 0, -1)]
    )
    assert labels(pings) == ["accepted", "bad_vehicle", "bad_time"]
    assert (pings.vehicle[0], pings.time_ms[0]) == ("van-1", RECEIVED_MS)
    assert pings.received_ms[2] == NOT_RECEIVED


@pytest.mark.parametrize(
    "options",
    [
        FeedOptions("csv"),
        FeedOptions("gtfs-rt", Fields(vehicle="label")),
        FeedOptions(fields=Fields(lat="gps", lon="gps.lon")),
    ],
)
def test_options_that_cannot_work_are_refused_at_the_start(options):
    with pytest.raises(NextfixError):
        Decoder(options)


def test_several_partitions_decode_at_once_as_they_do_apart():
    batches = [records([[native(), native()], None]), [], records([native(vehicle="other")])]
    decoder = Decoder()
    assert [rows(p) for p in decoder.decode_each(batches)] == [
        rows(decoder.decode(b)) for b in batches
    ]


def test_written_records_decode_to_the_same_pings():
    pings = simulate(5, 30, interval_s=2.5)
    pings.occupied[0], pings.speed[1] = -1, 12.5
    assert rows(decode(*ping_records(pings))) == rows(pings)


def test_a_large_block_is_read_as_small_ones_are():
    values = [native(vehicle=id) for id in (None, "", " a", "b\0", "c\xa0d", 7)] + [
        native(time=None)
    ]
    values = records(values)
    assert rows(Decoder().decode(values * 8000)) == rows(Decoder().decode(values)) * 8000


def test_a_row_that_was_not_read_is_written_with_no_position():
    unread = replace(simulate(1, 10), reason=np.array([25], np.uint8))
    assert json.loads(ping_records(unread)[0])["lat"] is None


def test_many_records_come_back_in_their_batches():
    """More than are decoded at once, and some with two pings."""
    values = [as_json(native() if n % 7 else [native(), native()]) for n in range(9000)]
    many = records(values)
    batches = many[:5000], [], many[5000:]
    for batch, pings in zip(batches, Decoder().decode_each(batches), strict=True):
        offsets = [r.offset for r in batch for _ in range(1 + r.value.startswith(b"["))]
        assert pings.source_offset.tolist() == offsets
