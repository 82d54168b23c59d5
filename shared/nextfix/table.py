"""A table is a frozen dataclass of NumPy columns with one row per index of their first axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Table:
    def columns(self) -> dict[str, Array]:
        return vars(self)

    def __len__(self) -> int:
        return len(next(iter(self.columns().values())))

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(**{name: column[rows] for name, column in self.columns().items()})

    @classmethod
    def concat(cls, tables: Sequence[Self]) -> Self:
        """Stack one or more tables."""
        if len(tables) == 1:
            return tables[0]
        names = tables[0].columns()
        return cls(**{n: np.concatenate([t.columns()[n] for t in tables]) for n in names})

    @classmethod
    def from_records(cls, records: Array, **other_columns: Array) -> Self:
        """From a structured array, which is how compiled loops write rows."""
        fields = {name: records[name].copy() for name in records.dtype.names or ()}
        return cls(**other_columns | fields)

    def split(self, lengths: Sequence[int]) -> list[Self]:
        """Undo `concat`."""
        return [self[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]

    def chunks(self, rows: int) -> list[Self]:
        return [self[start : start + rows] for start in range(0, len(self), rows)]
