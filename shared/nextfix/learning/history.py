"""The pings that `train` or `evaluate` is given: an archive's, or those of any files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from nextfix.blocks import Pings
from nextfix.errors import NextfixError
from nextfix.learning.archive import Archive
from nextfix.learning.period import Period
from nextfix.learning.storage import is_uri
from nextfix.sources.files import FileOptions, read_pings


def read_history(
    paths: Sequence[str], options: FileOptions, period: Period
) -> tuple[Iterator[Pings], int | None]:
    """The pings, and the step if they are an archive's."""
    if any(map(is_uri, paths)) and len(paths) > 1:
        raise NextfixError("an archive in a bucket cannot be read together with other files")
    step_s = None
    for path in paths:
        if is_uri(path) or Path(path).is_dir():
            archive = Archive(path)
            with archive.storage.user_errors():
                if is_uri(path):
                    archive.require()
                step_s = step_s or archive.step_s()
            if step_s and len(paths) == 1:
                return archive.pings(period), step_s
    return period.of(read_pings(paths, options)), step_s
