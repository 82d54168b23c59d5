"""No bytes crash a reader, and every ping is counted."""

import csv
import io

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextfix.blocks import Pings
from nextfix.errors import NextfixError
from nextfix.records import position_records, reject_records
from nextfix.sources.feeds import Decoder
from nextfix.sources.files import read_pings
from nextfix.sources.options import FeedOptions, FileOptions
from tests.sources import samples
from tests.sources.driving import new_pipeline
from tests.sources.samples import SENDERS, Fix, Record, as_json, native, read, rows

SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(2**63), 2**64 - 1),
    st.floats(),
    st.text(max_size=8),
    st.sampled_from([0, 1, 39.9, "39,9", "nan", "", "Point", 1_772_352_000, "1 Mar 2026 8:00"]),
)
KEYS = st.sampled_from([*native(), "occupied", "ts", "features", "geometry", "coordinates", "0"])
DOCUMENTS = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=8
)
ODD_PINGS = st.dictionaries(KEYS, SCALARS | DOCUMENTS, max_size=3).map(lambda odd: native(**odd))


@st.composite
def damaged(draw, value):
    """`value` with a few stretches replaced."""
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(value)))
        marks = st.sampled_from([bytes([mark]) for mark in b'",;\n\r\0[]{}<>&.-\x1f\xff'])
        patch = draw(marks | st.binary(max_size=4))
        value = value[:at] + patch + value[at + draw(st.integers(0, 6)) :]
    return value


def feed(sender):
    pack = msgpack.packb if sender == "msgpack" else as_json
    values = st.one_of(
        damaged(SENDERS[sender][1](Fix())),
        (ODD_PINGS | DOCUMENTS | st.lists(ODD_PINGS, max_size=3)).map(pack),
        st.none() | st.binary(),
    )
    stamps = st.just(samples.RECEIVED_MS) | st.integers(-1, 2**63 - 1)
    return st.lists(st.tuples(values, st.none() | st.binary(max_size=4), stamps), min_size=1)


@pytest.mark.parametrize("sender", SENDERS)
@given(data=st.data())
def test_any_records_are_all_counted_and_read_as_they_would_be_alone(sender, data):
    sent = [Record(v, key, n, ms) for n, (v, key, ms) in enumerate(data.draw(feed(sender)))]
    decoder = Decoder(SENDERS[sender][0])
    pings = decoder.decode(sent)
    assert list(dict.fromkeys(pings.source_offset)) == list(range(len(sent)))
    assert rows(pings) == rows(Pings.concat([decoder.decode([record]) for record in sent]))

    block = new_pipeline().process(pings)
    assert len(block.fixes) + len(reject_records(block.rejects, 0)) == len(pings)
    assert len(position_records(block)) == len(block.windows)
    assert all(decoder.explain(record).isprintable() for record in sent)


@given(st.lists(ODD_PINGS, min_size=1, max_size=5))
def test_a_list_of_pings_is_read_as_the_same_pings_one_by_one(pings):
    decoder = Decoder(FeedOptions(timezone="Europe/Paris"))
    together, apart = samples.records([pings]), samples.records(pings)
    assert rows(decoder.decode(together)) == rows(decoder.decode(apart))


FILES = {
    "a.csv": b'Fleet\n"id";time;lat;lon\n"a";1.3.2026 8:00;39,9;116,4\nb;13.3.2026 8:00;39;116\n',
    "b.csv": b'taxi_id,timestamp,polyline\n7,1772352000,"[[-8.6,41.1],[-8.61,41.1]]"\n',
    "c.txt": b"1131 1772352000 116.458 39.869\n1131 1772352010 116.459 39.869\n",
    "a.jsonl": b"\n".join([as_json(native())] * 3),
    "a.json": b'[\n{"plate": 1, "t": 1772352000,\n"at": {"coordinates": [3, 4]}}\n]',
    "a.gpx": b'<gpx><trk><trkpt lat="1" lon="2"><time>1772352000</time></trkpt></trk></gpx>',
    "a.pb": samples.gtfs([Fix()]).SerializeToString(),
}


@pytest.mark.parametrize("name", FILES)
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused_by_name(name, tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(data.draw(damaged(FILES[name])))
    try:
        blocks = list(read_pings([path], FileOptions()))
    except NextfixError as error:
        assert str(error).startswith(str(path)) and str(error).isprintable()
    else:
        assert all(pings.source_offset.min() >= 1 for pings in blocks)


@given(
    st.lists(st.text('ab ,;"\n\t|', max_size=6), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_wrote_is_read_back(tmp_path_factory, notes, delimiter, quoting):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
    writer.writerow(["note", "vehicle", "time", "lat", "lon"])
    writer.writerows([note, f"0{n}", 1_772_352_000 + n, 1.5, n] for n, note in enumerate(notes))
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    assert [row[:4] for row in rows(read(path))] == [
        (f"0{n}", 1_772_352_000_000 + n * 1000, 1.5, n) for n in range(len(notes))
    ]
