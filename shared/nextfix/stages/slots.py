"""State per vehicle: one record each in an array, found by the vehicle's id."""

from itertools import compress, repeat
from typing import Any

import numpy as np

from nextfix.table import Array

NO_SLOT = -1


class Slots:
    """Records start as zeros. Their type must have a field `touched_ms`."""

    def __init__(self, record: np.dtype[Any], limit: int | None = None) -> None:
        self.records = np.zeros(0, record)
        self.clock_ms = 0
        self._limit = limit
        self._slot_of: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._slot_of)

    @property
    def vehicles(self) -> Array:
        """In the order of their records."""
        return np.array(list(self._slot_of), dtype=object)

    def find(self, vehicles: Array) -> Array:
        """Each vehicle's slot. New ones are admitted up to the limit; the rest get NO_SLOT."""
        slots = self._known(vehicles)
        new = slots == NO_SLOT
        if new.any():
            room = None if self._limit is None else max(0, self._limit - len(self))
            self._admit(list(dict.fromkeys(vehicles[new]))[:room])
            slots[new] = self._known(vehicles[new])
        return slots

    def advance_clock(self, received_ms: Array) -> None:
        """Idleness is measured on the partition's own clock, so a backlog ages nobody early."""
        if len(received_ms):
            # The median, so that one producer with a wrong clock cannot age everyone else.
            middle = len(received_ms) // 2
            self.clock_ms = max(self.clock_ms, int(np.partition(received_ms, middle)[middle]))

    def evict_idle(self, now_ms: int, idle_ms: int) -> int:
        horizon_ms = min(self.clock_ms, now_ms) - idle_ms
        return self._keep(self.records["touched_ms"][: len(self)] >= horizon_ms)

    def remove(self, vehicles: tuple[str, ...]) -> None:
        if vehicles:
            self._keep(~np.isin(np.arange(len(self)), self._known(np.array(vehicles, object))))

    def fill(self, vehicles: Array, fields: dict[str, Array]) -> None:
        """Take on saved records, whatever the limit."""
        self._admit(vehicles.tolist())
        for name, column in fields.items():
            self.records[name][: len(self)] = column

    def _known(self, vehicles: Array) -> Array:
        found = map(self._slot_of.get, vehicles.tolist(), repeat(NO_SLOT))
        return np.fromiter(found, np.int32, len(vehicles))

    def _admit(self, vehicles: list[str]) -> None:
        slots = range(len(self), len(self) + len(vehicles))
        self._slot_of.update(zip(vehicles, slots, strict=True))
        if len(self) > len(self.records):
            # In place and by little: at a million vehicles, a copy would double the memory.
            self.records.resize(len(self) + len(self) // 16, refcheck=False)

    def _keep(self, kept: Array) -> int:
        dropped = len(self) - int(kept.sum())
        if dropped:
            self.records = self.records[: len(self)][kept]
            self._slot_of = {name: i for i, name in enumerate(compress(self._slot_of, kept))}
        return dropped
