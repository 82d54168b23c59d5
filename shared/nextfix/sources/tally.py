"""The count with which every command ends."""

import numpy as np

from nextfix.blocks import Block
from nextfix.reasons import Reason
from nextfix.sources.advice import advice
from nextfix.table import Array

# A healthy feed gives these in bulk: one polled faster than its vehicles report, or a buffered one.
_ROUTINE = (Reason.REPEAT, Reason.LATE)


class Tally:
    def __init__(self) -> None:
        self._counts = np.zeros(max(Reason) + 1, np.int64)

    def add(self, block: Block) -> None:
        self._counts[Reason.ACCEPTED] += len(block.fixes)
        self.add_reasons(block.rejects.reason)

    def add_reasons(self, reasons: Array) -> None:
        """Count pings that have been through no resampler, by their `reason` column."""
        self._counts += np.bincount(reasons, minlength=len(self._counts))

    @property
    def received(self) -> int:
        return int(self._counts.sum())

    @property
    def accepted(self) -> int:
        return int(self._counts[Reason.ACCEPTED])

    @property
    def rejected(self) -> dict[Reason, int]:
        """The commonest reason first."""
        found = [r for r in Reason if r != Reason.ACCEPTED and self._counts[r]]
        return {r: int(self._counts[r]) for r in sorted(found, key=lambda r: -self._counts[r])}

    @property
    def faults(self) -> dict[Reason, int]:
        """The rejects that a healthy feed has few of."""
        return {r: count for r, count in self.rejected.items() if r not in _ROUTINE}

    def summary(self) -> str:
        """The counts, and advice if the input seems to be misunderstood."""
        if sum(self.faults.values()) <= self.accepted:
            return self.counts()
        reason = next(iter(self.faults))
        return f"{self.counts()}\n{reason.label}: {advice(reason)}"

    def counts(self) -> str:
        rejected = self.received - self.accepted
        line = f"{self.received:,} pings: {self.accepted:,} accepted, {rejected:,} rejected"
        if not rejected:
            return line
        reasons = ", ".join(f"{r.label} {count:,}" for r, count in self.rejected.items())
        return f"{line} ({reasons})"
