"""One deployment of nextfix on topics of its own, fused or as separate services."""

import itertools
import uuid
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

from benchmarks.faults.clients import Clients, KeyValue
from benchmarks.faults.process import NEXTFIX, Process
from nextfix_services.kafka.connection import Connection
from nextfix_services.kafka.topics import Topics
from nextfix_services.worker.plan import STAGES, Plan

Role = tuple[str, ...]
"""The services of one process."""
FUSED: list[Role] = [STAGES]
SEPARATE: list[Role] = [(stage,) for stage in STAGES]


def new_topics() -> Topics:
    name = f"trial-{uuid.uuid4().hex[:8]}"
    return Topics(pings=f"gps.{name}", prefix=name)


class Deployment:
    def __init__(self, bootstrap: str, folder: Path, roles: list[Role], *options: object) -> None:
        """`options` go to every `nextfix run`. Logs are kept in `folder`."""
        self.bootstrap = bootstrap
        self.roles = roles
        self.topics = new_topics()
        self.clients = Clients(bootstrap)
        self.processes: list[Process] = []
        self._folder = folder
        self._options = options
        self._numbers = itertools.count()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.kill()

    def start(self, role: Role, program: Sequence[str] = NEXTFIX) -> Process:
        command = [*program, "run", *role, "--bootstrap", self.bootstrap, "--http-port", 0]
        command += ["--input-topic", self.topics.pings, "--topic-prefix", self.topics.prefix]
        log = self._folder / f"{self.topics.prefix}-{next(self._numbers)}.log"
        self.processes.append(process := Process([*command, *self._options], log))
        return process

    def start_all(self) -> list[Process]:
        """One process for each role."""
        return [self.start(role) for role in self.roles]

    def flowing(self, records: Sequence[KeyValue], rate: float) -> AbstractContextManager[None]:
        return self.clients.producing(self.topics.pings, records, rate)

    def wait_until_drained(self) -> None:
        plan = Plan(Connection(self.bootstrap), self.topics)
        for stage, *_ in self.roles:
            self.clients.wait_until_read(
                self.topics.named(stage), plan.source_of(stage), self._check
            )

    def logged(self, text: str) -> int:
        return sum(process.log.count(text) for process in self.processes)

    def _check(self) -> None:
        for process in self.processes:
            if (process.exit_status or 0) > 0:
                raise RuntimeError(f"a worker failed:\n{process.log}")
