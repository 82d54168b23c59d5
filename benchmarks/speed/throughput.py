"""Pings per CPU-second on real Kafka: JSON in, JSON out, with transactions and scoring."""

import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from statistics import median

import click
import msgspec
import numpy as np

from benchmarks.faults.deployment import Role
from benchmarks.faults.process import NEXTFIX, wait_until
from benchmarks.speed.bench import Bench, print_table
from benchmarks.speed.trial import FUSED, SEPARATE, Trial
from benchmarks.speed.workload import WARM_ROUNDS, check_answered
from nextfix.settings import DEAD_RECKONING
from nextfix_services.ingest import PINGS_PER_SNAPSHOT
from nextfix_services.kafka.topics import DEFAULT_PARTITIONS
from nextfix_services.worker.plan import STAGES

PEER_PACKAGES = Path(".tools/peers")
"""Apart from the rest, as Quix Streams pins another confluent-kafka."""
TOPICS = (
    *("pings", "positions", "destinations", "reports", "snapshots"),
    *("resampled", "routed", "predicted"),
)


def peer(name: str) -> tuple[str, ...]:
    module = f"benchmarks.speed.peers.{name}"
    return "env", f"PYTHONPATH={PEER_PACKAGES}", sys.executable, "-m", module


@dataclass(frozen=True)
class Job:
    name: str
    roles: list[Role] = field(default_factory=lambda: FUSED)
    program: Sequence[str] = NEXTFIX
    partitions: int = DEFAULT_PARTITIONS
    vehicles: int = 10_000
    warm_rounds: int = WARM_ROUNDS
    rounds: int = 2 * PINGS_PER_SNAPSHOT
    backlogs: int = 3
    """Each of that many rounds. The median counts, as a machine's neighbours come and go."""
    destinations: bool = False
    predicts: bool = True


JOBS = (
    Job("Fused"),
    Job("Quix Streams", program=peer("on_quix")),
    Job("Quix Streams, past its public API", program=peer("on_quix_inside")),
    Job("Faust", program=peer("on_faust")),
    Job("Only reading and writing the records", program=peer("records_only"), predicts=False),
    Job("Separate services", roles=SEPARATE),
    Job("Two workers", roles=[*FUSED, STAGES]),
    Job("With destinations", destinations=True),
    Job("1 partition", partitions=1),
    Job("12 partitions", partitions=12),
    Job("48 partitions", partitions=48),
    Job("1,000,000 vehicles", vehicles=1_000_000, warm_rounds=1, rounds=2, backlogs=1),
)


@dataclass
class Result:
    cpu_us: list[float] = field(default_factory=list)
    """For each backlog, like the next."""
    pings_a_second: list[float] = field(default_factory=list)
    memory_mb: float = 0
    topic_bytes: list[float] = field(default_factory=list)
    sample: list[bytes] = field(default_factory=list)


def in_turns(bench: Bench, *jobs: Job) -> list[Result]:
    """The jobs take turns at their backlogs, so that a slow spell of the machine hits them all."""
    results = [Result() for _ in jobs]
    with ExitStack() as stack:
        runs = zip(jobs, results, strict=True)
        turns = [stack.enter_context(closing(measure(bench, *run))) for run in runs]
        for _ in zip_longest(*turns):
            pass
    return results


def measure(bench: Bench, job: Job, result: Result) -> Generator[None, None, None]:
    """Fills in the result, and gives way before each backlog and after the last."""
    workload = bench.workload_with_trips if job.destinations else bench.workload
    vehicles = bench.scaled(job.vehicles)
    fleet = workload.fleet(vehicles, job.warm_rounds + job.backlogs * job.rounds)
    pings = job.rounds * vehicles
    warm, *backlogs = fleet.split([job.warm_rounds * vehicles, *[pings] * job.backlogs])
    with Trial(bench, workload, job.roles, job.program, job.partitions, job.destinations) as trial:
        trial.work_off(warm)
        for backlog in backlogs:
            yield
            cost = trial.work_off(backlog)
            result.cpu_us.append(cost.cpu_s / pings * 1e6)
            result.pings_a_second.append(pings / cost.wall_s)
        yield
        result.memory_mb = trial.memory_mb()
        stored = [trial.stored_bytes(getattr(trial.topics, name)) / len(fleet) for name in TOPICS]
        assert stored[TOPICS.index("destinations")] > 1 or not job.destinations, "none was made"
        result.topic_bytes = stored
        if job.rounds < PINGS_PER_SNAPSHOT:  # too short to have held its share of snapshots
            snapshots_us = trial.cpu_s_to_stop() / (PINGS_PER_SNAPSHOT * vehicles) * 1e6
            result.cpu_us = [cpu_us + snapshots_us for cpu_us in result.cpu_us]
        if job.predicts:
            result.sample = read_predictions(trial)


