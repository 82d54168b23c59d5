import pytest

from nextfix.errors import NextfixError
from nextfix.sources import lines
from nextfix.sources.options import Fields
from tests.sources.samples import START_MS, labels, read, rows

HEADER = "vehicle,time,lat,lon,occupied"
FIRST, SECOND = "007,2026-03-01 08:00:00,39.9,116.4,1", "012,2026-03-01 08:00:10,-33.9,18.4,0"
CLEAN = f"{HEADER}\n{FIRST}\n{SECOND}\n"
EXPECTED = [
    ("007", START_MS, 39.9, 116.4, 1, None, None, 0),
    ("012", START_MS + 10_000, -33.9, 18.4, 0, None, None, 0),
]


def with_header(header):
    return CLEAN.replace(HEADER, header)


VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "a byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "carriage returns alone": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "a title": "Vehicle time lat lon occupied report\nExported 1 March, 2026,,,\n\n" + CLEAN,
    "a spreadsheet's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "quotes": '"' + CLEAN.strip().replace(",", '", "').replace("\n", '"\n"') + '"',
    "quoted decimal commas": CLEAN.replace("39.9", '"39,9"'),
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "unsorted": f"{HEADER}\n{SECOND}\n{FIRST}",
    "true and false": CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",false\n"),
    "1.0 and 0.0": CLEAN.replace(",1\n", ",1.0\n").replace(",0\n", ",0.0\n"),
    "months by name": CLEAN.replace("2026-03-01", "1-Mar-2026"),
    "a column of dates": CLEAN.replace("time", "date,time").replace("-01 ", "-01,"),
    "AIS names": with_header("MMSI,BaseDateTime,LAT,LON,Occupancy"),
    "names with units": with_header("Taxi ID,Timestamp (UTC),Latitude [deg],LNG,is_occupied"),
    "a row number called id": f"id,{HEADER}\n1,{FIRST}\n2,{SECOND}",
    "padded ids": CLEAN.replace("007", "\xa0007 "),
    "a note of two lines": f'{HEADER},note\n{FIRST},"a,\n""b"""\n{SECOND}',
    "Latin-1 in another column": f"{HEADER},street\n{FIRST},Straße\n{SECOND},x".encode("latin-1"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_clean_files_pings(write, variant):
    assert rows(read(write("a.csv", VARIANTS[variant]))) == EXPECTED


@pytest.mark.parametrize("variant", ["a title", "empty rows", "a note of two lines"])
def test_where_a_batch_ends_changes_nothing(write, monkeypatch, variant):
    text = VARIANTS[variant].strip() + "\n"
    path = write("a.csv", text + text[text.index("007") :] * 5)
    whole = read(path)
    for size in range(len(text), len(text) + 70, 7):
        monkeypatch.setattr(lines, "_BATCH_CHARACTERS", size)
        cut = read(path)
        assert (rows(cut), cut.source_offset.tolist()) == (
            rows(whole),
            whole.source_offset.tolist(),
        )


@pytest.mark.parametrize(
    ("text", "cause", "options"),
    [
        (
            with_header("cab_code,time,lat,lon,occupied"),
            "no vehicle id among 'cab_code'.*--vehicle-field",
            {"fields": Fields(vehicle="CAB CODE")},
        ),
        (
            with_header("vehicle,zeit,breite,länge,occupied"),
            "no time or lat or lon among .*'länge'.*--time-field and --lat-field",
            {"fields": Fields(time="zeit", lat="breite", lon="länge")},
        ),
        (
            f"{HEADER},timestamp\n{FIRST},1\n{SECOND},2",
            "'time', 'timestamp' could each be the time: give --time-field",
            {"fields": Fields(time="time")},
        ),
        (
            f"{HEADER},lat\n{FIRST},1\n{SECOND},2",
            "'lat', 'lat' could each be the lat",
            {"columns": HEADER.split(",")},
        ),
        (
            f"{FIRST}\n{SECOND}".replace(".9", ".900").replace(".4", ".400"),
            "no header.*--columns vehicle,time,lat,lon,occupied",
            {"columns": HEADER.split(",")},
        ),
        (CLEAN.replace("2026-03-01", "01/03/2026"), "--date-order", {"date_order": "dmy"}),
        (CLEAN.encode("utf-16"), "--text-encoding", {"text_encoding": "utf-16"}),
        (CLEAN.replace(",", "~"), "no time or lat or lon", {"delimiter": "~"}),
    ],
)
def test_doubt_is_an_error_that_names_the_option_to_settle_it(write, text, cause, options):
    path = write("a.csv", text)
    with pytest.raises(NextfixError, match=rf"a\.csv: .*{cause}"):
        read(path)
    assert rows(read(path, **options)) == EXPECTED


def test_a_lone_id_that_numbers_the_rows_is_not_taken_for_the_vehicle(write):
    text = "id,time,lat,lon\n" + "".join(f"{n},{START_MS + n},1,2\n" for n in range(10))
    with pytest.raises(NextfixError, match="'id' differs in every row"):
        read(write("van.csv", text))
    assert set(read(write("van.csv", text), fields=Fields(vehicle="file:name")).vehicle) == {"van"}


def test_rows_above_the_header_are_not_taken_for_a_title(write):
    pings = read(write("a.csv", f"{FIRST}\n{HEADER}\n{SECOND}"))
    assert rows(pings)[::2] == EXPECTED


def test_a_line_break_inside_an_id_does_not_make_another_id(write):
    assert labels(read(write("a.csv", CLEAN.replace("007", '"0\n07"'))))[0] == "bad_vehicle"


def test_columns_parted_by_spaces_with_the_id_in_the_files_name(write):
    path = write("007.txt", f"39.9  116.4 x 1 {START_MS // 1000}\r\n")
    assert rows(read(path, columns=("lat", "lon", "_", "occupied", "time"))) == EXPECTED[:1]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("009,2026-03-01 08:00:05,39,9,116,4,1", "malformed"),
        ('"009,2026-03-01 08:00:05,39.9,116.4,1', "malformed"),
        ("Total: 2 rows", "malformed"),
        (HEADER, "bad_position"),
        ("009,2026-03-01 08:00:05,39.9", "no_position"),
        ("009,2026-03-01 08:00:05,N/A,NULL,1", "no_position"),
        ("009,2026-03-01 08:00:05,#REF!,116.4,1", "bad_position"),
        ("009,,39.9,116.4,1", "no_time"),
        ("M\xfcller,2026-03-01 08:00:05,39.9,116.4,1", "bad_vehicle"),
    ],
)
def test_a_bad_row_is_counted_and_takes_no_other_with_it(write, row, reason):
    pings = read(write("a.csv", f"{HEADER}\n{FIRST}\n{row}\n{SECOND}\n".encode("latin-1")))
    assert labels(pings) == ["accepted", reason, "accepted"]
    assert pings.source_offset.tolist() == [2, 3, 4]
    assert rows(pings)[::2] == EXPECTED


@pytest.mark.parametrize(
    ("column", "options", "speed"),
    [
        ("speed", {}, 36),
        ("Speed (km/h)", {}, 10),
        ("SOG", {}, 18.52),
        ("speed", {"speed_unit": "mph"}, 16.09),
    ],
)
def test_a_speeds_unit_comes_from_its_name_or_the_option(write, column, options, speed):
    pings = read(write("a.csv", f"{HEADER},{column}\n{FIRST},36"), **options)
    assert pings.speed[0] == pytest.approx(speed, abs=0.01)
