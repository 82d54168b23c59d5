"""How long a takeover takes, and how much state a vehicle costs, on a simulated fleet.

python -m benchmarks.recovery takeover
python -m benchmarks.recovery state
"""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil

from benchmarks.faults.clients import as_records
from benchmarks.faults.deployment import FUSED, Deployment
from benchmarks.faults.process import wait_until
from nextfix.blocks import Pings
from nextfix.settings import DEAD_RECKONING, DEFAULT_STEP_S
from nextfix.sources.simulator import simulate
from nextfix.stages.track import TRACK
from nextfix_services.broker import local_broker
from nextfix_services.ingest import PINGS_PER_SNAPSHOT

SETTLED_S = 2
"""A partition counts as resumed once it has kept moving, so a last commit is not taken for it."""


@click.group()
def main() -> None:
    pass


@contextmanager
def deployed(*options: object) -> Iterator[Deployment]:
    with (
        TemporaryDirectory() as folder,
        local_broker() as broker,
        Deployment(broker.bootstrap, Path(folder), FUSED, *options) as deployment,
    ):
        yield deployment


def produce(deployment: Deployment, pings: Pings) -> None:
    for some in pings.chunks(200_000):
        deployment.clients.produce(deployment.topics.pings, as_records(some))
    deployment.wait_until_drained()


@main.command()
@click.option("--vehicles", default=100_000)
@click.option("--partitions", default=8)
@click.option("--model", default=DEAD_RECKONING)
def takeover(vehicles: int, partitions: int, model: str) -> None:
    """The longest pause in any partition when one of two workers ends, under live load.

    The kill comes shortly before the next snapshot is due, when the replay is longest.
    """
    live_steps = 9
    backlog_steps = 2 * PINGS_PER_SNAPSHOT - 2
    pings = simulate(vehicles, (backlog_steps + live_steps) * DEFAULT_STEP_S)
    live = as_records(pings[backlog_steps * vehicles :])
    with deployed("--partitions", partitions, "--model", model) as deployment:
        topics = deployment.topics
        (first,) = deployment.start_all()
        first.ready()
        (second,) = deployment.start_all()
        second.ready()
        produce(deployment, pings[: backlog_steps * vehicles])
        with (
            deployment.clients.watching(topics.named("ingest"), topics.pings) as committed,
            deployment.flowing(live, vehicles / DEFAULT_STEP_S),
        ):
            click.echo(f"no fault: {longest_pause_s(committed, lambda: None):.1f} s")
            click.echo(f"kill -9: {longest_pause_s(committed, first.kill):.1f} s")
            deployment.start(FUSED[0]).ready()
            stop = partial(second.signal, signal.SIGTERM)
            click.echo(f"SIGTERM: {longest_pause_s(committed, stop):.1f} s")


def longest_pause_s(committed: Callable[[], dict[int, int]], fault: Callable[[], None]) -> float:
    """Between two commits of a partition. Predictions become visible with the commit."""
    time.sleep(SETTLED_S)
    offsets, started = committed(), time.monotonic()
    moved_at, longest_s = dict.fromkeys(offsets, started), 0.0
    fault()

    def all_resumed() -> bool:
        nonlocal offsets, longest_s
        before, offsets, now = offsets, committed(), time.monotonic()
        for partition in offsets:
            if offsets[partition] > before[partition]:
                longest_s = max(longest_s, now - moved_at[partition])
                moved_at[partition] = now
        return min(moved_at.values()) > started + SETTLED_S

    wait_until(all_resumed, "all partitions to resume")
    return longest_s


@main.command()
@click.option("--vehicles", default=1_000_000)
@click.option("--partitions", default=16)
def state(vehicles: int, partitions: int) -> None:
    """A fused worker's growth in memory for each vehicle, and whether a restart keeps them all."""
    pings = simulate(vehicles, 2 * DEFAULT_STEP_S)
    with deployed("--partitions", partitions) as deployment:
        worker = deployment.start(FUSED[0]).ready()
        memory = psutil.Process(worker.pid).memory_info
        empty = memory().rss
        produce(deployment, pings)
        tracked = int(worker.metric("nextfix_vehicles_tracked"))
        click.echo(
            f"{tracked:,} vehicles: {(memory().rss - empty) / tracked:,.0f} B of memory each"
        )
        worker.stop()

        parts = deployment.clients.read(deployment.topics.snapshots)
        largest = max(len(part.value() or b"") for part in parts)
        click.echo(f"a track: {TRACK.itemsize:,} B; the largest snapshot record: {largest:,} B")
        heir = deployment.start(FUSED[0]).ready()
        click.echo(f"after a restart: {heir.metric('nextfix_vehicles_tracked'):,.0f} vehicles")


main()
