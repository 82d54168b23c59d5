import json
from dataclasses import replace
from urllib.parse import quote

import numpy as np
import pytest

from nextfix.geo import distance_m
from nextfix.records import destination_records, position_records
from tests.monitor.fleets import START_MS, Worker, drive

MINUTE = range(2, 63, 10)


def metres_east(place):
    return distance_m(40.0, 116.0, place["lat"], place["lon"])


def ids(collection):
    return sorted(feature["properties"]["vehicle"] for feature in collection["features"])


def test_the_newest_prediction_and_destination_are_the_published_ones(state, worker, get):
    worker.tell(state, drive("cab", MINUTE, occupied=1))
    answer = get("/api/vehicles/cab")
    assert json.loads(position_records(worker.block).to_pylist()[-1]).items() <= answer.items()
    published = json.loads(destination_records(worker.block).to_pylist()[-1])
    assert answer["destination"] | {"vehicle": "cab", "model": answer["model"]} == published
    assert answer["status"] == "predicted"


def test_a_trip_that_has_ended_has_no_destination(state, worker, get):
    worker.tell(state, drive("cab", MINUTE, occupied=1))
    worker.tell(state, drive("cab", [72], occupied=0))
    assert get("/api/vehicles/cab")["destination"] is None


@pytest.mark.parametrize("second", [62, 62.5, 69, 70, 75, 179.999, 180])
def test_the_position_at_any_time_along_the_path(state, worker, get, second):
    worker.tell(state, drive("cab", MINUTE))
    answer = get(f"/api/vehicles/cab/position?time={START_MS / 1000 + second}")
    assert metres_east(answer) == pytest.approx(10 * second, abs=0.3)
    assert (answer["radius_m"] == 0) == (second == 62)


@pytest.mark.parametrize(
    "query",
    [
        "time=2008-01-10T21:21:32Z",
        "time=2008-01-10T21:21:32",
        "time=2008-01-11T05:21:32+08:00",
        "time=2008-01-11T05:21:32%2B08:00",
        f"time={START_MS + 92_000}",
        "in_s=30",
    ],
)
def test_ways_to_give_a_time(state, worker, get, query):
    worker.tell(state, drive("cab", MINUTE))
    assert get(f"/api/vehicles/cab/position?{query}")["time"] == "2008-01-10T21:21:32Z"


@pytest.mark.parametrize("second", [0, 61, 181])
def test_a_time_off_the_path_is_not_guessed(state, worker, get, second):
    worker.tell(state, drive("cab", MINUTE))
    answer = get(f"/api/vehicles/cab/position?time={START_MS + second * 1000}", 404)
    assert answer["path_until"] == "2008-01-10T21:23:00Z"


def test_nearest_is_by_where_vehicles_will_be_whichever_worker_has_them(state, get):
    Worker(0).tell(state, drive("coming", MINUTE))
    Worker(1).tell(state, drive("parked", MINUTE, lon=116.015, speed=0))
    now, later = (get(f"/api/nearest?lat=40&lon=116.02&in_s={s}")["vehicles"] for s in (0, 108))
    assert [vehicle["vehicle"] for vehicle in now] == ["parked", "coming"]
    assert [vehicle["vehicle"] for vehicle in later] == ["coming", "parked"]
    assert later[0]["distance_m"] < 5
    assert len(get("/api/nearest?lat=40&lon=116&limit=1")["vehicles"]) == 1
    assert get("/api/nearest?lat=40&lon=116&in_s=600")["vehicles"] == []


def test_the_fleet_within_a_box(state, worker, get):
    places = {"beijing": 116, "west": 179.99, "east": -179.9}
    worker.tell(state, *(drive(name, MINUTE, lon=lon) for name, lon in places.items()))
    assert ids(get("/api/fleet")) == ["beijing", "east", "west"]
    assert ids(get("/api/fleet?bbox=179,39,-179,41")) == ["east", "west"]
    assert ids(get("/api/fleet?bbox=115,41,117,42")) == []
    [feature] = get("/api/fleet?bbox=115,39,117,41")["features"]
    assert feature["geometry"]["coordinates"] == pytest.approx([116.00728, 40], abs=1e-5)
    [feature] = get("/api/fleet?bbox=179,39,180,41&geometry=path")["features"]
    line = np.array(feature["geometry"]["coordinates"])
    assert len(line) == 13 and np.ptp(line[:, 0]) < 0.02
    cut = get("/api/fleet?limit=2")
    assert (cut["matched"], len(cut["features"])) == (3, 2)


