"""scorer: compares predictions with the fixes that follow, and reports to the monitor."""

import time

from nextfix.blocks import Block
from nextfix.stages.score import Scorer
from nextfix_services.chain import Stage
from nextfix_services.kafka.outgoing import Outgoing
from nextfix_services.kafka.service import Batch
from nextfix_services.kafka.topics import Topics
from nextfix_services.monitor.report import report_records

EVICT_EVERY_S = 300


class ScorerStage(Stage):
    name = "scorer"

    def __init__(self, topics: Topics) -> None:
        self._topic = topics.reports
        self._scorers: dict[int, tuple[int, Scorer]] = {}
        self._evicted_at = time.monotonic()

    def process(self, batches: list[Batch], blocks: list[Block]) -> list[Block]:
        for batch, block in zip(batches, blocks, strict=True):
            scores = self._scorer(batch.partition, block.step_s).score(block)
            reports = report_records(batch.partition, block, scores)
            batch.send(self._topic, Outgoing.unkeyed(reports))
        if time.monotonic() - self._evicted_at > EVICT_EVERY_S:
            self._evicted_at = time.monotonic()
            for _, scorer in self._scorers.values():
                scorer.evict_idle(int(time.time() * 1000))
        return blocks

    def release(self, partition: int) -> None:
        self._scorers.pop(partition, None)

    def _scorer(self, partition: int, step_s: int) -> Scorer:
        """Cases that were opened on another grid cannot be settled."""
        if partition not in self._scorers or self._scorers[partition][0] != step_s:
            self._scorers[partition] = step_s, Scorer(step_s)
        return self._scorers[partition][1]