def read_predictions(trial: Trial) -> list[bytes]:
    """Check that all are there and are the trained model's, and keep a hundredth of the fleet's."""
    count, fallbacks, sample, fallback = 0, 0, [], DEAD_RECKONING.encode()
    with trial.subscriber() as subscriber:

        def is_read() -> bool:
            nonlocal count, fallbacks
            for message in subscriber.consume(10_000, timeout=0.1):
                count += 1
                fallbacks += fallback in message.value()
                if message.key().endswith(b"11"):
                    sample.append(message.value())
            return count >= trial.predictions_due

        wait_until(is_read, "all predictions", every_s=0)
    assert count == trial.predictions_due, f"{count} predictions, not {trial.predictions_due}"
    check_answered(count - fallbacks, count)
    return sorted(sample)


def check_same(name: str, sample: list[bytes], expected: list[bytes]) -> None:
    """To the last digit published, which a batch of another size may round the other way."""
    assert expected, "the fleet is too small to sample"
    for records in zip(sample, expected, strict=True):
        ours, theirs = map(msgspec.json.decode, records)
        paths = [
            [(point.pop("lat") * 1e6, point.pop("lon") * 1e6, point.pop("radius_m")) for point in p]
            for p in (ours["path"], theirs["path"])
        ]
        assert ours == theirs and np.allclose(*paths, 0, 1.01), f"{name} differs: {records}"


def spread(values: Sequence[float], style: str) -> str:
    """The median, and the range where there are several."""
    low, middle, high = (format(pick(values), style) for pick in (min, median, max))
    return f"{middle} ({low} to {high})" if len(values) > 1 else middle


def run(bench: Bench) -> None:
    fused, *others = JOBS
    jobs = [job for job in others if not bench.only or any(word in job.name for word in bench.only)]
    if not PEER_PACKAGES.exists() and any(job.program != NEXTFIX for job in jobs):
        requirements = "benchmarks/speed/requirements.txt"
        raise click.ClickException(f"first: pip install --target {PEER_PACKAGES} -r {requirements}")
    results = {fused.name: Result()}

    def row(name: str, ratios: Sequence[float]) -> list[str]:
        result = results[name]
        rates = [1e6 / cpu_us for cpu_us in result.cpu_us]
        return [
            name,
            spread(rates, ",.0f"),
            f"{median(result.cpu_us):.1f}",
            spread(ratios, ".2f"),
            f"{median(result.pings_a_second):,.0f}",
            f"{result.memory_mb:,.0f}",
        ]

    def rows() -> Iterator[list[str]]:
        """Fused comes last, with all the backlogs that it worked off beside the others."""
        for job in jobs:
            base, result = in_turns(bench, fused, job)
            if job.predicts and not job.destinations and job.vehicles == fused.vehicles:
                check_same(job.name, result.sample, base.sample)
            ratios = [own / its for own, its in zip(result.cpu_us, base.cpu_us, strict=False)]
            base.cpu_us += results[fused.name].cpu_us
            base.pings_a_second += results[fused.name].pings_a_second
            results[fused.name], results[job.name] = base, result
            yield row(job.name, ratios)
        if not jobs:
            [results[fused.name]] = in_turns(bench, fused)
        yield row(fused.name, [1])

    header = ["Job", "Pings a CPU-second", "CPU µs a ping", "Cost against fused"]
    print_table("Throughput", [*header, "Pings a second", "Memory, MB"], rows())
    print_table(
        "Bytes a ping, by topic",
        ["Job", *TOPICS],
        (
            [job.name, *(f"{size:,.0f}" for size in results[job.name].topic_bytes)]
            for job in (fused, *jobs)
            if job is fused or job.roles is SEPARATE or job.destinations
        ),
    )
