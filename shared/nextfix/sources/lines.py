"""Text files, a batch of lines at a time, however long the file or its lines."""

from collections.abc import Iterator
from io import TextIOWrapper
from typing import IO

from nextfix.errors import NextfixError
from nextfix.sources.limits import MAX_RECORD_BYTES

_BATCH_CHARACTERS = 8 * 2**20
_MAX_QUOTED_LINES = 100


def line_batches(
    stream: IO[bytes], encoding: str, limit: int = MAX_RECORD_BYTES
) -> Iterator[list[str]]:
    """Lines without their ends. One past the limit is cut short, but stays past it."""
    file = TextIOWrapper(stream, encoding, errors="replace")
    text = file.read(_BATCH_CHARACTERS).removeprefix("\ufeff")
    if text[:100].count("\0") > 2:
        raise NextfixError(f"it is not {encoding} text: give --text-encoding (utf-16?) or --format")
    while text:
        pieces = [text] if text.endswith("\n") else [text, _rest_of_line(file, limit)]
        # Do not end a batch inside a quoted value that spans lines.
        quotes = sum(piece.count('"') for piece in pieces)
        while quotes % 2 and len(pieces) < _MAX_QUOTED_LINES:
            pieces.append(_rest_of_line(file, limit))
            quotes += pieces[-1].count('"') if len(pieces[-1]) < limit else 1
        yield "".join(pieces).removesuffix("\n").split("\n")
        text = file.read(_BATCH_CHARACTERS)


def _rest_of_line(file: TextIOWrapper, limit: int) -> str:
    line = skipped = file.readline(limit + 1)
    if len(line) <= limit or line.endswith("\n"):
        return line
    while skipped and not skipped.endswith("\n"):
        skipped = file.readline(_BATCH_CHARACTERS)
    return line + "\n"
