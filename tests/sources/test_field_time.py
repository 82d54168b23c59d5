"""What real feeds do with time."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from nextfix.records import positions_frame
from nextfix.sources.inspection import inspect_files
from nextfix.sources.options import FileOptions
from tests.sources.driving import Drive, new_pipeline, run
from tests.sources.samples import START_MS, as_json, iso, labels, read

CAB = Drive()
YEAR_S = 365 * 86_400


def every_ten(first_s, last_s):
    return list(range(first_s, last_s + 1, 10))


def test_a_fix_dated_a_year_ahead_is_rejected_and_the_next_is_predicted():
    outcome = run(
        [*CAB.pings(0, 30), CAB.ping(40, time=iso(START_MS + YEAR_S * 1000)), *CAB.pings(50, 70)]
    )
    assert outcome.rejected == ["future_time"]
    assert outcome.predicted(CAB) == [0, 10, 20, 30, 50, 60, 70]
    assert outcome.worst_error_m(CAB, 10) < 1


def test_a_clock_three_minutes_fast_is_predicted_in_its_own_time():
    fast = Drive(start_ms=START_MS + 180_000)
    outcome = run(fast.pings(0, 60), [START_MS + s * 1000 for s in every_ten(0, 60)])
    assert outcome.rejected == []
    assert outcome.predicted(fast) == every_ten(0, 60)
    assert outcome.worst_error_m(fast, 10) < 1


def test_a_week_rollover_restarts_the_track_after_a_few_fixes():
    rolled = Drive(start_ms=START_MS - 1024 * 7 * 86_400_000)
    outcome = run([*CAB.pings(0, 30), *rolled.pings(40, 100)])
    assert outcome.rejected == ["late", "late"]
    assert outcome.predicted(rolled)[4:] == every_ten(60, 100)
    assert outcome.worst_error_m(rolled, 60, 100) < 1


def test_seconds_from_one_device_and_milliseconds_from_another():
    van = Drive("van")
    mixed = [
        drive.ping(seconds, time=(START_MS // 1000 + seconds) * per_second)
        for seconds in every_ten(0, 40)
        for drive, per_second in ((CAB, 1), (van, 1000))
    ]
    written = [drive.ping(seconds) for seconds in every_ten(0, 40) for drive in (CAB, van)]
    outcome = run(mixed)
    assert outcome.rejected == []
    assert outcome.paths.equals(run(written).paths)


def test_a_frozen_timestamp_has_its_own_reason():
    frozen = [CAB.ping(seconds, time=CAB.ping(20)["time"]) for seconds in every_ten(30, 90)]
    outcome = run([*CAB.pings(0, 20), *frozen, CAB.ping(100)])
    assert outcome.rejected == ["frozen_time"] * 7
    assert outcome.predicted(CAB) == [0, 10, 20, 100]
    assert outcome.worst_error_m(CAB, 10) < 1


def local_pings(drive, seconds):
    def wall(second):
        time = datetime.fromtimestamp(drive.start_ms / 1000 + second, ZoneInfo("Europe/Paris"))
        return f"{time:%Y-%m-%d %H:%M:%S}"

    return [drive.ping(second, time=wall(second)) for second in seconds]


# Half a minute before Paris sets its clocks forward, and before it sets them back.
CHANGES = [Drive(start_ms=1_774_745_970_000), Drive(start_ms=1_792_889_970_000)]


@pytest.mark.parametrize("drive", CHANGES)
def test_a_timezone_carries_a_feed_across_daylight_saving(drive):
    seconds = every_ten(0, 70)
    received = [drive.start_ms + second * 1000 + 800 for second in seconds]
    outcome = run(local_pings(drive, seconds), received, timezone="Europe/Paris")
    assert outcome.rejected == []
    assert outcome.predicted(drive) == seconds
    assert outcome.worst_error_m(drive, 10) < 1


@pytest.mark.parametrize("drive", CHANGES)
def test_a_timezone_carries_a_file_across_daylight_saving_and_else_it_is_utc(drive, tmp_path):
    seconds, path = every_ten(0, 70), tmp_path / "local.jsonl"
    path.write_bytes(b"\n".join(map(as_json, local_pings(drive, seconds))))
    block = new_pipeline().process(read(path, timezone="Europe/Paris"))
    assert labels(block.rejects) == []
    as_of = positions_frame(block)["as_of"].unique(maintain_order=True).dt.epoch("ms")
    assert as_of.to_list() == [drive.start_ms + second * 1000 for second in seconds]

    as_utc = {iso(ms)[:19].replace("T", " ") for ms in read(path).time_ms}
    assert as_utc == {ping["time"] for ping in local_pings(drive, seconds)}
    assert "read as UTC" in inspect_files([path], FileOptions())[0]
    assert "read as UTC" not in inspect_files([path], FileOptions(timezone="Europe/Paris"))[0]


def test_buffered_fixes_oldest_first_are_used_as_if_they_came_one_by_one():
    pings = CAB.pings(0, 620)
    live = [START_MS + seconds * 1000 for seconds in every_ten(0, 620)]
    outcome = run(pings, live[:3] + [live[-1]] * 60)
    assert outcome.predicted(CAB) == every_ten(0, 620)
    assert outcome.paths.equals(run(pings, live).paths)


def test_of_buffered_fixes_newest_first_the_newest_is_predicted_and_the_rest_are_late():
    outcome = run([*CAB.pings(0, 20), *CAB.pings(30, 620)[::-1], CAB.ping(630)])
    assert outcome.rejected == ["late"] * 59
    assert outcome.predicted(CAB) == [0, 10, 20, 620, 630]
    assert outcome.worst_error_m(CAB, 630) < 1


def test_of_two_places_at_one_time_the_first_stands_and_a_repeat_is_counted():
    outcome = run([*CAB.pings(0, 30), CAB.ping(30, lat=39.9005), CAB.ping(10), CAB.ping(40)])
    assert outcome.rejected == ["frozen_time", "repeat"]
    assert outcome.paths.equals(run(CAB.pings(0, 40)).paths)
