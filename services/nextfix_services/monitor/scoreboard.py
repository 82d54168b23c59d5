"""The running counts and errors of everything that was served."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from nextfix.blocks import Fallback
from nextfix.reasons import Reason
from nextfix.settings import DEAD_RECKONING
from nextfix.table import Array
from nextfix_services.monitor.report import Report, Sums
from nextfix_services.monitor.totals import TOTALS

MAX_MODELS = 8
HALF_LIFE_S = 120
"""How fast the recent totals fade."""
_CELLS = TOTALS.itemsize // np.dtype(float).itemsize


def _no_totals() -> Array:
    return np.zeros(1, TOTALS)


@dataclass
class ModelRecord:
    totals: Array = field(default_factory=_no_totals)
    predictions: Array = field(default_factory=lambda: np.zeros(len(Fallback), np.int64))
    destinations: int = 0


class Scoreboard:
    def __init__(self) -> None:
        self.accepted = 0
        self.rejected: Counter[Reason] = Counter()
        self.overall = ModelRecord()
        self.recent = _no_totals()
        self.models: dict[str, ModelRecord] = {}  # the one that was heard of last is last
        self.serving: str | None = None
        self.serving_since = 0.0
        self._model_of_partition: dict[int, str] = {}

    def add(self, report: Report, now: float) -> None:
        self.accepted += report.accepted
        if report.rejects is not None:
            for code, count in zip(*np.unique_counts(report.rejects.value), strict=True):
                self.rejected[Reason(code)] += int(count)
        if report.paths is not None:
            self._note_model(report.partition, report.model, now)
            counts = np.bincount(report.paths.fallback, minlength=len(Fallback))
            self.overall.predictions += counts
            self._record(report.model).predictions += counts
        if report.destinations is not None:
            self.overall.destinations += len(report.destinations)
            self._record(report.model).destinations += len(report.destinations)
        if report.sums is not None:
            self._add_sums(report.scored_models, report.sums)

    def fade(self, elapsed_s: float) -> None:
        self.recent.view(float)[:] *= 0.5 ** (elapsed_s / HALF_LIFE_S)

    def _note_model(self, partition: int, model: str, now: float) -> None:
        """Workers change model one by one: only a partition that changes can change `serving`."""
        if self._model_of_partition.get(partition) != model:
            self._model_of_partition[partition] = model
            if model != self.serving:
                self.serving, self.serving_since = model, now
                # Recent figures, and clusters above all, are about the model that serves.
                self.recent = _no_totals()

    def _add_sums(self, models: tuple[str, ...], sums: Sums) -> None:
        finite = np.isfinite(sums.value)  # one NaN would spoil a total for good
        model_of, cells = np.divmod(sums.cell, _CELLS)
        for index, model in enumerate(models):
            rows = np.flatnonzero((model_of == index) & finite)
            own_cells, values = cells[rows], sums.value[rows]
            self._record(model).totals.view(float)[own_cells] += values
            self.overall.totals.view(float)[own_cells] += values
            if model in (self.serving, DEAD_RECKONING):  # the latter scores the fallbacks
                self.recent.view(float)[own_cells] += values

    def _record(self, model: str) -> ModelRecord:
        known = self.models.pop(model, None)
        record = self.models[model] = known or ModelRecord()
        if len(self.models) > MAX_MODELS:
            del self.models[next(iter(self.models))]
        return record
