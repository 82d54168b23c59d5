"""A stretch of time to learn from or to judge on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from nextfix.blocks import Pings
from nextfix.errors import NextfixError
from nextfix.table import Array

DAY_MS = 86_400_000


@dataclass(frozen=True)
class Period:
    """From `since_ms` up to, but not including, `until_ms`."""

    since_ms: int = -(2**62)
    until_ms: int = 2**62

    @classmethod
    def between(cls, since_ms: int | None, until_ms: int | None) -> "Period":
        period = cls(
            cls.since_ms if since_ms is None else since_ms,
            cls.until_ms if until_ms is None else until_ms,
        )
        if period.since_ms >= period.until_ms:
            raise NextfixError("--since must be earlier than --until")
        return period

    def holds(self, time_ms: Array) -> Array:
        return (self.since_ms <= time_ms) & (time_ms < self.until_ms)

    def meets_day(self, midnight_ms: int) -> bool:
        return self.since_ms < midnight_ms + DAY_MS and midnight_ms < self.until_ms

    def of(self, blocks: Iterable[Pings]) -> Iterator[Pings]:
        for pings in blocks:
            if (inside := self.holds(pings.time_ms)).any():
                yield pings if inside.all() else pings[inside]


ALWAYS = Period()
