from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextfix.blocks import NOT_RECEIVED
from nextfix.errors import NextfixError
from nextfix.sources.options import FeedOptions
from nextfix.sources.spellings import read_written
from nextfix.sources.times import TimeParser

EVENING_MS = 1_772_395_202_000  # 2026-03-01T20:00:02Z
DAY_MS = 86_400_000
MANY = 40  # enough times for a column to go the quick way


def parse(*values, is_file=True, received_ms=NOT_RECEIVED, **options):
    parser = TimeParser(FeedOptions(**options), is_file=is_file)
    vehicle, received = np.full(len(values), "cab", object), np.full(len(values), received_ms)
    return [
        None if np.isnan(ms) else int(ms)
        for ms in parser.parse(pl.Series(values), vehicle, received)
    ]


@pytest.mark.parametrize(
    "time",
    [
        "2026-03-01T20:00:02Z",
        "2026-03-01t20:00:02z",
        "2026-03-01 20:00:02",
        "2026-03-01T20:00:02.000000+00:00",
        "2026-03-02T04:00:02+08:00",
        "2026-03-01T14:30:02.000-0530",
        "2026-03-01 21:00:02+01",
        "2026-03-01 20:00:02 UTC",
        "2026-03-01 21:00:02 +0100",
        "2026-03-01T21:00:02+01:00[Europe/Paris]",
        "2026-03-01 20:00:02,000",
        "2026/3/1 20:00:02",
        "2026.03.01. 20.00.02",
        "2026年3月1日 20:00:02",
        "20260301T200002Z",
        "20260301200002",
        "1 Mar 2026 20:00:02",
        "01-MAR-26 8:00:02 pm",
        "March 1st, 2026 at 8:00:02\u202fPM",
        "Sun, 01 Mar 2026 20:00:02 GMT",
        "Sun Mar  1 20:00:02 2026",
        "Sun Mar 01 2026 21:00:02 GMT+0100 (Central European Standard Time)",
        "01/Mar/2026:20:00:02 +0000",
        "20:00:02 2026-03-01",
        " 1772395202 ",
        "1,772,395,202",
        "1772395202,0",
        "1.772395202E9",
        1_772_395_202,
        1_772_395_202.0,
        1_772_395_202_000,
        1_772_395_202_000_000,
        1_772_395_202_000_000_000,
        20_260_301_200_002,
        datetime(2026, 3, 1, 20, 0, 2),
        datetime(2026, 3, 1, 20, 0, 2, tzinfo=UTC),
    ],
)
def test_every_spelling_gives_the_same_instant(time):
    assert parse(time) == parse(time, is_file=False) == [EVENING_MS]
    assert parse(*[time] * MANY) == [EVENING_MS] * MANY


@pytest.mark.parametrize(
    "time",
    [
        "2026-03-01",
        "20:00:02",
        "2026-02-30T20:00:02Z",
        "2026-02-29T20:00:02Z",
        "2026-03-01T24:30:02Z",
        "2026-03-01 13:00:02 PM",
        "2026-03-01 20:00:02 CST",
        "2026-03-01 20:00:02 +25:00",
        "9999-12-31T23:59:59Z",
        "1969-12-31T23:59:59Z",
        "soon",
        0,
        -1_772_395_202,
        46082.83,
        float("inf"),
        True,
    ],
)
def test_what_is_no_instant_is_not_guessed_at(time):
    assert parse(time) == parse(*[time] * MANY)[:1] == [None]


def test_a_missing_time_is_unread():
    assert parse(None, "2026-03-01T20:00:02Z") == [None, EVENING_MS]


def test_noon_and_midnight_on_a_twelve_hour_clock():
    midnight, noon = parse("1 Mar 2026 12:00:02 AM", "1 Mar 2026 12:00:02 PM")
    assert (EVENING_MS - midnight, EVENING_MS - noon) == (20 * 3_600_000, 8 * 3_600_000)


def test_a_file_whose_dates_fit_both_orders_names_the_option():
    with pytest.raises(NextfixError, match=r"'01/03/2026 20:00:02'.*--date-order"):
        parse("01/03/2026 20:00:02", "02/03/2026 20:00:02")
    assert parse("01/03/2026 20:00:02", date_order="dmy") == [EVENING_MS]
    assert parse("3/1/26 20:00:02", date_order="mdy") == [EVENING_MS]
    assert parse("26.03.01 20:00:02", date_order="ymd") == [EVENING_MS]


