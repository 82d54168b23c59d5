"""The values of records, in any format, to columns of raw fields."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import polars as pl

from nextfix.reasons import Reason
from nextfix.sources.documents import DocumentReader
from nextfix.sources.formats import FILE_NAME, RECORD_KEY, RECORD_TIME, Format
from nextfix.sources.limits import MAX_RECORD_BYTES
from nextfix.sources.values import scalar_column
from nextfix.table import Array

Beside = Mapping[str, Callable[[], list[Any]]]
"""What is known of each value from outside it, such as its record's key."""
_OUTSIDE = (RECORD_KEY, RECORD_TIME, FILE_NAME)


@dataclass(frozen=True)
class Rows:
    fields: dict[str, pl.Series]
    fault: Array
    origin: Array  # the index of the value that each row came from
    paths: dict[str, str]  # where each field was first found


class Payload(Protocol):
    speed_unit: str

    def read(self, values: Sequence[Any], beside: Beside, max_bytes: int = ...) -> Rows: ...


class DocumentPayload:
    def __init__(self, format: Format, named: Mapping[str, str]) -> None:
        """`named` holds the user's paths, which may leave out the format's envelope."""
        self.speed_unit = format.speed_unit
        self._fix_if = format.fix_if
        self.paths = {
            field: tuple(p for p in paths if not any(_overlap(p, n) for n in named.values()))
            for field, paths in format.paths.items()
        }
        for field, path in named.items():
            is_whole = path in _OUTSIDE or path.startswith(format.envelope)
            self.paths[field] = (path,) if is_whole else (format.envelope + path, path)
        # The likeliest keys go first, for msgspec searches a struct's keys in order.
        ranked = sorted(
            (rank, order, path)
            for order, paths in enumerate(self.paths.values())
            for rank, path in enumerate(paths)
        )
        inside = [path for *_, path in ranked if path not in _OUTSIDE]
        inside += [format.fix_if[0]] if format.fix_if else []
        self.reader = DocumentReader(inside, format.collection, is_msgpack=format.msgpack)

    def read(
        self, values: Sequence[Any], beside: Beside, max_bytes: int = MAX_RECORD_BYTES
    ) -> Rows:
        found = self.reader.read(values, max_bytes)
        count, parsed = len(found.items), int((found.fault == Reason.ACCEPTED).sum())

        def column(path: str) -> list[Any]:
            if path not in _OUTSIDE:
                return self.reader.column(found.items, path)
            outside = beside[path]() if path in beside else [None] * len(values)
            if parsed == count == len(values):
                return outside
            rows = zip(found.origin.tolist(), found.fault.tolist(), strict=True)
            return [None if fault else outside[origin] for origin, fault in rows]

        fields: dict[str, pl.Series] = {}
        found_at: dict[str, str] = {}
        for field, paths in self.paths.items():
            merged: list[Any] = []
            for path in paths:
                more = column(path)
                if not any(more) and more.count(None) == count:
                    continue
                if merged:
                    more = [b if a is None else a for a, b in zip(merged, more, strict=True)]
                merged = more
                found_at.setdefault(field, path)
                fields[field] = scalar_column(merged, field)
                if count - fields[field].null_count() >= parsed:
                    break

        if self._fix_if:
            path, expected = self._fix_if
            kinds = column(path)
            if kinds.count(expected) < parsed:
                others = [row for row, kind in enumerate(kinds) if kind not in (expected, None)]
                found.fault[others] = Reason.NOT_A_FIX
        return Rows(fields, found.fault, found.origin, found_at)


def _overlap(path: str, other: str) -> bool:
    return other.startswith(path + ".") or path.startswith(other + ".")
