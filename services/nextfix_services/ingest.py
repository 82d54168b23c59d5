"""ingest: decodes pings, rejects what cannot be used, and puts each vehicle on the time grid."""

import logging
import time
from dataclasses import replace
from typing import Protocol

import numpy as np

from nextfix.blocks import Block, Pings
from nextfix.records import reject_records
from nextfix.settings import TrackSettings
from nextfix.sources.alarm import FeedAlarm, RejectCap
from nextfix.sources.feeds import Decoder
from nextfix.sources.record import Record
from nextfix.stages.resample import Resampler
from nextfix.table import Array
from nextfix_services import markers, metrics
from nextfix_services.archiver import accepted_records
from nextfix_services.chain import Chain
from nextfix_services.kafka.outgoing import Outgoing
from nextfix_services.kafka.service import Batch, StatefulService
from nextfix_services.kafka.topics import Topics

log = logging.getLogger(__name__)

# A snapshot is due after this many pings for each vehicle in it. That bounds a takeover's replay,
# and keeps the snapshots' share of a ping's cost the same for a fleet of any size.
PINGS_PER_SNAPSHOT = 16
MIN_PINGS_PER_SNAPSHOT = 2_000


class Feed(Protocol):
    """Where ingest gets its pings."""

    def decode(self, batches: list[Batch]) -> list[Pings]: ...

    def origins(self, partition: int, source_offset: Array) -> tuple[Array, Array]:
        """The partition and offset in the input topic that each ping came from."""

    def explain(self, batch: Batch, source_offset: int) -> str: ...


class DirectFeed:
    """The input topic itself."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder

    def decode(self, batches: list[Batch]) -> list[Pings]:
        return markers.decode_each(self._decoder, [batch.records for batch in batches])

    def origins(self, partition: int, source_offset: Array) -> tuple[Array, Array]:
        return np.full(len(source_offset), partition), source_offset

    def explain(self, batch: Batch, source_offset: int) -> str:
        return self._decoder.explain(next(r for r in batch.records if r.offset == source_offset))


class Ingest(StatefulService):
    def __init__(
        self,
        topics: Topics,
        feed: Feed,
        chain: Chain,
        settings: TrackSettings,
        max_vehicles: int,
        encoding: str,
    ) -> None:
        self._topics = topics
        self._feed = feed
        self._chain = chain
        self._settings = settings
        self._max_vehicles = max_vehicles
        self._encoding = encoding
        self._tracks: dict[int, Resampler] = {}
        self._unsaved: dict[int, int] = {}
        self._erased: set[int] = set()  # partitions whose last snapshot holds a forgotten vehicle
        self._cap = RejectCap()
        self._alarm = FeedAlarm()
        metrics.VEHICLES_TRACKED.set_function(lambda: sum(map(len, list(self._tracks.values()))))

    def process(self, batches: list[Batch]) -> None:
        batches, blocks = self._resample(batches)
        pings = sum(len(block.fixes) + len(block.rejects) for block in blocks)
        metrics.BATCH_PINGS.labels("ingest").observe(pings)
        for batch, block in zip(batches, blocks, strict=True):
            self._publish_rejects(batch, block)
            batch.send(self._topics.fixes, accepted_records(block))
        self._chain.process(batches, blocks)

    def restore(self, partition: int, snapshot: bytes | None) -> None:
        self._tracks[partition] = (
            Resampler(self._settings, self._max_vehicles)
            if snapshot is None
            else Resampler.restore(snapshot, self._settings, self._max_vehicles)
        )
        self._unsaved[partition] = 0

    def replay(self, partition: int, records: list[Record]) -> None:
        if records:
            self._resample([Batch(partition, {partition: records})])

    def snapshot(self, partition: int) -> bytes:
        self._tracks[partition].evict_idle(int(time.time() * 1000))
        self._unsaved[partition] = 0
        self._erased.discard(partition)
        return self._tracks[partition].snapshot()

    def snapshot_pays(self, partition: int) -> bool:
        due = max(PINGS_PER_SNAPSHOT * len(self._tracks[partition]), MIN_PINGS_PER_SNAPSHOT)
        return self._unsaved[partition] >= due or partition in self._erased

    def release(self, partition: int) -> None:
        self._tracks.pop(partition, None)
        self._chain.release(partition)

    def _resample(self, batches: list[Batch]) -> tuple[list[Batch], list[Block]]:
        """Each block beside its batch. A batch with markers in it gives several."""
        owners, blocks = [], []
        for batch, pings in zip(batches, self._feed.decode(batches), strict=True):
            self._unsaved[batch.partition] += len(pings)
            tracks = self._tracks[batch.partition]
            for run in markers.runs(pings):
                owners.append(batch)
                blocks.append(tracks.process(run) if isinstance(run, Pings) else tracks.forget(run))
                if blocks[-1].forgotten:
                    self._erased.add(batch.partition)
        return owners, blocks

    def _publish_rejects(self, batch: Batch, block: Block) -> None:
        now = time.monotonic()
        if line := self._alarm.observe(block, now, lambda at: self._feed.explain(batch, at)):
            log.log(logging.ERROR if self._alarm.raised else logging.INFO, line)
        if not len(rejects := self._cap.admit(block.rejects, now)):
            return
        partitions, offsets = self._feed.origins(batch.partition, rejects.source_offset)
        for partition in np.unique(partitions).tolist():
            some = replace(rejects, source_offset=offsets)[partitions == partition]
            keys = np.array([vehicle or None for vehicle in some.vehicle], object)
            values = reject_records(some, partition, self._encoding)
            batch.send(self._topics.rejected, Outgoing.keyed(keys, values))
