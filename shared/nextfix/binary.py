"""Many byte strings in one buffer, as Arrow keeps them. That spares a Python object for each."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import polars as pl
import pyarrow as pa

from nextfix.jit import compiled
from nextfix.table import Array

Binary: TypeAlias = Any
"""An Arrow array of type `large_binary`."""


def binary(strings: Sequence[bytes | str | None] | Array | pl.Series) -> Binary:
    if isinstance(strings, pl.Series):
        return strings.to_arrow(compat_level=pl.CompatLevel.oldest()).view(pa.large_binary())
    return pa.array(strings, pa.large_binary())


def as_buffers(strings: Binary) -> tuple[Array, Array]:
    """String i is `data[bounds[i] : bounds[i + 1]]`. Returns the bounds and the data."""
    _, bounds, data = strings.buffers()
    buffers = (
        np.frombuffer(bounds, np.int64)[strings.offset :][: len(strings) + 1],
        np.frombuffer(data, np.uint8),
    )
    for buffer in buffers:
        buffer.flags.writeable = False  # some are anyway, and Numba would compile for each kind
    return buffers


def from_buffers(bounds: Array, data: Array) -> Binary:
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers)


@compiled
def copy_bytes(target: Array, at: int, source: Array, start: int, end: int) -> int:
    """Returns where the copy ends. Unsigned indices let this compile to wide moves."""
    for i in range(end - start):
        target[np.uint64(at + i)] = source[np.uint64(start + i)]
    return at + end - start
