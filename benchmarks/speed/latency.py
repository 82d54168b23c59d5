"""From a ping's turn to be produced until a subscriber has read its prediction; and idle CPU."""

import time
from collections.abc import Iterator
from datetime import datetime

import msgspec
import numpy as np
from confluent_kafka import OFFSET_END, Consumer

from benchmarks.faults.clients import as_records
from benchmarks.faults.deployment import Role
from benchmarks.faults.process import PATIENCE_S
from benchmarks.speed.bench import Bench, print_table
from benchmarks.speed.trial import FUSED, SEPARATE, Trial
from benchmarks.speed.workload import WARM_ROUNDS
from nextfix.blocks import Pings
from nextfix.table import Array

FLOW_S, SETTLE_S, IDLE_S = 20, 2, 10


class Prediction(msgspec.Struct):
    vehicle: str
    as_of: datetime


def delays_ms(trial: Trial, subscriber: Consumer, pings: Pings, rate: int) -> Array:
    """Pings come at random, so that they do not fall into step with the worker's rounds."""
    records, awaited, producer = as_records(pings), trial.expect(pings), trial.producer()
    due_s = np.random.default_rng(0).exponential(1 / rate, len(pings)).cumsum()
    started, sent, read = time.monotonic(), 0, []
    while len(read) < awaited:
        now_s = time.monotonic() - started
        assert now_s < PATIENCE_S, f"{awaited - len(read)} predictions never came"
        due = due_s.searchsorted(now_s)
        for key, value in records[sent:due]:
            producer.produce(trial.topics.pings, value, key)
        sent = due
        producer.poll(0)
        messages = subscriber.consume(10_000, timeout=0.002)
        now_s = time.monotonic() - started
        read += [(message.value(), now_s) for message in messages]

    names = zip(pings.vehicle.tolist(), pings.time_ms.tolist(), strict=True)
    due_of, delays = dict(zip(names, due_s.tolist(), strict=True)), []
    for value, read_s in read:
        prediction = msgspec.json.decode(value, type=Prediction)
        produced_s = due_of[prediction.vehicle, round(prediction.as_of.timestamp() * 1000)]
        if produced_s > SETTLE_S:
            delays.append((read_s - produced_s) * 1000)
    return np.array(delays)


def measure(bench: Bench, name: str, roles: list[Role]) -> Iterator[list[str]]:
    vehicles, seconds = bench.scaled(10_000), SETTLE_S + FLOW_S
    rates = (vehicles, 10)
    fleet = bench.workload.fleet(vehicles, WARM_ROUNDS + seconds + 10 * seconds // vehicles + 1)
    warm, *flows = fleet.split([WARM_ROUNDS * vehicles, *(rate * seconds for rate in rates)])
    with Trial(bench, bench.workload, roles) as trial:
        trial.work_off(warm)
        with trial.subscriber(OFFSET_END) as subscriber:
            subscriber.poll(3)  # to find the end
            for rate, pings in zip(rates, flows, strict=True):
                cpu_s = trial.cpu_s()
                delays = np.percentile(delays_ms(trial, subscriber, pings, rate), [50, 99, 100])
                cores = (trial.cpu_s() - cpu_s) / seconds
                yield [name, f"{rate:,}", *(f"{delay:,.0f}" for delay in delays), f"{cores:.1%}"]
        time.sleep(SETTLE_S)
        yield [name, "0", "", "", "", f"{trial.cores_used(IDLE_S):.1%}"]


def run(bench: Bench) -> None:
    layouts = {"Fused": FUSED, "Separate services": SEPARATE}
    print_table(
        "Latency",
        ["Job", "Pings a second", "Median, ms", "p99, ms", "Longest, ms", "Share of a core"],
        (row for name, roles in layouts.items() for row in measure(bench, name, roles)),
    )
