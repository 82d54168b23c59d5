from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextfix.blocks import Fallback
from nextfix.sources.simulator import simulate
from nextfix_services import metrics
from nextfix_services.kafka.outgoing import VALUE_BYTES
from nextfix_services.monitor.collector import WORST_CLUSTERS
from nextfix_services.monitor.report import report_records
from nextfix_services.monitor.scoreboard import HALF_LIFE_S, MAX_MODELS
from nextfix_services.monitor.state import State
from nextfix_services.monitor.summary import summary
from tests.monitor.fleets import Clock, Worker, drive, total

FLEET = simulate(40, 1800)


def test_the_summary_has_the_means_of_the_scores(state, worker, get):
    worker.tell(state, FLEET)
    answer, cases, trips = get("/api/summary"), worker.scores.positions, worker.scores.destinations
    assert answer["pings"]["accepted"] + sum(answer["pings"]["rejected"].values()) == len(FLEET)
    assert answer["predictions"] == len(worker.block.windows)
    assert answer["destinations"] == len(worker.block.trips)
    assert sum(row["cases"] for row in answer["errors"]["positions"]) == len(cases) > 0
    assert sum(row["cases"] for row in answer["errors"]["destinations"]) == len(trips) > 0
    for row in answer["errors"]["positions"]:
        own = cases[
            (cases.lead * 10 == row["lead_s"]) & (cases.moving == (row["motion"] == "moving"))
        ]
        for name in ("error_m", "dead_reckoning_m", "stay_put_m"):
            assert row[name] == pytest.approx(getattr(own, name).mean(), abs=0.01)
        assert row["coverage"] == pytest.approx((own.error_m <= own.radius_m).mean(), abs=1e-4)
    for row in answer["errors"]["destinations"]:
        own = trips[trips.elapsed_s == row["elapsed_s"]]
        for name in ("error_m", "stay_put_m", "arrival_error_s"):
            assert row[name] == pytest.approx(getattr(own, name).mean(), abs=0.01)
        assert row["coverage"] == pytest.approx(own.arrived_in_range.mean(), abs=1e-4)


def test_buckets_count_the_errors_up_to_and_at_their_bound(state, worker, get):
    worker.reports(FLEET)
    cases = worker.scores.positions
    cases.error_m[:5] = [0, 50, 50.01, 20_000, 1e7]
    for record in report_records(0, worker.block, worker.scores):
        state.take(record)
    text = get("/metrics")
    for bound in metrics.POSITION_ERROR.buckets:
        name, labels = "nextfix_position_error_meters_bucket", {"le": f"{bound}.0"}
        assert total(text, name, method="model", **labels) == (cases.error_m <= bound).sum()
    labels = {"method": "stay_put", "lead_seconds": "30", "motion": "parked"}
    assert total(text, "nextfix_position_error_meters_sum", **labels) == pytest.approx(
        cases.stay_put_m[(cases.lead == 3) & ~cases.moving].sum()
    )


@settings(max_examples=15)
@given(st.integers(50, 2000))
def test_the_size_of_blocks_changes_no_count(rows):
    def counts(blocks):
        state, worker = State(Clock()), Worker()
        for pings in blocks:
            worker.tell(state, pings)
        answer = summary(state, 0)
        cases = [row["cases"] for row in answer["errors"]["positions"]]
        return cases, answer["pings"], answer["predictions"], answer["vehicles"]

    assert counts(FLEET[:1500].chunks(rows)) == counts([FLEET[:1500]])


def test_a_large_block_of_long_ids_is_cut_into_records_and_loses_nothing(state, worker):
    pings = simulate(3000, 30)
    pings = replace(pings, vehicle=pings.vehicle + "車" * 240)
    records = worker.reports(pings)
    assert len(records) > 5 and max(map(len, records)) <= VALUE_BYTES
    for record in records:
        state.take(record)
    assert state.scoreboard.accepted == len(worker.block.fixes)
    assert summary(state, 0)["predictions"] == len(worker.block.windows)
    assert len(state.fleet.slots) == 3000


def test_rejects_and_fallbacks_are_counted_by_cause(state, worker, get):
    worker.reports(drive("cab", [0, 10, 10, 20]), drive("", [0]))
    worker.block.forecast.fallback[-1] = Fallback.OUTSIDE_AREA
    [record] = report_records(0, replace(worker.block, model="lstm"), worker.scores)
    state.take(record)
    text = get("/metrics")
    for reason, count in {"repeat": 1, "no_vehicle": 1, "jump": 0}.items():
        assert total(text, "nextfix_pings_rejected_total", reason=reason) == count
    assert total(text, "nextfix_predictions_total", model="lstm", fallback="outside_area") == 1
    answer = get("/api/vehicles/cab")
    assert (answer["model"], answer["fallback"]) == ("dead-reckoning", "outside_area")
    assert get("/api/vehicles")["vehicles"] == ["cab"]


def test_only_the_worst_clusters_have_series_and_they_fade(state, worker, get, clock):
    worker.reports(FLEET)
    cases = worker.scores.positions
    cases.error_m[:] = cases.cluster[:] = np.random.default_rng(0).integers(0, 50, len(cases))
    for record in report_records(0, worker.block, worker.scores):
        state.take(record)
    name, text = "nextfix_worst_cluster_error_meters", get("/metrics")
    assert total(text, name, method="model") == sum(range(50 - WORST_CLUSTERS, 50))
    assert total(text, name, method="model", cluster="49") == 49
    clock.now += 20 * HALF_LIFE_S
    state.tidy()
    assert name + "{" not in get("/metrics")
    assert get("/api/summary")["recent_errors"]["positions"] == []


def test_a_change_of_model_is_marked_once_and_old_models_lose_their_series(state, get, clock):
    def serve(partition, model):
        clock.now += 1
        Worker(partition, name=model).tell(state, drive(f"cab-{partition}", [0]))
        return state.scoreboard.serving

    assert [serve(0, "a"), serve(1, "a"), serve(0, "b")] == ["a", "a", "b"]
    promoted_at = clock.now
    assert [serve(1, "a"), serve(1, "b")] == ["b", "b"]
    name = "nextfix_model_since_timestamp_seconds"
    assert total(get("/metrics"), name, model="b") == promoted_at
    assert serve(0, "a") == "a"
    for number in range(20):
        serve(0, f'model "{number}"\n')
    assert total(get("/metrics"), "nextfix_predictions_total") == MAX_MODELS


def test_another_step_starts_afresh(state, worker, get):
    worker.tell(state, FLEET)
    Worker(step_s=60).tell(state, drive("bus", range(0, 200, 60)))
    answer = get("/api/summary")
    assert {row["lead_s"] for row in answer["errors"]["positions"]} == {60}
    assert answer["vehicles"]["predicted"] == 1


def test_latencies_are_observed_a_column_at_a_time():
    def within(bound):
        return total(metrics.render().decode(), "nextfix_latency_seconds_bucket", le=bound)

    before = within("0.1"), within("+Inf")
    metrics.LATENCY_SECONDS.observe_many(np.array([0.05, 0.1, 0.11, 1e6]))
    assert (within("0.1") - before[0], within("+Inf") - before[1]) == (2, 4)
