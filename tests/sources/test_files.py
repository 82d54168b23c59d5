import bz2
import gzip
import json
import lzma
import re
import zipfile
from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from nextfix.blocks import Pings
from nextfix.errors import NextfixError
from nextfix.sources.files import Files
from nextfix.sources.frames import frame_pings
from nextfix.sources.options import Fields, FileOptions
from tests.sources import samples
from tests.sources.samples import START_MS, Fix, as_json, labels, native, read, rows

CSV = """vehicle,time,lat,lon
007,2026-03-01T08:00:00Z,39.9,116.4
007,2026-03-01T08:00:10Z,39.9,116.5
"""
FIXES = [Fix("007", START_MS, 39.9, 116.4), Fix("007", START_MS + 10_000, 39.9, 116.5)]
EXPECTED = [fix[:4] for fix in FIXES]
FRAME = pl.DataFrame(
    {
        "Device ID": ["007", "007"],
        "TIMESTAMP": [datetime.fromtimestamp(fix.time_ms / 1000, UTC) for fix in FIXES],
        "Latitude": [39.9, 39.9],
        "lng": [116.4, 116.5],
    }
)


def places(pings):
    assert set(labels(pings)) == {"accepted"}
    return [row[:4] for row in rows(pings)]


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        (".gz", gzip.compress),
        (".bz2", bz2.compress),
        (".xz", lzma.compress),
        (".zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
        (".lz4", lambda data: pa.compress(data, "lz4", asbytes=True)),
    ],
)
def test_compressed_files(write, suffix, compress):
    packed = compress(CSV.encode())
    assert places(read(write("a.CSV" + suffix, packed))) == EXPECTED
    with pytest.raises(NextfixError, match=rf"cut\.csv\{suffix}: cannot read"):
        read(write("cut.csv" + suffix, packed[:-12]))


def test_a_zip_archive_is_read_as_a_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "fleet.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("march/007.csv", re.sub(r"(?m)^\w+,", "", CSV))
        archive.writestr("__MACOSX/._007.csv", "\0")
    assert places(read(tmp_path / "fleet.zip")) == EXPECTED


def test_folders_and_globs_give_each_file_once_in_time_order(write, tmp_path, caplog):
    FRAME[1:].write_parquet(write("day=1/a.parquet", ""))
    write("day=2/b.jsonl", as_json(native(FIXES[0])))
    for ignored in ("_SUCCESS", ".hidden/c.csv", "_temporary/d.csv", "README.md"):
        write(ignored, "not pings")
    assert places(read(tmp_path)) == EXPECTED
    assert "README.md" in caplog.text
    assert places(read(tmp_path / "day*" / "*", tmp_path / "day=1")) == EXPECTED


def test_a_missing_file_or_an_empty_folder_is_named(tmp_path):
    for path in (tmp_path / "none*.csv", tmp_path):
        with pytest.raises(NextfixError, match=re.escape(str(path))):
            read(path)


def test_a_reject_is_traced_to_its_file_and_line(write):
    files = Files(
        [write("a.csv", CSV), write("b.csv", f"Title\n\n{CSV}\n007,soon,1,2\n")], FileOptions()
    )
    pings = Pings.concat(list(files.pings()))
    names, lines = files.locate(pings.source_offset[pings.reason != 0])
    assert (names[0].endswith("b.csv"), lines.tolist()) == (True, [7])


def test_parquet_with_nested_columns_and_the_vehicle_in_a_folders_name(write):
    nested = FRAME.select("TIMESTAMP", gps=pl.struct("Latitude", "lng"), tags=pl.lit(["a"]))
    nested.write_parquet(path := write("vehicle_id=007/part.parquet", ""))
    assert places(read(path)) == EXPECTED


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.parquet", "cannot read"), ("a.xlsx", "as CSV"), ("a.zip", "not a zip"), ("a.gpx", "XML")],
)
def test_a_file_that_is_not_what_it_must_be_is_named(write, name, cause):
    with pytest.raises(NextfixError, match=f"{name}: .*{cause}"):
        read(write(name, CSV))


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.lazy().reverse(),
        FRAME.cast({"Device ID": pl.Categorical, "lng": pl.Decimal(9, 6)}),
        FRAME.with_columns(pl.col("TIMESTAMP").dt.convert_time_zone("Asia/Tokyo")),
        FRAME.select(
            pl.exclude("TIMESTAMP"),
            date=pl.col("TIMESTAMP").dt.date(),
            time=pl.col("TIMESTAMP").dt.time(),
        ),
        FRAME.to_pandas(),
        FRAME.to_pandas().set_index(["Device ID", "TIMESTAMP"]),
        FRAME.to_pandas().assign(lng=pd.Series([116.4, "116.5"], dtype=object), other=object()),
    ],
)
def test_frames(frame):
    assert places(Pings.concat(list(frame_pings(frame)))) == EXPECTED


def test_pandas_whole_numbers_with_a_gap_are_still_ids():
    frame = FRAME.to_pandas().assign(**{"Device ID": [7, None]})
    assert next(frame_pings(frame)).vehicle.tolist() == ["7", ""]


