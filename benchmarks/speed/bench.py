"""What the parts of the benchmark share: the options, the models, the broker and the output."""

import subprocess
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.faults.process import NEXTFIX
from benchmarks.speed.workload import Workload
from nextfix.sources.simulator import simulate
from nextfix_services.broker import Broker, local_broker
from nextfix_services.tools.simulation import write_parquet


@dataclass(frozen=True)
class Bench:
    scratch: Path
    cleanup: ExitStack
    model: tuple[Path, Path] | None
    trips: tuple[Path, Path] | None
    scale: float
    block: int
    only: tuple[str, ...]

    def scaled(self, size: int) -> int:
        return max(round(size * self.scale), 1)

    @cached_property
    def workload(self) -> Workload:
        if self.model:
            return Workload(*self.model)
        past = write_parquet(simulate(200, 3 * 3600), self.scratch / "past.parquet")
        nextfix("train", past, "--quick", "--out", self.scratch / "model")
        pings = write_parquet(simulate(200, 3600, seed=1), self.scratch / "pings.parquet")
        return Workload(self.scratch / "model", pings)

    @cached_property
    def workload_with_trips(self) -> Workload:
        return Workload(*self.trips) if self.trips else self.workload

    @cached_property
    def broker(self) -> Broker:
        return self.cleanup.enter_context(local_broker())


def nextfix(*arguments: object, status: int = 0) -> None:
    done = subprocess.run([*NEXTFIX, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, each row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
