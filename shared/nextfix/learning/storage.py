"""A folder on a local disk or in an object store, whose files change whole or not at all."""

import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
from pyarrow import fs

from nextfix.errors import NextfixError

_DRAFTS = "_writing"
"""Spark, Arrow and nextfix's own readers pass over names that start like this."""
_ATTEMPTS = 5


class Storage:
    """Names are relative to the folder. A disk or a network that fails raises OSError."""

    def __init__(self, location: str | Path) -> None:
        self._shown = re.sub(r"(?<=://).*@|\?.*", "", str(location))  # a URI may hold a password
        if "://" not in str(location):
            self._system = fs.LocalFileSystem()
            self._root = str(Path(location).expanduser().absolute())
            return
        try:
            self._system, root = fs.FileSystem.from_uri(location)
        except (pa.ArrowException, OSError) as error:
            cause = str(error).replace(str(location), self._shown)
            raise NextfixError(f"cannot use {self}: {cause}") from None
        self._root = root.rstrip("/")

    def __str__(self) -> str:
        return self._shown

    @contextmanager
    def user_errors(self) -> Iterator[None]:
        """For commands, which unlike services do not wait for a fault to pass."""
        try:
            yield
        except OSError as error:
            raise NextfixError(f"cannot use {self}: {error}") from error

    def names(self, folder: str = "") -> list[str]:
        """Of all files in and below a folder, in order."""
        selector = fs.FileSelector(self._path(folder), allow_not_found=True, recursive=True)
        files = [info.path for info in self._system.get_file_info(selector) if info.is_file]
        return sorted(path.removeprefix(f"{self._root}/") for path in files)

    def read(self, name: str) -> bytes | None:
        try:
            with self._system.open_input_stream(self._path(name), compression=None) as file:
                return bytes(file.read())
        except (FileNotFoundError, NotADirectoryError):
            return None

    def update(self, name: str, change: Callable[[bytes | None], bytes | None], lock: str) -> None:
        """Replace a file with what `change` makes of it, unless that is None.

        Object stores have no locks, and a writer may die or stall at any point. So nobody waits:
        a writer that starts takes the lock from all others, by deleting their claims and then
        their drafts. Whoever has lost the lock cannot move a draft in, and starts again.
        """
        for _ in range(_ATTEMPTS):
            mine = f"{_DRAFTS}/{lock}/{uuid.uuid4().hex}"
            try:
                self._write(f"{mine}.claim", b"")
                self.drop_drafts(lock, spared=mine)
                if (changed := change(self.read(name))) is None:
                    return
                self._write(f"{mine}.draft", changed)
                self._prepare(name)
                if self._holds(mine):
                    try:
                        self._system.move(self._path(f"{mine}.draft"), self._path(name))
                        return
                    except OSError:
                        if self._holds(mine):
                            raise
            finally:
                self._drop_draft(mine)
        raise OSError(f"others keep writing {name}")

    def drop_drafts(self, lock: str = "", spared: str = "") -> None:
        writers = {name.rpartition(".")[0] for name in self.names(f"{_DRAFTS}/{lock}")}
        for writer in writers - {spared}:
            self._drop_draft(writer)

    def delete(self, name: str) -> None:
        """And its folder, if that leaves it empty."""
        self._unlink(name)
        if self._is_local:
            with suppress(OSError):
                Path(self._path(name)).parent.rmdir()

    @property
    def _is_local(self) -> bool:
        return isinstance(self._system, fs.LocalFileSystem)

    def _holds(self, writer: str) -> bool:
        return self.read(f"{writer}.claim") is not None

    def _drop_draft(self, writer: str) -> None:
        self._unlink(f"{writer}.claim")
        self._unlink(f"{writer}.draft")

    def _unlink(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._system.delete_file(self._path(name))

    def _write(self, name: str, data: bytes) -> None:
        self._prepare(name)
        if not self._is_local:
            with self._system.open_output_stream(self._path(name), compression=None) as file:
                file.write(data)
            return
        with Path(self._path(name)).open("wb") as file:
            file.write(data)
            file.flush()
            if data:
                os.fsync(file.fileno())  # or a power cut could leave an empty file in its place

    def _prepare(self, name: str) -> None:
        if self._is_local:
            Path(self._path(name)).parent.mkdir(parents=True, exist_ok=True)

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}".rstrip("/")