def test_a_files_other_dates_settle_the_order():
    expected = [EVENING_MS + days * DAY_MS for days in (0, 12, 13)]
    assert parse(*(f"{day}/03/2026 20:00:02" for day in (1, 13, 14))) == expected
    assert parse(*(f"03/{day}/2026 20:00:02" for day in (1, 13, 14))) == expected


def test_one_mistyped_date_or_a_mix_of_orders_settles_nothing():
    for others in (["31/03/2026"], ["13/03/2026", "14/03/2026", "03/15/2026"]):
        with pytest.raises(NextfixError, match="--date-order"):
            parse(*(f"{date} 20:00:02" for date in ["03/01/2026", *others]))


def test_a_feed_needs_the_order_on_every_day_of_the_month():
    assert parse("01/03/2026 20:00:02", "13/03/2026 20:00:02", is_file=False) == [None, None]
    assert parse("01/03/2026 20:00:02", is_file=False, date_order="dmy") == [EVENING_MS]


def test_a_timezone_applies_only_where_there_is_no_offset():
    times = ("2026-03-02 04:00:02", "2 Mar 2026 4:00:02", "2026-03-01T20:00:02Z", "1772395202")
    assert parse(*times, timezone="Asia/Shanghai") == [EVENING_MS] * 4


def test_a_time_that_daylight_saving_skips_is_unread():
    assert parse("2026-03-29 02:30:00", timezone="Europe/Paris") == [None]


@pytest.mark.parametrize("direction", [1, -1])
def test_a_files_order_tells_the_two_passes_of_a_repeated_hour_apart(direction):
    clock = ["01:50", "02:10", "02:30", "02:50", "02:10", "02:30", "02:50", "03:10"][::direction]
    ms = parse(*(f"2026-10-25 {time}" for time in clock), timezone="Europe/Paris")
    assert set(np.diff(ms)) == {direction * 1_200_000}


def test_a_pattern_and_a_spreadsheets_serial_days():
    assert parse("060|2026|200002.25", time_format="%j|%Y|%H%M%S.%f") == [EVENING_MS + 250]
    assert parse("46082,833356", time_format="spreadsheet") == [EVENING_MS]


@pytest.mark.parametrize("options", [{"timezone": "Mars/Olympus"}, {"time_format": "%H %Q"}])
def test_a_bad_option_is_refused_before_any_record(options):
    with pytest.raises(NextfixError, match="--time"):
        TimeParser(FeedOptions(**options), is_file=False)


@given(
    st.datetimes(datetime(1974, 1, 1), datetime(2068, 1, 1)),
    st.integers(-48, 56),
    st.sampled_from(["%d %b %Y %H:%M:%S.%f %z", "%A, %B %d, %y %I:%M:%S.%f %p%z"]),
)
def test_the_quick_way_and_the_long_way_agree_with_python(wall, quarter_hours, pattern):
    time = wall.replace(tzinfo=timezone(timedelta(minutes=15 * quarter_hours)))
    expected = (time - datetime.fromtimestamp(0, UTC)) // timedelta(milliseconds=1)
    assert parse(*[time.isoformat()] * MANY, time.strftime(pattern)) == [expected] * (MANY + 1)
    assert read_written(time.isoformat()).day_first_ms == expected


PIECES = st.sampled_from([*"0123456789-/.:, TZ+", "2026", "02", "29", "mar", "pm", "٣", "²", "utc"])
NEAR_ISO = st.from_regex(
    r"[12][019][0-9]{2}-[01][0-9]-[0-3][0-9][T ][0-2][0-9]:[0-6][0-9](:[0-6][0-9](\.[0-9]{0,10})?)?"
    r"(Z|[-+][01][0-9](:?[0-6][0-9])?)?",
    fullmatch=True,
)


@given(st.lists(st.lists(PIECES, max_size=20).map("".join) | NEAR_ISO | st.text(), min_size=1))
def test_any_text_is_read_as_it_would_be_alone(times):
    options = {"is_file": False, "timezone": "Europe/Paris"}
    assert parse(*times * MANY, **options) == [parse(t, **options)[0] for t in times] * MANY
