import numpy as np
import pytest

from nextfix.blocks import Rejects
from nextfix.reasons import Reason
from nextfix.records import reject_records
from nextfix.sources.advice import advice
from nextfix.sources.alarm import FeedAlarm, RejectCap
from nextfix.sources.feeds import Decoder
from nextfix.sources.options import FeedOptions
from nextfix.sources.tally import Tally
from tests.sources import samples
from tests.sources.driving import Drive, new_pipeline
from tests.sources.samples import PHONE, SENDERS, Fix, Record, as_json, labels, native, records

GOOD = Drive().pings(0, 290)
TRACCAR = [samples.traccar(Fix())] * 30


def block_of(values, **options):
    return new_pipeline().process(Decoder(FeedOptions(**options)).decode(records(values)))


def test_a_wrong_feed_raises_one_alarm_that_names_the_cure():
    alarm, wrong, sent = FeedAlarm(), block_of(TRACCAR), records(TRACCAR)
    lines = [alarm.observe(wrong, s, lambda at: Decoder().explain(sent[at])) for s in range(2000)]
    assert "30 of the last 30" in lines[0] and lines[0].endswith("--format traccar")
    assert alarm.raised and not any(lines[1:])


def test_a_slow_wrong_feed_raises_it_too():
    alarm, one = FeedAlarm(), block_of([None])
    assert sum(bool(alarm.observe(one, second)) for second in range(100)) == 1


def test_a_feed_that_flaps_is_reported_at_most_once_in_ten_minutes():
    alarm, blocks = FeedAlarm(), [block_of(TRACCAR), block_of(GOOD)]
    said = {s: line for s in range(700) if (line := alarm.observe(blocks[s % 2], s))}
    assert list(said) == [0, 1, 600, 601]
    assert "recovered" in said[1]


def test_repeats_and_some_bad_records_raise_nothing():
    assert FeedAlarm().observe(block_of([GOOD[0]] * 500), 0) is None
    assert FeedAlarm().observe(block_of(GOOD + [None] * 30), 0) is None


@pytest.mark.parametrize("sender", [s for s in SENDERS if s not in ("json", "dotted paths")])
def test_a_record_of_another_format_is_explained_by_that_format(sender):
    explained = Decoder().explain(Record(SENDERS[sender][1](Fix()), b"key"))
    assert explained == f"the record would be read with --format {sender}"


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (
            {"Plate": "a", "gps": {"ts": 1, "lat": 1, "lon": 2}},
            "--vehicle-field Plate --time-field gps.ts",
        ),
        (samples.nested(Fix()), "the fields unit.serial, unit.phone, at, gps.0.ns"),
        ({PHONE: {"a": 1}, "me@example.org": 1, "a\nb": 1}, "(withheld), (withheld), (withheld)"),
        (b"\0\0\0\0\x01\x0acab-7", "schema registry"),
        (b"cab-7,39.9042,116.4074", "no JSON object"),
        (native(time="soon"), "the fields vehicle, time"),
    ],
)
def test_a_cause_names_keys_and_no_values(value, cause):
    explained = Decoder().explain(records([value])[0])
    assert cause in explained
    assert not any(secret in explained for secret in ("39.9", "116.4", "cab-7", PHONE))


def test_a_reject_copies_nothing_of_its_record_but_the_id():
    value = samples.traccar(Fix(lat=139.9042))
    assert reject_records(block_of([value], format="traccar").rejects, 3).to_pylist() == [
        as_json({"reason": "out_of_range", "vehicle": "cab-7", "partition": 3, "offset": 0})
    ]


def rejects(*reasons):
    count = len(reasons)
    return Rejects(np.full(count, "", object), np.array(reasons, np.uint8), np.arange(count))


def test_the_cap_lets_a_burst_through_and_then_a_steady_rate():
    cap, flood = RejectCap(per_s=10, burst=100), rejects(*[Reason.MALFORMED] * 60)
    assert [len(cap.admit(flood, s)) for s in (0, 0, 0, 1, 1.5, 1000)] == [60, 40, 0, 10, 5, 60]
    assert cap.withheld == 6 * 60 - 175


def test_a_flood_of_one_reason_does_not_hide_another():
    kept = RejectCap(burst=3).admit(rejects(*[Reason.REPEAT] * 50, Reason.JUMP), 0)
    assert labels(kept) == ["repeat", "repeat", "jump"]


def test_the_closing_count():
    tally = Tally()
    tally.add(block_of([*GOOD, b"{", None, None]))
    assert tally.summary() == "33 pings: 30 accepted, 3 rejected (empty 2, malformed 1)"
    tally.add(block_of([native(time=46082.5)] * 40))
    assert tally.summary().endswith("\nbad_time: " + advice(Reason.BAD_TIME))


def test_every_reason_has_advice():
    assert all(advice(reason) for reason in Reason if reason != Reason.ACCEPTED)
