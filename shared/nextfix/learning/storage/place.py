"""What a disk and a bucket have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nextfix.errors import NextfixError

Change = Callable[[bytes | None], bytes | None]
"""From a file's content, or None if there is none, to its new content, or None to leave it."""

SCRATCH = "_writing"
"""Spark, Arrow and nextfix's own readers pass over names that start like this."""
_ATTEMPTS = 5


class Storage(ABC):
    """A folder whose files change whole or not at all.

    Names are relative to it. A disk or a network that fails raises OSError.
    """

    def __init__(self, shown: str) -> None:
        self._shown = shown

    def __str__(self) -> str:
        return self._shown

    @contextmanager
    def user_errors(self) -> Iterator[None]:
        """For commands, which unlike services do not wait for a fault to pass."""
        try:
            yield
        except OSError as error:
            raise NextfixError(f"cannot use {self}: {error}") from error

    def update(self, name: str, change: Change, lock: str) -> None:
        """Change a file. All who write it must name the same lock.

        A writer may die or stall at any point, so nobody waits for one. A writer that was
        overtaken changes nothing, and starts again from what the other wrote.
        """
        if not any(self._try_update(name, change, lock) for _ in range(_ATTEMPTS)):
            raise OSError(f"others keep writing {name}")

    @abstractmethod
    def names(self, folder: str = "") -> list[str]:
        """Of all files in and below a folder, in order."""

    @abstractmethod
    def read(self, name: str) -> bytes | None: ...

    @abstractmethod
    def delete(self, name: str) -> None: ...

    @abstractmethod
    def check_writable(self) -> None:
        """So that a wrong place or a missing right shows before there is anything to lose."""

    def drop_drafts(self, lock: str = "") -> None:  # noqa: B027
        """Delete what writers that died have left behind."""

    @abstractmethod
    def _try_update(self, name: str, change: Change, lock: str) -> bool:
        """False if another writer came between."""
