import pytest

from nextfix_services.monitor.fleet import MEMORY_S, SPLIT_MEMORY_S, Fleet
from tests.monitor.fleets import Worker, drive, total


@pytest.mark.parametrize(
    ("visits", "split"),
    [
        ([(0, 0), (0, 10)], 0),
        ([(0, 0), (1, 10), (2, 20)], 0),  # partitions were added, twice
        ([(0, 0), (1, 10), (0, 20)], 1),
        ([(0, 10), (1, 0)], 1),
    ],
)
def test_a_vehicle_that_spans_partitions_raises_the_alarm(state, get, clock, caplog, visits, split):
    workers = [Worker(partition) for partition in range(3)]
    for partition, second in visits:
        workers[partition].tell(state, drive("cab-7", [second]))
    state.tidy()
    state.tidy()
    assert total(get("/metrics"), "nextfix_split_vehicles") == split
    assert caplog.text.count("several partitions") == split and "cab-7" not in caplog.text
    clock.now += SPLIT_MEMORY_S
    assert total(get("/metrics"), "nextfix_split_vehicles") == 0


def test_idle_vehicles_expire(state, worker, clock):
    worker.tell(state, drive("idle", [0]), drive("busy", [0]))
    clock.now += MEMORY_S
    worker.tell(state, drive("busy", [10]))
    clock.now += 1
    state.tidy()
    assert list(state.fleet.slots) == ["busy"]


def test_a_full_fleet_drops_the_vehicles_heard_longest_ago(state, worker, clock, get):
    state.fleet = Fleet(10, capacity=3)
    for second, vehicles in enumerate(["a", "b", "c", "ad", "e"]):
        clock.now += 1
        worker.tell(state, *(drive(v, [10 * second], lat=ord(v) / 10) for v in vehicles))
    assert sorted(state.fleet.slots) == ["a", "d", "e"]
    assert [get(f"/api/vehicles/{vehicle}")["lat"] for vehicle in "ade"] == [9.7, 10.0, 10.1]


def test_an_unreadable_report_is_counted_and_skipped(state, worker, get, caplog):
    [good] = worker.reports(drive("cab", [0]))
    for record in (b"", None, b"{}", good[:-9], good):
        state.take(record)
    assert total(get("/metrics"), "nextfix_monitor_unreadable_reports_total") == 4
    assert len(caplog.records) == 1
    assert get("/api/vehicles/cab")
