"""Where an archive or a store of models is kept: a folder on a disk, or in a bucket."""

from pathlib import Path

from nextfix.learning.storage.disk import Disk
from nextfix.learning.storage.place import Storage

__all__ = ["Storage", "is_uri", "open_storage"]


def is_uri(location: str | Path) -> bool:
    return "://" in str(location)


def open_storage(location: str | Path) -> Storage:
    if not is_uri(location):
        return Disk(location)
    from nextfix.learning.storage.bucket import Bucket  # most users never need its client

    return Bucket(str(location))
