"""Files of a feed's records: JSON Lines, one JSON document, or one GTFS-Realtime message."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import IO, Any

import msgspec
import numpy as np

from nextfix.blocks import Pings
from nextfix.errors import NextfixError
from nextfix.sources.documents import PARSE_ERRORS, parse_leniently
from nextfix.sources.feeds import payload_for
from nextfix.sources.formats import FILE_NAME, GTFS_REALTIME
from nextfix.sources.limits import MAX_DOCUMENT_BYTES
from nextfix.sources.lines import line_batches
from nextfix.sources.payloads import DocumentPayload
from nextfix.sources.shapes import understand
from nextfix.sources.tables import Reading
from nextfix.table import Array

_BATCH_MEMBERS = 100_000
_LIST_OF_OBJECTS = re.compile(rb"\[\s*\{")
_TOO_LARGE = f"it is one document of over {MAX_DOCUMENT_BYTES // 2**20} MiB"


_split_document = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw]).decode


def read_gtfs(stream: IO[bytes], reading: Reading) -> Iterator[Pings]:
    message = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(message) > MAX_DOCUMENT_BYTES:
        raise NextfixError(_TOO_LARGE)
    payload = payload_for(replace(reading.options, format=GTFS_REALTIME))
    rows = payload.read([message], {}, MAX_DOCUMENT_BYTES)
    yield reading.pings(rows.fields, np.arange(len(rows.fault)) + 1, rows.fault)


def read_json(stream: IO[bytes], reading: Reading) -> Iterator[Pings]:
    payload = None
    for values, numbers in _records(stream, reading.options.text_encoding):
        if payload is None:
            options = understand(values, reading.options)
            payload = payload_for(options)
            reading.format = str(options.format)
            reading.speed_unit = options.speed_unit or payload.speed_unit
        assert isinstance(payload, DocumentPayload)
        rows = payload.read(values, {})
        reading.columns |= rows.paths
        if payload.paths["vehicle"][0] == FILE_NAME or (
            reading.format == "owntracks" and "vehicle" not in rows.fields
        ):
            reading.columns["vehicle"] = FILE_NAME
        yield reading.pings(rows.fields, numbers[rows.origin], rows.fault)


def _records(stream: IO[bytes], encoding: str) -> Iterator[tuple[list[Any], Array]]:
    """Batches of records, with each one's line, or its place in the document's list."""
    batches = line_batches(stream, encoding, MAX_DOCUMENT_BYTES)
    first = next(batches, [])
    if _is_one_document(first):
        members = _members(chain([first], batches))
        for start in range(0, len(members), _BATCH_MEMBERS):
            batch = [bytes(member) for member in members[start : start + _BATCH_MEMBERS]]
            yield batch, np.arange(len(batch)) + start + 1
        return
    done = 0
    for lines in chain([first], batches):
        is_record = np.fromiter(map(len, map(str.strip, lines)), bool, len(lines))
        if is_record.any():
            numbers = np.flatnonzero(is_record)
            yield [lines[number] for number in numbers.tolist()], numbers + done + 1
        done += len(lines)


def _is_one_document(lines: list[str]) -> bool:
    head = [line for line in map(str.strip, lines[:100]) if line]
    if len(head) == 1:
        return True
    if not head or not head[0].startswith(("[", "{")) or _is_json(head[0]):
        return False
    # JSON Lines whose first line is broken still have whole records after it, with no commas.
    whole = [line for line in head[1:] if line.startswith("{") and _is_json(line)]
    return len(whole) <= len(head[1:]) / 2


def _is_json(line: str) -> bool:
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except PARSE_ERRORS:
        return False
    return True


def _members(batches: Iterator[list[str]]) -> list[Any]:
    text = bytearray()
    for lines in batches:
        text += "\n".join([*lines, ""]).encode()
        if len(text) > MAX_DOCUMENT_BYTES:
            raise NextfixError(f"{_TOO_LARGE}: write it as JSON Lines")
    if text.count(b",") * 4 > len(text):
        raise NextfixError("it is JSON, but its values are too short to be pings")
    try:
        document = _split_document(text)
    except PARSE_ERRORS:
        document = _split_leniently(text)
    if isinstance(document, list):
        return document
    # The pings may be a member's list, as in {"features": [...]} or {"data": [...]}.
    lists = {
        name: _split_document(member)
        for name, member in document.items()
        if _LIST_OF_OBJECTS.match(member)
    }
    lists = {name: found for name, found in lists.items() if len(found) > 1 or name == "features"}
    if len(lists) > 1:
        raise NextfixError(f"it holds several lists, and any could be the pings: {list(lists)[:5]}")
    return list(next(iter(lists.values()), [text]))


def _split_leniently(text: bytearray) -> Any:
    """For documents with NaN in them, which is then null."""
    try:
        return _split_document(msgspec.json.encode(parse_leniently(text, is_msgpack=False)))
    except PARSE_ERRORS as error:
        raise NextfixError(f"it is neither JSON nor JSON Lines: {error}") from error
