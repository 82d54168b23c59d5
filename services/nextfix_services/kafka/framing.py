"""Kafka's batches of records: https://kafka.apache.org/documentation/#recordbatch

aiokafka's own builder takes a Python call for each record and computes checksums in software.
For predictions, that costs as much as the model does.
"""

import struct
from collections.abc import Iterator

import google_crc32c
import numpy as np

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


class RecordBatch:
    """What aiokafka's `send_batch` needs of a `BatchBuilder`, under that class's names."""

    def __init__(self, data: Array, count: int, time_ms: int, transactional: bool) -> None:
        """`data` starts with room for the header."""
        self._data = data
        self._count = count
        self._time_ms = time_ms
        self._attributes = _TRANSACTIONAL if transactional else 0
        self._producer = -1, -1, 0

    def record_count(self) -> int:
        return self._count

    def closed(self) -> bool:
        return True

    def close(self) -> None:
        pass

    def _set_producer_state(self, producer_id: int, epoch: int, sequence: int) -> None:
        self._producer = producer_id, epoch, sequence

    def _build(self) -> memoryview:
        data, times = self._data.data, (self._time_ms, self._time_ms)
        checked = self._attributes, self._count - 1, *times, *self._producer, self._count
        _CHECKED.pack_into(data, _FRONT.size, *checked)
        checksum = google_crc32c.value(data[_FRONT.size :])
        _FRONT.pack_into(data, 0, 0, len(data) - _BEFORE_LENGTH_COUNTS, -1, _FORMAT, checksum)
        return data


def batches(records: Outgoing, time_ms: int, transactional: bool) -> Iterator[RecordBatch]:
    """One empty batch if there are no records. Each is framed only when it is asked for, so that
    it is still in the processor's cache when it is sent."""
    keys, values = _spans(records.keys), _spans(records.values)
    most = keys[0] + values[0] + _MOST_AROUND_A_RECORD * np.arange(len(records) + 1)
    start = 0
    while True:
        fitting = int(most.searchsorted(most[start] + BATCH_BYTES - _HEADER_BYTES, "right")) - 1
        end = min(max(fitting, start + 1), len(records))
        data = np.empty(_HEADER_BYTES + most[end] - most[start], np.uint8)
        size = _frame(data, start, end, *keys, *values)
        yield RecordBatch(data[:size], end - start, time_ms, transactional)
        if (start := end) == len(records):
            return


def checksums_match(data: bytes) -> Iterator[bool]:
    """For each batch that a broker sent in full, whether its checksum is right."""
    rest = memoryview(data)
    while len(rest) >= _FRONT.size:
        _, length, _, _, checksum = _FRONT.unpack_from(rest)
        if (end := _BEFORE_LENGTH_COUNTS + length) > len(rest):
            return
        yield google_crc32c.value(rest[_FRONT.size : end]) == checksum
        rest = rest[end:]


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
