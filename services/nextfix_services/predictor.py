"""predictor: runs the model over all partitions at once, and publishes what it says."""

import logging
import time
from functools import partial

from nextfix.blocks import Block
from nextfix.errors import NextfixError
from nextfix.learning.store import learned_until_ms
from nextfix.models.folder import Manifest
from nextfix.models.model import Model
from nextfix.records import destination_records, position_records
from nextfix.stages.predict import predict
from nextfix.stages.score import lightened
from nextfix.table import Array
from nextfix_services import metrics
from nextfix_services.chain import Stage
from nextfix_services.kafka.outgoing import Outgoing
from nextfix_services.kafka.service import Batch
from nextfix_services.kafka.topics import Topics

log = logging.getLogger(__name__)


class PredictorStage(Stage):
    name = "predictor"

    def __init__(self, topics: Topics, model: Model, encoding: str) -> None:
        self.model = model
        self._topics = topics
        self._encoding = encoding

    def serve(self, model: Model, manifest: Manifest) -> None:
        """From the next batch on. Any thread may call this."""
        self.model = model
        metrics.MODEL_LEARNED_UNTIL.set((learned_until_ms(manifest) or 0) / 1000)
        log.info("model %s runs on the %s", model.name, model.device.upper())

    def process(self, batches: list[Batch], blocks: list[Block]) -> list[Block]:
        model = self.model
        if others := {block.step_s for block in blocks} - {model.settings.step_s}:
            raise NextfixError(
                f"the predictor has a step of {model.settings.step_s} s, but ingest resampled "
                f"at {others.pop()} s: give every service the same --model and --step"
            )
        with metrics.INFERENCE_SECONDS.labels(model.device).time():
            blocks = predict(model, blocks)
        for batch, block in zip(batches, blocks, strict=True):
            positions = position_records(block, self._encoding)
            batch.send(self._topics.positions, Outgoing.keyed(block.windows.vehicle, positions))
            if len(destinations := destination_records(block, self._encoding)):
                records = Outgoing.keyed(block.trips.vehicle, destinations)
                batch.send(self._topics.destinations, records)
            received_ms = block.fixes.received_ms[block.fixes.has_window]
            batch.after_commit.append(partial(_observe_latency, received_ms))
        return list(map(lightened, blocks))


def _observe_latency(received_ms: Array) -> None:
    # A producer's clock may run ahead of ours.
    metrics.LATENCY_SECONDS.observe_many((time.time() - received_ms / 1000).clip(min=0))
