"""Parquet files, a batch at a time and only the columns that are needed."""

from collections.abc import Iterator
from typing import IO
from urllib.parse import unquote

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from nextfix.blocks import Pings
from nextfix.sources.frames import flattened
from nextfix.sources.names import usual_field
from nextfix.sources.tables import BATCH_ROWS, Reading


def read_parquet(stream: IO[bytes], reading: Reading, folders: tuple[str, ...]) -> Iterator[Pings]:
    file = pq.ParquetFile(stream)
    names = [column.path for column in file.schema]
    names = list(dict.fromkeys(name.split(".list.")[0] for name in names))
    # Data sets that are partitioned by vehicle keep the id in a folder's name: vehicle=cab-7.
    in_folders = {
        key: unquote(value)
        for key, equals, value in (folder.partition("=") for folder in folders)
        if equals and key not in names and _is_vehicle(key, reading)
    }
    needed = [n for n in reading.choose_columns([*names, *in_folders]) if n not in in_folders]
    done = 0
    for batch in file.iter_batches(BATCH_ROWS, columns=needed, use_threads=False):
        table = flattened(pl.DataFrame(batch))
        table = table.with_columns(**{key: pl.lit(value) for key, value in in_folders.items()})
        yield reading.table_pings(table.to_dict(), np.arange(len(table)) + done + 1)
        done += len(table)


def _is_vehicle(key: str, reading: Reading) -> bool:
    usual = usual_field(key)
    return key == reading.options.fields.vehicle or (usual is not None and usual[0] == "vehicle")
