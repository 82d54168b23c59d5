"""Accepted fixes as Parquet, in a folder for each day.

A file grows by being replaced, until it is full. Its footer says which entries it holds, so an
entry that comes again is passed over. No reader ever sees a fix twice, whenever a writer dies.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nextfix.blocks import Pings
from nextfix.errors import NextfixError
from nextfix.learning.parts import Footer, Kept, PartName, as_pings, as_rows, decode, encode
from nextfix.learning.period import ALWAYS, DAY_MS, Period
from nextfix.learning.storage import open_storage
from nextfix.sources.ordering import in_time_order
from nextfix.table import Array

FILE_ROWS = 250_000
"""A file with this many is full. That bounds what one write has to copy."""
_SAMPLED_TIMES = 1_000_000
_EPOCH = date(1970, 1, 1)
_NOTHING = Footer(step_s=0, appended=0, last_offset=-1, newest_ms=0)


@dataclass(frozen=True)
class Entry:
    """Fixes that came together. Offsets rise within a stream."""

    offset: int
    made_ms: int
    step_s: int
    fixes: Kept

    def is_in(self, footer: Footer) -> bool:
        # Offsets start anew when a topic does. The time tells that from a repeat.
        return self.offset <= footer.last_offset and self.made_ms <= footer.newest_ms


class Archive:
    def __init__(self, location: str | Path) -> None:
        self.storage = open_storage(location)

    def parts(self, folder: str = "") -> list[PartName]:
        return sorted(filter(None, map(PartName.parse, self.storage.names(folder))))

    def require(self) -> None:
        """A mistyped path must not pass for an archive with nothing in it."""
        with self.storage.user_errors():
            if not self.parts():
                raise NextfixError(f"{self.storage} holds no archive")

    def append(self, stream: str, entries: Sequence[Entry]) -> None:
        shares: dict[PartName, list[Entry]] = defaultdict(list)
        for entry in entries:
            days = entry.fixes.time_ms // DAY_MS
            for day in np.unique(days).tolist():
                first = PartName(_date(day * DAY_MS), stream, _date(entry.made_ms))
                shares[first].append(replace(entry, fixes=entry.fixes[days == day]))
        for first, share in shares.items():
            siblings = [p for p in self.parts(f"day={first.day}") if replace(p, number=0) == first]
            # A file's footer goes on from that of the one before, so the last covers them all.
            part, before = max(siblings, default=first), _NOTHING
            while full := self._extend(part, share, before):
                part, before = replace(part, number=part.number + 1), full

    def erase(self, vehicles: Collection[str], stream: str | None = None) -> int:
        """Returns the number of fixes. A file left empty stays, as its footer is still needed."""
        self.storage.drop_drafts(stream or "")
        unwanted = pa.array(list(vehicles), pa.string())
        return sum(self._erase(p, unwanted) for p in self.parts() if stream in (None, p.stream))

    def expire(self, retention_days: int, now_ms: int) -> int:
        """Delete the files in which every fix arrived longer ago. Returns their number."""
        old = [p for p in self.parts() if (_date(now_ms) - p.arrived).days > retention_days]
        for part in old:
            self.storage.delete(str(part))
        return len(old)

    def step_s(self) -> int | None:
        """That of the fixes that arrived last. None if this is no archive."""
        parts = self.parts()
        newest = max((part.arrived for part in parts), default=None)
        last = {(p.day, p.stream): p for p in parts if p.arrived == newest}.values()
        footers = [footer for _, footer in self._read(list(last), [])]
        return max(footers, key=lambda footer: footer.newest_ms).step_s if footers else None

    def pings(self, period: Period = ALWAYS) -> Iterator[Pings]:
        """In time order."""
        with self.storage.user_errors():
            for _, parts in groupby(self._parts_in(period), lambda part: part.day):
                found = (as_pings(rows) for rows, _ in self._read(list(parts)))
                yield from in_time_order(period.of(found))

    def sample_times(self, period: Period = ALWAYS) -> tuple[Array, int]:
        """An even sample of the fixes' times, and how many fixes each stands for."""
        self.require()
        parts = self._parts_in(period)
        stride = len(parts) * FILE_ROWS // _SAMPLED_TIMES + 1
        samples = [np.empty(0, np.int64)]
        for rows, _ in self._read(parts, ["time"]):
            times_ms = rows["time"].cast(pa.int64()).to_numpy()
            samples.append(times_ms[period.holds(times_ms)][::stride].copy())
        return np.concatenate(samples), stride

    def _parts_in(self, period: Period) -> list[PartName]:
        return [p for p in self.parts() if period.meets_day((p.day - _EPOCH).days * DAY_MS)]

    def _read(
        self, parts: list[PartName], columns: list[str] | None = None
    ) -> Iterator[tuple[pa.Table, Footer]]:
        """Retention may delete a file at any time."""
        for part in parts:
            if (data := self.storage.read(str(part))) is not None:
                yield decode(part, data, columns)

    def _extend(self, part: PartName, entries: list[Entry], before: Footer) -> Footer | None:
        """Add the entries that are new. If the file is too full for that, return its footer."""
        full: Footer | None = None

        def extended(data: bytes | None) -> bytes | None:
            nonlocal full
            rows, footer = (None, before) if data is None else decode(part, data)
            appended = 0 if rows is None else footer.appended
            new = [entry for entry in entries if not entry.is_in(footer)]
            full = footer if new and appended >= FILE_ROWS else None
            if full or not new:
                return None
            added = as_rows(Kept.concat([entry.fixes for entry in new]))
            footer = Footer(
                step_s=new[-1].step_s,
                appended=appended + len(added),
                last_offset=new[-1].offset,
                newest_ms=max(footer.newest_ms, *(entry.made_ms for entry in new)),
            )
            return encode(added if rows is None else pa.concat_tables([rows, added]), footer)

        self.storage.update(str(part), extended, part.stream)
        return full

    def _erase(self, part: PartName, vehicles: pa.Array) -> int:
        def without(data: bytes | None) -> bytes | None:
            if data is None:
                return None
            rows, footer = decode(part, data)
            return encode(rows.filter(pc.invert(pc.is_in(rows["vehicle"], vehicles))), footer)

        found = self._read([part], ["vehicle"])
        count = sum(len(rows.filter(pc.is_in(rows["vehicle"], vehicles))) for rows, _ in found)
        if count:
            self.storage.update(str(part), without, part.stream)
        return count


def _date(time_ms: int) -> date:
    return _EPOCH + timedelta(days=time_ms // DAY_MS)