def lines(documents):
    return "\r\n\r\n".join(map(json.dumps, documents))


def renamed(fix):
    return {"Plate": fix.vehicle, "GPS": {"Time": fix.time_ms, "Lat": fix.lat, "Long": fix.lon}}


FEATURES = {"type": "FeatureCollection", "features": list(map(samples.geojson, FIXES))}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", "\ufeff" + lines(map(native, FIXES))),
        ("a.ndjson", lines(map(renamed, FIXES))),
        ("a.json", lines(map(samples.traccar, FIXES))),
        ("a.jsonl", lines(map(samples.connect, FIXES))),
        ("007.jsonl", lines(map(samples.owntracks, FIXES))),
        ("a.json", json.dumps(list(map(renamed, FIXES)))),
        ("a.json", json.dumps([native(fix, speed=float("nan")) for fix in FIXES], indent=2)),
        ("a.json", "[\n" + ",\n".join(json.dumps(native(fix)) for fix in FIXES) + "\n]"),
        ("a.json", json.dumps({"data": list(map(renamed, FIXES)), "page": 1})),
        ("a.geojson", json.dumps(FEATURES, indent=1)),
        ("a.json", json.dumps(FEATURES)),
    ],
)
def test_json_files_of_any_payload_need_no_options(write, name, text):
    assert places(read(write(name, text))) == EXPECTED


def test_a_broken_line_of_json_lines_is_counted_even_if_it_is_the_first(write):
    pings = read(write("a.jsonl", '{"vehicle": "0\n' + lines(map(native, FIXES))))
    assert labels(pings) == ["malformed", "accepted", "accepted"]
    assert pings.source_offset.tolist() == [1, 2, 4]


def test_a_gtfs_realtime_file(write):
    pings = read(write("a.pb", samples.gtfs(FIXES).SerializeToString()))
    assert pings.time_ms.tolist() == [fix.time_ms for fix in FIXES]
    assert pings.lon.tolist() == pytest.approx([116.4, 116.5])


GPX = """<?xml version="1.0"?><gpx xmlns="http://www.topografix.com/GPX/1/1">
<metadata><time>2020-01-01T00:00:00Z</time></metadata>
<wpt lat="1" lon="2"><time>2020-01-01T00:00:00Z</time></wpt>
<trk><name>Van</name><trkseg>
<trkpt lat="39.9" lon="116.4"><name>Depot</name><time>2026-03-01T08:00:00Z</time></trkpt>
</trkseg><trkseg>
<trkpt lat="39.9" lon="116.5"><time> 2026-03-01T08:00:10Z </time><speed>3</speed></trkpt>
<trkpt lat="39.9" lon="116.6"/></trkseg></trk></gpx>"""


def test_gpx_track_points(write):
    pings = read(path := write("007.gpx", GPX))
    assert places(pings[:2]) == EXPECTED
    assert (labels(pings)[2], pings.speed[1]) == ("no_time", 3)
    assert set(read(path, fields=Fields(vehicle="name")).vehicle) == {"Van"}


def test_a_polyline_is_occupied_until_its_last_point(write):
    text = """TRIP_ID,TAXI_ID,TIMESTAMP,POLYLINE
1,20,1772352000,"[[-8.61,41.1],[-8.62,41.2],[-8.63,41.3]]"
2,20,1772353000,[]
3,20,1772354000,"[[-8.61,41.1],[-8.62"
"""
    pings = read(write("trips.csv", text), polyline_interval_s=20)
    assert labels(pings) == ["accepted"] * 3 + ["no_position", "bad_position"]
    assert [row[:5] for row in rows(pings)[:3]] == [
        ("20", START_MS, 41.1, -8.61, 1),
        ("20", START_MS + 20_000, 41.2, -8.62, 1),
        ("20", START_MS + 40_000, 41.3, -8.63, 0),
    ]


def test_a_pickup_and_a_dropoff_are_two_pings_and_trips_back_to_back_stay_apart(write):
    text = """medallion,pickup_datetime,dropoff_datetime,pickup_longitude,pickup_latitude,\
dropoff_longitude,dropoff_latitude
A,2026-03-01 08:05:00,2026-03-01 08:09:00,-73.3,40.3,-73.4,40.4
A,2026-03-01 08:00:00,2026-03-01 08:05:00,-73.1,40.1,-73.2,40.2
B,2026-03-01 09:10:00,2026-03-01 09:00:00,-73.1,40.1,-73.2,40.2
"""
    pings = read(write("trips.csv", text))
    assert [row[1:5] for row in rows(pings)[:4]] == [
        (START_MS, 40.1, -73.1, 1),
        (START_MS + 300_000, 40.2, -73.2, 0),
        (START_MS + 330_000, 40.3, -73.3, 1),
        (START_MS + 540_000, 40.4, -73.4, 0),
    ]
    assert labels(pings)[4:] == ["bad_time"] * 2
