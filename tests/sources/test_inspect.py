from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from nextfix.sources.inspection import inspect_records
from nextfix.sources.options import FeedOptions
from nextfix.sources.simulator import simulate
from nextfix.sources.survey import Survey, round_step
from tests.sources import samples
from tests.sources.driving import Drive
from tests.sources.samples import START_MS, Fix, Record, as_json, iso, records

CAB = Drive()


def test_a_file_with_what_it_would_reject_and_the_options_it_lacks(nextfix, write):
    rows = [
        f"007;{iso(START_MS + s * 1000)[:19]};39,9;{CAB.lon_at(s)};36" for s in range(0, 300, 15)
    ]
    text = "\n".join(["Plate;Timestamp;Lat;Lng;Speed", *rows, rows[-1], "007;soon;1;2;3"])
    path = write("a.csv", text)
    done = nextfix("inspect", path)
    assert done.exit_code == 0
    for expected in (
        "csv: vehicle='Plate', time='Timestamp', lat='Lat', lon='Lng', speed='Speed'",
        "Vehicles  1\n",
        "2026-03-01 08:00:00 to 2026-03-01 08:04:45 UTC",
        "latitude 39.900 to 39.900, longitude 116.400 to 116.433",
        "22 pings: 20 accepted, 2 rejected",
        f"repeat (1, such as {path}:22)",
        f"bad_time (1, such as {path}:23)",
        "--step 15 ",
        "--timezone",
        "--speed-unit km/h",
    ):
        assert expected in done.output
    settled = nextfix("inspect", path, "--timezone", "Asia/Shanghai", "--speed-unit", "km/h").output
    assert "2026-03-01 00:00:00 to" in settled
    assert "--timezone" not in settled and "--speed-unit" not in settled


def test_options_may_come_from_the_environment(nextfix, write, monkeypatch):
    path = write("a.txt", "1131\t2026-03-01 08:00:00\t116.458\t39.869\n")
    refused = nextfix("inspect", path)
    assert refused.exit_code == 1 and "--columns vehicle,time,lon,lat" in refused.output
    monkeypatch.setenv("NEXTFIX_COLUMNS", "vehicle, time, lon, lat")
    assert "latitude 39.869" in nextfix("inspect", path, "--delimiter", "tab").output


def test_a_file_with_nothing_to_accept_fails(nextfix, write):
    swapped = nextfix("inspect", write("a.csv", "vehicle,time,lat,lon\n1,1772352000,116.4,39.9"))
    assert swapped.exit_code == 1 and "seem swapped" in swapped.output
    assert nextfix("inspect", write("empty.csv", "")).exit_code == 1


def test_a_live_topic_is_sampled_and_its_format_suggested(nextfix, broker, topics):
    from_kafka = ("inspect", "--bootstrap", broker.bootstrap, "--input-topic", topics.pings)
    assert "has no topic" in nextfix(*from_kafka).output
    admin = AdminClient({"bootstrap.servers": broker.bootstrap})
    admin.create_topics([NewTopic(topics.pings, 1, 1)])[topics.pings].result()
    producer = Producer({"bootstrap.servers": broker.bootstrap})
    for s in range(0, 900, 30):
        fix = Fix(time_ms=START_MS + s * 1000, lon=CAB.lon_at(s))
        producer.produce(topics.pings, as_json(samples.traccar(fix)), timestamp=fix.time_ms)
    assert producer.flush(30) == 0
    report = nextfix(*from_kafka, "--sample", 20).output
    assert "20 pings: 20 accepted" in report
    assert "Add --format traccar" in report and "--step 30 " in report
    assert samples.PHONE not in report


def test_paths_and_the_key_are_suggested_for_any_other_json():
    values = [
        {"Sent": {"Epoch": START_MS + s}, "where": {"coordinates": [8, 47]}} for s in (0, 9000)
    ]
    report, accepted = inspect_records(records(values, key=b"van"), FeedOptions())
    assert accepted == 2
    for flag in (
        "vehicle-field kafka:key",
        "time-field Sent.Epoch",
        "lat-field where.coordinates.1",
    ):
        assert f"--{flag}" in report


def test_local_times_are_held_against_the_records_timestamps():
    ping = CAB.ping(0, time="2026-03-01 03:00:00")
    report, _ = inspect_records([Record(as_json(ping), timestamp=START_MS)], FeedOptions())
    assert "5.0 h behind" in report


def test_a_survey_does_not_depend_on_blocks():
    survey = Survey()
    for pings in simulate(30, 600, interval_s=57).chunks(20):
        survey.add(pings)
    assert (survey.vehicles, survey.step_s) == (30, 60)
    assert survey.quantiles("interval_s", 0, 1) == [57, 57]


def test_steps_are_round():
    assert [round_step(s) for s in (0.1, 9, 16, 62, 280, 9999)] == [1, 10, 15, 60, 300, 3600]
