"""The part of the job that is no framework's business.

The peers get nextfix's own compiled code for it, a whole batch at a time. What is left to differ is
how records and state are moved.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from benchmarks.speed.peers.options import MODEL, TOPICS
from nextfix.blocks import Block, Pings
from nextfix.models.folder import load_model, read_manifest
from nextfix.records import position_records
from nextfix.sources.feeds import Decoder
from nextfix.sources.record import Record
from nextfix.stages.predict import predict
from nextfix.stages.resample import Resampler
from nextfix.stages.score import Scorer
from nextfix.stages.track import TRACK
from nextfix_services.monitor.report import report_records
from nextfix_services.worker import heap

Load = Callable[[bytes], bytes | None]
Save = Callable[[bytes, bytes], None]
Published = tuple[str, bytes | None, bytes]
"""A record's topic, key and value."""
_NEW_TRACK = bytes(TRACK.itemsize)
_POSITIONS = TOPICS.positions


class Job:
    def __init__(self) -> None:
        heap.keep_freed_memory()
        self._model = load_model(read_manifest(MODEL), destinations=False)
        self.settings = self._model.settings
        self._decoder = Decoder()
        # As in nextfix, open cases are not worth the price of a durable store.
        self._scorers = defaultdict(lambda: Scorer(self.settings.step_s))
        heap.settle()

    def process(
        self, partition: int, records: Sequence[Record], load: Load, save: Save
    ) -> Iterator[Published]:
        """This touches the store once for each vehicle in the batch."""
        return self.answer(partition, self._resample(self._decoder.decode(records), load, save))

    def answer(self, partition: int, resampled: Block) -> Iterator[Published]:
        [block] = predict(self._model, [resampled])
        positions = position_records(block).to_numpy(zero_copy_only=False)
        for vehicle, position in zip(block.windows.vehicle, positions, strict=True):
            yield _POSITIONS, vehicle.encode(), position
        for report in report_records(partition, block, self._scorers[partition].score(block)):
            yield TOPICS.reports, None, report

    def _resample(self, pings: Pings, load: Load, save: Save) -> Block:
        vehicles = list(dict.fromkeys(pings.vehicle.tolist()))
        keys = list(map(str.encode, vehicles))
        resampler = Resampler(self.settings)
        slots = resampler._slots  # lent the store's tracks for this batch
        slots.find(np.array(vehicles, object))
        tracks = slots.records[: len(keys)].view(f"V{TRACK.itemsize}")
        tracks[:] = np.frombuffer(b"".join([load(key) or _NEW_TRACK for key in keys]), tracks.dtype)
        block = resampler.process(pings)
        for key, track in zip(keys, tracks.tolist(), strict=True):
            save(key, track)
        return block
