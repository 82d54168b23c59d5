"""Kafka's batches of records: https://kafka.apache.org/documentation/#recordbatch

aiokafka's own builder takes a Python call for each record and computes checksums in software.
For predictions, that costs as much as the model does.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import google_crc32c
import numpy as np
from aiokafka import errors
from aiokafka.record.default_records import DefaultRecordBatch

from nextfix.binary import Binary, as_buffers, copy_bytes
from nextfix.jit import compiled
from nextfix.table import Array
from nextfix_services.kafka.outgoing import BATCH_BYTES, Outgoing

# Base offset, length, leader's epoch, format and checksum.
_FRONT = struct.Struct(">qiibI")
# Attributes, last offset's delta, first and latest time, producer's id, epoch and sequence, count.
_CHECKED = struct.Struct(">hiqqqhii")
_HEADER_BYTES = _FRONT.size + _CHECKED.size
_BEFORE_LENGTH_COUNTS = 12
_FORMAT, _TRANSACTIONAL = 2, 0x10
_MOST_AROUND_A_RECORD = 4 * 5 + 3  # four varints and three zeros
_NULL = -1
_SEQUENCES = 2**31  # after which Kafka counts from 0 again


class Author(NamedTuple):
    """Who wrote a batch. A broker refuses an epoch that a later one has fenced."""

    producer_id: int
    epoch: int
    transactional: bool


ANONYMOUS = Author(-1, -1, transactional=False)


@dataclass(frozen=True)
class RecordBatch:
    data: memoryview
    count: int


def batches(records: Outgoing, time_ms: int, author: Author, written: int) -> Iterator[RecordBatch]:
    """`written` counts the author's earlier records in the partition. Each batch is framed only
    when it is asked for, so that it is still in the processor's cache when it is sent."""
    keys, values = _spans(records.keys), _spans(records.values)
    most = keys[0] + values[0] + _MOST_AROUND_A_RECORD * np.arange(len(records) + 1)
    start = 0
    while start < len(records):
        fitting = int(most.searchsorted(most[start] + BATCH_BYTES - _HEADER_BYTES, "right")) - 1
        end = max(fitting, start + 1)
        data = np.empty(_HEADER_BYTES + most[end] - most[start], np.uint8)
        batch = RecordBatch(data.data[: _frame(data, start, end, *keys, *values)], end - start)
        _fill_header(batch, time_ms, author, (written + start) % _SEQUENCES)
        yield batch
        start = end


def whole_batches(data: bytes | memoryview) -> Iterator[Any]:
    """Those that a broker sent in full, for aiokafka to read. Raises at one that is damaged."""
    rest = memoryview(data)
    while len(rest) >= _FRONT.size:
        offset, length, _, _, checksum = _FRONT.unpack_from(rest)
        if (end := _BEFORE_LENGTH_COUNTS + length) > len(rest):
            return
        if end < _HEADER_BYTES or google_crc32c.value(rest[_FRONT.size : end]) != checksum:
            raise errors.CorruptRecordException(f"the batch at offset {offset} is damaged")
        yield DefaultRecordBatch(rest[:end])
        rest = rest[end:]


def _fill_header(batch: RecordBatch, time_ms: int, author: Author, sequence: int) -> None:
    data, count = batch.data, batch.count
    attributes = _TRANSACTIONAL if author.transactional else 0
    origin = author.producer_id, author.epoch, sequence
    _CHECKED.pack_into(data, _FRONT.size, attributes, count - 1, time_ms, time_ms, *origin, count)
    checksum = google_crc32c.value(data[_FRONT.size :])
    _FRONT.pack_into(data, 0, 0, len(data) - _BEFORE_LENGTH_COUNTS, -1, _FORMAT, checksum)


def _spans(strings: Binary) -> tuple[Array, Array, Array]:
    """The bounds, the data, and each string's size."""
    bounds, data = as_buffers(strings)
    sizes = bounds[1:] - bounds[:-1]
    if strings.null_count:
        sizes[strings.is_null().to_numpy(zero_copy_only=False)] = _NULL
    return bounds, data, sizes


@compiled
def _frame(
    data: Array,
    start: int,
    end: int,
    key_bounds: Array,
    keys: Array,
    key_sizes: Array,
    value_bounds: Array,
    values: Array,
    value_sizes: Array,
) -> int:
    at = _HEADER_BYTES
    for row in range(start, end):
        delta, key_size, value_size = row - start, key_sizes[row], value_sizes[row]
        key, value = max(key_size, 0), max(value_size, 0)
        numbers = _varint_bytes(delta) + _varint_bytes(key_size) + _varint_bytes(value_size)
        at = _put_varint(data, at, 3 + numbers + key + value)
        data[at] = data[at + 1] = 0  # no attributes, and the batch's own time
        at = _put_varint(data, _put_varint(data, at + 2, delta), key_size)
        at = copy_bytes(data, at, keys, key_bounds[row], key_bounds[row] + key)
        at = _put_varint(data, at, value_size)
        at = copy_bytes(data, at, values, value_bounds[row], value_bounds[row] + value)
        at = _put_varint(data, at, 0)  # no headers
    return at


@compiled
def _varint_bytes(number: int) -> int:
    size, rest = 1, number << 1 ^ number >> 63
    while rest > 0x7F:
        size, rest = size + 1, rest >> 7
    return size


@compiled
def _put_varint(data: Array, at: int, number: int) -> int:
    rest = number << 1 ^ number >> 63  # zigzag, so that -1 is small
    while rest > 0x7F:
        data[at] = rest & 0x7F | 0x80
        at, rest = at + 1, rest >> 7
    data[at] = rest
    return at + 1
