"""Dataclasses of arrays as versioned msgpack: internal topics and state snapshots."""

import dataclasses
from functools import cache
from typing import Any, TypeVar, get_args, get_type_hints

import msgpack
import numpy as np

from nextfix.errors import NextfixError

FORMAT_VERSION = 1
_ARRAY = "__array__"

T = TypeVar("T")


def pack(value: object) -> bytes:
    """Fields may be scalars, bytes, tuples, dicts, arrays, or dataclasses of the same."""
    packed: bytes = msgpack.packb((FORMAT_VERSION, value), default=_flatten)
    return packed


def unpack(kind: type[T], data: bytes) -> T:
    try:
        version, fields = msgpack.unpackb(data, object_hook=_restore_array, use_list=False)
        if version != FORMAT_VERSION:
            raise ValueError(f"it has format {version}, and this nextfix reads {FORMAT_VERSION}")
        return _build(kind, fields)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise NextfixError(f"cannot read a stored {kind.__name__}: {error}") from error


def _flatten(value: Any) -> object:
    if not isinstance(value, np.ndarray):
        return vars(value)
    if value.dtype == object:
        return {_ARRAY: "str", "items": value.tolist()}
    data = value.ravel().view(np.uint8).data  # no copy, where the array is in one piece
    return {_ARRAY: value.dtype.str, "shape": value.shape, "data": data}


def _restore_array(fields: dict[str, Any]) -> object:
    if _ARRAY not in fields:
        return fields
    if fields[_ARRAY] == "str":
        return np.array(fields["items"], dtype=object)
    # Writable like any other array, or Numba would compile everything a second time.
    return np.frombuffer(bytearray(fields["data"]), fields[_ARRAY]).reshape(fields["shape"])


def _build(kind: type[T], fields: dict[str, Any]) -> T:
    for name, nested in _nested_dataclasses(kind).items():  # type: ignore[arg-type]
        if fields[name] is not None:
            fields[name] = _build(nested, fields[name])
    return kind(**fields)


@cache
def _nested_dataclasses(kind: type) -> dict[str, type]:
    return {
        name: option
        for name, hint in get_type_hints(kind).items()
        for option in (hint, *get_args(hint))
        if isinstance(option, type) and dataclasses.is_dataclass(option)
    }
