"""Predictions for files, written as Parquet a block at a time."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from nextfix import records
from nextfix.blocks import Block, Pings
from nextfix.errors import NextfixError
from nextfix.models.model import Model
from nextfix.pipeline import Pipeline
from nextfix.progress import progress
from nextfix.sources.files import Files
from nextfix.sources.tally import Tally

BLOCK_PINGS = 32_768


def predicted_blocks(model: Model, pings: Iterable[Pings]) -> Iterator[Block]:
    """At least one block, so that even empty output has its columns."""
    pipeline = Pipeline(model)
    yield pipeline.process(Pings.empty())
    for block in pings:
        yield from map(pipeline.process, block.chunks(BLOCK_PINGS))


def predict_files(model: Model, files: Files, folder: Path) -> Tally:
    """The three files appear only when all is done, so a failure leaves no half result."""
    tally = Tally()
    writers: dict[Path, pq.ParquetWriter] = {}
    with ExitStack() as stack, progress("Predicting") as advance:
        for block in predicted_blocks(model, files.pings()):
            for name, frame in _frames(block, files).items():
                table, partial = frame.to_arrow(), folder / f".{name}.parquet"
                if partial not in writers:
                    stack.callback(partial.unlink, missing_ok=True)
                    writers[partial] = stack.enter_context(_writer(partial, table.schema))
                if len(table):
                    writers[partial].write_table(table)
            tally.add(block)
            advance(len(block.fixes))
        if not tally.accepted:
            raise NextfixError(f"there is nothing to predict from. {tally.summary()}")
        for partial, writer in writers.items():
            writer.close()
            partial.replace(partial.with_name(partial.name.removeprefix(".")))
    return tally


def _frames(block: Block, files: Files) -> dict[str, pl.DataFrame]:
    file, row = files.locate(block.rejects.source_offset)
    rejected = records.rejects_frame(block.rejects).with_columns(
        row=pl.Series(row), file=pl.Series(file.tolist(), dtype=pl.String)
    )
    return {
        "positions": records.positions_frame(block),
        "destinations": records.destinations_frame(block),
        "rejected": rejected,
    }


def _writer(path: Path, schema: object) -> pq.ParquetWriter:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Coordinates never repeat, so looking for a dictionary of them is wasted time.
        repeating = ["vehicle", "model", "as_of", "time", "reason", "file"]
        return pq.ParquetWriter(path, schema, use_dictionary=repeating, write_statistics=["as_of"])
    except OSError as error:
        raise NextfixError(f"cannot write to {path.parent}: {error}") from error
