"""Pings from files of any supported kind."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from nextfix.blocks import Pings
from nextfix.errors import NextfixError
from nextfix.progress import progress
from nextfix.sources.delimited import read_delimited
from nextfix.sources.finding import InputFile, find_files
from nextfix.sources.formats import FILE_FORMATS, GTFS_REALTIME
from nextfix.sources.gpx import read_gpx
from nextfix.sources.options import FileOptions
from nextfix.sources.ordering import in_time_order
from nextfix.sources.parquet import read_parquet
from nextfix.sources.record_files import read_gtfs, read_json
from nextfix.sources.tables import Reading
from nextfix.sources.times import TimeParser
from nextfix.table import Array

__all__ = ["FileOptions", "Files", "read_pings"]

_READERS = {"csv": read_delimited, "gpx": read_gpx, GTFS_REALTIME: read_gtfs}
_NOT_READ = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "save the sheet as CSV"),
    **dict.fromkeys((".tar", ".tgz", ".7z", ".rar"), "unpack it, and give the folder"),
}
_ROW_BITS = 40
_DAMAGE = (
    OSError,
    EOFError,
    UnicodeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    RuntimeError,  # from a zip archive with a password, or packed by an unknown method
    pa.ArrowException,
    pl.exceptions.PolarsError,
)


def read_pings(
    paths: Sequence[str | Path],
    options: FileOptions = FileOptions(),  # noqa: B008
) -> Iterator[Pings]:
    """Blocks in time order, with the bad rows among them."""
    return Files(paths, options).pings()


class Files:
    """The files that some paths, folders and globs stand for."""

    def __init__(self, paths: Sequence[str | Path], options: FileOptions) -> None:
        if options.format not in (None, *FILE_FORMATS):
            raise NextfixError(f"a file's --format is one of {', '.join(FILE_FORMATS)}")
        self.options = options
        self.files = find_files(paths, any_suffix=options.format is not None)
        self.times = TimeParser(options, is_file=True)
        self.readings: list[Reading] = []

    def pings(self) -> Iterator[Pings]:
        return in_time_order(self._batches())

    def locate(self, source_offset: Array) -> tuple[Array, Array]:
        """The file of each ping, and its line or row there, from 1."""
        names = np.array([str(file) for file in self.files], object)
        return names[source_offset >> _ROW_BITS], source_offset & (2**_ROW_BITS - 1)

    def _batches(self) -> Iterator[Pings]:
        with progress("Reading", len(self.files) if len(self.files) > 1 else None) as advance:
            for index, file in enumerate(self.files):
                try:
                    for pings in self._read(file):
                        pings.source_offset[:] += index << _ROW_BITS
                        yield pings
                except NextfixError as error:
                    raise NextfixError(f"{file}: {error}") from error
                except _DAMAGE as error:
                    cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
                    raise NextfixError(f"{file}: cannot read it: {cause}") from error
                advance(1)

    def _read(self, file: InputFile) -> Iterator[Pings]:
        if (suffix := file.unpacked.suffix.lower()) in _NOT_READ:
            raise NextfixError(f"nextfix does not read {suffix} files: {_NOT_READ[suffix]}")
        kind = self.options.format or file.format or "csv"
        if file.format == "parquet":  # such as an archive, read with a feed's environment
            kind = "parquet"
        reading = Reading(file.unpacked.stem, self.options, self.times, kind)
        self.readings.append(reading)
        with file.open() as stream:
            if kind == "parquet":
                yield from read_parquet(stream, reading, file.unpacked.parent.parts)
            else:
                yield from _READERS.get(kind, read_json)(stream, reading)
