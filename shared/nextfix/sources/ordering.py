"""Puts pings in time order, in bounded memory: sorted runs go to disk and are merged."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from nextfix import wire
from nextfix.blocks import Pings
from nextfix.errors import NextfixError

BLOCK_ROWS = 100_000
RUN_ROWS = 4_000_000
"""About 230 MB of pings, and twice that while they are sorted."""
_PAGES_PER_RUN = 200


def in_time_order(batches: Iterable[Pings], run_rows: int = RUN_ROWS) -> Iterator[Pings]:
    """Pings of equal time keep their order."""
    with TemporaryFile() as spill:  # has no name, so no position outlives the process
        runs: list[Iterator[Pings]] = []
        held: list[Pings] = []
        held_rows = 0
        for batch in filter(len, batches):
            if held_rows >= run_rows:
                runs.append(_write_run(_sorted_pages(held, run_rows // _PAGES_PER_RUN + 1), spill))
                held_rows = 0
            held.append(_dated(batch))
            held_rows += len(batch)
        if held:
            runs.append(_sorted_pages(held, BLOCK_ROWS))
        for merged in _merge(runs):
            yield from merged.chunks(BLOCK_ROWS)


def _dated(pings: Pings) -> Pings:
    """A bad row with no time takes that of the row before it, and so keeps its place."""
    is_dated = (pings.time_ms != 0) | (pings.reason == 0)
    if is_dated.all():
        return pings
    before = np.maximum.accumulate(np.where(is_dated, np.arange(len(pings)), is_dated.argmax()))
    return replace(pings, time_ms=pings.time_ms[before])


def _sorted_pages(batches: list[Pings], rows: int) -> Iterator[Pings]:
    """Empties `batches`, to free their memory."""
    pings = Pings.concat(batches)
    batches.clear()
    order = np.argsort(pings.time_ms, kind="stable")
    for start in range(0, len(order), rows):
        yield pings[order[start : start + rows]]


def _write_run(pages: Iterator[Pings], spill: IO[bytes]) -> Iterator[Pings]:
    try:
        places = [(spill.tell(), spill.write(wire.pack(page))) for page in pages]
        spill.flush()
    except OSError as error:
        raise NextfixError(
            f"cannot sort on disk: {error.strerror}; set TMPDIR to a folder with room"
        ) from error

    def read() -> Iterator[Pings]:
        for start, size in places:
            spill.seek(start)
            yield wire.unpack(Pings, spill.read(size))

    return read()


def _merge(runs: list[Iterator[Pings]]) -> Iterator[Pings]:
    heads = {index: next(run) for index, run in enumerate(runs)}
    while heads:
        # All is known up to the end of the page that ends first. At that very time, a later run
        # must wait, for this one may have more.
        until_ms, first = min((page.time_ms[-1], index) for index, page in heads.items())
        ready = []
        for index, page in list(heads.items()):
            cut = int(page.time_ms.searchsorted(until_ms, "right" if index <= first else "left"))
            ready.append(page[:cut])
            if cut < len(page):
                heads[index] = page[cut:]
            elif (following := next(runs[index], None)) is not None:
                heads[index] = following
            else:
                del heads[index]
        merged = Pings.concat(ready)
        yield merged if len(ready) == 1 else merged[np.argsort(merged.time_ms, kind="stable")]
