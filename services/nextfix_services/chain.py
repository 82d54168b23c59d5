"""Stages in a row in one process, and the blocks that pass between processes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nextfix import wire
from nextfix.binary import binary
from nextfix.blocks import Block
from nextfix.errors import NextfixError
from nextfix.sources.record import Record
from nextfix.table import Array
from nextfix_services import metrics
from nextfix_services.kafka.outgoing import Outgoing, in_parts
from nextfix_services.kafka.service import Batch, Cursor, Service

# A block may be larger than a record. Its parts are written in one transaction.
_MORE, _LAST = b"more", b"last"
_REPEATED = ("vehicle", "time_ms", "lat", "lon", "speed", "heading")


class Stage(ABC):
    name: str

    @abstractmethod
    def process(self, batches: list[Batch], blocks: list[Block]) -> list[Block]:
        """Each block comes with the batch whose transaction takes what it publishes."""

    def release(self, partition: int) -> None:  # noqa: B027
        """Drop what is held for a partition."""


class Chain:
    def __init__(self, stages: Sequence[Stage], sink: str | None) -> None:
        """`sink` is the topic of the stage that comes next, in another process."""
        self._stages = stages
        self._sink = sink

    def process(self, batches: list[Batch], blocks: list[Block]) -> None:
        pings = sum(len(block.fixes) + len(block.rejects) for block in blocks)
        for stage in self._stages:
            metrics.BATCH_PINGS.labels(stage.name).observe(pings)
            blocks = stage.process(batches, blocks)
        if self._sink:
            for batch, block in zip(batches, blocks, strict=True):
                batch.send(self._sink, as_records(block))

    def release(self, partition: int) -> None:
        for stage in self._stages:
            stage.release(partition)


class BlockService(Service):
    """A chain that starts at an internal topic."""

    fetch_bytes = 16 << 20

    def __init__(self, source: str, chain: Chain) -> None:
        self._source = source
        self._chain = chain

    def ready(self, cursors: dict[int, Cursor]) -> dict[int, int]:
        """Whole blocks only."""
        return {
            p: max((n for n, record in enumerate(c.waiting, 1) if record.key != _MORE), default=0)
            for p, c in cursors.items()
        }

    def process(self, batches: list[Batch]) -> None:
        pairs = [(batch, block) for batch in batches for block in self._blocks(batch)]
        self._chain.process([batch for batch, _ in pairs], [block for _, block in pairs])

    def release(self, partition: int) -> None:
        self._chain.release(partition)

    def _blocks(self, batch: Batch) -> list[Block]:
        blocks, parts = [], []
        for record in batch.records:
            parts.append(record.value or b"")
            if record.key != _MORE:
                block = unpack(Block, b"".join(parts), self._source, batch.partition, record)
                blocks.append(_with_windows_at(block, np.flatnonzero(block.fixes.has_window)))
                parts = []
        return blocks


def as_records(block: Block) -> Outgoing:
    parts = in_parts(wire.pack(_with_windows_at(block, slice(0))))
    return Outgoing(binary([*[_MORE] * (len(parts) - 1), _LAST]), parts)


def _with_windows_at(block: Block, fixes: slice | Array) -> Block:
    """Windows repeat some columns of their fixes. Those travel empty, and are filled in again."""
    repeated = {name: getattr(block.fixes, name)[fixes] for name in _REPEATED}
    return replace(block, windows=replace(block.windows, **repeated))


def unpack(kind: type[wire.T], data: bytes, topic: str, partition: int, record: Record) -> wire.T:
    """Skipping a record of an internal topic would lose pings, so the service stops instead."""
    try:
        return wire.unpack(kind, data)
    except NextfixError as error:
        raise NextfixError(
            f"offset {record.offset} in partition {partition} of {topic} was not written by "
            f"this version of nextfix: {error}"
        ) from error
