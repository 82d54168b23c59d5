"""What the runner needs of a service. A service computes; it never talks to Kafka."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

from nextfix.sources.record import Record
from nextfix_services.kafka.outgoing import Outgoing, Place
from nextfix_services.kafka.reader import FETCH_BYTES

Outputs = dict[Place, list[Outgoing]]


@dataclass
class Cursor:
    """How far one input partition has been read."""

    position: int
    end: int
    waiting: list[Record] = field(default_factory=list)
    """Fetched, but not yet given to the service."""

    @property
    def offset(self) -> int:
        """Of the first record that the service has not been given."""
        return self.waiting[0].offset if self.waiting else self.position

    def take(self, count: int) -> list[Record]:
        taken, self.waiting = self.waiting[:count], self.waiting[count:]
        return taken


@dataclass
class Batch:
    """The input and the output of one transaction."""

    partition: int
    inputs: dict[int, list[Record]]
    """By partition. Only a service that takes the whole topic gets more than its own."""
    widths: dict[str, int] = field(default_factory=dict)
    """How many partitions each output topic has."""
    outputs: Outputs = field(default_factory=dict)
    after_commit: list[Callable[[], None]] = field(default_factory=list)

    @property
    def records(self) -> list[Record]:
        return self.inputs[self.partition]

    def send(self, topic: str, records: Outgoing, partition: int | None = None) -> None:
        """By default to the partition of the same number, so that a vehicle keeps its own."""
        if len(records):
            place = topic, self.partition if partition is None else partition
            self.outputs.setdefault(place, []).append(records)


class Service(ABC):
    fetch_bytes = FETCH_BYTES
    whole_topic = False
    """One worker takes every partition, in one transaction."""
    stuck_s = 120
    """Every wait for Kafka ends sooner, so a longer round means that the worker is stuck."""
    closing = False
    """Set for the last rounds before a clean stop."""

    @abstractmethod
    def process(self, batches: list[Batch]) -> None:
        """Fill in the outputs of the batches of all partitions, on the computing thread."""

    def ready(self, cursors: dict[int, Cursor]) -> dict[int, int]:
        """How many of each partition's waiting records can be processed now."""
        return {partition: len(cursor.waiting) for partition, cursor in cursors.items()}

    def release(self, partition: int) -> None:  # noqa: B027
        """Drop what is held for a partition: it has moved, or its transaction failed."""


class StatefulService(Service):
    """Its state is a function of its input, so a snapshot and the records since rebuild it."""

    @abstractmethod
    def restore(self, partition: int, snapshot: bytes | None) -> None:
        """Start from a snapshot or from nothing. Raises NextfixError if it cannot be used."""

    @abstractmethod
    def replay(self, partition: int, records: list[Record]) -> None:
        """Apply records whose outputs were committed before."""

    @abstractmethod
    def snapshot(self, partition: int) -> bytes: ...

    @abstractmethod
    def snapshot_pays(self, partition: int) -> bool:
        """Whether a replay from the last snapshot has become too long."""
