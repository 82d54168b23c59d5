"""Records on their way to a topic, as a column of keys and a column of values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from nextfix.binary import Binary, binary, from_buffers
from nextfix.table import Array

BATCH_BYTES = 900_000
"""No batch is larger, so all fit under a broker's default limit of 1 MiB."""
VALUE_BYTES = BATCH_BYTES - 1000
"""The most that one record should hold."""

KeyValue = tuple[bytes | None, bytes | None]
Place = tuple[str, int]
"""A topic and a partition."""


@dataclass(frozen=True)
class Outgoing:
    keys: Binary
    values: Binary

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def of(cls, records: Sequence[KeyValue]) -> Self:
        return cls(binary([key for key, _ in records]), binary([value for _, value in records]))

    @classmethod
    def keyed(cls, vehicles: Array, values: Binary) -> Self:
        return cls(binary(vehicles), values)

    @classmethod
    def unkeyed(cls, values: Sequence[bytes]) -> Self:
        return cls(binary([None] * len(values)), binary(values))

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        if len(parts) <= 1:
            return parts[0] if parts else cls.of([])
        keys, values = [part.keys for part in parts], [part.values for part in parts]
        return cls(pa.concat_arrays(keys), pa.concat_arrays(values))


def in_parts(data: bytes) -> Binary:
    """Cut a message into values that each fit a record."""
    bounds = np.append(np.arange(0, len(data), VALUE_BYTES), len(data))
    return from_buffers(bounds, np.frombuffer(data, np.uint8))
