"""archiver: writes the fixes that ingest accepted to the archive, and erases them from it."""

import logging
import time
from dataclasses import dataclass

from nextfix import wire
from nextfix.blocks import Block
from nextfix.learning.archive import Archive, Entry
from nextfix.learning.parts import Kept
from nextfix_services import metrics
from nextfix_services.chain import unpack
from nextfix_services.kafka.faults import Unavailable
from nextfix_services.kafka.outgoing import VALUE_BYTES, KeyValue, Outgoing
from nextfix_services.kafka.service import Batch, Cursor, Service
from nextfix_services.kafka.topics import Topics

log = logging.getLogger(__name__)

EXPIRE_EVERY_S = 600
WRITE_BYTES = 16 << 20
"""So much is written without waiting for the interval."""
_FORGET = b"forget"


@dataclass(frozen=True)
class Accepted:
    """A record of the fixes topic."""

    step_s: int
    fixes: Kept
    forgotten: tuple[str, ...]


def accepted_records(block: Block) -> Outgoing:
    """What ingest sends the archiver."""
    return Outgoing.of(_packed(Accepted(block.step_s, Kept.of(block.fixes), block.forgotten)))


def _packed(accepted: Accepted) -> list[KeyValue]:
    """In as many records as it takes, each whole in itself."""
    fixes, forgotten = accepted.fixes, accepted.forgotten
    if len(value := wire.pack(accepted)) < VALUE_BYTES:
        return [(_FORGET if forgotten else None, value)] if len(fixes) or forgotten else []
    half, some = len(fixes) // 2, len(forgotten) // 2
    first = Accepted(accepted.step_s, fixes[:half], forgotten[:some])
    return _packed(first) + _packed(Accepted(accepted.step_s, fixes[half:], forgotten[some:]))


class Archiver(Service):
    """Files are written before the offsets are committed, and the archive passes over repeats.

    What waits for the next write is still uncommitted in Kafka, so there is no state to lose.
    """

    fetch_bytes = WRITE_BYTES
    stuck_s = 3600  # an erasure reads all of a partition's files

    def __init__(self, topics: Topics, location: str, every_s: float, retention_days: int) -> None:
        self._topics = topics
        self._archive = Archive(location)
        self._every_s = every_s
        self._retention_days = retention_days
        self._due_at: dict[int, float] = {}
        with self._archive.storage.user_errors():
            self._archive.storage.check_writable()

    def ready(self, cursors: dict[int, Cursor]) -> dict[int, int]:
        return {partition: self._ready(partition, cursor) for partition, cursor in cursors.items()}

    def process(self, batches: list[Batch]) -> None:
        try:
            for batch in batches:
                self._write(batch)
        except OSError as error:
            raise Unavailable(f"the archive at {self._archive.storage}", str(error)) from error

    def expire(self) -> None:
        if count := self._archive.expire(self._retention_days, int(time.time() * 1000)):
            log.info("deleted %d archived files older than %d days", count, self._retention_days)

    def _ready(self, partition: int, cursor: Cursor) -> int:
        """A batch ends with its erasures, so that repeating it cannot erase any later fix."""
        erases = [record.key == _FORGET for record in cursor.waiting]
        if any(erases):
            return [*erases, False].index(False, erases.index(True))
        is_much = sum(len(record.value or b"") for record in cursor.waiting) >= WRITE_BYTES
        is_due = time.monotonic() >= self._due_at.get(partition, 0)
        return len(cursor.waiting) if is_much or is_due or self.closing else 0

    def _write(self, batch: Batch) -> None:
        stream = self._topics.named(str(batch.partition))
        entries, forgotten = [], set[str]()
        for record in batch.records:
            found = unpack(
                Accepted, record.value or b"", self._topics.fixes, batch.partition, record
            )
            entries.append(Entry(record.offset, record.timestamp, found.step_s, found.fixes))
            forgotten.update(found.forgotten)
        self._archive.append(stream, entries)
        if forgotten:
            self._archive.erase(forgotten, stream)
        self._due_at[batch.partition] = time.monotonic() + self._every_s
        metrics.BATCH_PINGS.labels("archiver").observe(sum(len(entry.fixes) for entry in entries))
