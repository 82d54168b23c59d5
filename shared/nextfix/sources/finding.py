"""From the paths that a user gives to open files: folders, globs and compression."""

import bz2
import glob
import gzip
import logging
import lzma
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa

from nextfix.errors import NextfixError
from nextfix.sources.formats import GTFS_REALTIME

log = logging.getLogger(__name__)

_FORMAT_OF = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt", ".dat"), "csv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".geojson", ".geojsonl"), "geojson"),
    **dict.fromkeys((".pb", ".pbf", ".gtfsrt"), GTFS_REALTIME),
    ".gpx": "gpx",
}
_DECOMPRESS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda stream: pa.input_stream(stream, "zstd", buffer_size=2**16),
    ".lz4": lambda stream: pa.input_stream(stream, "lz4", buffer_size=2**16),
}


@dataclass(frozen=True)
class InputFile:
    path: Path
    member: str = ""  # of a zip archive

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def unpacked(self) -> PurePath:
        """The path with no suffix of compression."""
        path = PurePath(str(self))
        return path.with_suffix("") if path.suffix.lower() in _DECOMPRESS else path

    @property
    def format(self) -> str | None:
        return _FORMAT_OF.get(self.unpacked.suffix.lower())

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        source = zipfile.Path(self.path, self.member) if self.member else self.path
        with source.open("rb") as stream:
            decompress = _DECOMPRESS.get(PurePath(str(self)).suffix.lower())
            yield decompress(stream) if decompress else stream


def find_files(paths: Sequence[str | Path], any_suffix: bool = False) -> list[InputFile]:
    """Each file once, in the order given, and by name within a folder or a glob."""
    found: dict[tuple[Path, str], InputFile] = {}
    for given in paths:
        if "://" in str(given):  # not quoted, as it may hold a password
            raise NextfixError("this command reads files on a disk, and no URI: copy them there")
        path = Path(given).expanduser()
        matches = [str(path)] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
        if not matches:
            raise NextfixError(f"{given}: there is no such file")
        files = [file for match in sorted(matches) for file in _expand(Path(match), any_suffix)]
        if not files:
            raise NextfixError(f"{given}: it holds no file of a known kind; give --format")
        for file in files:
            found.setdefault((file.path.resolve(), file.member), file)
    return list(found.values())


def _expand(path: Path, any_suffix: bool) -> list[InputFile]:
    if path.is_dir():
        inside = [p for p in sorted(path.rglob("*")) if _is_visible(p.relative_to(path))]
        files = [file for p in inside if p.is_file() for file in _members(p)]
    else:
        files = _members(path)
        if len(files) == 1:
            return files
    if not any_suffix and (others := [file for file in files if not file.format]):
        log.warning("left out %d file(s) of no known kind, such as %s", len(others), others[0])
        return [file for file in files if file.format]
    return files


def _members(path: Path) -> list[InputFile]:
    if path.suffix.lower() != ".zip":
        return [InputFile(path)]
    try:
        with zipfile.ZipFile(path) as archive:
            names = sorted(name for name in archive.namelist() if not name.endswith("/"))
    except (zipfile.BadZipFile, OSError) as error:
        raise NextfixError(f"{path}: {error}") from error
    return [InputFile(path, name) for name in names if _is_visible(PurePath(name))]


def _is_visible(path: PurePath) -> bool:
    return not any(part.startswith((".", "_")) for part in path.parts)
