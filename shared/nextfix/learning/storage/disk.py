"""A folder on a disk. A file changes by having a draft renamed over it."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

from nextfix.learning.storage.place import SCRATCH, Change, Storage


class Disk(Storage):
    def __init__(self, folder: str | Path) -> None:
        super().__init__(str(folder))
        self._root = Path(folder).expanduser().absolute()

    def names(self, folder: str = "") -> list[str]:
        walk = os.walk(self._root / folder, onerror=_unless_gone, followlinks=True)
        files = (Path(parent, name) for parent, _, names in walk for name in names)
        return sorted(file.relative_to(self._root).as_posix() for file in files)

    def read(self, name: str) -> bytes | None:
        try:
            return (self._root / name).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def delete(self, name: str) -> None:
        """And its folder, if that leaves it empty."""
        (self._root / name).unlink(missing_ok=True)
        with suppress(OSError):
            (self._root / name).parent.rmdir()

    def check_writable(self) -> None:
        self.update("probe", lambda _: None, lock="probe")

    def drop_drafts(self, lock: str = "", spared: Path | None = None) -> None:
        for draft in {self._root / name for name in self.names(f"{SCRATCH}/{lock}")} - {spared}:
            draft.unlink(missing_ok=True)

    def _try_update(self, name: str, change: Change, lock: str) -> bool:
        """A writer takes the lock from all others by deleting their drafts, before it reads.

        Whoever has lost its draft goes on writing to a file with no name, and cannot rename that.
        """
        draft, target = self._root / SCRATCH / lock / uuid.uuid4().hex, self._root / name
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                self.drop_drafts(lock, spared=draft)
                if (changed := change(self.read(name))) is None:
                    return True
                file.write(changed)
                file.flush()
                os.fsync(file.fileno())  # or a power cut could leave an empty file in its place
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.replace(target)
            except FileNotFoundError:
                return False
            _sync(target.parent)  # the offsets that are committed next rely on the new name
            return True
        finally:
            draft.unlink(missing_ok=True)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _unless_gone(error: OSError) -> None:
    """Retention may delete a folder at any time. One that cannot be read is no empty one."""
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error