def test_why_a_vehicle_has_no_prediction(state, worker, get, clock):
    worker.tell(state, drive("gone", MINUTE), drive("lost", [2], lat=0, lon=0, speed=0))
    assert get("/api/vehicles/nobody", 404)["status"] == "never_seen"
    lost = get("/api/vehicles/lost", 404)
    assert (lost["status"], lost["last_rejected"]["reason"]) == ("rejected", "null_island")

    clock.now += 119
    gone = get("/api/vehicles/gone")
    assert (gone["status"], gone["silent_since"]) == ("silent", "2008-01-10T21:21:02Z")
    assert get("/api/vehicles/gone/position", 404)["status"] == "silent"
    assert get("/api/nearest?lat=40&lon=116")["vehicles"] == []
    [feature] = get("/api/fleet")["features"]
    assert feature["properties"]["status"] == "silent"


def test_one_fast_clock_silences_nobody(state, worker, get):
    fast = drive("fast", MINUTE)
    worker.tell(state, drive("cab", MINUTE), replace(fast, time_ms=fast.time_ms + 180_000))
    assert get("/api/summary")["time"] == "2008-01-10T21:21:02Z"
    assert len(get("/api/nearest?lat=40&lon=116")["vehicles"]) == 2
    assert get("/api/vehicles/fast/position?in_s=8")["time"] == "2008-01-10T21:24:10Z"


def test_a_fast_replay_leaves_stopped_vehicles_behind(state, worker, get):
    worker.tell(state, drive("stops", MINUTE), *(drive(n, range(2, 999, 10)) for n in "ab"))
    assert get("/api/summary")["vehicles"].items() >= {"predicted": 2, "silent": 1}.items()


def test_the_track_holds_earlier_predictions_and_starts_anew_after_a_leap(state, worker, get):
    worker.tell(state, drive("cab", range(2, 303, 10)))
    fixes = get("/api/vehicles/cab/track")["fixes"]
    assert [round(metres_east(fix)) for fix in fixes] == list(range(1520, 3021, 100))
    ahead_m = [metres_east(point) for point in fixes[0]["path"]]
    assert ahead_m == pytest.approx([1600, 1800, 2100, 2700], abs=0.5)

    worker.tell(state, drive("cab", range(312, 363, 10), lat=42))
    assert {fix["lat"] for fix in get("/api/vehicles/cab/track")["fixes"]} == {42}


@pytest.mark.parametrize("vehicle", ["a/b", "{x}", "京B 12%3?#", "<b>", "x/position"])
def test_any_id_can_be_asked_for(state, worker, get, vehicle):
    worker.tell(state, drive(vehicle, MINUTE))
    assert get("/api/vehicles/" + quote(vehicle, safe=""))["vehicle"] == vehicle
    assert get("/api/vehicles?q=" + quote(vehicle[1:].upper()))["vehicles"] == [vehicle]


def test_a_forgotten_vehicle_leaves_nothing_in_its_slot(state, worker, get):
    worker.tell(state, drive("cab", MINUTE, occupied=1), forgotten=("cab", "unknown"))
    assert get("/api/vehicles/cab", 404)["status"] == "never_seen"
    assert get("/api/fleet")["features"] == []
    worker.tell(state, drive("next", [72]))
    assert len(get("/api/vehicles/next/track")["fixes"]) == 1
    assert get("/api/vehicles/next")["destination"] is None


def test_an_empty_monitor_answers(get):
    assert get("/api/summary")["time"] is None
    assert get("/api/fleet?geometry=path")["features"] == []
    assert get("/api/nearest?lat=0&lon=0")["vehicles"] == []
    assert get("/map/frame")


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("nearest?lon=1", "lat"),
        ("nearest?lat=nan&lon=1", "lat"),
        ("nearest?lat=1&lon=181", "lon"),
        ("nearest?lat=1&lon=1&limit=0", "limit"),
        ("fleet?time=soon", "time"),
        ("fleet?time=1e30", "time"),
        ("fleet?time=0001-01-01T00:00:00%2B10:00", "time"),
        ("fleet?time=1&in_s=1", "in_s"),
        ("fleet?bbox=1,2,3", "bbox"),
        ("fleet?bbox=1,4,3,2", "bbox"),
        ("fleet?geometry=polygon", "geometry"),
    ],
)
def test_a_bad_parameter_is_named(get, path, named):
    assert named in get(f"/api/{path}", 400)["error"]
