"""The part of the job that is no framework's business.

The peers get nextfix's own compiled code for it, a whole batch at a time, and touch their store
once for each vehicle in a batch. What is left to differ is how records and state are moved.
"""

import gc
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from benchmarks.speed.peers.options import MODEL, TOPICS
from nextfix.blocks import Block, Pings
from nextfix.models.folder import load_model, read_manifest
from nextfix.records import position_records
from nextfix.sources.feeds import Decoder, Record
from nextfix.stages.predict import predict
from nextfix.stages.resample import Resampler
from nextfix.stages.score import Scorer
from nextfix.stages.track import TRACK
from nextfix_services.monitor.report import report_records

Load = Callable[[bytes], bytes | None]
Save = Callable[[bytes, bytes], None]
_NEW_TRACK = bytes(TRACK.itemsize)
_POSITIONS = TOPICS.positions


class Job:
    def __init__(self) -> None:
        self._model = load_model(read_manifest(MODEL), destinations=False)
        self._decoder = Decoder()
        # As in nextfix, open cases are not worth the price of a durable store.
        self._scorers = defaultdict(lambda: Scorer(self._model.settings.step_s))
        gc.freeze()
        gc.set_threshold(200_000)

    def process(
        self, partition: int, records: Sequence[Record], load: Load, save: Save
    ) -> Iterator[tuple[str, bytes | None, bytes]]:
        """The topic, key and value of each record to publish."""
        [block] = predict(self._model, [self._resample(self._decoder.decode(records), load, save)])
        for vehicle, position in zip(block.windows.vehicle, position_records(block), strict=True):
            yield _POSITIONS, vehicle.encode(), position
        for report in report_records(partition, block, self._scorers[partition].score(block)):
            yield TOPICS.reports, None, report

    def _resample(self, pings: Pings, load: Load, save: Save) -> Block:
        vehicles = list(dict.fromkeys(pings.vehicle.tolist()))
        keys = list(map(str.encode, vehicles))
        resampler = Resampler(self._model.settings)
        slots = resampler._slots  # lent the store's tracks for this batch
        slots.find(np.array(vehicles, object))
        tracks = slots.records[: len(keys)].view(f"V{TRACK.itemsize}")
        tracks[:] = np.frombuffer(b"".join([load(key) or _NEW_TRACK for key in keys]), tracks.dtype)
        block = resampler.process(pings)
        for key, track in zip(keys, tracks.tolist(), strict=True):
            save(key, track)
        return block
